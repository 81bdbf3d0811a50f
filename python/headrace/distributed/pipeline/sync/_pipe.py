"""Pipe: cuts a batch into micro-batches, and packs what passes between the stages."""

from __future__ import annotations

import contextlib
import functools
import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

from .... import _C, cat
from ...._C import Tensor
from ...._nested import map_nested
from ...._places import device
from ....nn import Module, ModuleList, Sequential
from . import skip
from ._stage import Stage, layers_of, stage_of

_CHECKPOINTS = ("always", "except_last", "never")


class NoChunk:
    """An argument of a `Pipe` that each micro-batch gets whole."""

    def __init__(self, tensor: Tensor) -> None:
        if not isinstance(tensor, Tensor):
            raise TypeError(f"NoChunk is for tensors, not for {type(tensor).__name__}")
        self.tensor = tensor


class _Hole:
    """Where a tensor was, in a value whose tensors travel apart."""


def _take_apart(value: Any, tensors: list[Tensor]) -> Any:
    def take(tensor: Tensor) -> _Hole:
        tensors.append(tensor)
        return _Hole()

    return map_nested(value, Tensor, take)


def _put_together(form: Any, tensors: Iterator[Tensor]) -> Any:
    return map_nested(form, _Hole, lambda _: next(tensors))


class _Message(NamedTuple):
    """For a stage: a skip connection, or with no `key` its arguments."""

    key: Any
    form: Any


def _device_of(name: str, layer: Module) -> device | None:
    found = {tensor.device for tensor in (*layer.parameters(), *layer.buffers())}
    if len(found) > 1:
        places = ", ".join(sorted(map(str, found)))
        raise ValueError(f"layer {name!r} of a Pipe must be on one device, but is on {places}")
    return found.pop() if found else None


def _cut(module: Sequential) -> tuple[list[Stage], list[device]]:
    """Neighbours on one GPU are one stage, unless they come from `partition_model`."""
    runs: list[list[tuple[str, Module]]] = []
    devices: list[device] = []
    layers = layers_of(module)
    found = [_device_of(name, layer) for name, layer in layers]
    place = next(filter(None, found), device("cpu"))
    for (name, layer), own in zip(layers, found, strict=True):
        place = own or place
        is_apart = not runs or isinstance(layer, Stage) or isinstance(runs[-1][-1][1], Stage)
        if is_apart or place != devices[-1] or place.type == "cpu":
            runs.append([])
            devices.append(place)
        runs[-1].append((name, layer))
    stages = [run[0][1] if isinstance(run[0][1], Stage) else stage_of(run) for run in runs]
    return stages, devices


@contextlib.contextmanager
def _spare_buffers(stage: Module) -> Iterator[None]:
    """So that computing a stage again does not count its batch twice."""
    kept = [
        (layer._buffers, *entry) for layer in stage.modules() for entry in layer._buffers.items()
    ]
    try:
        for buffers, name, buffer in kept:
            buffers[name] = None if buffer is None else buffer.clone()
        yield
    finally:
        for buffers, name, buffer in kept:
            buffers[name] = buffer


class Pipe(Module):
    """Runs a `Sequential` as a pipeline: the batch is cut into `chunks` along its first dimension,
    and the stages work on different ones at once, in the backward pass too.

    Each child is a stage, on the device of its parameters; neighbours on one GPU are joined.
    `checkpoint` says which micro-batches are computed again, and not kept, for the backward pass:
    "always", "except_last" or "never".
    """

    def __init__(
        self, module: Sequential, chunks: int = 1, checkpoint: str = "except_last"
    ) -> None:
        super().__init__()
        self.chunks = operator.index(chunks)
        if self.chunks < 1:
            raise ValueError(f"chunks must be at least 1, not {chunks}")
        if checkpoint not in _CHECKPOINTS:
            raise ValueError(f"checkpoint must be one of {_CHECKPOINTS}, not {checkpoint!r}")
        self.checkpoint = checkpoint
        stages = _cut(module)[0]
        if not stages:
            raise ValueError("a Pipe needs at least one layer")
        skip.verify_skippables(module)
        self.partitions = ModuleList(stages)
        self._popped_by = {
            key: index
            for index, stage in enumerate(stages)
            for verb, key in skip._uses(stage)
            if verb == "pop"
        }

    def __iter__(self) -> Iterator[Module]:
        """The layers of all stages, in order."""
        return (layer for stage in self.partitions for layer in stage._modules.values())

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, index: int) -> Module:
        return list(self)[index]

    @property
    def devices(self) -> list[device]:
        """The device of each stage. One without tensors is where its neighbour is."""
        return _cut(Sequential(*self.partitions))[1]

    def forward(self, *inputs: Any) -> Any:
        """The last layer's results, joined. Anything in them but a tensor is the first chunk's."""
        count = len(self.partitions)
        micro_batches: list[list[Tensor]] = []
        # By micro-batch and stage. The graph keeps it, so it holds no tensor.
        mail: list[list[list[_Message]]] = []
        for arguments in self._split(inputs):
            micro_batches.append([])
            first = _Message(None, _take_apart(arguments, micro_batches[-1]))
            mail.append([[first], *([] for _ in range(count))])
        stages: list[Any] = [
            (-1 if place.type == "cpu" else place.index, functools.partial(self._run, mail, index))
            for index, place in enumerate(self.devices)
        ]
        results = _C.run_pipeline(stages, micro_batches, _CHECKPOINTS.index(self.checkpoint))
        joined = (
            cat([part.reshape(1) if part.dim() == 0 else part for part in parts])
            for parts in zip(*results, strict=True)
        )
        return _put_together(mail[0][count][0].form, joined)

    def _split(self, inputs: tuple[Any, ...]) -> list[Any]:
        tensors: list[Tensor] = []
        form = _take_apart(inputs, tensors)
        sizes = {tensor.shape[0] if tensor.dim() else None for tensor in tensors}
        if not tensors:
            raise TypeError("a Pipe needs a tensor among its arguments, to cut into micro-batches")
        if len(sizes) > 1 or None in sizes:
            raise ValueError(
                "the tensors of a batch must agree in their first dimension, but have shapes "
                f"{[list(tensor.shape) for tensor in tensors]}. Wrap the others in NoChunk."
            )
        return [
            map_nested(_put_together(form, iter(parts)), NoChunk, lambda whole: whole.tensor)
            for parts in zip(*(tensor.chunk(self.chunks) for tensor in tensors), strict=True)
        ]

    def _run(
        self,
        mail: list[list[list[_Message]]],
        index: int,
        micro_batch: int,
        tensors: list[Tensor],
        again: bool,
    ) -> list[tuple[Tensor, int]]:
        """One stage's work on one micro-batch, on the stage's thread."""
        boxes, stage, given = mail[micro_batch], self.partitions[index], iter(tensors)
        shelf = {message.key: _put_together(message.form, given) for message in boxes[index]}
        arguments = shelf.pop(None)
        outer, skip._shelf.tensors = skip._shelf.tensors, shelf
        try:
            with _spare_buffers(stage) if again else contextlib.nullcontext():
                result = stage(*arguments) if isinstance(arguments, tuple) else stage(arguments)
        finally:
            skip._shelf.tensors = outer
        parcels = []
        for key, value in {} if again else (shelf | {None: result}).items():
            target = index + 1 if key is None else self._popped_by[key]
            sent: list[Tensor] = []
            boxes[target].append(_Message(key, _take_apart(value, sent)))
            parcels += [(tensor, target) for tensor in sent]
        return parcels

"""How a pipe behaves when something other than the planner loads it, as PyTorch's loader does.

That loader tells a dataset nothing, and Accelerate and the Hugging Face Trainer build one whatever
they are given. So a pipe looks at who calls it. Called by a loader's own code it moves on from
epoch to epoch, and gives that loader's tensors. Called by anyone else it is epoch 0.
"""

from __future__ import annotations

import abc
import functools
import random
import sys
from collections.abc import Callable, Iterator
from typing import Any

from .. import _C
from .._peers import rank_and_world
from .._worker_info import get_worker_info, outside_any_worker

_FETCHER = "torch.utils.data._utils.fetch"

# The modules that read datasets for a loader, and the tensors that each expects.
_READERS = {
    _FETCHER: "torch",
    "torch.utils.data.dataset": "torch",
    "accelerate.data_loader": "torch",
    "headrace._dataset": "headrace",
}

_END = object()


class Stream(abc.ABC):  # noqa: B024
    """The classes of pipes without random access. To PyTorch they are IterableDatasets."""


@functools.cache
def _stream_class(kind: type) -> type:
    def reduce(self: Any, protocol: int) -> tuple[Any, ...]:
        return _new_stream, (kind,), self.__getstate__()

    names = ("__module__", "__qualname__", "__doc__")
    members = {name: getattr(kind, name) for name in names} | {"__reduce_ex__": reduce}
    return Stream.register(type(kind.__name__, (kind,), members))


def _new_stream(kind: type) -> Any:
    return object.__new__(_stream_class(kind))


def mark_as_stream(pipe: Any) -> None:
    """PyTorch knows a stream by its class, while a stage is one or not according to its input."""
    if not isinstance(pipe, Stream):
        kind: type = type(pipe)
        pipe.__class__ = _stream_class(kind)


def adopt(kind: Any) -> None:
    """Makes a source with an `__iter__` of its own a stream like the others."""
    own = vars(kind).get("__iter__")
    if own is None:
        return

    @functools.wraps(own)
    def start(self: Any) -> Any:
        return _once(self, lambda: own(self)) if caller() in _READERS else own(self)

    kind.__iter__ = start
    Stream.register(kind)


def caller() -> str:
    """The module that called the function which calls this."""
    frame = sys._getframe(1).f_back
    return "" if frame is None else str(frame.f_globals.get("__name__"))


def shuffles(pipe: Any) -> bool:
    """Whether it is a pipe whose order depends on the epoch."""
    return getattr(pipe, "_shuffles", False) is True


def _passes_on(dataset: Any, pipe: Any) -> bool:
    """Whether `dataset` is `pipe`, or holds it in wrappers that leave the splitting to it."""
    method = getattr(type(dataset), "__iter__", None)
    if dataset is pipe or getattr(method, "__module__", None) not in _READERS:
        return dataset is pipe
    parts = getattr(dataset, "datasets", None) or [getattr(dataset, "dataset", None)]
    return any(_passes_on(part, pipe) for part in parts)


def _as_a_whole(start: Callable[[], Iterator[Any]]) -> Iterator[Any]:
    with outside_any_worker():
        iterator = start()
    while True:
        with outside_any_worker():
            item = next(iterator, _END)
        if item is _END:
            return
        yield item


def _once(pipe: Any, start: Callable[[], Iterator[Any]]) -> Iterator[Any]:
    """Of a loader's replicas, the first gives every sample and the others none.

    Replicas of a Python source need not agree on its order, so they cannot take turns. And each
    would end on a short batch, which Accelerate pads or cuts.
    """
    info = get_worker_info()
    if info is None or not _passes_on(info.dataset, pipe):
        return start()
    return _as_a_whole(start) if info.id == 0 else iter(())


def _epoch_of(pipe: Any) -> int:
    """The one that a trainer chose, or else the seed that each epoch's new workers share."""
    if pipe._epoch is not None:
        return int(pipe._epoch)
    info = get_worker_info()
    return 0 if info is None else info.seed - info.id


def samples(pipe: Any, native: _C.Pipe, reader: str) -> Iterator[Any]:
    if reader not in _READERS:
        return _C.json_samples(native) or _C.Samples(native, 0, 0, "headrace")
    epoch = (_epoch_of(pipe) + pipe._passes) % 2**64
    pipe._passes += 1
    return _once(pipe, lambda: _C.Samples(native, epoch, 0, _READERS[reader]))


def sample(pipe: Any, index: int, reader: str) -> Any:
    epoch = 0
    if reader in _READERS and not shuffles(pipe):
        # The epoch then decides only what transforms draw, which should be new each time.
        epoch = random.getrandbits(64)
    elif reader == _FETCHER and (pipe._epoch is not None or (rank_and_world() or (0, 1))[1] == 1):
        # Each rank's workers have a seed of their own, and ranks must agree on the order.
        epoch = _epoch_of(pipe) % 2**64
    return pipe._build().get(index, epoch, _READERS.get(reader, "headrace"))

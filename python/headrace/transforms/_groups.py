"""The transforms that hold others. Any callable may be among those; the rest stay native."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from .. import _C, _images, _samples
from ._base import Single, per_channel
from ._lowering import in_python, native_step, part
from ._step import Function, Named, Setting, Step, compose


class _Group(Named):
    def __init__(self, transforms: Iterable[Function]) -> None:
        # An iterator would be used up by the first call.
        if not isinstance(transforms, Iterable) or isinstance(transforms, Iterator):
            raise TypeError(f"transforms must be a sequence of callables, not {transforms!r}")
        self.transforms: Any = transforms
        if self._v2 and not self.transforms:
            raise ValueError(f"{type(self).__name__} needs at least one transform")

    def _check(self) -> None:
        """Refuses bad arguments, but for the transforms, which may yet change."""
        stand_ins = [compose([]) for _ in self.transforms]
        _C.make_transform(self._name, self._arguments(), stand_ins, None)

    def _transform(self, setting: Setting) -> _C.Transform:
        parts = [part(function, setting) for function in self.transforms]
        group = _C.make_transform(self._name, self._arguments(), parts, None)
        return _C.make_transform("v2", (), [group], None) if self._v2 else group

    def _tensor_makers(self) -> list[bool]:
        """For each transform whether it makes a tensor; but none does if one is Python's."""
        steps = [native_step(function) for function in self.transforms]
        pure = all(map(_is_pure, steps))
        return [pure and step is not None and step._makes_tensor() for step in steps]

    def __repr__(self) -> str:
        lines = "".join(f"\n    {transform}" for transform in self.transforms)
        p = getattr(self, "p", None)
        return f"{type(self).__name__}({'' if p is None else f'p={p},'}{lines}\n)"


def _is_pure(step: Step | None) -> bool:
    """Whether no Python callable is in it."""
    if isinstance(step, _Group):
        return all(_is_pure(native_step(function)) for function in step.transforms)
    return isinstance(step, Single)


class Compose(_Group):
    """Applies `transforms` in order. Any callable may be among them; the others stay native."""

    def _makes_tensor(self) -> bool:
        return any(self._tensor_makers())

    def _asks_for_pil(self) -> bool:
        last = [*self.transforms][-1:]
        return any(isinstance(step, Step) and step._asks_for_pil() for step in last)


class RandomApply(_Group):
    """With probability `p`, applies all of `transforms`."""

    def __init__(self, transforms: Iterable[Function], p: float = 0.5) -> None:
        super().__init__(transforms)
        self.p = p
        self._check()

    def _arguments(self) -> tuple[Any, ...]:
        return (float(self.p),)


class RandomChoice(_Group):
    """Applies one of `transforms`. `p` has a weight for each."""

    def __init__(self, transforms: Iterable[Function], p: Sequence[float] | None = None) -> None:
        super().__init__(transforms)
        if p is not None and not isinstance(p, Sequence):
            raise TypeError(f"p must be a weight for each transform, not {p!r}")
        self.p = p
        self._check()
        if self._v2:
            weights = [1.0] * len(self.transforms) if p is None else p
            self.p = [weight / sum(weights) for weight in weights]

    def _arguments(self) -> tuple[Any, ...]:
        return ([] if self.p is None else per_channel(self.p),)


class RandomOrder(_Group):
    """Applies all of `transforms`, in a random order."""


class MultiCrop(_Group):
    """Gives a list of what each of `transforms` makes of the image, which is decoded once.

    Each draws anew, so `MultiCrop([augment, augment])` makes the two views of SimCLR.
    """

    def _makes_tensor(self) -> bool:
        return all(self._tensor_makers())


class Identity(Single):
    """Changes nothing."""


class Lambda(Step):
    """Calls `lambd` on the image. In v2 it calls it on each part of a sample that is of `types`."""

    def __init__(self, lambd: Function, *types: type) -> None:
        if not callable(lambd):
            raise TypeError(f"lambd must be callable, and {type(lambd).__name__} is not")
        self.lambd = lambd
        self.types = types or (object,)

    def _on_part(self, leaf: Any) -> Any:
        return self.lambd(leaf) if isinstance(leaf, self.types) else leaf

    def _transform(self, setting: Setting) -> _C.Transform:
        function = self.lambd
        if self._v2:
            function = functools.partial(_images.map_parts, self._on_part)
            vars(function)["__name__"] = _samples.function_name(self.lambd)
        step = in_python(function, setting._replace(spread=False))
        return _C.make_transform("v2", (), [step], None) if self._v2 else step

    def __repr__(self) -> str:
        return f"{type(self).__name__}({_samples.function_name(self.lambd)})"

"""The transforms that move pixels."""

from __future__ import annotations

import numbers
import operator
from collections.abc import Sequence
from typing import Any

from ._base import (
    Fill,
    Interpolation,
    InterpolationMode,
    Single,
    Sometimes,
    bounds,
    edges,
    fill_of,
    mode_of,
    numbers_of,
    pair,
    plain,
)


def _sides(padding: Any) -> list[int]:
    """Left, top, right and bottom."""
    padding = plain(padding)
    try:
        sides = [
            operator.index(x) for x in (padding if isinstance(padding, Sequence) else [padding])
        ]
    except TypeError:
        raise TypeError(f"padding must be an int or 1, 2 or 4 of them, not {padding!r}") from None
    if len(sides) not in (1, 2, 4):
        raise ValueError(f"padding must be an int or 1, 2 or 4 of them, not {padding!r}")
    return sides * (4 // len(sides))


def _border(mode: str) -> str:
    if mode not in ("constant", "edge", "reflect", "symmetric"):
        raise ValueError(f"padding_mode must be constant, edge, reflect or symmetric, not {mode!r}")
    return mode


def _angles(name: str, given: Any, *counts: int) -> list[float]:
    if not isinstance(given, numbers.Real):
        return numbers_of(name, given, *counts)
    if float(given) < 0:
        raise ValueError(f"if {name} is one number it must not be negative, but it is {given}")
    return [0 - float(given), float(given)]


def _two_or_none(name: str, given: Any) -> list[float] | None:
    return None if given is None else numbers_of(name, given, 2)


class RandomResizedCrop(Single):
    """Cuts out a random rectangle and resizes it to `size`, an int or (height, width).

    `scale` bounds the rectangle's share of the area, and `ratio` its width over its height. If ten
    tries do not fit into the image, its centre is taken.
    """

    _moves_only = _resizes = True

    def __init__(
        self,
        size: int | Sequence[int],
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3.0 / 4.0, 4.0 / 3.0),
        interpolation: Interpolation = InterpolationMode.BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        self.size = pair(size)
        self.scale = scale
        self.ratio = ratio
        self.interpolation = mode_of(interpolation)
        self.antialias = antialias
        self._check()

    def _arguments(self) -> tuple[Any, ...]:
        shape = bounds("scale", self.scale), bounds("ratio", self.ratio)
        return edges(self.size), *shape, mode_of(self.interpolation).value, bool(self.antialias)

    def __repr__(self) -> str:
        scale, ratio = (tuple(round(x, 4) for x in both) for both in (self.scale, self.ratio))
        return (
            f"{type(self).__name__}(size={self.size}, scale={scale}, ratio={ratio}, "
            f"interpolation={mode_of(self.interpolation).value}, antialias={self.antialias})"
        )


class RandomHorizontalFlip(Sometimes):
    """Swaps left and right with probability `p`."""

    _moves_only = True


class RandomVerticalFlip(Sometimes):
    """Swaps top and bottom with probability `p`."""

    _moves_only = True


class Resize(Single):
    """Resizes to (height, width), or so that the shorter edge is `size` and proportions are kept.

    In the second case, `max_size` bounds the longer edge. With no `size`, it is that edge.
    """

    _moves_only = _resizes = True

    def __init__(
        self,
        size: int | Sequence[int] | None,
        interpolation: Interpolation = InterpolationMode.BILINEAR,
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        self.size = size
        self.interpolation = mode_of(interpolation)
        self.max_size = max_size
        self.antialias = antialias
        self._check()

    def _arguments(self) -> tuple[Any, ...]:
        size = None if self.size is None else edges(self.size)
        max_size = None if self.max_size is None else operator.index(self.max_size)
        return size, mode_of(self.interpolation).value, max_size, bool(self.antialias)


class CenterCrop(Single):
    """Cuts `size`, an int or (height, width), out of the middle. A small image is padded with 0."""

    _moves_only = True

    def __init__(self, size: int | Sequence[int]) -> None:
        self.size = pair(size)
        self._check()

    def _arguments(self) -> tuple[Any, ...]:
        return (edges(self.size),)


class Pad(Single):
    """Adds `padding`: to all sides, as (across, down), or as (left, top, right, bottom).

    `padding_mode` is "constant", which uses `fill`, or "edge", "reflect" or "symmetric".
    """

    def __init__(
        self, padding: int | Sequence[int], fill: Fill = 0, padding_mode: str = "constant"
    ) -> None:
        self.padding = padding
        self.fill = fill
        self.padding_mode = padding_mode
        self._check()

    def _arguments(self) -> tuple[Any, ...]:
        return _sides(self.padding), fill_of(self.fill), _border(self.padding_mode)


class RandomCrop(Single):
    """Pads as `Pad` does, and cuts out `size` at a random place.

    A smaller image is an error, unless `pad_if_needed`.
    """

    def __init__(
        self,
        size: int | Sequence[int],
        padding: int | Sequence[int] | None = None,
        pad_if_needed: bool = False,
        fill: Fill = 0,
        padding_mode: str = "constant",
    ) -> None:
        self.size = pair(size)
        self.padding = padding
        self.pad_if_needed = pad_if_needed
        self.fill = fill
        self.padding_mode = padding_mode
        self._check()

    def _arguments(self) -> tuple[Any, ...]:
        sides = _sides(0 if self.padding is None else self.padding)
        border = fill_of(self.fill), _border(self.padding_mode)
        return edges(self.size), sides, bool(self.pad_if_needed), *border


class RandomRotation(Single):
    """Turns anticlockwise by an angle within (min, max) `degrees`, or within one number of zero.

    `expand` makes room for the corners. `center` is (x, y), and by default the middle.
    """

    def __init__(
        self,
        degrees: float | Sequence[float],
        interpolation: Interpolation = InterpolationMode.NEAREST,
        expand: bool = False,
        center: Sequence[float] | None = None,
        fill: Fill = 0,
    ) -> None:
        self.degrees = _angles("degrees", degrees, 2)
        self.interpolation = mode_of(interpolation)
        self.expand = expand
        self.center = center
        self.fill = fill
        self._check()

    def _arguments(self) -> tuple[Any, ...]:
        return (
            _angles("degrees", self.degrees, 2),
            mode_of(self.interpolation).value,
            bool(self.expand),
            _two_or_none("center", self.center),
            fill_of(self.fill),
        )


class RandomAffine(Single):
    """Turns clockwise, shifts, scales and shears by random amounts.

    `translate` is the largest shift, as shares of the width and of the height. `shear` is in
    degrees: a range along x, or that and a range along y.
    """

    def __init__(
        self,
        degrees: float | Sequence[float],
        translate: Sequence[float] | None = None,
        scale: Sequence[float] | None = None,
        shear: float | Sequence[float] | None = None,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        fill: Fill = 0,
        center: Sequence[float] | None = None,
    ) -> None:
        self.degrees = _angles("degrees", degrees, 2)
        self.translate = translate
        self.scale = scale
        self.shear = None if shear is None else _angles("shear", shear, 2, 4)
        self.interpolation = mode_of(interpolation)
        self.fill = fill
        self.center = center
        self._check()

    def _arguments(self) -> tuple[Any, ...]:
        return (
            _angles("degrees", self.degrees, 2),
            _two_or_none("translate", self.translate),
            _two_or_none("scale", self.scale),
            [] if self.shear is None else _angles("shear", self.shear, 2, 4),
            mode_of(self.interpolation).value,
            fill_of(self.fill),
            _two_or_none("center", self.center),
        )

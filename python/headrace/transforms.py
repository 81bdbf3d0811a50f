"""Image transforms with torchvision's names, arguments and sampling.

In a pipe they run natively, fused with decoding. Called directly, they take an hr.Tensor of shape
[..., C, H, W], a NumPy image or a PIL image, return an hr.Tensor, and draw their seed from the
`random` module.
"""

from __future__ import annotations

import enum
import numbers
import operator
from collections.abc import Callable, Sequence
from typing import Any

from . import _C, _images, _steps

__all__ = [
    "CenterCrop",
    "Compose",
    "InterpolationMode",
    "Normalize",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "Resize",
    "ToTensor",
]


class InterpolationMode(enum.Enum):
    """The filter of a resize. torchvision's enum and Pillow's numbers are taken in its place."""

    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    BOX = "box"
    HAMMING = "hamming"
    LANCZOS = "lanczos"


def _mode(interpolation: Any) -> InterpolationMode:
    by_number = {number: name for name, number in _images.PIL_FILTERS.items()}
    value = getattr(interpolation, "value", interpolation)
    try:
        return InterpolationMode(by_number.get(value, value))
    except (ValueError, TypeError):
        raise TypeError(
            f"interpolation must be an InterpolationMode or a Pillow filter, not {interpolation!r}"
        ) from None


def _plain(values: Any) -> Any:
    """An array or a tensor as Python's numbers."""
    return values.tolist() if hasattr(values, "tolist") else values


def _edges(size: Any) -> list[int]:
    """One number or two."""
    size = _plain(size)
    try:
        edges = [operator.index(edge) for edge in (size if isinstance(size, Sequence) else [size])]
    except TypeError:
        raise TypeError(f"size must be an int or (height, width), not {size!r}") from None
    if len(edges) not in (1, 2):
        raise ValueError(f"size must be an int or (height, width), not {size!r}")
    return edges


def _pair(size: Any) -> Any:
    """(height, width); a pair is kept as it was given."""
    edges = _edges(int(size) if isinstance(size, float) else size)
    return size if len(edges) == 2 else (edges[0], edges[0])


def _bounds(name: str, bounds: Any) -> tuple[float, float]:
    bounds = _plain(bounds)
    if not isinstance(bounds, Sequence) or len(bounds) != 2:
        raise TypeError(f"{name} must be (min, max), not {bounds!r}")
    return float(bounds[0]), float(bounds[1])


def _per_channel(values: Any) -> list[float]:
    if hasattr(values, "tolist"):
        values = values.reshape(-1).tolist()
    if isinstance(values, numbers.Real):
        return [float(values)]
    return [float(value) for value in values]


class _Single(_steps.Step):
    """One native step. Constructors build it once, to refuse bad arguments early."""

    def _native(self) -> _C.Transform:
        raise NotImplementedError

    def _fall_back(self, image: Any, place: _images.Place) -> Any:
        """The same step on an image that has no native form."""
        return _images.placed(image, place)

    def _transform(self, torchvision: bool) -> _C.Transform:
        return _C.hosted(self._native(), self._fall_back, torchvision)


class Compose(_steps.Step):
    """Applies `transforms` in order. Any callable may be among them; the others stay native."""

    def __init__(self, transforms: Sequence[Callable[[Any], Any]]) -> None:
        self.transforms = transforms

    def _transform(self, torchvision: bool) -> _C.Transform:
        return _steps.chain(self.transforms, torchvision)

    def _makes_tensor(self) -> bool:
        steps: Sequence[Any] = self.transforms
        return all(map(_steps.is_native, steps)) and any(step._makes_tensor() for step in steps)

    def __repr__(self) -> str:
        lines = "".join(f"\n    {transform}" for transform in self.transforms)
        return f"{type(self).__name__}({lines}\n)"


class RandomResizedCrop(_Single):
    """Cuts out a random rectangle and resizes it to `size`, an int or (height, width).

    `scale` bounds the rectangle's share of the area, and `ratio` its width over its height. If ten
    tries do not fit into the image, its centre is taken.
    """

    def __init__(
        self,
        size: int | Sequence[int],
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3.0 / 4.0, 4.0 / 3.0),
        interpolation: enum.Enum | int | str = InterpolationMode.BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        self.size = _pair(size)
        self.scale = scale
        self.ratio = ratio
        self.interpolation = _mode(interpolation)
        self.antialias = antialias
        self._native()

    def _native(self) -> _C.Transform:
        return _C.random_resized_crop(
            _edges(self.size),
            _bounds("scale", self.scale),
            _bounds("ratio", self.ratio),
            _mode(self.interpolation).value,
            bool(self.antialias),
        )

    def __repr__(self) -> str:
        scale, ratio = (tuple(round(x, 4) for x in pair) for pair in (self.scale, self.ratio))
        return (
            f"{type(self).__name__}(size={self.size}, scale={scale}, ratio={ratio}, "
            f"interpolation={_mode(self.interpolation).value}, antialias={self.antialias})"
        )


class RandomHorizontalFlip(_Single):
    """Swaps left and right with probability `p`."""

    def __init__(self, p: float = 0.5) -> None:
        self.p = p
        self._native()

    def _native(self) -> _C.Transform:
        return _C.random_horizontal_flip(float(self.p))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(p={self.p})"


class Resize(_Single):
    """Resizes to (height, width), or so that the shorter edge is `size` and proportions are kept.

    In the second case, `max_size` bounds the longer edge.
    """

    def __init__(
        self,
        size: int | Sequence[int],
        interpolation: enum.Enum | int | str = InterpolationMode.BILINEAR,
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        self.size = size
        self.interpolation = _mode(interpolation)
        self.max_size = max_size
        self.antialias = antialias
        self._native()

    def _native(self) -> _C.Transform:
        max_size = None if self.max_size is None else operator.index(self.max_size)
        mode = _mode(self.interpolation).value
        return _C.resize(_edges(self.size), mode, max_size, bool(self.antialias))

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(size={self.size}, "
            f"interpolation={_mode(self.interpolation).value}, "
            f"max_size={self.max_size}, antialias={self.antialias})"
        )


class CenterCrop(_Single):
    """Cuts `size`, an int or (height, width), out of the middle. A small image is padded with 0."""

    def __init__(self, size: int | Sequence[int]) -> None:
        self.size = _pair(size)
        self._native()

    def _native(self) -> _C.Transform:
        return _C.center_crop(_edges(self.size))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(size={self.size})"


class ToTensor(_Single):
    """Makes an image a [C, H, W] tensor. 8-bit pixels become float32 in [0, 1]; others are kept."""

    def _native(self) -> _C.Transform:
        return _C.to_tensor()

    def _fall_back(self, image: Any, place: _images.Place) -> Any:
        if _images.is_pil(image):
            return _C.call_transform(self._native(), _images.from_pil(image), 0)
        _images.size_of(image)
        return image / 255 if str(image.dtype) == "torch.uint8" else image

    def _makes_tensor(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class Normalize(_Single):
    """Computes (x - mean) / std on a float tensor, with a number for each channel or one for all.

    With `inplace`, a direct call writes the result into the tensor that it was given.
    """

    def __init__(self, mean: Any, std: Any, inplace: bool = False) -> None:
        self.mean = mean
        self.std = std
        self.inplace = inplace
        self._native()

    def _native(self) -> _C.Transform:
        return _C.normalize(_per_channel(self.mean), _per_channel(self.std))

    def _fall_back(self, image: Any, place: _images.Place | None) -> Any:
        mean, std = _per_channel(self.mean), _per_channel(self.std)
        return _images.normalized(image, mean, std, self.inplace)

    def forward(self, img: Any) -> Any:
        """Normalises an hr.Tensor or NumPy image."""
        result = super().forward(img)
        if not self.inplace:
            return result
        target = img if isinstance(img, _C.Tensor) else _images.adopt(img, False)
        if target is None:
            return result
        _C.copy_into(target, result)
        return target

    def __repr__(self) -> str:
        return f"{type(self).__name__}(mean={self.mean}, std={self.std})"

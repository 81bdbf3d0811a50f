"""Drop-in replacements for torchvision's transforms.

In headrace's datasets and pipes they run natively, fused with decoding. Called directly, they take
and return what torchvision's do, and make the same draws from torch's global generator.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import torch

from .. import _C, _images, _steps, transforms
from ..transforms import InterpolationMode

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


def _uniform(low: float, high: float) -> float:
    return float(torch.empty(1).uniform_(low, high))


def _below(bound: int) -> int:
    return int(torch.randint(bound, (1,)))


def _choose(step: _C.Transform, height: int, width: int) -> _images.Placement:
    return _C.placement(step, height, width, _uniform, _below)


class _Geometric(transforms._Single):
    _torchvision = True

    def forward(self, img: Any) -> Any:
        """Transforms a PIL image or a tensor into another of its kind."""
        return _images.placed(img, lambda height, width: _choose(self._native(), height, width))


def _fusable(img: Any, steps: Sequence[Any]) -> int:
    """How many of the first `steps` take an RGB image to a tensor in one native pass."""
    if not _images.is_pil(img) or img.mode != "RGB" or torch.get_default_dtype() != torch.float32:
        return 0
    native = list(itertools.takewhile(_steps.is_native, steps))
    rest = list(itertools.dropwhile(lambda step: isinstance(step, _Geometric), native))
    if not rest or not isinstance(rest[0], ToTensor):
        return 0
    normalizes = len(rest) > 1 and isinstance(rest[1], Normalize)
    return len(native) - len(rest) + 1 + normalizes


def _call_fused(img: Any, steps: Sequence[Any]) -> Any:
    picture = _C.picture(_images.from_pil(img))
    natives = [step._native() for step in steps]
    return _C.call_drawing(natives, picture, _uniform, _below)._to_torch()


class Compose(transforms.Compose):
    """Applies `transforms` in order. Any callable may be among them; the others stay native.

    A callable is given a PIL image before ToTensor, and a torch tensor after it.
    """

    _torchvision = True

    def forward(self, img: Any) -> Any:
        """Calls each transform on the result of the one before."""
        steps = list(self.transforms)
        while steps:
            if count := _fusable(img, steps):
                fused, steps = steps[:count], steps[count:]
                img = _call_fused(img, fused)
            else:
                img = steps.pop(0)(img)
        return img


class RandomResizedCrop(_Geometric, transforms.RandomResizedCrop):
    __doc__ = transforms.RandomResizedCrop.__doc__

    @staticmethod
    def get_params(img: Any, scale: Sequence[float], ratio: Sequence[float]) -> tuple[int, ...]:
        """Draws a rectangle of `img`: its top, left, height and width."""
        step = transforms.RandomResizedCrop(1, scale, ratio)._native()
        return _choose(step, *_images.size_of(img)).crop or ()

    def forward(self, img: Any) -> Any:
        """Transforms a PIL image or a tensor into another of its kind."""
        top, left, height, width = self.get_params(img, self.scale, self.ratio)
        rows, columns = transforms._edges(transforms._pair(self.size))
        mode = transforms._mode(self.interpolation).value
        crop = (top, left, height, width)
        placement = _images.Placement(crop, (rows, columns), mode, bool(self.antialias))
        return _images.placed(img, lambda *_: placement)


class RandomHorizontalFlip(_Geometric, transforms.RandomHorizontalFlip):
    __doc__ = transforms.RandomHorizontalFlip.__doc__


class Resize(_Geometric, transforms.Resize):
    __doc__ = transforms.Resize.__doc__


class CenterCrop(_Geometric, transforms.CenterCrop):
    __doc__ = transforms.CenterCrop.__doc__


class ToTensor(transforms.ToTensor):
    __doc__ = transforms.ToTensor.__doc__

    _torchvision = True

    def forward(self, img: Any) -> torch.Tensor:
        """Converts a PIL image, or an [H, W] or [H, W, C] array."""
        tensor: torch.Tensor
        if _images.is_pil(img):
            tensor = _images.from_pil(img)._to_torch()
        elif _images.is_numpy(img):
            tensor = torch.from_numpy(_images.channels_first(img, strict=True).copy())
        else:
            raise TypeError(f"ToTensor needs a PIL image or an ndarray, not {type(img).__name__}")
        tensor = tensor.contiguous()
        if tensor.dtype == torch.uint8:
            return tensor.to(torch.get_default_dtype()).div_(255)
        return tensor


class Normalize(transforms.Normalize):
    __doc__ = transforms.Normalize.__doc__

    _torchvision = True

    def forward(self, img: Any) -> Any:
        """Normalises a float tensor of shape [..., C, H, W]."""
        return self._fall_back(img, None)

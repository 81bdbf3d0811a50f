"""What makes a transform take, return and draw what torchvision's does."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any

from ... import _C, _edits, _images, transforms
from ...transforms._base import SharedEnum, Single
from ...transforms._step import Step, draw_as_torchvision
from .._borrowing import borrower


class AsTorchvision(Step):
    _torchvision = True

    def __setattr__(self, name: str, value: Any) -> None:
        # A subclass may hand `self.interpolation` to torchvision, which takes only its own enum.
        if isinstance(value, SharedEnum):
            theirs = getattr(sys.modules.get("torchvision.transforms"), type(value).__name__, None)
            value = value if theirs is None else theirs(value.value)
        super().__setattr__(name, value)

    def __call__(self, *inputs: Any, img: Any = None) -> Any:
        takes_pixels = isinstance(self, Single) and not (self._v2 or self._converts)
        if takes_pixels and inputs and _images.is_numpy(inputs[0]):
            raise TypeError(f"{type(self).__name__} needs a PIL image or a tensor, not an ndarray")
        return super().__call__(*inputs, img=img)


def borrower_of_transforms(ours: str, theirs: str) -> Callable[[str], Any]:
    """The enums are torchvision's where it is installed, so that its own transforms take them."""
    enums = (transforms.AutoAugmentPolicy, transforms.InterpolationMode)
    return borrower(ours, theirs, **{kind.__name__: kind for kind in enums})


def _drawn(step: Single, img: Any) -> tuple[int, ...]:
    probe = _edits.Probe(*_images.size_of(img))
    image = _C.marked(_images.TENSOR, probe, None)
    _C.call_transform(step._native(), image, draw_as_torchvision)
    return tuple(probe.edits[0][1].values()) if probe.edits else (0, 0, *probe.shape)


def draw_crop(img: Any, output_size: Sequence[int]) -> tuple[int, ...]:
    """Draws a rectangle of `img`: its top, left, height and width."""
    return _drawn(transforms.RandomCrop(output_size), img)


def draw_resized_crop(img: Any, scale: Sequence[float], ratio: Sequence[float]) -> tuple[int, ...]:
    """Draws a rectangle of `img`: its top, left, height and width."""
    return _drawn(transforms.RandomResizedCrop(1, scale, ratio), img)

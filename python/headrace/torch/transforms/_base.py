"""What makes a transform take, return and draw what torchvision's does."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ... import _C, _edits, _images, _steps, transforms
from ...transforms._base import Single


class AsTorchvision(_steps.Step):
    _torchvision = True

    def __call__(self, *inputs: Any, img: Any = None) -> Any:
        takes_pixels = isinstance(self, Single) and not (self._v2 or self._converts)
        if takes_pixels and inputs and _images.is_numpy(inputs[0]):
            raise TypeError(f"{type(self).__name__} needs a PIL image or a tensor, not an ndarray")
        return super().__call__(*inputs, img=img)


def _drawn(step: Single, img: Any) -> tuple[int, ...]:
    probe = _edits.Probe(*_images.size_of(img))
    image = _C.marked(_images.TENSOR, probe, None)
    _C.call_transform(step._native(), image, _steps.draw_as_torchvision)
    return tuple(probe.edits[0][1].values()) if probe.edits else (0, 0, *probe.shape)


def draw_crop(img: Any, output_size: Sequence[int]) -> tuple[int, ...]:
    """Draws a rectangle of `img`: its top, left, height and width."""
    return _drawn(transforms.RandomCrop(output_size), img)


def draw_resized_crop(img: Any, scale: Sequence[float], ratio: Sequence[float]) -> tuple[int, ...]:
    """Draws a rectangle of `img`: its top, left, height and width."""
    return _drawn(transforms.RandomResizedCrop(1, scale, ratio), img)

"""Drop-in replacements for torchvision's transforms.

In headrace's datasets and pipes they run natively, fused with decoding. Called directly, they take
and return what torchvision's do, and make the same draws from torch's global generator.
"""

from __future__ import annotations

from typing import Any

from ... import _edits, transforms
from ...transforms import AutoAugmentPolicy, InterpolationMode
from . import v2
from ._base import AsTorchvision, draw_crop, draw_resized_crop
from .v2 import (
    CutMix,
    MixUp,
    RandomIoUCrop,
    SanitizeBoundingBoxes,
    ScaleJitter,
    ToDtype,
    ToImage,
    ToPureTensor,
)

__all__ = [
    "AutoAugment",
    "AutoAugmentPolicy",
    "CenterCrop",
    "ColorJitter",
    "Compose",
    "ConvertImageDtype",
    "CutMix",
    "GaussianBlur",
    "Grayscale",
    "Identity",
    "InterpolationMode",
    "Lambda",
    "MixUp",
    "MultiCrop",
    "Normalize",
    "PILToTensor",
    "Pad",
    "RandAugment",
    "RandomAdjustSharpness",
    "RandomAffine",
    "RandomApply",
    "RandomAutocontrast",
    "RandomChoice",
    "RandomCrop",
    "RandomEqualize",
    "RandomErasing",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomInvert",
    "RandomIoUCrop",
    "RandomOrder",
    "RandomPosterize",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomSolarize",
    "RandomVerticalFlip",
    "Resize",
    "SanitizeBoundingBoxes",
    "ScaleJitter",
    "ToChannelsLast",
    "ToDtype",
    "ToImage",
    "ToPILImage",
    "ToPureTensor",
    "ToTensor",
    "TrivialAugmentWide",
    "v2",
]


class AutoAugment(AsTorchvision, transforms.AutoAugment): ...


class CenterCrop(AsTorchvision, transforms.CenterCrop): ...


class ColorJitter(AsTorchvision, transforms.ColorJitter): ...


class Compose(AsTorchvision, transforms.Compose): ...


class ConvertImageDtype(AsTorchvision, transforms.ConvertImageDtype): ...


class GaussianBlur(AsTorchvision, transforms.GaussianBlur): ...


class Grayscale(AsTorchvision, transforms.Grayscale): ...


class Identity(AsTorchvision, transforms.Identity): ...


class Lambda(AsTorchvision, transforms.Lambda): ...


class MultiCrop(AsTorchvision, transforms.MultiCrop): ...


class Normalize(AsTorchvision, transforms.Normalize): ...


class PILToTensor(AsTorchvision, transforms.PILToTensor): ...


class Pad(AsTorchvision, transforms.Pad): ...


class RandAugment(AsTorchvision, transforms.RandAugment): ...


class RandomAdjustSharpness(AsTorchvision, transforms.RandomAdjustSharpness): ...


class RandomAffine(AsTorchvision, transforms.RandomAffine): ...


class RandomApply(AsTorchvision, transforms.RandomApply): ...


class RandomAutocontrast(AsTorchvision, transforms.RandomAutocontrast): ...


class RandomChoice(AsTorchvision, transforms.RandomChoice): ...


class RandomCrop(AsTorchvision, transforms.RandomCrop):
    get_params = staticmethod(draw_crop)


class RandomEqualize(AsTorchvision, transforms.RandomEqualize): ...


class RandomErasing(AsTorchvision, transforms.RandomErasing): ...


class RandomGrayscale(AsTorchvision, transforms.RandomGrayscale): ...


class RandomHorizontalFlip(AsTorchvision, transforms.RandomHorizontalFlip): ...


class RandomInvert(AsTorchvision, transforms.RandomInvert): ...


class RandomOrder(AsTorchvision, transforms.RandomOrder): ...


class RandomPosterize(AsTorchvision, transforms.RandomPosterize): ...


class RandomResizedCrop(AsTorchvision, transforms.RandomResizedCrop):
    _honours_get_params = True
    get_params = staticmethod(draw_resized_crop)

    def forward(self, *inputs: Any) -> Any:
        """Transforms a PIL image or a tensor into another of its kind."""
        (img,) = inputs
        region = self.get_params(img, self.scale, self.ratio)
        size, _, _, mode, antialias = self._arguments()
        return _edits.resize(_edits.crop(img, *region), (size * 2)[:2], mode, antialias)


class RandomRotation(AsTorchvision, transforms.RandomRotation): ...


class RandomSolarize(AsTorchvision, transforms.RandomSolarize): ...


class RandomVerticalFlip(AsTorchvision, transforms.RandomVerticalFlip): ...


class Resize(AsTorchvision, transforms.Resize): ...


class ToChannelsLast(AsTorchvision, transforms.ToChannelsLast): ...


class ToPILImage(AsTorchvision, transforms.ToPILImage): ...


class ToTensor(AsTorchvision, transforms.ToTensor): ...


class TrivialAugmentWide(AsTorchvision, transforms.TrivialAugmentWide): ...

"""The transforms of torchvision.transforms.v2, which take whole samples.

A sample is nested tuples, lists and dicts, whose images, masks and boxes get one draw. A plain
tensor counts as an image only if it is the first, and there is no other image.
"""

from . import _color, _geometry, _groups, _step, _types
from ._base import InterpolationMode
from ._color import AutoAugmentPolicy
from ._targets import CutMix, MixUp, RandomIoUCrop, SanitizeBoundingBoxes, ScaleJitter
from ._types import ToDtype, ToImage, ToPureTensor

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
]


class _V2(_step.Step):
    _v2 = True


class AutoAugment(_V2, _color.AutoAugment): ...


class CenterCrop(_V2, _geometry.CenterCrop): ...


class ColorJitter(_V2, _color.ColorJitter): ...


class Compose(_V2, _groups.Compose): ...


class ConvertImageDtype(_V2, _types.ConvertImageDtype): ...


class GaussianBlur(_V2, _color.GaussianBlur): ...


class Grayscale(_V2, _color.Grayscale): ...


class Identity(_V2, _groups.Identity): ...


class Lambda(_V2, _groups.Lambda): ...


class MultiCrop(_V2, _groups.MultiCrop): ...


class Normalize(_V2, _types.Normalize): ...


class PILToTensor(_V2, _types.PILToTensor): ...


class Pad(_V2, _geometry.Pad): ...


class RandAugment(_V2, _color.RandAugment): ...


class RandomAdjustSharpness(_V2, _color.RandomAdjustSharpness): ...


class RandomAffine(_V2, _geometry.RandomAffine): ...


class RandomApply(_V2, _groups.RandomApply): ...


class RandomAutocontrast(_V2, _color.RandomAutocontrast): ...


class RandomChoice(_V2, _groups.RandomChoice): ...


class RandomCrop(_V2, _geometry.RandomCrop): ...


class RandomEqualize(_V2, _color.RandomEqualize): ...


class RandomErasing(_V2, _color.RandomErasing): ...


class RandomGrayscale(_V2, _color.RandomGrayscale): ...


class RandomHorizontalFlip(_V2, _geometry.RandomHorizontalFlip): ...


class RandomInvert(_V2, _color.RandomInvert): ...


class RandomOrder(_V2, _groups.RandomOrder): ...


class RandomPosterize(_V2, _color.RandomPosterize): ...


class RandomResizedCrop(_V2, _geometry.RandomResizedCrop): ...


class RandomRotation(_V2, _geometry.RandomRotation): ...


class RandomSolarize(_V2, _color.RandomSolarize): ...


class RandomVerticalFlip(_V2, _geometry.RandomVerticalFlip): ...


class Resize(_V2, _geometry.Resize): ...


class ToChannelsLast(_V2, _types.ToChannelsLast): ...


class ToPILImage(_V2, _types.ToPILImage): ...


class ToTensor(_V2, _types.ToTensor): ...


class TrivialAugmentWide(_V2, _color.TrivialAugmentWide): ...

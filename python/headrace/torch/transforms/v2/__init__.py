"""Drop-in replacements for torchvision.transforms.v2. They take and return its tv_tensors.

Any other name of that module, such as `RandomZoomOut`, is taken from there.
"""

import typing as _typing

from ....transforms import v2 as _plain
from ....transforms.v2 import __all__ as __all__
from .. import _base
from .._base import AsTorchvision as _AsTorchvision


class AutoAugment(_AsTorchvision, _plain.AutoAugment): ...


class CenterCrop(_AsTorchvision, _plain.CenterCrop): ...


class ColorJitter(_AsTorchvision, _plain.ColorJitter): ...


class Compose(_AsTorchvision, _plain.Compose): ...


class ConvertImageDtype(_AsTorchvision, _plain.ConvertImageDtype): ...


class CutMix(_AsTorchvision, _plain.CutMix): ...


class GaussianBlur(_AsTorchvision, _plain.GaussianBlur): ...


class Grayscale(_AsTorchvision, _plain.Grayscale): ...


class Identity(_AsTorchvision, _plain.Identity): ...


class Lambda(_AsTorchvision, _plain.Lambda): ...


class MixUp(_AsTorchvision, _plain.MixUp): ...


class MultiCrop(_AsTorchvision, _plain.MultiCrop): ...


class Normalize(_AsTorchvision, _plain.Normalize): ...


class PILToTensor(_AsTorchvision, _plain.PILToTensor): ...


class Pad(_AsTorchvision, _plain.Pad): ...


class RandAugment(_AsTorchvision, _plain.RandAugment): ...


class RandomAdjustSharpness(_AsTorchvision, _plain.RandomAdjustSharpness): ...


class RandomAffine(_AsTorchvision, _plain.RandomAffine): ...


class RandomApply(_AsTorchvision, _plain.RandomApply): ...


class RandomAutocontrast(_AsTorchvision, _plain.RandomAutocontrast): ...


class RandomChoice(_AsTorchvision, _plain.RandomChoice): ...


class RandomCrop(_AsTorchvision, _plain.RandomCrop):
    get_params = staticmethod(_base.draw_crop)


class RandomEqualize(_AsTorchvision, _plain.RandomEqualize): ...


class RandomErasing(_AsTorchvision, _plain.RandomErasing): ...


class RandomGrayscale(_AsTorchvision, _plain.RandomGrayscale): ...


class RandomHorizontalFlip(_AsTorchvision, _plain.RandomHorizontalFlip): ...


class RandomInvert(_AsTorchvision, _plain.RandomInvert): ...


class RandomIoUCrop(_AsTorchvision, _plain.RandomIoUCrop): ...


class RandomOrder(_AsTorchvision, _plain.RandomOrder): ...


class RandomPosterize(_AsTorchvision, _plain.RandomPosterize): ...


class RandomResizedCrop(_AsTorchvision, _plain.RandomResizedCrop):
    get_params = staticmethod(_base.draw_resized_crop)


class RandomRotation(_AsTorchvision, _plain.RandomRotation): ...


class RandomSolarize(_AsTorchvision, _plain.RandomSolarize): ...


class RandomVerticalFlip(_AsTorchvision, _plain.RandomVerticalFlip): ...


class Resize(_AsTorchvision, _plain.Resize): ...


class SanitizeBoundingBoxes(_AsTorchvision, _plain.SanitizeBoundingBoxes): ...


class ScaleJitter(_AsTorchvision, _plain.ScaleJitter): ...


class ToChannelsLast(_AsTorchvision, _plain.ToChannelsLast): ...


class ToDtype(_AsTorchvision, _plain.ToDtype): ...


class ToImage(_AsTorchvision, _plain.ToImage): ...


class ToPILImage(_AsTorchvision, _plain.ToPILImage): ...


class ToPureTensor(_AsTorchvision, _plain.ToPureTensor): ...


class ToTensor(_AsTorchvision, _plain.ToTensor): ...


class TrivialAugmentWide(_AsTorchvision, _plain.TrivialAugmentWide): ...


if _typing.TYPE_CHECKING:
    from ....transforms import AutoAugmentPolicy as AutoAugmentPolicy
    from ....transforms import InterpolationMode as InterpolationMode
else:
    __getattr__ = _base.borrower_of_transforms(__name__, "torchvision.transforms.v2")

__dir__ = __all__.copy

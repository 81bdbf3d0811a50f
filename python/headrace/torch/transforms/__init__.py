"""Drop-in replacements for torchvision's transforms.

In headrace's datasets and pipes they run natively, fused with decoding. Called directly, they take
and return what torchvision's do, and make the same draws from torch's global generator. Any other
name of `torchvision.transforms`, such as `AugMix`, is taken from there.
"""

import typing as _typing

from ... import _edits
from ... import transforms as _plain
from . import _base
from . import v2 as v2
from ._base import AsTorchvision as _AsTorchvision
from .v2 import CutMix as CutMix
from .v2 import MixUp as MixUp
from .v2 import RandomIoUCrop as RandomIoUCrop
from .v2 import SanitizeBoundingBoxes as SanitizeBoundingBoxes
from .v2 import ScaleJitter as ScaleJitter
from .v2 import ToDtype as ToDtype
from .v2 import ToImage as ToImage
from .v2 import ToPureTensor as ToPureTensor
from .v2 import __all__ as __all__


class AutoAugment(_AsTorchvision, _plain.AutoAugment): ...


class CenterCrop(_AsTorchvision, _plain.CenterCrop): ...


class ColorJitter(_AsTorchvision, _plain.ColorJitter): ...


class Compose(_AsTorchvision, _plain.Compose): ...


class ConvertImageDtype(_AsTorchvision, _plain.ConvertImageDtype): ...


class GaussianBlur(_AsTorchvision, _plain.GaussianBlur): ...


class Grayscale(_AsTorchvision, _plain.Grayscale): ...


class Identity(_AsTorchvision, _plain.Identity): ...


class Lambda(_AsTorchvision, _plain.Lambda): ...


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


class RandomOrder(_AsTorchvision, _plain.RandomOrder): ...


class RandomPosterize(_AsTorchvision, _plain.RandomPosterize): ...


class RandomResizedCrop(_AsTorchvision, _plain.RandomResizedCrop):
    _honours_get_params = True
    get_params = staticmethod(_base.draw_resized_crop)

    def forward(self, *inputs: _typing.Any) -> _typing.Any:
        """Transforms a PIL image or a tensor into another of its kind."""
        (img,) = inputs
        region = self.get_params(img, self.scale, self.ratio)
        size, _, _, mode, antialias = self._arguments()
        return _edits.resize(_edits.crop(img, *region), (size * 2)[:2], mode, antialias)


class RandomRotation(_AsTorchvision, _plain.RandomRotation): ...


class RandomSolarize(_AsTorchvision, _plain.RandomSolarize): ...


class RandomVerticalFlip(_AsTorchvision, _plain.RandomVerticalFlip): ...


class Resize(_AsTorchvision, _plain.Resize): ...


class ToChannelsLast(_AsTorchvision, _plain.ToChannelsLast): ...


class ToPILImage(_AsTorchvision, _plain.ToPILImage): ...


class ToTensor(_AsTorchvision, _plain.ToTensor): ...


class TrivialAugmentWide(_AsTorchvision, _plain.TrivialAugmentWide): ...


if _typing.TYPE_CHECKING:
    from ...transforms import AutoAugmentPolicy as AutoAugmentPolicy
    from ...transforms import InterpolationMode as InterpolationMode
else:
    __getattr__ = _base.borrower_of_transforms(__name__, "torchvision.transforms")

__dir__ = __all__.copy

"""Image transforms with torchvision's names, arguments and sampling.

In a pipe they run natively, fused with decoding. Called directly, they take an hr.Tensor of shape
[..., C, H, W], a NumPy image or a PIL image, return an hr.Tensor, and draw their seed from the
`random` module. Those of `v2` take whole samples, with masks and boxes.

`Spectrogram`, `MelSpectrogram` and `AmplitudeToDB` are for audio, and follow torchaudio.
"""

from . import v2
from ._audio import AmplitudeToDB, MelSpectrogram, Spectrogram
from ._base import InterpolationMode
from ._color import (
    AutoAugment,
    AutoAugmentPolicy,
    ColorJitter,
    GaussianBlur,
    Grayscale,
    RandAugment,
    RandomAdjustSharpness,
    RandomAutocontrast,
    RandomEqualize,
    RandomErasing,
    RandomGrayscale,
    RandomInvert,
    RandomPosterize,
    RandomSolarize,
    TrivialAugmentWide,
)
from ._geometry import (
    CenterCrop,
    Pad,
    RandomAffine,
    RandomCrop,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomRotation,
    RandomVerticalFlip,
    Resize,
)
from ._groups import Compose, Identity, Lambda, MultiCrop, RandomApply, RandomChoice, RandomOrder
from ._targets import CutMix, MixUp, RandomIoUCrop, SanitizeBoundingBoxes, ScaleJitter
from ._types import (
    ConvertImageDtype,
    Normalize,
    PILToTensor,
    ToChannelsLast,
    ToDtype,
    ToImage,
    ToPILImage,
    ToPureTensor,
    ToTensor,
)

__all__ = [
    "AmplitudeToDB",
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
    "MelSpectrogram",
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
    "Spectrogram",
    "ToChannelsLast",
    "ToDtype",
    "ToImage",
    "ToPILImage",
    "ToPureTensor",
    "ToTensor",
    "TrivialAugmentWide",
    "v2",
]

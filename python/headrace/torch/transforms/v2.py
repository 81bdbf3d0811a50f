"""Drop-in replacements for torchvision.transforms.v2. They take and return its tv_tensors."""

from ...transforms import AutoAugmentPolicy, InterpolationMode, v2
from ._base import AsTorchvision, draw_crop, draw_resized_crop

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


class AutoAugment(AsTorchvision, v2.AutoAugment): ...


class CenterCrop(AsTorchvision, v2.CenterCrop): ...


class ColorJitter(AsTorchvision, v2.ColorJitter): ...


class Compose(AsTorchvision, v2.Compose): ...


class ConvertImageDtype(AsTorchvision, v2.ConvertImageDtype): ...


class CutMix(AsTorchvision, v2.CutMix): ...


class GaussianBlur(AsTorchvision, v2.GaussianBlur): ...


class Grayscale(AsTorchvision, v2.Grayscale): ...


class Identity(AsTorchvision, v2.Identity): ...


class Lambda(AsTorchvision, v2.Lambda): ...


class MixUp(AsTorchvision, v2.MixUp): ...


class MultiCrop(AsTorchvision, v2.MultiCrop): ...


class Normalize(AsTorchvision, v2.Normalize): ...


class PILToTensor(AsTorchvision, v2.PILToTensor): ...


class Pad(AsTorchvision, v2.Pad): ...


class RandAugment(AsTorchvision, v2.RandAugment): ...


class RandomAdjustSharpness(AsTorchvision, v2.RandomAdjustSharpness): ...


class RandomAffine(AsTorchvision, v2.RandomAffine): ...


class RandomApply(AsTorchvision, v2.RandomApply): ...


class RandomAutocontrast(AsTorchvision, v2.RandomAutocontrast): ...


class RandomChoice(AsTorchvision, v2.RandomChoice): ...


class RandomCrop(AsTorchvision, v2.RandomCrop):
    get_params = staticmethod(draw_crop)


class RandomEqualize(AsTorchvision, v2.RandomEqualize): ...


class RandomErasing(AsTorchvision, v2.RandomErasing): ...


class RandomGrayscale(AsTorchvision, v2.RandomGrayscale): ...


class RandomHorizontalFlip(AsTorchvision, v2.RandomHorizontalFlip): ...


class RandomInvert(AsTorchvision, v2.RandomInvert): ...


class RandomIoUCrop(AsTorchvision, v2.RandomIoUCrop): ...


class RandomOrder(AsTorchvision, v2.RandomOrder): ...


class RandomPosterize(AsTorchvision, v2.RandomPosterize): ...


class RandomResizedCrop(AsTorchvision, v2.RandomResizedCrop):
    get_params = staticmethod(draw_resized_crop)


class RandomRotation(AsTorchvision, v2.RandomRotation): ...


class RandomSolarize(AsTorchvision, v2.RandomSolarize): ...


class RandomVerticalFlip(AsTorchvision, v2.RandomVerticalFlip): ...


class Resize(AsTorchvision, v2.Resize): ...


class SanitizeBoundingBoxes(AsTorchvision, v2.SanitizeBoundingBoxes): ...


class ScaleJitter(AsTorchvision, v2.ScaleJitter): ...


class ToChannelsLast(AsTorchvision, v2.ToChannelsLast): ...


class ToDtype(AsTorchvision, v2.ToDtype): ...


class ToImage(AsTorchvision, v2.ToImage): ...


class ToPILImage(AsTorchvision, v2.ToPILImage): ...


class ToPureTensor(AsTorchvision, v2.ToPureTensor): ...


class ToTensor(AsTorchvision, v2.ToTensor): ...


class TrivialAugmentWide(AsTorchvision, v2.TrivialAugmentWide): ...

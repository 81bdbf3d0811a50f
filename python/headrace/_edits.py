"""Changes an image that has no native form with its own library, as native code has decided.

Crops, resizes, flips, conversions and the mixing of batches are here. The rest is torchvision's.
"""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable, Sequence
from typing import Any

from . import _C, _images, _samples


class Probe:
    """Stands for an image of this shape, and lists what is done to it."""

    def __init__(self, *shape: int) -> None:
        self.shape = shape
        self.edits: list[tuple[str, dict[str, Any]]] = []


def shape_of(image: Any) -> list[int]:
    if _images.is_pil(image):
        return [len(image.getbands()), *_images.size_of(image)]
    return [int(size) for size in getattr(image, "canvas_size", image.shape)]


def is_floating(image: Any) -> bool:
    return _images.is_torch(image) and bool(image.is_floating_point())


def crop(image: Any, top: int, left: int, height: int, width: int) -> Any:
    if _images.is_pil(image):
        return image.crop((left, top, left + width, top + height))
    rows, columns = _images.size_of(image)
    # A negative margin cuts.
    margins = (-left, left + width - columns, -top, top + height - rows)
    if max(margins) > 0:
        return sys.modules["torch"].nn.functional.pad(image, margins)
    return image[..., top : top + height, left : left + width]


def resize(image: Any, size: list[int], interpolation: str, antialias: bool) -> Any:
    if tuple(size) == _images.size_of(image):
        return image
    if _images.is_pil(image):
        return image.resize(size[::-1], _images.PIL_FILTERS[interpolation.removesuffix("-exact")])
    torch = sys.modules["torch"]
    work = image if image.dtype in (torch.float32, torch.float64) else image.float()
    result = torch.nn.functional.interpolate(
        work if work.ndim == 4 else work.reshape(1, -1, *work.shape[-2:]),
        size,
        mode=interpolation,
        antialias=antialias and not interpolation.startswith("nearest"),
    )
    if image.dtype == torch.uint8:
        result = result.clamp(0, 255)
    if not image.is_floating_point():
        result = result.round()
    return result.to(image.dtype).reshape(*image.shape[:-2], *result.shape[-2:])


def _flip(image: Any, axis: int) -> Any:
    # Pillow numbers its flips 0 and 1.
    return image.transpose(-1 - axis) if _images.is_pil(image) else image.flip(axis)


def normalize(
    image: Any, mean: Sequence[float], std: Sequence[float], inplace: bool = False
) -> Any:
    if not is_floating(image):
        found = image.dtype if _images.is_torch(image) else type(image).__name__
        raise TypeError(f"Normalize needs a float tensor, not {found}; put ToTensor before it")
    if image.ndim < 3:
        raise ValueError(f"Normalize needs shape [..., C, H, W], not {list(image.shape)}")
    result = image if inplace else image.clone()
    return result.sub_(image.new_tensor(mean)[:, None, None]).div_(
        image.new_tensor(std)[:, None, None]
    )


def _to_tensor(image: Any) -> Any:
    if _images.is_pil(image):
        step = _C.make_transform("ToTensor", (), (), None)
        return _C.call_transform(step, _images.from_pil(image), 0)
    return image / 255 if str(image.dtype) == "torch.uint8" else image


def _pil_to_tensor(image: Any) -> Any:
    if not _images.is_pil(image):
        return image
    import numpy as np

    return _images.adopt(np.array(image), True, torchvision=True)


def _to_image(image: Any) -> Any:
    if _images.is_pil(image):
        return _C.marked(_images.IMAGE, _pil_to_tensor(image), None)
    module = _images.tv_tensors()
    return image if module is None else module.Image(image)


def _erase(image: Any, top: int, left: int, height: int, width: int, value: Any) -> Any:
    torch = importlib.import_module("torch")
    value = torch.tensor(value)[:, None, None] if isinstance(value, list) else value._to_torch()
    if _images.is_pil(image):
        return _functional(image, "erase").erase(image, top, left, height, width, value)
    result = image.clone()
    result[..., top : top + height, left : left + width] = value
    return result


def _blend(batch: Any, weight: float, classes: int) -> Any:
    if classes and batch.ndim == 1:
        batch = sys.modules["torch"].nn.functional.one_hot(batch, classes)
    if classes and not batch.is_floating_point():
        batch = batch.float()
    return batch.roll(1, 0).mul_(1 - weight).add_(batch * weight)


def _paste(batch: Any, top: int, left: int, height: int, width: int) -> Any:
    patch = (..., slice(top, top + height), slice(left, left + width))
    result = batch.clone()
    result[patch] = batch[patch].roll(1, 0)
    return result


def _to_channels_last(image: Any) -> Any:
    if _images.is_pil(image) or image.ndim < 3:
        raise TypeError("ToChannelsLast needs a tensor of shape [..., C, H, W]; put it last")
    return image.movedim(-3, -1).contiguous().movedim(-1, -3)


# Boxes, keypoints and masks undergo these in ways of their own, which torchvision knows.
_MOVES: dict[str, Callable[..., Any]] = {
    "crop": crop,
    "resize": resize,
    "horizontal_flip": lambda image: _flip(image, -1),
    "vertical_flip": lambda image: _flip(image, -2),
}
_OTHERS: dict[str, Callable[..., Any]] = {
    "normalize": normalize,
    "to_tensor": _to_tensor,
    "pil_to_tensor": _pil_to_tensor,
    "to_image": _to_image,
    "to_pure_tensor": lambda image: image,
    "to_channels_last": _to_channels_last,
    "erase": _erase,
    "keep": lambda rows, kept: rows[kept._to_torch().to(rows.device)],
    "blend": _blend,
    "paste": _paste,
}


def _functional(image: Any, name: str) -> Any:
    try:
        return importlib.import_module("torchvision.transforms.v2.functional")
    except ModuleNotFoundError:
        raise TypeError(
            f"{name} is native for RGB and grey PIL images, and for uint8 and float tensors in "
            f"host memory. For {_samples.describe(image)} it needs torchvision."
        ) from None


def _by_torchvision(image: Any, name: str, keywords: dict[str, Any]) -> Any:
    functional = _functional(image, name)
    if "interpolation" in keywords:
        keywords["interpolation"] = functional.InterpolationMode(keywords["interpolation"])
    if "dtype" in keywords:
        keywords["dtype"] = getattr(sys.modules["torch"], keywords["dtype"])
    if len(keywords.get("fill", "both")) < 2:
        keywords["fill"] = next(iter(keywords["fill"]), None)
    function = getattr(functional, name)
    if _images.is_torch(image) and not _images.is_tv(image) and image.ndim == 2:
        return function(image[None], **keywords).squeeze(0)
    return function(image, **keywords)


def edited(image: Any, name: str, keywords: dict[str, Any]) -> Any:
    if isinstance(image, Probe):
        image.edits.append((name, keywords))
        return image
    if not _images.is_tv(image):
        own = _MOVES.get(name) or _OTHERS.get(name)
        return own(image, **keywords) if own else _by_torchvision(image, name, keywords)
    if name not in _OTHERS:
        return _by_torchvision(image, name, keywords)
    result = _OTHERS[name](image.as_subclass(sys.modules["torch"].Tensor), **keywords)
    return result if name == "to_pure_tensor" else _images.tv_tensors().wrap(result, like=image)

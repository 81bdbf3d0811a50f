"""PIL images, NumPy arrays and torch tensors, as the image transforms take them.

What has a native form is given it. The rest (other PIL modes, other dtypes and devices, tensors
with gradients) is changed by its own library, where native code has decided how.
"""

from __future__ import annotations

import enum
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from . import _C
from ._tensor import as_tensor

PIL_FILTERS = {"nearest": 0, "lanczos": 1, "bilinear": 2, "bicubic": 3, "box": 4, "hamming": 5}

Mode = str | enum.Enum

# The numbers of hr::ImageMode, by torchvision's names and by Pillow's.
_MODES = {"UNCHANGED": 0, "GRAY": 1, "GRAY_ALPHA": 2, "RGB": 3, "RGB_ALPHA": 4}
_MODES |= {"L": 1, "LA": 2, "RGBA": 4, "P": 5}


def options(
    mode: Mode = "RGB",
    apply_exif_orientation: bool = False,
    allow_truncated: bool = False,
    fast: bool = False,
) -> _C.ImageOptions:
    """The decoder's options in their native form. An enum counts by its name."""
    name = mode.name if isinstance(mode, enum.Enum) else mode
    if not isinstance(name, str):
        raise TypeError(f"an image mode is a name such as 'RGB', not {type(mode).__name__}")
    if name.upper() not in _MODES:
        raise ValueError(f"there is no image mode {name!r}; the modes are {', '.join(_MODES)}")
    number = _MODES[name.upper()]
    return _C.ImageOptions(number, bool(apply_exif_orientation), bool(allow_truncated), bool(fast))


class Placement(NamedTuple):
    """A change of geometry: each part that is set, in this order."""

    crop: tuple[int, int, int, int] | None = None  # top, left, height, width; may stick out
    resize: tuple[int, int] | None = None
    interpolation: str = "bilinear"
    antialias: bool = True
    flip: bool = False


Place = Callable[[int, int], Placement]


def _is_instance(thing: object, module: str, name: str) -> bool:
    """Without importing a library only to learn that `thing` is not from it."""
    return isinstance(thing, getattr(sys.modules.get(module), name, ()))


def is_pil(thing: object) -> bool:
    return _is_instance(thing, "PIL.Image", "Image")


def is_numpy(thing: object) -> bool:
    return _is_instance(thing, "numpy", "ndarray")


def is_torch(thing: object) -> bool:
    return _is_instance(thing, "torch", "Tensor")


def size_of(image: Any) -> tuple[int, int]:
    """Height and width."""
    if is_pil(image):
        height, width = image.height, image.width
    elif is_torch(image) and image.ndim >= 2:
        height, width = image.shape[-2:]
    else:
        raise TypeError(
            f"expected a PIL image or a tensor of shape [..., H, W], not {type(image).__name__}"
        )
    if height == 0 or width == 0:
        raise ValueError(f"the image is empty: it is {width} by {height} pixels")
    return height, width


def from_pil(image: Any) -> _C.Tensor:
    """A [C, H, W] copy, in the dtype that torchvision's ToTensor starts from."""
    height, width = size_of(image)
    if image.mode == "1":
        image = image.convert("L")
    if image.mode.startswith("I;16"):
        code, data = "h", image.tobytes("raw", "I;16N")
    else:
        code, data = {"I": "i", "F": "f"}.get(image.mode, "B"), image.tobytes()
    view: Any = memoryview(bytearray(data))
    return _C.from_buffer(view.cast(code)).reshape(height, width, -1).permute(2, 0, 1)


def to_pil(pixels: _C.Tensor) -> Any:
    """A contiguous [C, H, W] tensor as an L, LA, RGB or RGBA image, or one of deeper grey."""
    from PIL import Image

    channels, height, width = pixels.shape
    deep = {"uint16": "I;16", "int32": "I", "float32": "F"}.get(pixels.dtype.name)
    if deep and channels == 1:
        return Image.frombytes(deep, (width, height), bytes(memoryview(pixels._to_bytes()[0])))
    if pixels.dtype != _C.dtype.uint8 or channels > 4:
        raise TypeError(f"Pillow has no mode for {channels} channels of {pixels.dtype.name}")
    planes: list[Any] = [pixels[channel] for channel in range(channels)]
    bands = [Image.frombuffer("L", (width, height), plane, "raw", "L", 0, 1) for plane in planes]
    return Image.merge(("L", "LA", "RGB", "RGBA")[channels - 1], bands)


def channels_first(array: Any, *, strict: bool) -> Any:
    """An [H, W] or [H, W, C] array as [C, H, W].

    Unless `strict`, an array is left as it is if only its first axis is short enough to be the
    channels: it came from a tensor.
    """
    if array.ndim not in (2, 3):
        raise ValueError(f"an image array has 2 or 3 dimensions, not shape {array.shape}")
    if array.ndim == 2:
        return array[None]
    if not strict and array.shape[0] <= 4 < array.shape[2]:
        return array
    return array.transpose(2, 0, 1)


def adopt(image: Any, torchvision: bool) -> Any:
    """The native form of `image`, or None."""
    if is_pil(image):
        return _C.picture(from_pil(image)) if image.mode == "RGB" else None
    if is_numpy(image):
        array = channels_first(image, strict=torchvision)
        return as_tensor(array if min(array.strides) >= 0 else array.copy())
    tensor = _C.plain_array(image) if is_torch(image) else None
    if isinstance(tensor, _C.Tensor) and tensor.dtype in (_C.dtype.uint8, _C.dtype.float32):
        return tensor
    return None


def _place_pil(image: Any, placement: Placement) -> Any:
    from PIL import Image

    if placement.crop:
        top, left, height, width = placement.crop
        image = image.crop((left, top, left + width, top + height))
    if placement.resize and placement.resize != size_of(image):
        resample = PIL_FILTERS[placement.interpolation.removesuffix("-exact")]
        image = image.resize(placement.resize[::-1], resample)
    return image.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if placement.flip else image


def _resize_torch(image: Any, placement: Placement) -> Any:
    import torch

    mode = placement.interpolation
    work = image if image.dtype in (torch.float32, torch.float64) else image.float()
    result = torch.nn.functional.interpolate(
        work if work.ndim == 4 else work.reshape(1, -1, *work.shape[-2:]),
        placement.resize,
        mode=mode,
        antialias=placement.antialias and not mode.startswith("nearest"),
    )
    if image.dtype == torch.uint8:
        result = result.clamp(0, 255)
    if not image.is_floating_point():
        result = result.round()
    return result.to(image.dtype).reshape(*image.shape[:-2], *result.shape[-2:])


def _place_torch(image: Any, placement: Placement) -> Any:
    import torch

    if placement.crop:
        top, left, height, width = placement.crop
        rows, columns = size_of(image)
        # A negative margin cuts.
        margins = (-left, left + width - columns, -top, top + height - rows)
        if max(margins) > 0:
            image = torch.nn.functional.pad(image, margins)
        else:
            image = image[..., top : top + height, left : left + width]
    if placement.resize and placement.resize != size_of(image):
        image = _resize_torch(image, placement)
    return image.flip(-1) if placement.flip else image


def placed(image: Any, place: Place) -> Any:
    """A PIL image or torch tensor, moved as `place(height, width)` says."""
    placement = place(*size_of(image))
    return _place_pil(image, placement) if is_pil(image) else _place_torch(image, placement)


def normalized(image: Any, mean: Sequence[float], std: Sequence[float], inplace: bool) -> Any:
    """A float torch tensor, normalised."""
    if not is_torch(image) or not image.is_floating_point():
        found = image.dtype if is_torch(image) else type(image).__name__
        raise TypeError(f"Normalize needs a float tensor, not {found}; put ToTensor before it")
    if image.ndim < 3:
        raise ValueError(f"Normalize needs shape [..., C, H, W], not {list(image.shape)}")
    result = image if inplace else image.clone()
    return result.sub_(image.new_tensor(mean)[:, None, None]).div_(
        image.new_tensor(std)[:, None, None]
    )

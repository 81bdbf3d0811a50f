"""PIL images, NumPy arrays and torch tensors, as the image transforms take them.

What has a native form is given it. The rest (other PIL modes, other dtypes and devices, tensors
with gradients) is changed in `_edits`.
"""

from __future__ import annotations

import enum
import functools
import importlib
import sys
from collections.abc import Callable, Mapping
from typing import Any

from . import _C, _samples
from ._creation import as_tensor

PIL_FILTERS = {"nearest": 0, "lanczos": 1, "bilinear": 2, "bicubic": 3, "box": 4, "hamming": 5}

# The numbers of hr::transforms::Kind.
PICTURE, DECODED, TENSOR, IMAGE, MASK, BOXES = range(6)

# Those of BoundingBoxFormat and ClampingMode.
BOX_FORMATS = ("XYXY", "XYWH", "CXCYWH")
CLAMPING_MODES = (None, "soft", "hard")

_TV_KINDS = {"Image": IMAGE, "Video": IMAGE, "Mask": MASK}
_TV_KINDS |= {"BoundingBoxes": BOXES, "KeyPoints": BOXES}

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
        message = f"there is no image mode {name!r}; the modes are {', '.join(_MODES)}"
        if name.startswith(("pil", "torch")) or name.endswith("8"):
            message += ". In place of WebDataset's, give none: a transform gets the form it needs."
        raise ValueError(message)
    number = _MODES[name.upper()]
    return _C.ImageOptions(number, bool(apply_exif_orientation), bool(allow_truncated), bool(fast))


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


def is_tv(thing: object, name: str = "TVTensor") -> bool:
    """Whether it is one of torchvision's tv_tensors."""
    return _is_instance(thing, "torchvision.tv_tensors", name)


@functools.cache
def tv_tensors() -> Any:
    """torchvision's module, or None where that is not installed."""
    try:
        return importlib.import_module("torchvision.tv_tensors")
    except ModuleNotFoundError:
        return None


def to_image(pixels: _C.Tensor) -> Any:
    """What torchvision's ToImage would have made."""
    module = tv_tensors()
    return pixels._to_torch() if module is None else module.Image(pixels._to_torch())


def is_container(thing: object) -> bool:
    """Whether the v2 transforms look inside it."""
    return isinstance(thing, (Mapping, list, tuple))


def leaves(sample: Any) -> list[Any]:
    if not is_container(sample):
        return [sample]
    parts = sample.values() if isinstance(sample, Mapping) else sample
    return [leaf for part in parts for leaf in leaves(part)]


def map_leaves(function: Callable[[Any], Any], sample: Any) -> Any:
    if not is_container(sample):
        return function(sample)
    if isinstance(sample, Mapping):
        fields = {key: map_leaves(function, part) for key, part in sample.items()}
        return fields if type(sample) is dict else _samples.rebuild(sample, fields)
    items = [map_leaves(function, part) for part in sample]
    return type(sample)(*items) if hasattr(sample, "_fields") else type(sample)(items)


def map_parts(function: Callable[[Any], Any], sample: Any) -> Any:
    """`map_leaves`, but of the plain tensors only for the first, and only if there is no image."""
    has_image = any(is_pil(leaf) or is_tv(leaf, "Image") for leaf in leaves(sample))

    def call(leaf: Any) -> Any:
        nonlocal has_image
        if isinstance(leaf, _C.Tensor) or (is_torch(leaf) and not is_tv(leaf)):
            if has_image:
                return leaf
            has_image = True
        return function(leaf)

    return map_leaves(call, sample)


def _check_unregistered(custom: type) -> None:
    """A TVTensor class of the user's passes through, unless torchvision would have changed it."""
    module = sys.modules.get("torchvision.transforms.v2.functional._utils")
    for kernels in getattr(module, "_KERNEL_REGISTRY", {}).values():
        if any(issubclass(custom, known) and known.__name__ != "Tensor" for known in kernels):
            raise TypeError(
                f"native transforms do not call the kernels registered for {custom.__name__}; "
                "call torchvision's transform from a function of your own"
            )


def _adopt_torch(tensor: Any, v2: bool, natively: bool) -> Any:
    kind, plain = TENSOR, tensor
    if is_tv(tensor):
        if v2 and not any(is_tv(tensor, name) for name in _TV_KINDS):
            _check_unregistered(type(tensor))
            return None
        plain = tensor.as_subclass(sys.modules["torch"].Tensor)
        kinds = (kind for name, kind in _TV_KINDS.items() if v2 and is_tv(tensor, name))
        kind = next(kinds, TENSOR)
    native = _C.plain_array(plain) if natively else None
    if not isinstance(native, _C.Tensor) or is_tv(tensor, "Video") or is_tv(tensor, "KeyPoints"):
        return _C.marked(kind, tensor if v2 else plain, None)
    if kind == BOXES:
        if tensor.format.name not in BOX_FORMATS:
            return _C.marked(kind, tensor, None)
        clamping = CLAMPING_MODES.index(getattr(tensor, "clamping_mode", "soft"))
        height, width = map(int, tensor.canvas_size)
        layout = (BOX_FORMATS.index(tensor.format.name), height, width, clamping)
        return _C.marked(kind, native, layout)
    has_kernels = native.dtype.name in ("uint8", "float32", "float16", "bfloat16")
    if kind == TENSOR and (has_kernels or (v2 and native.ndim < 2)):
        return native
    return _C.marked(kind, native if has_kernels or kind == MASK else tensor, None)


def adopt(
    thing: Any,
    alone: bool,
    *,
    torchvision: bool = False,
    v2: bool = False,
    converts: bool = False,
    pil: bool = True,
    tensors: bool = True,
) -> Any:
    """What native code is to work on in place of `thing`; True for a container, or else None.

    `alone` says that it is the whole sample, and `converts` that the step takes arrays anywhere in
    one. Without `pil` or `tensors`, those are left to their own library.
    """
    if is_pil(thing):
        return _C.marked(
            PICTURE, from_pil(thing) if pil and thing.mode in ("RGB", "L") else thing, None
        )
    if is_torch(thing):
        return _adopt_torch(thing, v2, tensors)
    if not is_numpy(thing):
        return True if v2 and is_container(thing) else None
    if v2 and not (converts and thing.ndim in (2, 3)) and (torchvision or not alone):
        return None
    array = channels_first(thing, strict=torchvision)
    tensor = as_tensor(array.copy() if v2 or min(array.strides) < 0 else array)
    return _C.marked(DECODED, tensor, None) if v2 else tensor

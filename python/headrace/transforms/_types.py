"""The transforms that change an image's type, dtype or layout."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Mapping
from typing import Any

from .. import _C, _edits, _images
from ._base import Single, by_kind, per_channel
from ._lowering import in_python
from ._step import Setting, Step


def _dtype_name(dtype: Any) -> str:
    if isinstance(dtype, _C.dtype):
        return dtype.name
    if not str(dtype).startswith("torch."):
        raise ValueError(f"dtype must be headrace's or torch's, not {dtype!r}")
    return str(dtype).removeprefix("torch.")


class _Converter(Single):
    _converts = True

    def _makes_tensor(self) -> bool:
        return True


class ToTensor(_Converter):
    """Makes an image a [C, H, W] tensor. 8-bit pixels become float32 in [0, 1]; others are kept."""

    def _by_torch(self, img: Any) -> Any:
        torch = importlib.import_module("torch")
        if _images.is_pil(img):
            tensor = _images.from_pil(img)._to_torch()
        elif _images.is_numpy(img):
            tensor = torch.from_numpy(_images.channels_first(img, strict=True).copy())
        else:
            raise TypeError(f"ToTensor needs a PIL image or an ndarray, not {type(img).__name__}")
        tensor = tensor.contiguous()
        if tensor.dtype == torch.uint8:
            return tensor.to(torch.get_default_dtype()).div_(255)
        return tensor

    def _transform(self, setting: Setting) -> _C.Transform:
        if setting.torchvision and not self._v2:
            torch = sys.modules["torch"]
            if setting.outermost or torch.get_default_dtype() != torch.float32:
                return in_python(self._by_torch, setting)
        return super()._transform(setting)


class PILToTensor(_Converter):
    """Makes an image a [C, H, W] tensor, and keeps its dtype."""

    _converts = False


class ToImage(_Converter):
    """Makes an image a [C, H, W] tensor that is told from the other tensors of its sample."""

    _v2 = True


class ToPureTensor(Single):
    """Makes images, masks and boxes plain tensors."""

    _v2 = True


class ToChannelsLast(Single):
    """Lays an image out, and so its batch, with the channels innermost. The shape stays.

    It goes last, and gives what PyTorch calls `torch.channels_last` at no extra pass.
    """


class ConvertImageDtype(Single):
    """Changes the dtype of a tensor, and maps the range of the one to that of the other."""

    def __init__(self, dtype: Any = _C.dtype.float32) -> None:
        self.dtype = dtype
        self._check()

    def _arguments(self) -> tuple[Any, ...]:
        return (_dtype_name(self.dtype),)


class ToDtype(Single):
    """Changes the dtype of images, and with `scale` maps their range too.

    A dict gives a dtype, or None, for classes such as `Image` and `Mask`, and for "others".
    """

    _v2 = True

    def __init__(self, dtype: Any, scale: bool = False) -> None:
        self.dtype = dtype
        self.scale = scale
        self._check()

    def _arguments(self) -> tuple[Any, ...]:
        if not isinstance(self.dtype, Mapping):
            return _dtype_name(self.dtype), bool(self.scale)
        given = by_kind(self.dtype).items()
        names = [(kind, None if dtype is None else _dtype_name(dtype)) for kind, dtype in given]
        return names, bool(self.scale)


class Normalize(Single):
    """Computes (x - mean) / std on a float tensor, with a number for each channel or one for all.

    With `inplace`, a direct call on one tensor writes the result into it.
    """

    def __init__(self, mean: Any, std: Any, inplace: bool = False) -> None:
        self.mean = mean
        self.std = std
        self.inplace = inplace
        self._check()

    def _arguments(self) -> tuple[Any, ...]:
        return per_channel(self.mean), per_channel(self.std)

    def forward(self, *inputs: Any) -> Any:
        """Normalises the images."""
        if len(inputs) != 1 or _images.is_container(inputs[0]):
            return super().forward(*inputs)
        image = inputs[0]
        if self._torchvision and not self._v2:
            mean, std = self._arguments()
            return _edits.normalize(image, mean, std, self.inplace)
        if self._torchvision and self.inplace and _images.is_torch(image):
            image.copy_(super().forward(image))
            return image
        result = super().forward(image)
        target = image if isinstance(image, _C.Tensor) else None
        if self.inplace and target is None:
            target = _images.adopt(image, True)
        if not self.inplace or not isinstance(target, _C.Tensor):
            return result
        _C.copy_into(target, result)
        return target

    def __repr__(self) -> str:
        return f"{type(self).__name__}(mean={self.mean}, std={self.std})"


_PIL_MODES = {2: ("LA",), 3: ("RGB", "YCbCr", "HSV"), 4: ("RGBA", "CMYK", "RGBX")}
_GREY_MODES = {"uint8": "L", "int16": "I;16", "int32": "I", "float32": "F"}


class ToPILImage(Step):
    """Makes a PIL image of a [C, H, W] tensor or an [H, W, C] array. Floats are from 0 to 1."""

    def __init__(self, mode: str | None = None) -> None:
        self.mode = mode

    def _convert(self, image: Any) -> Any:
        import numpy as np
        from PIL import Image

        if _images.is_torch(image) or isinstance(image, _C.Tensor):
            array = image.numpy(force=True) if _images.is_torch(image) else np.asarray(image)
            array = array.transpose(1, 2, 0) if array.ndim == 3 else array
        elif _images.is_numpy(image):
            array = image
        else:
            raise TypeError(f"ToPILImage needs a tensor or an array, not {type(image).__name__}")
        if array.ndim not in (2, 3) or np.atleast_3d(array).shape[2] > 4:
            raise ValueError(
                f"ToPILImage needs up to 4 channels, not the shape {list(image.shape)}"
            )
        if array.dtype.kind == "f" and self.mode != "F":
            array = (array * 255).astype(np.uint8)
        height, width, channels = np.atleast_3d(array).shape
        if array.dtype.name not in (_GREY_MODES if channels == 1 else ("uint8",)):
            raise TypeError(f"Pillow has no mode for {channels} channels of {array.dtype}")
        modes = _PIL_MODES.get(channels) or (_GREY_MODES[array.dtype.name],)
        if self.mode not in (None, *modes):
            raise ValueError(f"mode must be {' or '.join(modes)} here, not {self.mode!r}")
        return Image.frombytes(self.mode or modes[0], (width, height), array.tobytes())

    def _convert_part(self, part: Any) -> Any:
        tensor = isinstance(part, _C.Tensor) or (_images.is_torch(part) and not _images.is_tv(part))
        wanted = tensor or _images.is_numpy(part) or _images.is_tv(part, "Image")
        return self._convert(part) if wanted else part

    def _transform(self, setting: Setting) -> _C.Transform:
        def convert(sample: Any) -> Any:
            if self._v2:
                return _images.map_parts(self._convert_part, sample)
            return self._convert(sample)

        convert.__name__ = repr(self)
        step = in_python(convert, setting._replace(spread=False))
        return _C.make_transform("v2", (), [step], None) if self._v2 else step

    def _asks_for_pil(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"{type(self).__name__}({'' if self.mode is None else f'mode={self.mode}'})"

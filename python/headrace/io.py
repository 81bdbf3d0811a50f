"""The decoders of `decode()`, as functions. Each knows a format by its content."""

from __future__ import annotations

import enum
import operator
import os
from typing import Any

from . import _C, _images, _paths
from ._creation import as_tensor

__all__ = ["ImageReadMode", "decode_audio", "decode_image", "seek_memory_used", "set_seek_memory"]


class ImageReadMode(enum.Enum):
    """The channels of a decoded image. All but `P`, a palette's indices, are torchvision's."""

    UNCHANGED = 0
    GRAY = 1
    GRAY_ALPHA = 2
    RGB = 3
    RGB_ALPHA = 4
    RGBA = RGB_ALPHA
    P = 5


def _source(data: Any) -> tuple[object, bytes]:
    """Bytes or a file object and what to call it, or None and a path."""
    if isinstance(data, (str, os.PathLike)):
        return None, os.path.expanduser(_paths.encode(data))
    if data is None:
        raise TypeError("expected bytes, a uint8 tensor, a path or a binary file, not None")
    if hasattr(data, "__dlpack__"):
        tensor = as_tensor(data)
        if tensor.dtype != _C.dtype.uint8 or tensor.ndim != 1:
            raise TypeError(
                "a tensor of encoded bytes is uint8 and has one dimension, "
                f"not {tensor.dtype.name} of shape {list(tensor.shape)}"
            )
        view: Any = tensor
        data = memoryview(view).tobytes()
    name = getattr(data, "name", None)
    return data, os.fsencode(name) if isinstance(name, (str, bytes)) else b"<bytes>"


def _rate(sample_rate: int | None) -> int:
    """As native code takes it."""
    if sample_rate is not None and not 0 < operator.index(sample_rate) < 2**31:
        raise ValueError(f"sample_rate must be a positive number of Hz or None, not {sample_rate}")
    return operator.index(sample_rate or 0)


def decode_image(
    input: Any,
    mode: _images.Mode = "RGB",
    apply_exif_orientation: bool = False,
    *,
    allow_truncated: bool = False,
) -> _C.Tensor:
    """A JPEG, PNG, WebP, TIFF, BMP or PNM as a [C, H, W] tensor.

    `input` is bytes, a uint8 tensor or array of them, a path, a URL or a binary file. The modes
    "RGB", "RGB_ALPHA", "GRAY" and "GRAY_ALPHA" give uint8, and scale deeper samples. "UNCHANGED"
    keeps the file's channels and depth, and "P" gives a palette's indices or grey levels.
    The default is that of `decode()`, where torchvision's is "UNCHANGED". With `allow_truncated`,
    a file that is cut short gives the pixels that it has.
    """
    options = _images.options(mode, apply_exif_orientation, allow_truncated)
    return _C.decode_image(*_source(input), options)


def set_seek_memory(max_bytes: int) -> int:
    """Sets the bytes that may hold the seek index which decoding learns, and gives the old budget.

    It counts for this process and the workers that it forks later. What has been learned is
    forgotten, and with 0 nothing is learned.
    """
    if not 0 <= operator.index(max_bytes) < 2**63:
        raise ValueError(f"the seek memory must be a number of bytes from 0 up, not {max_bytes}")
    return _C.set_seek_memory(operator.index(max_bytes))


def seek_memory_used() -> int:
    """The bytes of seek index that this process and its workers have learned."""
    return _C.seek_memory_used()


def decode_audio(
    input: Any, sample_rate: int | None = None, mono: bool = False
) -> tuple[_C.Tensor, int]:
    """WAV, FLAC, Ogg or MP3 as float32 samples of shape [channels, frames], and their rate.

    `input` is as for `decode_image`. It is resampled to `sample_rate` if that is given, and `mono`
    averages its channels into one.
    """
    return _C.decode_audio(*_source(input), _rate(sample_rate), bool(mono))


__dir__ = __all__.copy

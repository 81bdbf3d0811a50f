"""Tensors that say what they hold, so that the v2 transforms move them along with their image.

They need no PyTorch. Where tensors become torch's, these become torchvision's classes of the same
names, which the transforms take too.
"""

from __future__ import annotations

import enum
import operator
from collections.abc import Sequence
from typing import Any

from . import _C, _images
from ._creation import as_tensor

__all__ = ["BoundingBoxFormat", "BoundingBoxes", "Image", "Mask"]


class BoundingBoxFormat(enum.Enum):
    """Two corners; a corner and a size; or the centre and a size."""

    XYXY = "XYXY"
    XYWH = "XYWH"
    CXCYWH = "CXCYWH"


class _Marked:
    _kind: int

    def __init__(self, data: Any) -> None:
        self.data = as_tensor(data)
        self._headrace_object  # noqa: B018  It refuses a wrong shape.

    @property
    def _headrace_object(self) -> _C.ObjectHandle:
        return _C.marked(self._kind, self.data, None)

    def __len__(self) -> int:
        return len(self.data)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.data.__array__(dtype, copy)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"


class Image(_Marked):
    """`data` of shape [..., C, H, W], where a sample has several images. They return as tensors."""

    _kind = _images.IMAGE


class Mask(_Marked):
    """`data` of shape [H, W], with a class for each pixel, or [N, H, W], with one for each box."""

    _kind = _images.MASK


class BoundingBoxes(_Marked):
    """`data` of shape [N, 4], on a canvas of (height, width).

    With no `canvas_size`, a transform takes that of the image beside them. With no
    `clamping_mode`, they may leave the canvas.
    """

    def __init__(
        self,
        data: Any,
        *,
        format: enum.Enum | str,
        canvas_size: Sequence[int] | None = None,
        clamping_mode: str | None = "soft",
    ) -> None:
        self.format = BoundingBoxFormat(str(getattr(format, "name", format)).upper())
        self.canvas_size = None if canvas_size is None else tuple(map(operator.index, canvas_size))
        if clamping_mode not in _images.CLAMPING_MODES:
            raise ValueError(f"clamping_mode must be None, 'hard' or 'soft', not {clamping_mode!r}")
        self.clamping_mode = clamping_mode
        super().__init__(data)
        self.data = self.data.reshape(self.data.numel() // 4, 4)

    @property
    def _headrace_object(self) -> _C.ObjectHandle:
        height, width = self.canvas_size or (0, 0)
        clamping = _images.CLAMPING_MODES.index(self.clamping_mode)
        layout = (_images.BOX_FORMATS.index(self.format.name), height, width, clamping)
        return _C.marked(_images.BOXES, self.data, layout)


def _from_native(wire: Any, torch: bool) -> Any:
    """A mask from its tensor, or boxes from theirs and the numbers of their layout."""
    theirs = _images.tv_tensors() if torch else None
    if isinstance(wire, _C.Tensor):
        return theirs.Mask(wire._to_torch()) if theirs else Mask(wire)
    data, number, height, width, clamping = wire
    options: dict[str, Any] = {"format": _images.BOX_FORMATS[number]}
    if _images.CLAMPING_MODES[clamping] != "soft":
        options["clamping_mode"] = _images.CLAMPING_MODES[clamping]
    if theirs and height:
        return theirs.BoundingBoxes(data._to_torch(), canvas_size=(height, width), **options)
    return BoundingBoxes(data, canvas_size=(height, width) if height else None, **options)


__dir__ = __all__.copy

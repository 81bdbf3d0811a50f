"""Pooling."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from .._C import Tensor
from . import functional as F
from ._layer import Configured, Sizes, repeated, settings


class _Pool(Configured):
    _function: Callable[..., Any]


class _Windowed(_Pool):
    kernel_size: Sizes
    stride: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.stride is None:
            self.stride = self.kernel_size


@settings
class _MaxPool(_Windowed):
    kernel_size: Sizes
    stride: Sizes | None = None
    padding: Sizes = 0
    dilation: Sizes = 1
    return_indices: bool = False
    ceil_mode: bool = False

    _shown = (
        "kernel_size={kernel_size}, stride={stride}, padding={padding}, dilation={dilation}, "
        "ceil_mode={ceil_mode}"
    )

    def forward(self, input: Tensor) -> Any:
        window = self.kernel_size, self.stride, self.padding, self.dilation
        if self.return_indices:
            return self._function(input, *window, self.ceil_mode, True)
        return self._function(input, *window, self.ceil_mode)


@settings
class _Padded(_Windowed):
    kernel_size: Sizes
    stride: Sizes | None = None
    padding: Sizes = 0

    _shown = "kernel_size={kernel_size}, stride={stride}, padding={padding}"

    def _spread(self, rank: int) -> None:
        for name in ("kernel_size", "stride", "padding"):
            setattr(self, name, repeated(self, name, getattr(self, name), rank))


class _MaxUnpool(_Padded):
    _rank: ClassVar[int]

    def __post_init__(self) -> None:
        super().__post_init__()
        self._spread(self._rank)

    def forward(
        self, input: Tensor, indices: Tensor, output_size: Sequence[int] | None = None
    ) -> Any:
        window = self.kernel_size, self.stride, self.padding
        return self._function(input, indices, *window, output_size)


@settings
class AvgPool1d(_Padded):
    """The mean of each window, over one dimension."""

    ceil_mode: bool = False
    count_include_pad: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._spread(1)

    def forward(self, input: Tensor) -> Tensor:
        window = self.kernel_size, self.stride, self.padding
        return F.avg_pool1d(input, *window, self.ceil_mode, self.count_include_pad)


@settings
class _AvgPool(_Padded):
    ceil_mode: bool = False
    count_include_pad: bool = True
    divisor_override: int | None = None

    def forward(self, input: Tensor) -> Any:
        window = self.kernel_size, self.stride, self.padding, self.ceil_mode
        return self._function(input, *window, self.count_include_pad, self.divisor_override)


@settings
class _LPPool(_Pool):
    norm_type: float
    kernel_size: Sizes
    stride: Sizes | None = None
    ceil_mode: bool = False

    def forward(self, input: Tensor) -> Any:
        return self._function(input, self.norm_type, self.kernel_size, self.stride, self.ceil_mode)


@settings
class _AdaptiveAvgPool(_Pool):
    output_size: int | Sequence[int | None]

    def forward(self, input: Tensor) -> Any:
        return self._function(input, self.output_size)


@settings
class _AdaptiveMaxPool(_Pool):
    output_size: int | Sequence[int | None]
    return_indices: bool = False

    _shown = "output_size={output_size}"

    def forward(self, input: Tensor) -> Any:
        return self._function(input, self.output_size, self.return_indices)


class MaxPool1d(_MaxPool):
    """The largest of each window, over one dimension."""

    _function = staticmethod(F.max_pool1d)


class MaxPool2d(_MaxPool):
    """The largest of each window, over two dimensions."""

    _function = staticmethod(F.max_pool2d)


class MaxPool3d(_MaxPool):
    """The largest of each window, over three dimensions."""

    _function = staticmethod(F.max_pool3d)


class MaxUnpool1d(_MaxUnpool):
    """Maxima put back at their indices, among zeros, over one dimension."""

    _rank = 1
    _function = staticmethod(F.max_unpool1d)


class MaxUnpool2d(_MaxUnpool):
    """Maxima put back at their indices, among zeros, over two dimensions."""

    _rank = 2
    _function = staticmethod(F.max_unpool2d)


class MaxUnpool3d(_MaxUnpool):
    """Maxima put back at their indices, among zeros, over three dimensions."""

    _rank = 3
    _function = staticmethod(F.max_unpool3d)


class AvgPool2d(_AvgPool):
    """The mean of each window, over two dimensions."""

    _function = staticmethod(F.avg_pool2d)


class AvgPool3d(_AvgPool):
    """The mean of each window, over three dimensions."""

    _function = staticmethod(F.avg_pool3d)


class LPPool1d(_LPPool):
    """The p-norm of each window, over one dimension."""

    _function = staticmethod(F.lp_pool1d)


class LPPool2d(_LPPool):
    """The p-norm of each window, over two dimensions."""

    _function = staticmethod(F.lp_pool2d)


class LPPool3d(_LPPool):
    """The p-norm of each window, over three dimensions."""

    _function = staticmethod(F.lp_pool3d)


class AdaptiveAvgPool1d(_AdaptiveAvgPool):
    """The means of windows that give `output_size`, over one dimension."""

    _function = staticmethod(F.adaptive_avg_pool1d)


class AdaptiveAvgPool2d(_AdaptiveAvgPool):
    """The means of windows that give `output_size`, over two dimensions."""

    _function = staticmethod(F.adaptive_avg_pool2d)


class AdaptiveAvgPool3d(_AdaptiveAvgPool):
    """The means of windows that give `output_size`, over three dimensions."""

    _function = staticmethod(F.adaptive_avg_pool3d)


class AdaptiveMaxPool1d(_AdaptiveMaxPool):
    """The maxima of windows that give `output_size`, over one dimension."""

    _function = staticmethod(F.adaptive_max_pool1d)


class AdaptiveMaxPool2d(_AdaptiveMaxPool):
    """The maxima of windows that give `output_size`, over two dimensions."""

    _function = staticmethod(F.adaptive_max_pool2d)


class AdaptiveMaxPool3d(_AdaptiveMaxPool):
    """The maxima of windows that give `output_size`, over three dimensions."""

    _function = staticmethod(F.adaptive_max_pool3d)

"""Convolutions, plain and transposed."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import ClassVar

from .._C import Tensor
from . import functional as F
from ._layer import (
    Device,
    DType,
    Sizes,
    add_parameter,
    changed_settings,
    draw_around_zero,
    repeated,
    require,
)
from ._module import Module
from .parameter import Parameter

_PADDING_MODES = "zeros", "reflect", "replicate", "circular"


class _Convolution(Module):
    _rank: ClassVar[int]
    _function: Callable[..., Tensor]
    transposed: ClassVar[bool]
    weight: Parameter
    padding: tuple[int, ...] | str
    output_padding: tuple[int, ...]
    padding_mode: str

    def __init__(
        self,
        channels: tuple[int, int],
        groups: int,
        bias: bool,
        device: Device,
        dtype: DType,
        **sizes: Sizes,
    ) -> None:
        super().__init__()
        fits = groups > 0 and all(count % groups == 0 for count in channels)
        require(self, fits, f"groups must be positive and divide {channels}, but is {groups}")
        self.in_channels, self.out_channels = channels
        self.groups = groups
        for name, value in sizes.items():
            setattr(self, name, repeated(self, name, value, self._rank))
        whole, grouped = channels if self.transposed else channels[::-1]
        add_parameter(self, "weight", (whole, grouped // groups, *self.kernel_size), device, dtype)
        add_parameter(self, "bias", self.out_channels, device, dtype, bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draws the first values again."""
        draw_around_zero([self.weight, self.bias], math.prod(self.weight.shape[1:]))

    def _reaches(self) -> list[int]:
        """How far apart the kernel's first and last taps are."""
        return [gap * (size - 1) for gap, size in zip(self.dilation, self.kernel_size, strict=True)]

    def extra_repr(self) -> str:
        zeros, ones = (0,) * self._rank, (1,) * self._rank
        return (
            f"{self.in_channels}, {self.out_channels}, kernel_size={self.kernel_size}, "
            f"stride={self.stride}"
            + changed_settings(self, padding=zeros, dilation=ones, output_padding=zeros, groups=1)
            + (", bias=False" if self.bias is None else "")
            + changed_settings(self, padding_mode="zeros")
        )


class _Plain(_Convolution):
    transposed = False

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        known = padding_mode in _PADDING_MODES
        require(self, known, f"padding_mode is one of {_PADDING_MODES}, not {padding_mode!r}")
        self.padding_mode = padding_mode
        if isinstance(padding, str):
            named = padding in ("same", "valid")
            require(self, named, f"padding is numbers, 'same' or 'valid', not {padding!r}")
            dense = set(repeated(self, "stride", stride, self._rank)) == {1}
            require(self, dense or padding == "valid", "padding='same' needs a stride of 1")
            self.padding = padding
        else:
            self.padding = repeated(self, "padding", padding, self._rank)
        sizes = {"kernel_size": kernel_size, "stride": stride, "dilation": dilation}
        channels = in_channels, out_channels
        super().__init__(channels, groups, bias, device, dtype, output_padding=0, **sizes)

    def _margins(self) -> list[int]:
        """The padding as `pad` takes it."""
        if isinstance(self.padding, str):
            totals = self._reaches() if self.padding == "same" else [0] * self._rank
        else:
            totals = [2 * width for width in self.padding]
        return [side for total in reversed(totals) for side in (total // 2, total - total // 2)]

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padding = self.padding
        if self.padding_mode != "zeros":
            input, padding = F.pad(input, self._margins(), self.padding_mode), (0,) * self._rank
        return self._function(input, weight, bias, self.stride, padding, self.dilation, self.groups)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)


class _Transposed(_Convolution):
    transposed = True
    padding: tuple[int, ...]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Sizes = 1,
        padding_mode: str = "zeros",
        device: Device = None,
        dtype: DType = None,
    ) -> None:
        plain = padding_mode == "zeros" and not isinstance(padding, str)
        require(self, plain, "the padding must be numbers, and padding_mode 'zeros'")
        self.padding_mode = padding_mode
        sizes = {"kernel_size": kernel_size, "stride": stride, "dilation": dilation}
        sizes |= {"padding": padding, "output_padding": output_padding}
        super().__init__((in_channels, out_channels), groups, bias, device, dtype, **sizes)

    def _padding_for(self, input: Tensor, output_size: Sequence[int]) -> list[int]:
        rank = self._rank
        whole = len(output_size) in (rank, input.ndim) and input.ndim > rank
        require(self, whole, f"output_size needs {rank} sizes, or one for each dimension")
        extras = []
        for i, reach in enumerate(self._reaches()):
            least = (input.shape[i - rank] - 1) * self.stride[i] - 2 * self.padding[i] + reach + 1
            most, wanted = least + self.stride[i] - 1, output_size[i - rank]
            require(self, least <= wanted <= most, f"{wanted} is not a size from {least} to {most}")
            extras.append(wanted - least)
        return extras

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        extra = (
            self.output_padding if output_size is None else self._padding_for(input, output_size)
        )
        weights = self.weight, self.bias
        return self._function(
            input, *weights, self.stride, self.padding, extra, self.groups, self.dilation
        )


class Conv1d(_Plain):
    """A convolution over one dimension."""

    _rank = 1
    _function = staticmethod(F.conv1d)


class Conv2d(_Plain):
    """A convolution over two dimensions."""

    _rank = 2
    _function = staticmethod(F.conv2d)


class Conv3d(_Plain):
    """A convolution over three dimensions."""

    _rank = 3
    _function = staticmethod(F.conv3d)


class ConvTranspose1d(_Transposed):
    """A transposed convolution over one dimension."""

    _rank = 1
    _function = staticmethod(F.conv_transpose1d)


class ConvTranspose2d(_Transposed):
    """A transposed convolution over two dimensions."""

    _rank = 2
    _function = staticmethod(F.conv_transpose2d)


class ConvTranspose3d(_Transposed):
    """A transposed convolution over three dimensions."""

    _rank = 3
    _function = staticmethod(F.conv_transpose3d)

"""The modules of a converted model. See Note [Quantized tensors]."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

from .._C import Size, Tensor, dtype
from .._ops import private
from ..nn import Module

# What an activation clamps to.
Bounds: TypeAlias = tuple[float | None, float | None]

# The stride, padding, dilation and groups of a convolution. A linear layer has none.
Window: TypeAlias = tuple[Any, ...]

UNBOUNDED: Bounds = None, None


class Grid(NamedTuple):
    scale: Tensor
    zero_point: Tensor


class Quantized(NamedTuple):
    """What passes between quantized modules: uint8 integers, and what they mean."""

    integers: Tensor
    scale: Tensor
    zero_point: Tensor

    def dequantize(self) -> Tensor:
        """The float32 numbers."""
        return private._dequantize(*self)

    @property
    def shape(self) -> Size:
        return self.integers.shape

    def size(self, *args: Any, **kwargs: Any) -> Any:
        return self.integers.size(*args, **kwargs)

    def rearrange(self, method: str, *args: Any, **kwargs: Any) -> Quantized:
        return self._replace(integers=getattr(self.integers, method)(*args, **kwargs))

    def clamp(self, low: float | None, high: float | None) -> Quantized:
        return self._replace(integers=private._quantized_clamp(*self, low, high))

    def max_pool(self, *window: Any) -> Quantized:
        return self._replace(integers=private._packed_max_pool(self.integers, *window))

    def avg_pool(self, *window: Any) -> Quantized:
        means = private._quantized_avg_pool(self.integers, self.zero_point, *window)
        return self._replace(integers=means)

    def adaptive_avg_pool(self, *window: Any) -> Quantized:
        means = private._quantized_adaptive_avg_pool(self.integers, self.zero_point, *window)
        return self._replace(integers=means)


class _Integral(Module):
    """All its tensors are buffers."""

    def __init__(self, bounds: Bounds = UNBOUNDED, **buffers: Tensor | None) -> None:
        super().__init__()
        self.bounds = bounds
        for name, tensor in buffers.items():
            self.register_buffer(name, tensor)
        self.eval()

    def _result(self, integers: Tensor) -> Quantized:
        return Quantized(integers, self.scale, self.zero_point)

    def _weight(self) -> tuple[Any, Any, Any, Any]:
        return self.weight, self.weight_scale, self.weight_zero_point, self.bias

    def extra_repr(self) -> str:
        parts = [f"weight=int8{list(self.weight.shape)}"] if hasattr(self, "weight") else []
        if hasattr(self, "scale"):
            parts += [f"scale={float(self.scale):.4g}", f"zero_point={int(self.zero_point)}"]
        return ", ".join(parts + [f"clamp={self.bounds}"] * (self.bounds != UNBOUNDED))


class Quantize(_Integral):
    """From float32 to uint8."""

    def forward(self, x: Tensor) -> Quantized:
        return self._result(private._quantize(x, self.scale, self.zero_point, dtype.uint8))


class QuantizedAdd(_Integral):
    """The sum of two quantized tensors."""

    def forward(self, x: Quantized, y: Quantized) -> Quantized:
        grid = self.scale, self.zero_point
        return self._result(private._quantized_add(*x, *y, *grid, *self.bounds))


class QuantizedConv(_Integral):
    """A convolution of uint8 by int8."""

    def __init__(self, window: Window, bounds: Bounds, **buffers: Tensor | None) -> None:
        super().__init__(bounds, **buffers)
        self.stride, self.padding, self.dilation, self.groups = window

    def forward(self, x: Quantized) -> Quantized:
        grid = self.scale, self.zero_point
        window = self.stride, self.padding, self.dilation, self.groups
        return self._result(
            private._quantized_conv(*x, *self._weight(), *grid, *window, *self.bounds)
        )


class QuantizedLinear(_Integral):
    """A linear layer of uint8 by int8."""

    def forward(self, x: Quantized) -> Quantized:
        grid = self.scale, self.zero_point
        return self._result(private._quantized_linear(*x, *self._weight(), *grid, *self.bounds))


class DynamicQuantizedLinear(_Integral):
    """A linear layer of int8, which quantizes each float32 input by its range."""

    @property
    def in_features(self) -> int:
        return int(self.weight.shape[1])

    @property
    def out_features(self) -> int:
        return int(self.weight.shape[0])

    def forward(self, input: Tensor) -> Tensor:
        return private._dynamic_linear(input, *self._weight(), *self.bounds)

"""The modules of a prepared model. Each computes in floating point, and knows its integer form."""

from __future__ import annotations

from typing import Any

from .. import _operators as ops
from .._C import Tensor, dtype
from .._dtypes import qscheme
from .._ops import private
from ..autograd import no_grad
from ..nn import Module, Parameter
from ..nn import functional as F
from ._integers import (
    UNBOUNDED,
    Bounds,
    DynamicQuantizedLinear,
    Grid,
    Quantize,
    QuantizedAdd,
    QuantizedConv,
    QuantizedLinear,
    Window,
)
from ._observers import FakeQuantize
from ._settings import QConfig

_CONVOLUTIONS: dict[int, Any] = {3: F.conv1d, 4: F.conv2d, 5: F.conv3d}


def is_dynamic(qconfig: QConfig) -> bool:
    return bool(getattr(qconfig.activation(), "is_dynamic", False))


def _made(qconfig: QConfig, part: str) -> Any:
    observer = getattr(qconfig, part)()
    if observer.dtype not in (dtype.uint8, dtype.int8):
        raise ValueError(f"the {part}'s observer must be of quint8 or qint8, not {observer.dtype}")
    scheme = getattr(observer, "qscheme", None)
    per_channel = scheme in (qscheme.per_channel_affine, qscheme.per_channel_symmetric)
    if per_channel and (part == "activation" or observer.ch_axis != 0):
        raise ValueError("only a weight can have a scale for each channel, along ch_axis=0")
    return observer


def _offset(observer: Any, wanted: dtype) -> int:
    """An int8 and the uint8 that is 128 more mean the same, if their zero points differ so too."""
    return 0 if observer.dtype == wanted else 128 if wanted == dtype.uint8 else -128


def _grid_of(observer: Any, wanted: dtype) -> Grid:
    scale, zero_point = observer.calculate_qparams()
    zero_point = zero_point.int() + _offset(observer, wanted)
    return Grid(scale.float().cpu().reshape(-1).clone(), zero_point.to("cpu", wanted).reshape(-1))


class Observed(Module):
    """Its result will be quantized, by what `activation_post_process` chooses."""

    def __init__(self, qconfig: QConfig, bounds: Bounds = UNBOUNDED) -> None:
        super().__init__()
        self.activation_post_process = _made(qconfig, "activation")
        self.bounds = bounds

    def _finished(self, x: Tensor) -> Tensor:
        result: Tensor = self.activation_post_process(
            x if self.bounds == UNBOUNDED else x.clamp(*self.bounds)
        )
        return result

    def _grid(self) -> dict[str, Any]:
        return _grid_of(self.activation_post_process, dtype.uint8)._asdict()

    def converted(self) -> Module:
        """Its integer form."""
        raise NotImplementedError


class ObservedInput(Observed):
    """Where floating point ends."""

    def forward(self, x: Tensor) -> Tensor:
        return self._finished(x)

    def converted(self) -> Module:
        return Quantize(**self._grid())


class ObservedAdd(Observed):
    """A sum, and perhaps an activation."""

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        return self._finished(x + y)

    def converted(self) -> Module:
        return QuantizedAdd(self.bounds, **self._grid())


class ObservedLayer(Observed):
    """A convolution or a linear layer, and perhaps a batch norm and an activation."""

    weight: Tensor
    bias: Tensor | None

    def __init__(
        self,
        qconfig: QConfig,
        weight: Tensor,
        bias: Tensor | None,
        window: Window = (),
        bn: Any = None,
        bounds: Bounds = UNBOUNDED,
    ) -> None:
        super().__init__(qconfig, bounds)
        if weight.dtype != dtype.float32:
            raise TypeError(
                f"the weight is {weight.dtype}, but only float32 is quantized. Convert the module "
                "with float(), or give it the setting None."
            )
        for name, tensor in ("weight", weight), ("bias", bias):
            if isinstance(tensor, Parameter):
                self.register_parameter(name, tensor)
            else:
                self.register_buffer(name, tensor)
        self.weight_fake_quant = _made(qconfig, "weight")
        self.window = window
        self.bn = bn
        self.is_dynamic = is_dynamic(qconfig)

    def _product(self, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        function = _CONVOLUTIONS[weight.ndim] if self.window else F.linear
        result: Tensor = function(x, weight, bias, *self.window)
        return result

    def _factors(self) -> Tensor:
        """What the batch norm multiplies each channel by, in eval mode."""
        factors: Tensor = (self.bn.running_var + self.bn.eps).rsqrt()
        return factors if self.bn.weight is None else factors * self.bn.weight

    def _along(self, values: Tensor, later_dimensions: int) -> Tensor:
        return values.reshape(-1, *[1] * later_dimensions)

    def forward(self, x: Tensor) -> Tensor:
        weight = self.weight
        if isinstance(self.weight_fake_quant, FakeQuantize):
            if self.bn is None:
                weight = self.weight_fake_quant(weight)
            else:
                # The weight is rounded as it will be once the batch norm is folded into it.
                factors = self._along(self._factors().detach(), weight.ndim - 1)
                rounded = self.weight_fake_quant(weight * factors)
                is_zero = factors == 0
                weight = ops.where(is_zero, weight, rounded / factors.masked_fill(is_zero, 1))
        x = self._product(x, weight, self.bias)
        return self._finished(x if self.bn is None else self.bn(x))

    def _folded(self) -> tuple[Tensor, Tensor | None]:
        if self.bn is None:
            return self.weight, self.bias
        factors, mean = self._factors(), self.bn.running_mean
        bias = (-mean if self.bias is None else self.bias - mean) * factors
        weight = self.weight * self._along(factors, self.weight.ndim - 1)
        return weight, bias if self.bn.bias is None else bias + self.bn.bias

    @no_grad()
    def converted(self) -> Module:
        weight, bias = self._folded()
        observer = self.weight_fake_quant
        # What training has left in a FakeQuantize is what the model has got used to.
        if not isinstance(observer, FakeQuantize):
            observer(weight)
        elif not observer.activation_post_process._has_seen():
            observer.activation_post_process(weight)
        grid = _grid_of(observer, dtype.int8)
        integers = private._quantize(weight.detach().cpu().contiguous(), *grid, dtype.int8)
        if hasattr(observer, "quant_min"):
            offset = _offset(observer, dtype.int8)
            integers.clamp_(observer.quant_min + offset, observer.quant_max + offset)
        buffers: dict[str, Any] = {
            "weight": integers,
            "weight_scale": grid.scale,
            "weight_zero_point": grid.zero_point,
            "bias": None if bias is None else bias.detach().cpu().clone(),
        }
        if self.is_dynamic:
            return DynamicQuantizedLinear(self.bounds, **buffers)
        if self.window:
            return QuantizedConv(self.window, self.bounds, **buffers, **self._grid())
        return QuantizedLinear(self.bounds, **buffers, **self._grid())


def dequantize(x: Tensor) -> Tensor:
    """Marks where floating point starts again."""
    return x

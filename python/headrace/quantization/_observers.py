"""Modules that watch tensors go by, and choose a scale and a zero point for them."""

from __future__ import annotations

import functools
import math
import warnings
from typing import Any

from .. import _operators as ops
from .._C import Tensor
from .._C import dtype as _dtype
from .._dtypes import iinfo
from .._dtypes import qscheme as _qscheme
from .._errors import Error
from ..nn import Module
from ..nn._layer import require

_EPS = 2.0**-23
_PER_CHANNEL = _qscheme.per_channel_affine, _qscheme.per_channel_symmetric
_SYMMETRIC = _qscheme.per_tensor_symmetric, _qscheme.per_channel_symmetric


class Factory(functools.partial[Any]):
    """A class with some of its arguments."""

    def with_args(self, **kwargs: Any) -> Factory:
        """What makes the class with these arguments too."""
        return Factory(self.func, **(self.keywords | kwargs))


class ObserverBase(Module):
    """The base of observers: write a `forward` that returns its input, and `calculate_qparams`."""

    # Buffers that get their shape from the first tensor, and so from a saved state too.
    _resizable: tuple[str, ...] = ()

    def __init__(self, dtype: _dtype, is_dynamic: bool = False) -> None:
        super().__init__()
        self.dtype = dtype
        self.is_dynamic = is_dynamic

    @classmethod
    def with_args(cls, **kwargs: Any) -> Factory:
        """What makes such a module with these arguments, for a `QConfig`."""
        return Factory(cls, **kwargs)

    def calculate_qparams(self) -> tuple[Tensor, Tensor]:
        """The float32 scales and the integer zero points: one of each, or one for each channel."""
        raise NotImplementedError(f"{type(self).__name__} does not choose a scale")

    def _take_from_state(self, name: str, given: Any, settings: dict[str, Any]) -> str | None:
        if name in self._resizable and len(getattr(given, "shape", ())) == 1:
            if settings.get("rehearsal"):
                return None
            vars(self)[name] = vars(self)[name].new_empty(tuple(given.shape))
        return super()._take_from_state(name, given, settings)


class PlaceholderObserver(ObserverBase):
    """Watches nothing. With `is_dynamic`, it asks for a scale from each input as the model runs."""

    def __init__(self, dtype: _dtype = _dtype.float32, *, is_dynamic: bool = False) -> None:
        super().__init__(dtype, is_dynamic)

    def forward(self, x: Tensor, /) -> Tensor:
        return x


class MinMaxObserver(ObserverBase):
    """Spreads the integers over all that it has seen, and zero."""

    min_val: Tensor
    max_val: Tensor
    _per_channel = False

    def __init__(
        self,
        dtype: _dtype = _dtype.uint8,
        qscheme: _qscheme = _qscheme.per_tensor_affine,
        reduce_range: bool = False,
        quant_min: int | None = None,
        quant_max: int | None = None,
        *,
        eps: float = _EPS,
    ) -> None:
        super().__init__(dtype)
        require(self, dtype in (_dtype.uint8, _dtype.int8), f"dtype {dtype} is not quint8 or qint8")
        if not isinstance(qscheme, _qscheme) or (qscheme in _PER_CHANNEL) != self._per_channel:
            wanted = "per channel" if self._per_channel else "per tensor"
            raise NotImplementedError(f"{type(self).__name__} is {wanted}, and {qscheme} is not")
        limits = iinfo(dtype)
        low = limits.min if quant_min is None else quant_min
        high = limits.max if quant_max is None else quant_max
        fits = limits.min <= low <= 0 < high <= limits.max
        require(self, fits, f"quant_min {low} and quant_max {high} must hold 0 and fit {dtype}")
        self.quant_min, self.quant_max = (low // 2, high // 2) if reduce_range else (low, high)
        self.qscheme = qscheme
        self.reduce_range = reduce_range
        self.eps = eps
        self._middle = 128 if quant_max is None else (self.quant_min + self.quant_max) // 2
        self.reset_min_max_vals()

    def reset_min_max_vals(self) -> None:
        """Forgets what it has seen."""
        shape = (0,) if self._per_channel else ()
        self.register_buffer("min_val", ops.full(shape, math.inf, dtype=_dtype.float32))
        self.register_buffer("max_val", ops.full(shape, -math.inf, dtype=_dtype.float32))

    def _has_seen(self) -> bool:
        return self.min_val.numel() > 0 and not (self.min_val > self.max_val).all()

    def _extremes(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return x.amin(), x.amax()

    def _merged(self, low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
        return ops.minimum(low, self.min_val), ops.maximum(high, self.max_val)

    def _range(self) -> tuple[Tensor, Tensor]:
        return self.min_val, self.max_val

    def forward(self, x: Tensor, /) -> Tensor:
        if x.numel() > 0:
            seen = self._extremes(x.detach().float())
            self.min_val, self.max_val = self._merged(*seen) if self._has_seen() else seen
        return x

    def calculate_qparams(self) -> tuple[Tensor, Tensor]:
        """The scales and the zero points. Before any tensor, it warns and gives 1 and 0."""
        if not self._has_seen():
            message = "an observer has seen no data, so its scale is 1. Calibrate the model first."
            warnings.warn(message, stacklevel=2)
            return ops.ones(1, dtype=_dtype.float32), ops.zeros(1, dtype=_dtype.int32)
        if not (self.max_val - self.min_val).isfinite().all():
            raise Error(f"{type(self).__name__} has seen an infinity or a NaN")
        low, high = self._range()
        low, high = low.clamp(max=0).reshape(-1), high.clamp(min=0).reshape(-1)
        steps = self.quant_max - self.quant_min
        if self.qscheme in _SYMMETRIC:
            scale = (ops.maximum(-low, high) / (steps / 2)).clamp(min=self.eps)
            zero = ops.full_like(scale, self._middle if self.dtype == _dtype.uint8 else 0)
        else:
            scale = ((high - low) / steps).clamp(min=self.eps)
            zero = (self.quant_min - (low / scale).round()).clamp(self.quant_min, self.quant_max)
        return scale, zero.int()

    def extra_repr(self) -> str:
        return f"dtype={self.dtype}, qscheme={self.qscheme}"


class PerChannelMinMaxObserver(MinMaxObserver):
    """A `MinMaxObserver` for each place along `ch_axis`."""

    _per_channel = True
    _resizable = ("min_val", "max_val")

    def __init__(
        self,
        ch_axis: int = 0,
        dtype: _dtype = _dtype.uint8,
        qscheme: _qscheme = _qscheme.per_channel_affine,
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(dtype, qscheme, *args, **kwargs)
        self.ch_axis = ch_axis

    def _extremes(self, x: Tensor) -> tuple[Tensor, Tensor]:
        rows = x.movedim(self.ch_axis, 0).reshape(x.shape[self.ch_axis], -1)
        return rows.amin(1), rows.amax(1)


class _Averaging(MinMaxObserver):
    def __init__(self, averaging_constant: float = 0.01, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.averaging_constant = averaging_constant

    def _merged(self, low: Tensor, high: Tensor) -> tuple[Tensor, Tensor]:
        share = self.averaging_constant
        return self.min_val.lerp(low, share), self.max_val.lerp(high, share)


class MovingAverageMinMaxObserver(_Averaging):
    """A `MinMaxObserver` whose ends go `averaging_constant` of the way to each tensor's."""


class MovingAveragePerChannelMinMaxObserver(_Averaging, PerChannelMinMaxObserver):
    """A `MovingAverageMinMaxObserver` for each place along `ch_axis`."""


class HistogramObserver(MinMaxObserver):
    """Chooses the range with the least squared error, so that rare outliers may be clamped."""

    histogram: Tensor

    def __init__(self, bins: int = 2048, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        require(self, bins > 0, f"bins must be positive, not {bins}")
        self.bins = bins
        self.register_buffer("histogram", ops.zeros(bins, dtype=_dtype.float64))

    def _edges(self) -> Tensor:
        low, high = float(self.min_val), float(self.max_val)
        return ops.linspace(low, high, self.bins + 1, dtype=_dtype.float64)

    def forward(self, x: Tensor, /) -> Tensor:
        had = self._has_seen()
        before = float(self.min_val), float(self.max_val)
        super().forward(x)
        low, high = float(self.min_val), float(self.max_val)
        if x.numel() == 0 or not math.isfinite(high - low):
            return x
        if not had:
            self.histogram = ops.zeros_like(self.histogram)
        elif before != (low, high):
            self._spread(*before)
        places = (x.detach().flatten().double() - low) * (self.bins / (high - low or 1))
        counts = ops.bincount(places.long().clamp_(0, self.bins - 1), minlength=self.bins)
        self.histogram = self.histogram + counts.to(self.histogram.device)
        return x

    def _spread(self, low: float, high: float) -> None:
        """Moves counts from the bins between `low` and `high`, as if each were evenly filled."""
        counts = self.histogram.cpu()
        width = max((high - low) / self.bins, 1e-300)
        places = ((self._edges() - low) / width).clamp(0, self.bins)
        places[-1] = self.bins
        whole = places.long().clamp(max=self.bins - 1)
        below = (counts.cumsum(0) - counts)[whole] + counts[whole] * (places - whole)
        self.histogram = (below[1:] - below[:-1]).to(self.histogram.device)

    def _range(self) -> tuple[Tensor, Tensor]:
        edges, counts = self._edges(), self.histogram.cpu()
        centres = (edges[1:] + edges[:-1]) / 2
        ends = ops.cat([edges[: -1 : max(self.bins // 256, 1)], edges[-1:]])
        lows, highs = ends.clamp(max=0), ends.clamp(min=0)
        if self.qscheme in _SYMMETRIC:
            lows, highs = -ends.abs(), ends.abs()
        under = (lows[:, None] - centres).clamp(min=0).square() @ counts
        over = (centres - highs[:, None]).clamp(min=0).square() @ counts
        spans = highs - lows[:, None]
        if self.qscheme in _SYMMETRIC:
            spans = 2 * ops.maximum(highs, -lows[:, None])
        rounding = (spans / (self.quant_max - self.quant_min)).square() / 12 * counts.sum()
        low, high = divmod(int((under[:, None] + over + rounding).argmin()), len(ends))
        return lows[low].to(self.min_val), highs[high].to(self.max_val)


class FakeQuantize(ObserverBase):
    """Rounds as quantization would, by what an observer chooses, and lets gradients through."""

    scale: Tensor
    zero_point: Tensor
    _resizable = ("scale", "zero_point")

    def __init__(self, observer: Any = MovingAverageMinMaxObserver, **observer_kwargs: Any) -> None:
        watcher = observer(**observer_kwargs)
        super().__init__(watcher.dtype)
        self.activation_post_process = watcher
        self.quant_min, self.quant_max = watcher.quant_min, watcher.quant_max
        self.qscheme = watcher.qscheme
        self.ch_axis = getattr(watcher, "ch_axis", -1)
        self.register_buffer("scale", ops.ones(1, dtype=_dtype.float32))
        self.register_buffer("zero_point", ops.zeros(1, dtype=_dtype.int32))
        for name in ("fake_quant_enabled", "observer_enabled"):
            self.register_buffer(name, ops.ones(1, dtype=_dtype.uint8))

    def enable_fake_quant(self, enabled: bool = True) -> None:
        """Turns the rounding on or off."""
        self.fake_quant_enabled.fill_(enabled)

    def disable_fake_quant(self) -> None:
        """Lets tensors through as they are."""
        self.enable_fake_quant(False)

    def enable_observer(self, enabled: bool = True) -> None:
        """Lets the scale follow the data, or not."""
        self.observer_enabled.fill_(enabled)

    def disable_observer(self) -> None:
        """Keeps the scale as it is."""
        self.enable_observer(False)

    def calculate_qparams(self) -> tuple[Tensor, Tensor]:
        """The scales and the zero points that its observer chooses."""
        chosen: tuple[Tensor, Tensor] = self.activation_post_process.calculate_qparams()
        return chosen

    def forward(self, x: Tensor, /) -> Tensor:
        if self.observer_enabled and x.numel() > 0:
            self.activation_post_process(x)
            self.scale, self.zero_point = self.calculate_qparams()
        if not self.fake_quant_enabled:
            return x
        limits = self.quant_min, self.quant_max
        if self.qscheme in _PER_CHANNEL:
            return ops.fake_quantize_per_channel_affine(
                x, self.scale, self.zero_point, self.ch_axis, *limits
            )
        return ops.fake_quantize_per_tensor_affine(x, self.scale, self.zero_point, *limits)


def enable_fake_quant(mod: Module) -> None:
    """For `model.apply`: turns the rounding of each `FakeQuantize` on."""
    if isinstance(mod, FakeQuantize):
        mod.enable_fake_quant()


def disable_fake_quant(mod: Module) -> None:
    """For `model.apply`: turns the rounding of each `FakeQuantize` off."""
    if isinstance(mod, FakeQuantize):
        mod.disable_fake_quant()


def enable_observer(mod: Module) -> None:
    """For `model.apply`: lets the scale of each `FakeQuantize` follow the data."""
    if isinstance(mod, FakeQuantize):
        mod.enable_observer()


def disable_observer(mod: Module) -> None:
    """For `model.apply`: keeps the scale of each `FakeQuantize` as it is."""
    if isinstance(mod, FakeQuantize):
        mod.disable_observer()

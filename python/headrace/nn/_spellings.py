"""The calls of `torch.nn.functional` that the operators' schemas cannot say."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._C import Tensor, dtype
from .._creation import tensor
from .._ops import private
from .._spellings import _extends


@_extends("nn.interpolate")
def _interpolate(
    input: Tensor, size: Any = None, scale_factor: Any = None, *args: Any, **kwargs: Any
) -> Any:
    if not isinstance(scale_factor, Sequence):
        return NotImplemented
    factors = tensor(scale_factor, dtype=dtype.float64)
    return private._interpolate(input, size, factors, *args, **kwargs)

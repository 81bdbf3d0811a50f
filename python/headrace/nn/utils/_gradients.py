"""Limits on gradients, and parameters as one vector. `foreach` changes nothing."""

from __future__ import annotations

import types
import warnings
from collections.abc import Iterable

from ... import _C
from ..._C import Tensor

Tensors = Tensor | Iterable[Tensor]

_native = _C.private_functions


def _listed(given: Tensors) -> list[Tensor]:
    tensors = [given] if isinstance(given, Tensor) else list(given)
    if not tensors and isinstance(given, types.GeneratorType):
        warnings.warn("the generator gave no tensors: was it used up before?", stacklevel=3)
    return tensors


def get_total_norm(
    tensors: Tensors,
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
    dtype: _C.dtype | None = None,
) -> Tensor:
    """The norm of all the tensors' elements together."""
    listed = _listed(tensors)
    total: Tensor = _native["_total_norm"](listed, float(norm_type), error_if_nonfinite, dtype)
    return total


def clip_grad_norm_(
    parameters: Tensors,
    max_norm: float,
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Scales all gradients by one factor, to at most `max_norm`. Returns the norm that they had."""
    total: Tensor = _native["_clip_grad_norm"](
        _listed(parameters), float(max_norm), float(norm_type), error_if_nonfinite
    )
    return total


def clip_grads_with_norm_(
    parameters: Tensors, max_norm: float, total_norm: Tensor, foreach: bool | None = None
) -> None:
    """`clip_grad_norm_` for a norm that `get_total_norm` has given."""
    _native["_clip_grads_with_norm"](_listed(parameters), float(max_norm), total_norm)


def clip_grad_value_(parameters: Tensors, clip_value: float, foreach: bool | None = None) -> None:
    """Clamps each element of the gradients to between `-clip_value` and `clip_value`."""
    _native["_clip_grad_value"](_listed(parameters), float(clip_value))


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    """The elements of the parameters, one after another."""
    return _C.parameters_to_vector(_listed(parameters))


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Copies the elements of `vec` into the parameters, which must have exactly as many."""
    _C.vector_to_parameters(vec, _listed(parameters))

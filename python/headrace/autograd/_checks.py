"""Gradients against finite differences."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .. import _C
from .._C import Tensor
from .._errors import Error
from ._passes import Gradients, listed


class GradcheckError(Error):
    """A gradient differs from finite differences."""


def _check(
    func: Callable[..., Any],
    inputs: Any,
    grad_outputs: Sequence[Tensor] | None,
    tolerances: tuple[float, float, float],
    raise_exception: bool,
) -> bool:
    arguments = tuple(inputs) if isinstance(inputs, tuple | list) else (inputs,)

    # The tensors are changed in place, so the function needs no new ones.
    def call(_: tuple[Tensor, ...]) -> Sequence[Tensor]:
        return listed(func(*arguments))

    tensors = [each for each in arguments if isinstance(each, Tensor)]
    mismatch = _C.gradcheck(call, tensors, grad_outputs, *tolerances)
    if mismatch and raise_exception:
        raise GradcheckError(mismatch)
    return not mismatch


def gradcheck(
    func: Callable[..., Any],
    inputs: Any,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
) -> bool:
    """Whether the gradients of `func` match central differences, in float64 or complex128."""
    return _check(func, inputs, None, (eps, atol, rtol), raise_exception)


def gradgradcheck(
    func: Callable[..., Any],
    inputs: Any,
    grad_outputs: Gradients = None,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
) -> bool:
    """`gradcheck` of the gradients of `func`."""
    return _check(func, inputs, listed(grad_outputs), (eps, atol, rtol), raise_exception)

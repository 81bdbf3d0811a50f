"""Backward passes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .. import _C
from .._C import Tensor
from .._errors import Error
from ..overrides import handle_headrace_function

Tensors = Tensor | Iterable[Tensor]
Gradients = Tensor | Iterable[Tensor | None] | None


def listed(tensors: Gradients) -> tuple[Any, ...]:
    return () if tensors is None else (tensors,) if isinstance(tensors, Tensor) else tuple(tensors)


def backward(
    tensors: Tensors,
    grad_tensors: Gradients = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    inputs: Tensors | None = None,
) -> None:
    """Adds the gradients of `tensors` to the `grad` of the leaves behind them, or of `inputs`."""
    wanted = listed(inputs)
    if inputs is not None and not wanted:
        raise Error("inputs cannot be empty")
    _C.backward(listed(tensors), listed(grad_tensors), retain_graph, create_graph, wanted)


def grad(
    outputs: Tensors,
    inputs: Tensors,
    grad_outputs: Gradients = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    *,
    materialize_grads: bool = False,
) -> tuple[Tensor, ...]:
    """The gradient of `outputs` for each input. No `grad` changes.

    An unused input is an error. With `allow_unused` it gets None, with `materialize_grads` zeros.
    """
    if not only_inputs:
        raise ValueError("only_inputs must be True. Use backward() to fill the grad of leaves.")
    if materialize_grads and allow_unused is False:
        raise ValueError("materialize_grads=True cannot go with allow_unused=False")
    wanted = listed(inputs)
    lenient = bool(allow_unused or materialize_grads)
    found = _C.grad(
        listed(outputs), wanted, listed(grad_outputs), retain_graph, create_graph, lenient
    )
    if not materialize_grads:
        return found
    return tuple(
        each.new_zeros(each.shape, requires_grad=create_graph) if gradient is None else gradient
        for each, gradient in zip(wanted, found, strict=True)
    )


def _backward_from(
    self: Tensor,
    gradient: Tensor | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Tensors | None = None,
) -> None:
    """Adds this tensor's gradients to the `grad` of the leaves behind it, or of `inputs`."""
    if _C.has_override(self):
        arguments = (self, gradient, retain_graph, create_graph, inputs)
        handle_headrace_function(_backward_from, [self], *arguments)
    else:
        backward(self, gradient, retain_graph, create_graph, inputs=inputs)


_backward_from.__name__ = "backward"
Tensor.backward = _backward_from  # type: ignore[assignment, method-assign]

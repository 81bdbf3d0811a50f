"""Derivatives of whole functions.

`inputs` is a tensor or a tuple of them, and so is what `func` returns; the results follow suit.
With `create_graph` they can be differentiated in turn. With `strict`, an output that does not
depend on an input is an error, and not zeros.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .. import _C
from .._C import Tensor

__all__ = ["hessian", "jacobian", "jvp", "vjp"]
__dir__ = __all__.copy

_Tensors = Tensor | tuple[Tensor, ...]


def _listed(value: Any, role: str) -> tuple[Tensor, ...]:
    values = value if isinstance(value, tuple) else (value,)
    for each in values:
        if not isinstance(each, Tensor):
            raise TypeError(
                f"{role} must be a tensor or a tuple of them, not {type(each).__name__}"
            )
    return values


def _like(model: Any, values: Sequence[Any]) -> Any:
    return tuple(values) if isinstance(model, tuple) else values[0]


class _Watched:
    """Remembers what the function returned, for its nesting."""

    def __init__(self, func: Callable[..., _Tensors]) -> None:
        self._func = func
        self.result: Any = None

    def __call__(self, inputs: tuple[Tensor, ...]) -> Sequence[Tensor]:
        self.result = self._func(*inputs)
        return _listed(self.result, "the function's result")


def _product(forward: bool, func: Any, inputs: Any, v: Any, *options: bool) -> tuple[Any, Any]:
    watched = _Watched(func)
    vector = () if v is None else _listed(v, "v")
    outputs, found = _C.product(forward, watched, _listed(inputs, "inputs"), vector, *options)
    return _like(watched.result, outputs), _like(watched.result if forward else inputs, found)


def vjp(
    func: Callable[..., _Tensors],
    inputs: _Tensors,
    v: _Tensors | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """The outputs of `func`, and the product of `v` with its Jacobian."""
    return _product(False, func, inputs, v, create_graph, strict)


def jvp(
    func: Callable[..., _Tensors],
    inputs: _Tensors,
    v: _Tensors | None = None,
    create_graph: bool = False,
    strict: bool = False,
) -> tuple[Any, Any]:
    """The outputs of `func`, and the product of its Jacobian with `v`."""
    return _product(True, func, inputs, v, create_graph, strict)


def jacobian(
    func: Callable[..., _Tensors],
    inputs: _Tensors,
    create_graph: bool = False,
    strict: bool = False,
) -> Any:
    """The derivative of each output by each input, with the shape of the one and then the other."""
    watched = _Watched(func)
    blocks = _C.jacobian(False, watched, _listed(inputs, "inputs"), create_graph, strict)
    return _like(watched.result, [_like(inputs, row) for row in blocks])


def hessian(
    func: Callable[..., Tensor],
    inputs: _Tensors,
    create_graph: bool = False,
    strict: bool = False,
) -> Any:
    """The second derivatives of a function that returns one element."""
    blocks = _C.jacobian(True, _Watched(func), _listed(inputs, "inputs"), create_graph, strict)
    return _like(inputs, [_like(inputs, row) for row in blocks])

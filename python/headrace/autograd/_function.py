"""Operations whose derivative the user writes."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from .. import _C
from .._C import Tensor
from .._errors import Error
from ._modes import no_grad


def _tensors_among(values: Sequence[Any]) -> list[Tensor | None]:
    return [value if isinstance(value, Tensor) else None for value in values]


def _several(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


class FunctionCtx:
    """What a Function's `forward` leaves for its `backward`. Other attributes may be set on it."""

    needs_input_grad: tuple[bool, ...]
    _native: _C.Context
    _saved: Sequence[Tensor | None] = ()
    _dirty: Sequence[Tensor] = ()
    _constant: Sequence[Tensor] = ()
    _materialize = True

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        """Keeps these as `saved_tensors`."""
        self._saved = tensors

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        """What `save_for_backward` kept. Raises if one has changed since, or a pass freed them."""
        return self._native.saved_tensors()

    def mark_dirty(self, *args: Tensor) -> None:
        """Names the inputs that `forward` wrote to. It must return them."""
        self._dirty = args

    def mark_non_differentiable(self, *args: Tensor) -> None:
        """Names the outputs that have no gradient."""
        self._constant = args

    def set_materialize_grads(self, value: bool) -> None:
        """Whether `backward` gets zeros, and not None, for an output that was not used."""
        self._materialize = value

    def _settle(self) -> None:
        self._native.settle(self._saved, self._dirty, self._constant, self._materialize)
        # An output that stayed here would keep its own graph alive.
        self._saved = self._dirty = self._constant = ()


class Function:
    """An operation with its own derivative: write static `forward` and `backward`, call `apply`.

    `forward(ctx, *args)` runs without recording. With a `setup_context(ctx, inputs, output)`,
    it takes no `ctx`. `backward(ctx, *gradients)` returns a gradient or None for each of `args`.
    """

    forward: Callable[..., Any]
    backward: Callable[..., Any]

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        """Calls `forward`, and records it as one step."""
        if not hasattr(cls, "forward"):
            raise NotImplementedError(f"{cls.__name__} has no forward")
        ctx = FunctionCtx()
        inputs = _tensors_among(args)
        is_tensor = [each is not None for each in inputs]
        result: Any = None

        def forward(native: _C.Context) -> Sequence[Tensor | None]:
            nonlocal result
            ctx._native = native
            ctx.needs_input_grad = tuple(map(native.needs_input_grad, range(len(args))))
            if setup := getattr(cls, "setup_context", None):
                result = cls.forward(*args, **kwargs)
                setup(ctx, args, result)
            else:
                result = cls.forward(ctx, *args, **kwargs)
            ctx._settle()
            return _tensors_among(_several(result))

        def backward(gradients: tuple[Any, ...]) -> Sequence[Tensor | None]:
            if not hasattr(cls, "backward"):
                raise NotImplementedError(f"{cls.__name__} has no backward")
            found = _several(cls.backward(ctx, *gradients))
            for place, (gradient, wanted) in enumerate(zip(found, is_tensor, strict=False)):
                if gradient is not None and not wanted:
                    raise Error(
                        f"{cls.__name__}.backward returned a gradient for argument {place}, "
                        "which is no tensor"
                    )
            return found

        tensors = _C.apply_function(cls.__name__, inputs, forward, backward)
        pairs = zip(_several(result), tensors, strict=True)
        outputs = tuple(other if tensor is None else tensor for other, tensor in pairs)
        return outputs if isinstance(result, tuple) else outputs[0]


class _LastOrder(Function):
    @staticmethod
    def forward(ctx: FunctionCtx, *values: Any) -> Any:
        return values

    @staticmethod
    def backward(ctx: FunctionCtx, *gradients: Any) -> Any:
        raise Error("a backward that is marked once_differentiable cannot be differentiated")


def once_differentiable(backward: Callable[..., Any]) -> Callable[..., Any]:
    """Marks a `backward` that is not written in operators, so that a second derivative raises."""

    @functools.wraps(backward)
    def wrapper(ctx: FunctionCtx, *gradients: Any) -> Any:
        with no_grad():
            found = _several(backward(ctx, *gradients))
        if not _C.is_grad_enabled():
            return found
        return _LastOrder.apply(*(g if g is None else g.detach().requires_grad_() for g in found))

    return wrapper

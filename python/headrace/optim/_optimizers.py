"""The optimisers. Each makes one native call for a group, and only keeps the state here."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .. import _C
from .._C import Tensor
from .._operators import zeros, zeros_like
from ..autograd import enable_grad
from ._optimizer import Group, Optimizer, Params

Number = float | Tensor
State = dict[str, Any]

_native = _C.private_functions
_NUMBERS = ("lr", "eps", "weight_decay", "momentum", "dampening", "alpha", "nesterov")


def _part(params: list[Tensor], states: list[State], key: str) -> list[Tensor]:
    """One part of each parameter's state, which starts as zeros."""
    try:
        return [state[key] for state in states]
    except KeyError:
        for parameter, state in zip(params, states, strict=True):
            if key not in state:
                is_count = key == "step"
                state[key] = (
                    zeros((), dtype=_C.dtype.float32) if is_count else zeros_like(parameter)
                )
        return [state[key] for state in states]


def _options(given: dict[str, Any]) -> dict[str, Any]:
    """From the `locals()` at the start of a constructor."""
    return {k: v for k, v in given.items() if k not in ("self", "params", "__class__")}


class _Fused(Optimizer):
    # The parts of a parameter's state that have its shape.
    _parts: tuple[str, ...]

    # An option that tells its groups from those of the other optimisers.
    _own_option: str

    def _check(self, group: Group) -> None:
        name = type(self).__name__
        for key in ("differentiable", "capturable"):
            if group.get(key):
                raise NotImplementedError(f"{name} does not support {key}=True")
        numbers = {key: group[key] for key in _NUMBERS if key in self.defaults}
        if "betas" in self.defaults:
            numbers["beta1"], numbers["beta2"] = group["betas"]
        for key, value in numbers.items():
            if not hasattr(value, "__float__") or (
                isinstance(value, Tensor) and value.numel() != 1
            ):
                error = ValueError if isinstance(value, Tensor) else TypeError
                raise error(f"{name}: {key} must be one number, not {value!r}")
        _C.check_optimizer_options(name, {key: float(value) for key, value in numbers.items()})

    def _check_saved(self, group: Group) -> None:
        if self._own_option not in group:
            raise ValueError(
                f"{type(self).__name__}: a saved group has no {self._own_option!r}, "
                "so the state is not its own"
            )

    def __setstate__(self, state: dict[str, Any]) -> None:
        for parameter, parts in state["state"].items():
            for key, part in parts.items() if isinstance(parameter, Tensor) else ():
                if key in self._parts and part is not None and part.shape != parameter.shape:
                    raise ValueError(
                        f"a saved {key} has shape {list(part.shape)}, "
                        f"but its parameter has shape {list(parameter.shape)}"
                    )
                if key == "step" and not isinstance(part, Tensor):
                    parts[key] = zeros((), dtype=_C.dtype.float32).fill_(part)
        super().__setstate__(state)

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Moves the parameters that have a gradient. `closure` runs first, and gives the result."""
        loss = None if closure is None else enable_grad()(closure)()
        for group in self.param_groups:
            if params := [each for each in group["params"] if each.grad is not None]:
                self._update(group, params)
        return loss

    def _update(self, group: Group, params: list[Tensor]) -> None:
        raise NotImplementedError


class SGD(_Fused):
    """Stochastic gradient descent, with momentum if it is asked for. It takes sparse gradients."""

    __module__ = "headrace.optim"
    _parts = ("momentum_buffer",)
    _own_option = "dampening"

    def __init__(
        self,
        params: Params,
        lr: Number = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: Number = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        super().__init__(params, _options(locals()))

    def _update(self, group: Group, params: list[Tensor]) -> None:
        states = [self.state[each] for each in params] if group["momentum"] != 0 else []
        made = _native["_sgd_step"](
            params,
            [state.get("momentum_buffer") for state in states],
            group["lr"],
            group["momentum"],
            group["dampening"],
            group["weight_decay"],
            bool(group["nesterov"]),
            bool(group["maximize"]),
        )
        if made:
            new = [state for state in states if state.get("momentum_buffer") is None]
            for state, buffer in zip(new, made, strict=True):
                state["momentum_buffer"] = buffer


class Adam(_Fused):
    """Kingma and Ba's Adam. `weight_decay` is added to the gradient, unless it is decoupled."""

    __module__ = "headrace.optim"
    _parts = ("exp_avg", "exp_avg_sq", "max_exp_avg_sq")
    _own_option = "amsgrad"

    def __init__(
        self,
        params: Params,
        lr: Number = 1e-3,
        betas: tuple[Number, Number] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
        decoupled_weight_decay: bool = False,
    ) -> None:
        super().__init__(params, _options(locals()))

    def _update(self, group: Group, params: list[Tensor]) -> None:
        states = [self.state[each] for each in params]
        _native["_adam_step"](
            params,
            _part(params, states, "step"),
            _part(params, states, "exp_avg"),
            _part(params, states, "exp_avg_sq"),
            _part(params, states, "max_exp_avg_sq") if group["amsgrad"] else [],
            group["lr"],
            *group["betas"],
            group["eps"],
            group["weight_decay"],
            bool(group["decoupled_weight_decay"]),
            bool(group["maximize"]),
        )


class AdamW(Adam):
    """Adam whose weight decay shrinks the parameters themselves, and stays out of the moments."""

    __module__ = "headrace.optim"

    def __init__(
        self,
        params: Params,
        lr: Number = 1e-3,
        betas: tuple[Number, Number] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        amsgrad: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        capturable: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        super().__init__(params, **_options(locals()), decoupled_weight_decay=True)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for group in self.param_groups:
            group["decoupled_weight_decay"] = True


class RMSprop(_Fused):
    """Divides each gradient by the root of a running mean of its square."""

    __module__ = "headrace.optim"
    _parts = ("square_avg", "grad_avg", "momentum_buffer")
    _own_option = "alpha"

    def __init__(
        self,
        params: Params,
        lr: Number = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(params, _options(locals()))

    def _update(self, group: Group, params: list[Tensor]) -> None:
        states = [self.state[each] for each in params]
        _native["_rmsprop_step"](
            params,
            _part(params, states, "step"),
            _part(params, states, "grad_avg") if group["centered"] else [],
            _part(params, states, "square_avg"),
            _part(params, states, "momentum_buffer") if group["momentum"] > 0 else [],
            group["lr"],
            group["alpha"],
            group["eps"],
            group["weight_decay"],
            group["momentum"],
            bool(group["maximize"]),
        )


class SparseAdam(_Fused):
    """Adam for sparse gradients, which touches only the elements that a gradient has."""

    __module__ = "headrace.optim"
    _parts = ("exp_avg", "exp_avg_sq")
    _own_option = "betas"

    def __init__(
        self,
        params: Params,
        lr: Number = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        maximize: bool = False,
    ) -> None:
        super().__init__(params, _options(locals()))

    def _update(self, group: Group, params: list[Tensor]) -> None:
        states = [self.state[each] for each in params]
        _native["_sparse_adam_step"](
            params,
            _part(params, states, "step"),
            _part(params, states, "exp_avg"),
            _part(params, states, "exp_avg_sq"),
            group["lr"],
            *group["betas"],
            group["eps"],
            bool(group["maximize"]),
        )

    def state_dict(self) -> dict[str, Any]:
        """As `Optimizer.state_dict`. A step is an int here, as PyTorch's SparseAdam needs it."""
        saved = super().state_dict()
        saved["state"] = {
            number: {key: int(part) if key == "step" else part for key, part in parts.items()}
            for number, parts in saved["state"].items()
        }
        return saved

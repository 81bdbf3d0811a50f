"""Schedules of the learning rate, under the names of `torch.optim.lr_scheduler`."""

# PyTorch's names, such as T_max.
# ruff: noqa: N803

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, SupportsFloat

from .. import _C
from ._optimizer import Group, Optimizer
from ._scheduler import START, ChainedScheduler, LRScheduler, SequentialLR, per_group, set_rate

__all__ = [
    "ChainedScheduler",
    "ConstantLR",
    "CosineAnnealingLR",
    "CosineAnnealingWarmRestarts",
    "CyclicLR",
    "ExponentialLR",
    "LRScheduler",
    "LambdaLR",
    "LinearLR",
    "MultiStepLR",
    "MultiplicativeLR",
    "OneCycleLR",
    "PolynomialLR",
    "ReduceLROnPlateau",
    "SequentialLR",
    "StepLR",
]
__dir__ = __all__.copy

# Many schedulers were written for this older name.
_LRScheduler = LRScheduler

_Factor = Callable[[int], float]
_Numbers = float | Sequence[float]
_NEVER = 2**62


def _choice(name: str, value: str, *allowed: str) -> str:
    if value not in allowed:
        raise ValueError(f"{name} must be {' or '.join(map(repr, allowed))}, not {value!r}")
    return value


def _count(name: str, value: Any) -> int:
    if not hasattr(value, "__index__") or value < 1:
        raise ValueError(f"{name} must be an integer of at least 1, not {value!r}")
    return int(value)


class _ByFunction(LRScheduler):
    _functions = "lr_lambdas"
    _has_group_settings = True

    def __init__(
        self, optimizer: Optimizer, lr_lambda: _Factor | Sequence[_Factor], last_epoch: int = -1
    ) -> None:
        self._attach(optimizer)
        self.lr_lambdas = per_group("lr_lambda", lr_lambda, optimizer)
        if not all(map(callable, self.lr_lambdas)):
            raise TypeError(f"lr_lambda must be a function of the epoch, not {lr_lambda!r}")
        super().__init__(optimizer, last_epoch)

    def _times(self, rates: list[float]) -> list[float]:
        return [r * f(self.last_epoch) for r, f in zip(rates, self.lr_lambdas, strict=True)]


class LambdaLR(_ByFunction):
    """The first rate times `lr_lambda(epoch)`. There may be a function for each group."""

    def get_lr(self) -> list[float]:
        return self._times(self.base_lrs)


class MultiplicativeLR(_ByFunction):
    """Each step multiplies the rate by `lr_lambda(epoch)`."""

    def get_lr(self) -> list[float]:
        rates = [float(group["lr"]) for group in self.optimizer.param_groups]
        return rates if self._move == START else self._times(rates)


class StepLR(LRScheduler):
    """Multiplies the rate by `gamma` every `step_size` steps."""

    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.step_size, self.gamma = _count("step_size", step_size), gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return self._by(_C.step_rate, self.step_size, self.gamma)


class MultiStepLR(LRScheduler):
    """Multiplies the rate by `gamma` at each of the `milestones`."""

    def __init__(
        self,
        optimizer: Optimizer,
        milestones: Iterable[int],
        gamma: float = 0.1,
        last_epoch: int = -1,
    ) -> None:
        self.milestones, self.gamma = Counter(milestones), gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return self._by(_C.multi_step_rate, list(Counter(self.milestones).elements()), self.gamma)


class ConstantLR(LRScheduler):
    """The rate times `factor`, for the first `total_iters` steps."""

    def __init__(
        self,
        optimizer: Optimizer,
        factor: float = 1.0 / 3,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        self.factor, self.total_iters = factor, total_iters
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return self._by(_C.constant_rate, self.factor, self.total_iters)


class LinearLR(LRScheduler):
    """The rate times a factor that moves evenly over `total_iters` steps, as in a warm-up."""

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1.0 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        self.start_factor, self.end_factor, self.total_iters = start_factor, end_factor, total_iters
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return self._by(_C.linear_rate, self.start_factor, self.end_factor, self.total_iters)


class ExponentialLR(LRScheduler):
    """Multiplies the rate by `gamma` at every step."""

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return self._by(_C.exponential_rate, self.gamma)


class PolynomialLR(LRScheduler):
    """The rate times `(1 - epoch / total_iters) ** power`, down to zero."""

    def __init__(
        self, optimizer: Optimizer, total_iters: int = 5, power: float = 1.0, last_epoch: int = -1
    ) -> None:
        self.total_iters, self.power = total_iters, power
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return self._by(_C.polynomial_rate, self.total_iters, self.power)


class CosineAnnealingLR(LRScheduler):
    """Follows a cosine, which reaches `eta_min` after `T_max` steps."""

    def __init__(
        self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return self._by(_C.cosine_rate, self.T_max, self.eta_min)


class CosineAnnealingWarmRestarts(LRScheduler):
    """Falls along a cosine and starts again: after `T_0` steps, and then `T_mult` times as many.

    `step` may be given a fraction of an epoch.
    """

    _has_group_settings = True

    def __init__(
        self,
        optimizer: Optimizer,
        T_0: int,
        T_mult: int = 1,
        eta_min: float = 0.0,
        last_epoch: int = -1,
    ) -> None:
        self.T_0, self.T_mult, self.eta_min = _count("T_0", T_0), _count("T_mult", T_mult), eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        self.T_cur, self.T_i = _C.restart_period(self.last_epoch, self.T_0, self.T_mult)
        return [_C.anneal(top, self.eta_min, self.T_cur / self.T_i, True) for top in self.base_lrs]

    def step(self, epoch: Any = None) -> None:
        super().step(epoch)
        self.last_epoch = math.floor(self.last_epoch)


class _WithMomentum(LRScheduler):
    """The momentum, or the first of the betas, may fall while the rate rises."""

    _has_group_settings = True

    def _cycle_momentum(self, wanted: bool, base: _Numbers, top: _Numbers) -> None:
        self.cycle_momentum = wanted
        if not wanted:
            return
        self.use_beta1 = "betas" in self.optimizer.defaults
        if not self.use_beta1 and "momentum" not in self.optimizer.defaults:
            raise ValueError("cycle_momentum needs an optimiser that has a momentum or betas")
        self.base_momentums = per_group("base_momentum", base, self.optimizer)
        self.max_momentums = per_group("max_momentum", top, self.optimizer)
        for i, group in enumerate(self.optimizer.param_groups):
            group.update(base_momentum=self.base_momentums[i], max_momentum=self.max_momentums[i])

    def _set_momentum(self, group: Group, momentum: float) -> None:
        if self.use_beta1:
            group["betas"] = (momentum, group["betas"][1])
        else:
            group["momentum"] = momentum


class CyclicLR(_WithMomentum):
    """Goes from `base_lr` to `max_lr` and back, in triangles that `mode` or `scale_fn` scales."""

    _functions = "_scale_fn_custom"

    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: _Numbers,
        max_lr: _Numbers,
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: str = "triangular",
        gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        cycle_momentum: bool = True,
        base_momentum: _Numbers = 0.8,
        max_momentum: _Numbers = 0.9,
        last_epoch: int = -1,
    ) -> None:
        self._attach(optimizer)
        down = step_size_up if step_size_down is None else step_size_down
        if step_size_up <= 0 or down < 0:
            raise ValueError(f"a cycle cannot rise for {step_size_up} steps and fall for {down}")
        if scale_fn is None:
            _choice("mode", mode, "triangular", "triangular2", "exp_range")
            scale_mode = "iterations" if mode == "exp_range" else "cycle"
        self.mode, self.gamma, self._scale_fn_custom = mode, gamma, scale_fn
        self.scale_mode = _choice("scale_mode", scale_mode, "cycle", "iterations")
        self.total_size = float(step_size_up + down)
        self.step_ratio = step_size_up / self.total_size
        self.max_lrs = per_group("max_lr", max_lr, optimizer)
        bases = per_group("base_lr", base_lr, optimizer)
        self._cycle_momentum(cycle_momentum, base_momentum, max_momentum)
        if last_epoch == -1:
            for group, base in zip(optimizer.param_groups, bases, strict=True):
                set_rate(group, base)
        super().__init__(optimizer, last_epoch)
        self.base_lrs = bases

    def scale_fn(self, x: float) -> float:
        """The height of the triangle at a cycle or an iteration, by `scale_mode`."""
        if self._scale_fn_custom is not None:
            return self._scale_fn_custom(x)
        if self.mode == "exp_range":
            return math.pow(self.gamma, x)
        return math.pow(0.5, x - 1) if self.mode == "triangular2" else 1.0

    def get_lr(self) -> list[float]:
        cycle, height = _C.triangle(self.last_epoch, self.total_size, self.step_ratio)
        height *= self.scale_fn(int(cycle) if self.scale_mode == "cycle" else self.last_epoch)
        for i, group in enumerate(self.optimizer.param_groups if self.cycle_momentum else ()):
            ends = self.max_momentums[i], self.base_momentums[i]
            self._set_momentum(group, _C.anneal(*ends, height, False))
        pairs = zip(self.base_lrs, self.max_lrs, strict=True)
        return [_C.anneal(base, top, height, False) for base, top in pairs]


class OneCycleLR(_WithMomentum):
    """Rises from `max_lr / div_factor` to `max_lr`, and then falls to far below its start.

    It is stepped after each batch: `total_steps` times, or `epochs * steps_per_epoch`.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: _Numbers,
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: _Numbers = 0.85,
        max_momentum: _Numbers = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        self._attach(optimizer)
        if total_steps is None:
            if epochs is None or steps_per_epoch is None:
                raise ValueError("OneCycleLR needs total_steps, or epochs and steps_per_epoch")
            total_steps = _count("epochs", epochs) * _count("steps_per_epoch", steps_per_epoch)
        self.total_steps = _count("total_steps", total_steps)
        self.pct_start, self.three_phase = pct_start, bool(three_phase)
        self._anneal_func_type = _choice("anneal_strategy", anneal_strategy, "cos", "linear")
        tops = per_group("max_lr", max_lr, optimizer)
        self._cycle_momentum(cycle_momentum, base_momentum, max_momentum)
        if last_epoch == -1:
            for group, top in zip(optimizer.param_groups, tops, strict=True):
                first = top / div_factor
                group.update(initial_lr=first, max_lr=top, min_lr=first / final_div_factor)
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        curved = self._anneal_func_type == "cos"
        cycle = self.last_epoch, self.total_steps, self.pct_start, self.three_phase, curved
        groups = self.optimizer.param_groups
        for group in groups if self.cycle_momentum else ():
            top = group["max_momentum"]
            self._set_momentum(group, _C.one_cycle(*cycle, top, group["base_momentum"], top))
        return [_C.one_cycle(*cycle, g["initial_lr"], g["max_lr"], g["min_lr"]) for g in groups]


class ReduceLROnPlateau(LRScheduler):
    """Multiplies the rates by `factor` once a metric has not improved for `patience` steps."""

    def __init__(
        self,
        optimizer: Optimizer,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 1e-4,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: _Numbers = 0,
        eps: float = 1e-8,
    ) -> None:
        self._attach(optimizer)
        _C.reduced_rate(0, factor, 0, eps)  # A bad factor is refused now.
        self.mode = _choice("mode", mode, "min", "max")
        self.threshold_mode = _choice("threshold_mode", threshold_mode, "rel", "abs")
        self.factor, self.patience, self.threshold = factor, patience, threshold
        self.cooldown, self.eps = cooldown, eps
        self.min_lrs = per_group("min_lr", min_lr, optimizer)
        self.default_min_lr = None if isinstance(min_lr, (list, tuple)) else min_lr
        self.best = math.inf if mode == "min" else -math.inf
        self.last_epoch = self.num_bad_epochs = self.cooldown_counter = 0

    @property
    def in_cooldown(self) -> bool:
        """Whether it is waiting after a reduction."""
        return self.cooldown_counter > 0

    def step(self, metrics: SupportsFloat) -> None:  # type: ignore[override]
        """Takes note of an epoch's metric."""
        rule = self.mode == "max", self.threshold_mode == "rel", self.threshold
        # These may be floats, such as infinity.
        patience = math.floor(min(self.patience, _NEVER))
        cooldown, left = (math.ceil(min(n, _NEVER)) for n in (self.cooldown, self.cooldown_counter))
        falls, self.best, self.num_bad_epochs, self.cooldown_counter = _C.observe_plateau(
            (*rule, patience, cooldown, self.best, self.num_bad_epochs, left),
            float(metrics),
        )
        self.last_epoch += 1
        if falls:
            groups = self.optimizer.param_groups
            if len(self.min_lrs) != len(groups):
                floor = self.min_lrs if self.default_min_lr is None else self.default_min_lr
                self.min_lrs = per_group("min_lrs", floor, self.optimizer)
            for group, least in zip(groups, self.min_lrs, strict=True):
                set_rate(group, _C.reduced_rate(group["lr"], self.factor, least, self.eps))
        self._note_rates()

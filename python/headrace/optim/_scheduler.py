"""The base of the schedulers, and those that are made of others."""

from __future__ import annotations

import bisect
import copy
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from .._C import Tensor
from ._optimizer import Group, Optimizer

# As Moment::Move in tensor_engine/optim/rates.h.
START, STEP, JUMP = range(3)


def per_group(name: str, value: Any, optimizer: Optimizer) -> list[Any]:
    """From one value for all groups, or a list with one for each."""
    count = len(optimizer.param_groups)
    if not isinstance(value, (list, tuple)):
        return [value] * count
    if len(value) != count:
        raise ValueError(f"{name} has {len(value)} values, but there are {count} groups")
    return list(value)


def set_rate(group: Group, rate: Any) -> None:
    if isinstance(group["lr"], Tensor):
        group["lr"].fill_(float(rate))
    else:
        group["lr"] = rate


def _attributes(function: Any) -> Any:
    """What can be saved of a callable: nothing of a function, and the attributes of an object."""
    if isinstance(function, list):
        return [_attributes(each) for each in function]
    if inspect.isroutine(function) or not hasattr(function, "__dict__"):
        return None
    return dict(vars(function))


def _restore(function: Any, attributes: Any) -> None:
    if isinstance(function, list):
        for each, saved in zip(function, attributes, strict=True):
            _restore(each, saved)
    elif attributes:
        vars(function).update(attributes)


class LRScheduler:
    """Sets an optimiser's learning rates, once when it is made and then at each `step`.

    A subclass sets its attributes, calls this constructor last, and defines `get_lr`.
    """

    __module__ = "headrace.optim.lr_scheduler"
    _move = STEP

    # The attribute that holds the user's functions, which a state cannot hold.
    _functions: str | None = None

    # Whether it needs settings for each group, which one that is added later lacks.
    _has_group_settings = False

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        self._attach(optimizer)
        for number, group in enumerate(optimizer.param_groups):
            if last_epoch != -1 and "initial_lr" not in group:
                raise KeyError(
                    f"group {number} has no 'initial_lr', which last_epoch={last_epoch} needs: "
                    "load the optimiser's state first"
                )
            group.setdefault("initial_lr", float(group["lr"]))
        self.base_lrs: list[float] = [group["initial_lr"] for group in optimizer.param_groups]
        self.last_epoch: Any = last_epoch
        self._begin()

    def _attach(self, optimizer: Optimizer) -> None:
        if not isinstance(optimizer, Optimizer):
            kind = f"{type(optimizer).__module__}.{type(optimizer).__name__}"
            raise TypeError(f"a scheduler needs a headrace.optim.Optimizer, not a {kind}")
        self.optimizer = optimizer
        self._note_rates()

    def _note_rates(self) -> None:
        self._last_lr = [float(group["lr"]) for group in self.optimizer.param_groups]

    def _begin(self) -> None:
        self._step_count = 0
        self._move = START
        try:
            self.step()
        finally:
            del self._move

    def _rewind(self) -> None:
        """Takes back the step that the constructor took."""
        self.last_epoch -= 1

    def _restart(self) -> None:
        LRScheduler.step(self, 0)

    def get_lr(self) -> list[float]:
        """The rates for `last_epoch`, one for each group. Only `step` should call it."""
        raise NotImplementedError(f"{type(self).__name__} must define get_lr()")

    def get_last_lr(self) -> list[float]:
        """The rates that it set last."""
        return self._last_lr

    def step(self, epoch: Any = None) -> None:
        """Goes on to the next epoch, or to the one given. Call it after the optimiser's step."""
        self._take_new_groups()
        self._step_count += 1
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        if epoch is not None:
            self._move = JUMP
        try:
            rates = self.get_lr()
        finally:
            if epoch is not None:
                del self._move
        for group, rate in zip(self.optimizer.param_groups, rates, strict=True):
            set_rate(group, rate)
        self._note_rates()

    def _take_new_groups(self) -> None:
        for group in self.optimizer.param_groups[len(self.base_lrs) :]:
            if self._has_group_settings:
                raise ValueError(
                    f"{type(self).__name__} was made for {len(self.base_lrs)} groups, and the "
                    "optimiser has more now. Make a new scheduler."
                )
            self.base_lrs.append(group.setdefault("initial_lr", float(group["lr"])))

    def _by(self, formula: Callable[..., float], *settings: Any) -> list[float]:
        return [
            formula((self._move, self.last_epoch, group["lr"], base), *settings)
            for group, base in zip(self.optimizer.param_groups, self.base_lrs, strict=True)
        ]

    def state_dict(self) -> dict[str, Any]:
        """Its attributes, without the optimiser and without functions."""
        return {
            name: _attributes(value) if name == self._functions else copy.copy(value)
            for name, value in vars(self).items()
            if name != "optimizer"
        }

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Goes on from a `state_dict`. The rates themselves come with the optimiser's state."""
        for name, value in state_dict.items():
            if name == self._functions:
                _restore(getattr(self, name), value)
            else:
                setattr(self, name, copy.copy(value))


class _Several(LRScheduler):
    def __init__(self, optimizer: Optimizer | None, schedulers: Sequence[LRScheduler]) -> None:
        name = type(self).__name__
        if not schedulers:
            raise ValueError(f"{name} needs at least one scheduler")
        for number, each in enumerate(schedulers):
            if not isinstance(each, LRScheduler):
                raise TypeError(
                    f"{name}: item {number} is a {type(each).__name__}, not a scheduler"
                )
            if not hasattr(each, "base_lrs"):
                raise ValueError(f"{name} has no metric to give to a {type(each).__name__}")
            optimizer = optimizer or each.optimizer
            if each.optimizer is not optimizer:
                raise ValueError(f"{name}: scheduler {number} belongs to another optimiser")
        self._attach(schedulers[0].optimizer)
        self._schedulers = list(schedulers)
        self.base_lrs = list(schedulers[0].base_lrs)

    def _rewind(self) -> None:
        for each in self._schedulers:
            each._rewind()

    def _reset_rates(self) -> None:
        for group in self.optimizer.param_groups:
            set_rate(group, group["initial_lr"])

    def _restart(self) -> None:
        self._reset_rates()
        self._begin()

    def state_dict(self) -> dict[str, Any]:
        """Its own state, and that of each of its schedulers."""
        return super().state_dict() | {"_schedulers": [s.state_dict() for s in self._schedulers]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Goes on from a `state_dict`. The rates themselves come with the optimiser's state."""
        own = dict(state_dict)
        states = own.pop("_schedulers")
        if len(states) != len(self._schedulers):
            raise ValueError(
                f"the state is of {len(states)} schedulers, not {len(self._schedulers)}"
            )
        for each, state in zip(self._schedulers, states, strict=True):
            each.load_state_dict(state)
        super().load_state_dict(own)


class SequentialLR(_Several):
    """At each of the `milestones` the next scheduler takes over, from its own start."""

    __module__ = "headrace.optim.lr_scheduler"

    def __init__(
        self,
        optimizer: Optimizer,
        schedulers: Sequence[LRScheduler],
        milestones: Sequence[int],
        last_epoch: int = -1,
    ) -> None:
        super().__init__(optimizer, schedulers)
        if len(milestones) != len(schedulers) - 1 or list(milestones) != sorted(milestones):
            raise ValueError(
                f"{len(schedulers)} schedulers need {len(schedulers) - 1} rising milestones, "
                f"not {milestones}"
            )
        self._milestones = list(milestones)
        self.last_epoch = last_epoch + 1
        self._rewind()
        self._restart()

    def _rewind(self) -> None:
        # Only those that have begun: an inner SequentialLR has rewound its later ones itself.
        begun = hasattr(self, "_step_count")
        for each in [self._first()] if begun else self._schedulers:
            each._rewind()

    def _first(self) -> LRScheduler:
        return self._schedulers[bisect.bisect_right(self._milestones, 0)]

    def _begin(self) -> None:
        self._step_count = 1
        self._first()._begin()
        self._note_rates()

    def step(self) -> None:  # type: ignore[override]
        """Steps the scheduler whose turn it is."""
        self.last_epoch += 1
        current = self._schedulers[bisect.bisect_right(self._milestones, self.last_epoch)]
        if self.last_epoch in self._milestones:
            current._restart()
        else:
            current.step()
        self._note_rates()


class ChainedScheduler(_Several):
    """Steps all its schedulers in turn, so that their effects multiply."""

    __module__ = "headrace.optim.lr_scheduler"

    def __init__(
        self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None = None
    ) -> None:
        super().__init__(optimizer, schedulers)

    def _begin(self) -> None:
        for each in self._schedulers:
            each._begin()
        self._note_rates()

    def step(self) -> None:  # type: ignore[override]
        """Steps each scheduler."""
        for each in self._schedulers:
            each.step()
        self._note_rates()

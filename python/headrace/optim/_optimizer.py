"""What all optimisers share: groups of parameters, their state, and hooks around a step."""

from __future__ import annotations

import copy
import functools
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from .._C import Tensor
from .._creation import plain
from .._operators import empty_like
from ..nn._hooks import Hook, Hooks, RemovableHandle

Group = dict[str, Any]
Params = Iterable[Tensor] | Iterable[Group] | Iterable[tuple[str, Tensor]]
Function = Callable[..., Any]


def _with_hooks(step: Function) -> Function:
    @functools.wraps(step)
    def hooked(self: Optimizer, /, *args: Any, **kwargs: Any) -> Any:
        # A step that calls its base class's is still one step.
        if not self._hooks or self._stepping:
            return step(self, *args, **kwargs)
        args = (self, *args)
        self._stepping = True
        try:
            for hook in self._hooks_at("step_pre"):
                args, kwargs = hook(self, args, kwargs) or (args, kwargs)
            result = step(*args, **kwargs)
            for hook in self._hooks_at("step_post"):
                hook(self, args, kwargs)
        finally:
            self._stepping = False
        return result

    return hooked


def _adopted(value: Any, parameter: Tensor | None) -> Any:
    """A copy of saved state, whose tensors are ours, and laid out like the parameter."""
    if isinstance(value, dict):
        return {k: _count(v) if k == "step" else _adopted(v, parameter) for k, v in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_adopted(each, parameter) for each in value)
    if not isinstance(value, Tensor) and not hasattr(value, "detach"):
        return copy.deepcopy(value)
    value = value.to_dense() if getattr(value, "is_sparse", False) else value
    tensor = value.detach() if isinstance(value, Tensor) else plain(value)
    if parameter is None or tensor.shape != parameter.shape:
        return tensor.to(None if parameter is None else parameter.device, copy=True)
    alike = tensor.is_floating_point() == parameter.is_floating_point()
    return empty_like(parameter, dtype=None if alike else tensor.dtype).copy_(tensor)


def _count(value: Any) -> Any:
    """A count of steps stays on the CPU, wherever `map_location` has put it."""
    return _adopted(value.cpu() if hasattr(value, "cpu") else value, None)


class Optimizer:
    """The base of optimisers. A subclass passes its default options here, and defines `step`.

    `params` are tensors, pairs of a name and a tensor, or groups: dicts with "params" and the
    options in which they differ from `defaults`.
    """

    __module__ = "headrace.optim"
    _stepping = False
    _hooks: Hooks | None = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "step" in vars(cls):
            cls.step = _with_hooks(cls.step)  # type: ignore[method-assign]

    def __init__(self, params: Params, defaults: dict[str, Any]) -> None:
        self.defaults = defaults
        self.state: defaultdict[Tensor, Any] = defaultdict(dict)
        self.param_groups: list[Group] = []
        if isinstance(params, (Tensor, set)):
            kind = type(params).__name__
            raise TypeError(f"params must be a sequence of tensors or of dicts, not a {kind}")
        given: list[Any] = list(params)
        if not given:
            raise ValueError(f"{type(self).__name__} was given no parameters")
        for group in given if isinstance(given[0], dict) else [{"params": given}]:
            self.add_param_group(group)

    def add_param_group(self, param_group: Group) -> None:
        """Takes on more parameters. The dict becomes the group, and gets the missing options."""
        if not isinstance(param_group, dict):
            raise TypeError(f"a group must be a dict, not a {type(param_group).__name__}")
        given = param_group["params"]
        if isinstance(given, set):
            raise TypeError("a group's params need an order that lasts, which a set does not have")
        params = [given] if isinstance(given, Tensor) else list(given)
        named = {isinstance(each, tuple) for each in params}
        if named == {True}:
            param_group["param_names"] = [name for name, _ in params]
            params = [tensor for _, tensor in params]
        if len(named | {"param_names" in group for group in self.param_groups}) > 1:
            raise ValueError("either all of an optimiser's parameters have names, or none has")
        taken = {each for group in self.param_groups for each in group["params"]}
        for each in params:
            if not isinstance(each, Tensor):
                kind = f"{type(each).__module__}.{type(each).__name__}"
                raise TypeError(f"a parameter must be a headrace.Tensor, not a {kind}")
            if not each.is_leaf and not each.retains_grad:
                raise ValueError("a parameter must be a leaf, but this one has a grad_fn")
            if each in taken:
                raise ValueError("a parameter cannot be in two groups")
        if len(set(params)) < len(params):
            warnings.warn("a parameter is given twice, so each step moves it twice", stacklevel=3)
        param_group.update(self.defaults | param_group, params=params)
        self._check(param_group)
        self.param_groups.append(param_group)

    def _check(self, group: Group) -> None:
        """Raises for options that this optimiser cannot follow."""

    def _check_saved(self, group: Group) -> None:
        """Raises for a group that another kind of optimiser saved."""

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drops the parameters' gradients, or else fills them with zeros."""
        for group in self.param_groups:
            for parameter in group["params"]:
                if set_to_none:
                    parameter.grad = None
                elif (grad := parameter.grad) is not None:
                    parameter.grad = (grad.detach() if grad.requires_grad else grad).zero_()

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Moves the parameters that have a gradient. `closure` runs first, and gives the result."""
        raise NotImplementedError(f"{type(self).__name__} must define step()")

    def state_dict(self) -> dict[str, Any]:
        """The "state" and the "param_groups", with numbers for parameters. Nothing is copied."""
        for hook in self._hooks_at("state_dict_pre"):
            hook(self)
        numbers: dict[Any, int] = {}
        for number, each in enumerate(p for group in self.param_groups for p in group["params"]):
            numbers.setdefault(each, number)
        saved = {
            "state": {numbers.get(key, key): value for key, value in self.state.items()},
            "param_groups": [
                group | {"params": [numbers[each] for each in group["params"]]}
                for group in self.param_groups
            ],
        }
        for hook in self._hooks_at("state_dict_post"):
            saved = hook(self, saved) or saved
        return saved

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Copies the state and the options from a `state_dict`, which may be PyTorch's."""
        saved = dict(state_dict)
        for hook in self._hooks_at("load_state_dict_pre"):
            saved = hook(self, saved) or saved
        ours, theirs = (
            [len(group["params"]) for group in groups]
            for groups in (self.param_groups, saved["param_groups"])
        )
        if ours != theirs:
            raise ValueError(f"the groups have {ours} parameters, but the saved ones {theirs}")
        groups = []
        by_number: dict[Any, Tensor] = {}
        for own, other in zip(self.param_groups, saved["param_groups"], strict=True):
            self._check_saved(other)
            by_number.update(zip(other["params"], own["params"], strict=True))
            kept = {
                key: own[key] for key in own if key in ("params", "param_names", *self.defaults)
            }
            groups.append(kept | _adopted(other, None) | {"params": own["params"]})
        state: defaultdict[Any, Any] = defaultdict(dict)
        for key, value in saved["state"].items():
            state[by_number.get(key, key)] = _adopted(value, by_number.get(key))
        self.__setstate__({"state": state, "param_groups": groups})
        for hook in self._hooks_at("load_state_dict_post"):
            hook(self)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_hooks"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def __repr__(self) -> str:
        lines = [f"{type(self).__name__} ("]
        for number, group in enumerate(self.param_groups):
            lines.append(f"Parameter Group {number}")
            lines += [f"    {key}: {group[key]}" for key in sorted(group) if key != "params"]
        return "\n".join([*lines, ")"])

    def _hooks_at(self, place: str) -> list[Function]:
        return [hook.function for hook in self._hooks.at(place)] if self._hooks else []

    def _register(self, place: str, hook: Function, prepend: bool = False) -> RemovableHandle:
        self._hooks = self._hooks or Hooks()
        return self._hooks.add(Hook(place, hook), prepend)

    def register_step_pre_hook(self, hook: Function) -> RemovableHandle:
        """`hook(optimizer, args, kwargs)` runs before each step, and may return new arguments."""
        return self._register("step_pre", hook)

    def register_step_post_hook(self, hook: Function) -> RemovableHandle:
        """`hook(optimizer, args, kwargs)` runs after each step."""
        return self._register("step_post", hook)

    def register_state_dict_pre_hook(
        self, hook: Function, prepend: bool = False
    ) -> RemovableHandle:
        """`hook(optimizer)` runs before `state_dict`."""
        return self._register("state_dict_pre", hook, prepend)

    def register_state_dict_post_hook(
        self, hook: Function, prepend: bool = False
    ) -> RemovableHandle:
        """`hook(optimizer, state_dict)` may edit the result of `state_dict`, or return another."""
        return self._register("state_dict_post", hook, prepend)

    def register_load_state_dict_pre_hook(
        self, hook: Function, prepend: bool = False
    ) -> RemovableHandle:
        """`hook(optimizer, state_dict)` may edit what is about to be loaded, or return another."""
        return self._register("load_state_dict_pre", hook, prepend)

    def register_load_state_dict_post_hook(
        self, hook: Function, prepend: bool = False
    ) -> RemovableHandle:
        """`hook(optimizer)` runs after `load_state_dict`."""
        return self._register("load_state_dict_post", hook, prepend)

"""A module's state, out and in."""

from __future__ import annotations

import contextlib
import copy
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from .._C import Tensor
from .._creation import as_tensor
from .._errors import Error
from ..autograd import no_grad
from ._hooks import Hook, Hooks, RemovableHandle
from ._members import BUFFER, MODULE, PARAMETER, Registry
from .parameter import Parameter

_EXTRA = "_extra_state"


class IncompatibleKeys(NamedTuple):
    """The names that only the module has, and those that only the state has."""

    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not any(self):
            return "<All keys matched successfully>"
        return f"IncompatibleKeys(missing_keys={self[0]}, unexpected_keys={self[1]})"


class Stateful(Registry):
    """The part of `Module` that saves and loads."""

    _state_hooks: Hooks

    # A subclass raises it when its state changes form, and reads it in `_load_from_state_dict`.
    _version = 1

    # The buffers that a state from before version 2 may lack.
    _late_buffers: tuple[str, ...] = ()

    def get_extra_state(self) -> Any:
        """Override it, with `set_extra_state`, to save something that is not a tensor."""
        raise Error(f"{type(self).__name__} has no extra state")

    def set_extra_state(self, state: Any) -> None:
        """Takes what `get_extra_state` gave."""
        raise Error(f"{type(self).__name__} has no extra state")

    def register_state_dict_pre_hook(self, hook: Callable[..., None]) -> RemovableHandle:
        """Calls `hook(module, prefix, keep_vars)` before this module is saved."""
        return self._state_hooks.add(Hook("before saving", hook))

    def register_state_dict_post_hook(self, hook: Callable[..., None]) -> RemovableHandle:
        """Calls `hook(module, state_dict, prefix, local_metadata)`, which may edit the state."""
        return self._state_hooks.add(Hook("after saving", hook))

    def register_load_state_dict_pre_hook(self, hook: Callable[..., None]) -> RemovableHandle:
        """Calls `hook(module, state_dict, prefix, local_metadata, strict, missing_keys,
        unexpected_keys, error_msgs)` before this module is loaded."""
        return self._state_hooks.add(Hook("before loading", hook))

    def register_load_state_dict_post_hook(self, hook: Callable[..., None]) -> RemovableHandle:
        """Calls `hook(module, incompatible_keys)`, which may edit both lists."""
        return self._state_hooks.add(Hook("after loading", hook))

    def _overrides_state_method(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(Stateful, method)

    def _run_state_hooks(self, moment: str, *args: Any) -> None:
        for hook in self._state_hooks.at(moment):
            if hook.function(self, *args) is not None and moment.startswith("after"):
                raise Error(f"a hook that runs {moment} edits its arguments, and returns None")

    def state_dict(
        self, *, destination: Any = None, prefix: str = "", keep_vars: bool = False
    ) -> dict[str, Any]:
        """The parameters and persistent buffers by their dotted names: detached, but not copied."""
        state: Any = destination
        if state is None:
            state = OrderedDict()
            vars(state)["_metadata"] = {}
        metadata = {"version": self._version}
        getattr(state, "_metadata", {})[prefix[:-1]] = metadata
        self._run_state_hooks("before saving", prefix, keep_vars)
        self._save_to_state_dict(state, prefix, keep_vars)
        for name, child in self._own_members(MODULE):
            child.state_dict(destination=state, prefix=f"{prefix}{name}.", keep_vars=keep_vars)
        self._run_state_hooks("after saving", state, prefix, metadata)
        return state  # type: ignore[no-any-return]

    def _tensors_of_state(self) -> dict[str, Tensor]:
        return dict(self._own_members(PARAMETER) + self._own_members(BUFFER))

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        for name, tensor in self._tensors_of_state().items():
            destination[prefix + name] = tensor if keep_vars else tensor.detach()
        if self._overrides_state_method("get_extra_state"):
            destination[prefix + _EXTRA] = self.get_extra_state()

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> IncompatibleKeys:
        """Copies the values in, or with `assign` takes the tensors themselves.

        They may be PyTorch's tensors or NumPy's arrays. One error lists every wrong shape and, if
        `strict`, every missing or unexpected name; nothing has changed then.
        """
        if not isinstance(state_dict, Mapping):
            raise TypeError(f"a state_dict is a mapping, not a {type(state_dict).__name__}")
        if any(module._loads_its_own_way() for module in self.modules()):
            # Users' code must run once, and see what has been loaded so far.
            with _undone_on_error(self):
                return _load(self, state_dict, strict, assign_to_params_buffers=assign)
        _load(self, state_dict, strict, assign_to_params_buffers=assign, rehearsal=True)
        return _load(self, state_dict, strict, assign_to_params_buffers=assign)

    def _loads_its_own_way(self) -> bool:
        overridden = map(self._overrides_state_method, ("_load_from_state_dict", "set_extra_state"))
        return bool(self._state_hooks) or any(overridden)

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        lists = missing_keys, unexpected_keys, error_msgs
        self._run_state_hooks("before loading", state_dict, prefix, local_metadata, strict, *lists)
        own = self._tensors_of_state()
        for name in own:
            if prefix + name in state_dict:
                given = state_dict[prefix + name]
                if problem := self._take_from_state(name, given, local_metadata):
                    error_msgs.append(f"{prefix + name!r} {problem}")
            elif strict and not (
                name in self._late_buffers and local_metadata.get("version", 1) < 2
            ):
                missing_keys.append(prefix + name)
        known = set(own)
        if self._overrides_state_method("set_extra_state"):
            known.add(_EXTRA)
            if prefix + _EXTRA in state_dict:
                self.set_extra_state(state_dict[prefix + _EXTRA])
            elif strict:
                missing_keys.append(prefix + _EXTRA)
        children = dict(self._own_members(MODULE))
        for key in state_dict if strict else ():
            name, dot, _ = key.removeprefix(prefix).partition(".")
            if key.startswith(prefix) and name not in (children if dot else known):
                unexpected_keys.append(key)

    def _restore_in_state(self, name: str, tensor: Tensor) -> None:
        vars(self)[name] = tensor

    def _take_from_state(self, name: str, given: Any, settings: dict[str, Any]) -> str | None:
        """Loads one tensor, or says what is wrong with it."""
        if not isinstance(given, Tensor):
            if not hasattr(given, "__dlpack__"):
                return f"is a {type(given).__name__}, not a tensor"
            given = as_tensor(given.detach() if hasattr(given, "detach") else given)
        old = vars(self)[name]
        if old.ndim == 0 and given.shape == (1,):
            given = given[0]
        if given.shape != old.shape:
            return f"has the shape {list(given.shape)}, but the module's has {list(old.shape)}"
        assign = settings.get("assign_to_params_buffers")
        if not assign and given.layout != old.layout:
            return f"has the layout {given.layout}, but the module's has {old.layout}"
        if assign and old.requires_grad and not (given.is_floating_point() or given.is_complex()):
            return f"is {given.dtype}, which cannot require grad"
        if settings.get("rehearsal"):
            return None
        if not assign:
            with no_grad():
                old.copy_(given)
        elif isinstance(old, Parameter):
            taken = given if isinstance(given, Parameter) else Parameter(given, False)
            setattr(self, name, taken.requires_grad_(old.requires_grad))
        else:
            vars(self)[name] = given
        return None


def _by_child(state: dict[str, Any], prefix: str) -> dict[str, dict[str, Any]]:
    parts: dict[str, dict[str, Any]] = {}
    for key, value in state.items():
        name, dot, _ = key[len(prefix) :].partition(".")
        if dot and key.startswith(prefix):
            parts.setdefault(name, {})[key] = value
    return parts


def _load(
    root: Stateful, state: Mapping[str, Any], strict: bool, **settings: bool
) -> IncompatibleKeys:
    keys = IncompatibleKeys([], [])
    errors: list[str] = []
    metadata = getattr(state, "_metadata", {})

    def visit(module: Stateful, part: dict[str, Any], prefix: str) -> None:
        local = {**metadata.get(prefix[:-1], {}), **settings}
        module._load_from_state_dict(part, prefix, local, True, *keys, errors)
        parts = _by_child(part, prefix)
        for name, child in module._own_members(MODULE):
            visit(child, parts.get(name, {}), f"{prefix}{name}.")
        module._run_state_hooks("after loading", keys)

    if odd := [key for key in state if not isinstance(key, str)]:
        raise TypeError(f"the keys of a state_dict are names, but one is {odd[0]!r}")
    visit(root, dict(state), "")
    for label, names in zip(("missing", "unexpected"), keys, strict=True):
        if strict and names:
            errors.append(f"{label}: {', '.join(map(repr, names))}")
    if errors:
        raise Error("\n  ".join([f"the state does not fit this {type(root).__name__}:", *errors]))
    return keys


@contextlib.contextmanager
def _undone_on_error(root: Stateful) -> Iterator[None]:
    tensors = [
        (module, name, tensor, tensor.detach().clone())
        for module in root.modules()
        for name, tensor in module._tensors_of_state().items()
    ]
    extras = [
        (module, copy.deepcopy(module.get_extra_state()))
        for module in root.modules()
        if module._overrides_state_method("get_extra_state")
        and module._overrides_state_method("set_extra_state")
    ]
    try:
        yield
    except BaseException:
        for module, name, tensor, before in tensors:
            if (tensor.shape, tensor.dtype) == (before.shape, before.dtype):
                tensor.detach().copy_(before)
            else:
                tensor.data = before
            module._restore_in_state(name, tensor)
        for module, extra in extras:
            module.set_extra_state(extra)
        raise

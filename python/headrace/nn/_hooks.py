"""A module's hooks, and the path of a call that has some."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from .._C import Tensor, is_grad_enabled
from .._errors import Error, warn
from ..autograd import Function

if TYPE_CHECKING:
    from ._module import Module

Values = tuple[Any, ...]


class Hook(NamedTuple):
    moment: str
    function: Callable[..., Any]
    with_kwargs: bool = False
    always_call: bool = False


class Hooks(OrderedDict[object, Hook]):
    """In the order in which they run."""

    def add(self, hook: Hook, prepend: bool = False) -> RemovableHandle:
        if not callable(hook.function):
            raise TypeError(f"a hook must be callable, not a {type(hook.function).__name__}")
        # The handle as its own key would be a cycle, and keep what the hook holds alive.
        key = object()
        self[key] = hook
        self.move_to_end(key, last=not prepend)
        return RemovableHandle(self, key)

    def at(self, moment: str) -> list[Hook]:
        return [hook for hook in self.values() if hook.moment == moment]


class RemovableHandle:
    """Takes a hook away again. As a context manager, it does so at the end."""

    def __init__(self, hooks: Hooks, key: object) -> None:
        self._hooks = hooks
        self._key = key

    def remove(self) -> None:
        """Takes the hook away, unless it is gone already."""
        self._hooks.pop(self._key, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()


class BackwardHook(Function):
    """Passes tensors on, and their gradients through `seen`."""

    @staticmethod
    def forward(ctx: Any, seen: Callable[[Values], Values], *tensors: Tensor) -> Values:
        ctx.seen = seen
        ctx.set_materialize_grads(False)
        return tensors

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> Values:
        return None, *ctx.seen(gradients)


def _watched(values: Values, seen: Callable[[Values], Values]) -> Values | None:
    """`values`, whose gradients then pass through `seen`. None if they will have none."""
    count = len(values)
    places = [i for i, each in enumerate(values) if isinstance(each, Tensor) and each.requires_grad]
    if not places:
        return None

    def through(gradients: Values) -> Values:
        found = dict(zip(places, gradients, strict=True))
        changed = seen(tuple(map(found.get, range(count))))
        return tuple(changed[i] for i in places)

    passed = dict(
        zip(places, BackwardHook.apply(through, *(values[i] for i in places)), strict=True)
    )
    return tuple(passed.get(i, each) for i, each in enumerate(values))


class _BackwardCall:
    """The backward hooks of one call."""

    def __init__(self, module: Module, before: list[Hook], after: list[Hook]) -> None:
        self._module = module
        self._before = before
        self._after = after
        self._grad_output: Values | None = None
        self._no_gradients: Values | None = None

    def inputs(self, args: Values) -> Values:
        watched = _watched(args, self._leave)
        if watched is None:
            self._no_gradients = (None,) * len(args)
        return args if watched is None else watched

    def outputs(self, result: Any) -> Any:
        if isinstance(result, Tensor):
            return (_watched((result,), self._enter) or (result,))[0]
        if not isinstance(result, tuple):
            warn(f"backward hooks need a tensor or a tuple, not a {type(result).__name__}")
            return result
        watched = _watched(result, self._enter)
        if watched is None:
            return result
        return type(result)(*watched) if hasattr(result, "_fields") else type(result)(watched)

    def _run(self, hooks: list[Hook], gradients: Values, *more: Values) -> Values:
        for hook in hooks:
            changed = hook.function(self._module, gradients, *more)
            if changed is None:
                continue
            if not isinstance(changed, tuple | list) or len(changed) != len(gradients):
                raise Error(f"a backward hook must return None or {len(gradients)} in a tuple")
            gradients = tuple(changed)
        return gradients

    def _enter(self, gradients: Values) -> Values:
        gradients = self._grad_output = self._run(self._before, gradients)
        # The pass will not reach the inputs, so this is the last moment.
        unreached = self._no_gradients
        if unreached is not None and any(each is not None for each in self._leave(unreached)):
            raise Error("a backward hook returned a gradient, but no input requires one")
        return gradients

    def _leave(self, gradients: Values) -> Values:
        grad_output, self._grad_output = self._grad_output, None
        return gradients if grad_output is None else self._run(self._after, gradients, grad_output)


def _prepared(module: Module, hook: Hook, args: Values, kwargs: Any) -> tuple[Values, Any]:
    if not hook.with_kwargs:
        changed = hook.function(module, args)
        if changed is not None:
            args = changed if isinstance(changed, tuple) else (changed,)
        return args, kwargs
    both = hook.function(module, args, kwargs)
    if both is not None and not (isinstance(both, tuple) and len(both) == 2):
        raise Error("a forward pre-hook with kwargs must return None or (args, kwargs)")
    return both or (args, kwargs)


def call_with_hooks(module: Module, args: Values, kwargs: dict[str, Any]) -> Any:
    hooks = module._call_hooks
    result = None
    waiting: list[Hook] | None = None

    def finish(hook: Hook) -> Any:
        given = (args, kwargs) if hook.with_kwargs else (args,)
        changed = hook.function(module, *given, result)
        return result if changed is None else changed

    try:
        for hook in hooks.at("before forward"):
            args, kwargs = _prepared(module, hook, args, kwargs)
        before, after = hooks.at("before backward"), hooks.at("after backward")
        backward = None
        if (before or after) and is_grad_enabled():
            backward = _BackwardCall(module, before, after)
            args = backward.inputs(args)
        result = module.forward(*args, **kwargs)
        waiting = hooks.at("after forward")
        while waiting:
            result = finish(waiting.pop(0))
    except Exception:
        for hook in hooks.at("after forward") if waiting is None else waiting:
            try:
                result = finish(hook) if hook.always_call else result
            except Exception as error:
                warn(f"a hook with always_call raised {error!r} while another error was on its way")
        raise
    return result if backward is None else backward.outputs(result)

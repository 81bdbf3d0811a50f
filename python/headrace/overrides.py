"""Lets a subclass of Tensor, or any other type, take over the calls that it is an argument of.

Such a type has a class method `__headrace_function__(cls, func, types, args=(), kwargs=None)`,
which works as `__torch_function__` does. A subclass that sets it to None is treated as a plain
tensor, and gives plain results.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from . import _C

__all__ = ["handle_headrace_function", "has_headrace_function"]
__dir__ = __all__.copy


def has_headrace_function(relevant_args: Iterable[object]) -> bool:
    """Whether one of the objects overrides calls."""
    return any(map(_C.has_override, relevant_args))


def handle_headrace_function(
    public_api: Callable[..., Any], relevant_args: Iterable[object], /, *args: Any, **kwargs: Any
) -> Any:
    """Offers a call to each type among `relevant_args`: subclasses first, then from the left."""
    takers: list[Any] = []
    for thing in filter(_C.has_override, relevant_args):
        if all(type(thing) is not type(taker) for taker in takers):
            parents = (i for i, taker in enumerate(takers) if isinstance(thing, type(taker)))
            takers.insert(next(parents, len(takers)), thing)
    types = tuple(map(type, takers))
    for taker in takers:
        result = taker.__headrace_function__(public_api, types, args, kwargs)
        if result is not NotImplemented:
            return result
    names = ", ".join(kind.__name__ for kind in types)
    raise TypeError(f"no __headrace_function__ of {names} implements {public_api.__name__}")


def _handle_call(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    relevant: list[object] = []
    for argument in (*args, *kwargs.values()):
        relevant += [argument, *argument] if isinstance(argument, (list, tuple)) else [argument]
    return handle_headrace_function(function, relevant, *args, **kwargs)


def _as_subclass(result: Any, cls: type[_C.Tensor]) -> Any:
    if isinstance(result, _C.Tensor):
        return result if isinstance(result, cls) else result.as_subclass(cls)
    if isinstance(result, (tuple, list)) and any(isinstance(it, _C.Tensor) for it in result):
        return type(result)([_as_subclass(item, cls) for item in result])
    return result


def _keep_subclass(
    cls: type[_C.Tensor],
    func: Callable[..., Any],
    types: Iterable[type],
    args: Iterable[Any] = (),
    kwargs: dict[str, Any] | None = None,
) -> Any:
    """Runs `func` as for plain tensors, and gives its results this class."""
    if not all(issubclass(cls, kind) for kind in types):
        return NotImplemented
    return _as_subclass(_C.call_plainly(func, tuple(args), kwargs or {}), cls)


def _describe(args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
    """The types of the arguments, for the message about a call that fits nothing."""
    named = (f"{name}={type(value).__name__}" for name, value in kwargs.items())
    return ", ".join([*(type(value).__name__ for value in args), *named])

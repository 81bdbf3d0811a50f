"""What other workers may call. A name from the network is only ever looked up here."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, overload

from ... import _C

_F = TypeVar("_F", bound=Callable[..., Any])

METHOD = "headrace.call_method"
OPTIMIZER = "headrace.make_optimizer"

_names: dict[Callable[..., Any], str] = {}
_by_name: dict[str, Callable[..., Any]] = {}
_methods: dict[type, frozenset[str]] = {}


def _own_name(function: Any) -> str:
    name = getattr(function, "__qualname__", None) or getattr(function, "__name__", "<lambda>")
    if name.endswith("<lambda>"):
        raise ValueError(f"{function!r} has no name of its own. Give one: register(f, name=...).")
    module = getattr(function, "__module__", None)
    # A spawned process knows the main module under another name.
    return f"{'__main__' if module == '__mp_main__' else module}.{name}" if module else name


def _serve(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    result = function(*args, **kwargs)
    return _C.rpc_later(result) if getattr(function, "_answers_later", False) is True else result


@overload
def register(function: _F, /, *, name: str | None = None, methods: Iterable[str] = ()) -> _F: ...
@overload
def register(*, name: str | None = None, methods: Iterable[str] = ()) -> Callable[[_F], _F]: ...
def register(
    function: Any = None, /, *, name: str | None = None, methods: Iterable[str] = ()
) -> Any:
    """Lets other workers call `function`, by default under its module and qualified name.

    As a decorator it takes these options too. For a class, it allows making one, and calling its
    `methods` through an RRef. A method may also be decorated itself.
    """
    if function is None:
        return functools.partial(register, name=name, methods=methods)
    inner = function.__func__ if isinstance(function, staticmethod) else function
    if not callable(inner):
        raise TypeError(f"register() needs a function or a class, not {type(function).__name__}")
    if isinstance(methods, str):
        raise TypeError(f"methods must be a list of names, such as [{methods!r}]")
    allowed = frozenset(methods)
    for method in allowed:
        if not isinstance(inner, type) or not callable(getattr(inner, method, None)):
            raise ValueError(f"{inner!r} is not a class that has a method {method!r}")
    name = _own_name(inner) if name is None else name
    _C.rpc_register(name, functools.partial(_serve, inner))
    _names[inner], _by_name[name] = name, inner
    if isinstance(inner, type):
        _methods[inner] = allowed | _methods.get(inner, frozenset())
    return function


def name_of(function: Callable[..., Any] | str) -> str:
    if isinstance(function, str):
        return function
    if not callable(function):
        raise TypeError(f"func must be a registered function or its name, not {function!r}")
    if (name := _names.get(function)) is None:
        raise ValueError(
            f"{function!r} is not registered, and functions are never sent. Pass it to "
            "rpc.register() on both workers, or give the name that the callee registered."
        )
    return name


def _call_method(reference: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    target = reference.local_value()
    for kind in type(target).__mro__:
        method = vars(kind).get(name)
        method = getattr(method, "__func__", method)
        if name in _methods.get(kind, ()) or (callable(method) and method in _names):
            return _serve(getattr(target, name), *args, **kwargs)
    raise ValueError(
        f"the method {name!r} of {type(target).__name__} is not registered. Decorate it with "
        "rpc.register, or list it in rpc.register(cls, methods=[...])."
    )


def _supplied_optimizers() -> dict[str, Any]:
    from ... import optim

    kinds = (optim.SGD, optim.Adam, optim.AdamW, optim.RMSprop, optim.SparseAdam)
    return {f"headrace.optim.{kind.__name__}": kind for kind in kinds}


def optimizer_name(kind: type) -> str:
    supplied = (name for name, each in _supplied_optimizers().items() if each is kind)
    return next(supplied, None) or name_of(kind)


def _make_optimizer(parameters: list[Any], name: str, /, *args: Any, **kwargs: Any) -> Any:
    kind = _supplied_optimizers().get(name) or _by_name.get(name)
    if kind is None:
        raise ValueError(f"no optimiser is registered as {name!r}")
    return kind(parameters, *args, **kwargs).step


_C.rpc_register(METHOD, _call_method)
_C.rpc_register_optimizer(OPTIMIZER, _make_optimizer)

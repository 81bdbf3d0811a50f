"""Tracing: runs a program on an example, and records the operators that it calls."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Iterable
from typing import Any

from .. import _C
from .._C import Tensor
from ..fx._interception import intercepted
from ..fx._module import forward_of
from ..fx._node import leaves_of
from ..nn._module import Module
from ._module import ScriptModule, module_paths
from ._sizes import warn

_Args = tuple[Any, ...]


def is_tracing() -> bool:
    """Whether this thread is inside `trace`."""
    return _C.current_tracer() is not None


def trace(
    func: Callable[..., Any],
    example_inputs: Any = None,
    *,
    example_kwarg_inputs: dict[str, Any] | None = None,
    check_trace: bool = True,
    check_inputs: Iterable[Any] | None = None,
    check_tolerance: float = 1e-5,
    strict: bool = True,
) -> ScriptModule:
    """Runs a module or a function once, and gives a module with its graph and its parameters.

    `example_inputs` is one tensor or dict, or a tuple of arguments. Those may be nested lists,
    tuples and dicts. With `check_trace`, it warns if `func` and the graph disagree on one of
    `check_inputs`, each of which is like `example_inputs`. `strict` changes nothing, since lists
    and dicts are always allowed.
    """
    if not callable(func):
        raise TypeError(f"only a module or a function can be traced, not {func!r}")
    if example_inputs is None and example_kwarg_inputs is None:
        raise TypeError("trace needs example_inputs or example_kwarg_inputs")
    owner = func if isinstance(func, Module) else getattr(func, "__self__", None)
    root = owner if isinstance(owner, Module) else Module()
    core = _recorded(func, root, _as_arguments(example_inputs), example_kwarg_inputs or {})
    name = func._get_name() if isinstance(func, Module) else getattr(func, "__name__", "function")
    traced = ScriptModule(core, root, name)
    for number, inputs in enumerate(check_inputs or () if check_trace else ()):
        by_keyword = example_inputs is None
        args, kwargs = (
            ((), inputs) if by_keyword else (_as_arguments(inputs), example_kwarg_inputs or {})
        )
        if not _agree(func(*args, **kwargs), traced(*args, **kwargs), check_tolerance):
            warn(f"the graph and the program give different results for check_inputs[{number}]")
    return traced


def _as_arguments(inputs: Any) -> _Args:
    return (
        () if inputs is None else tuple(inputs) if isinstance(inputs, tuple | list) else (inputs,)
    )


def _agree(expected: Any, found: Any, tolerance: float) -> bool:
    def close(a: Any, b: Any) -> bool:
        if not isinstance(a, Tensor) or not isinstance(b, Tensor):
            return type(a) is type(b) and a == b
        return (a.shape, a.dtype) == (b.shape, b.dtype) and a.allclose(
            b, tolerance, tolerance, True
        )

    leaves = leaves_of(expected), leaves_of(found)
    return len(leaves[0]) == len(leaves[1]) and all(map(close, *leaves))


def _parameters(func: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(forward_of(func)).parameters.values())
    except ValueError:
        return []


def _keywords(parameters: list[inspect.Parameter], count: int, taken: Iterable[str]) -> list[str]:
    """The names of the first `count` parameters."""
    names = [it.name for it in parameters if it.kind <= it.POSITIONAL_OR_KEYWORD][:count]
    others = (f"input{i}" for i in itertools.count(len(names)))
    unused = (name for name in others if name not in names and name not in taken)
    return [*names, *itertools.islice(unused, count - len(names))]


def _require_plain(value: Any, what: str) -> None:
    _C.check_signature("Any", value, what)  # It bounds the depth.
    for leaf in leaves_of(value):
        if not isinstance(leaf, Tensor) and leaf.__class__ not in _PLAIN:
            raise TypeError(
                f"{what} holds a {type(leaf).__name__}, but a graph takes and gives only tensors, "
                "numbers, str and None, in lists, tuples and dicts"
            )


_PLAIN = bool, int, float, complex, str, type(None), _C.dtype


def _recorded(
    func: Callable[..., Any], root: Module, args: _Args, kwargs: dict[str, Any]
) -> _C.Graph:
    parameters = _parameters(func)
    names = _keywords(parameters, len(args), kwargs)
    # A later call may give them by position.
    kwargs = {it.name: kwargs[it.name] for it in parameters if it.name in kwargs} | kwargs
    for name, value in [*zip(names, args, strict=True), *kwargs.items()]:
        _require_plain(value, f"the input {name!r}")
    paths = {id(module): path for path, module in root.named_modules()}
    buffers = dict(root.named_buffers())

    def call(original: Callable[..., Any], module: Module, /, *args: Any, **kwargs: Any) -> Any:
        if id(module) not in paths:
            return original(module, *args, **kwargs)
        tracer.enter(paths[id(module)], module._get_name())
        try:
            return original(module, *args, **kwargs)
        finally:
            tracer.leave()

    tracer = _C.Tracer()
    try:
        module_paths[tracer] = paths
        for name, parameter in root.named_parameters():
            tracer.add_state("parameter", name, parameter)
        for name, buffer in buffers.items():
            tracer.add_state("buffer", name, buffer)
        args = tuple(map(tracer.add_input, names, args))
        kwargs = {name: tracer.add_input(name, value) for name, value in kwargs.items()}
        with intercepted("__call__", call):
            result = func(*args, **kwargs)
        _require_plain(result, "the result")
        core = tracer.finish(result)
    finally:
        tracer.stop()
        del module_paths[tracer]
    for text in tracer.take_warnings():
        warn(text)
    for name, buffer in root.named_buffers():
        if buffers.get(name) is not buffer:
            warn(f"the buffer {name!r} was assigned to, which the graph will not do. Use copy_")
    return core

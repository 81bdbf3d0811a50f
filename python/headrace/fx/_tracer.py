"""Symbolic tracing: runs a program on proxies."""

from __future__ import annotations

import builtins
import contextlib
import functools
import inspect
import math
import sys
import threading
import typing
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any, TypeVar

from .. import _C
from .._C import Tensor
from ..nn._containers import Sequential
from ..nn._module import Module
from ..nn.parameter import Parameter
from . import _members, _targets
from ._graph import Graph
from ._interception import intercepted
from ._module import GraphModule, forward_of
from ._node import Node
from ._proxy import Proxy, Recorder, TraceError, first_proxy

_F = TypeVar("_F", str, Callable[..., Any])
_MISSING = object()
_LEAF_PACKAGES = "headrace.nn.", "headrace.ao.", "headrace.quantization."

# The globals and the name of each function that stays whole.
_wrapped: dict[tuple[int, str], dict[str, Any]] = {}
# Globals are replaced during a trace, so there is one at a time.
_lock = threading.RLock()


def wrap(fn_or_name: _F) -> _F:
    """Makes calls of a global function of the caller's file, or of a builtin, single nodes."""
    if not isinstance(fn_or_name, str) and not hasattr(fn_or_name, "__name__"):
        raise TypeError(f"wrap takes a function or its name, not {fn_or_name!r}")
    name = fn_or_name if isinstance(fn_or_name, str) else fn_or_name.__name__
    caller = sys._getframe(1)
    if caller.f_locals is not caller.f_globals:
        raise NotImplementedError("wrap must be called at the top level of a file")
    _wrapped[id(caller.f_globals), name] = caller.f_globals
    return fn_or_name


def _as_one_node(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        proxy = first_proxy(args, kwargs)
        if proxy is None:
            return function(*args, **kwargs)
        return proxy.tracer.create_proxy("call_function", function, args, kwargs)

    return call


@contextlib.contextmanager
def _replaced(scope: dict[str, Any], name: str) -> Iterator[None]:
    own = scope.get(name, _MISSING)
    function = getattr(builtins, name, None) if own is _MISSING else own
    if not callable(function):
        raise TraceError(f"{name!r} was given to fx.wrap, but is no function of that file")
    scope[name] = _as_one_node(function)
    try:
        yield
    finally:
        if own is _MISSING:
            del scope[name]
        else:
            scope[name] = own


def _annotations(function: Any) -> dict[str, Any]:
    try:
        return typing.get_type_hints(function)
    except (NameError, TypeError, AttributeError, SyntaxError):
        return {}


class Tracer(Recorder):
    """Records a program as a graph. A subclass may keep modules whole, or see each new node.

    Calls of `autowrap_functions`, and of the functions of `autowrap_modules`, are single nodes.
    """

    root: Module
    _next_constant: int
    # If false, only parameters become proxies, and what is computed from other tensors is constant.
    proxy_buffer_attributes = True

    def __init__(
        self,
        autowrap_modules: Sequence[ModuleType] = (math,),
        autowrap_functions: Sequence[Callable[..., Any]] = (),
    ) -> None:
        super().__init__(Graph())
        self._whole_modules = autowrap_modules
        self._whole = {id(function) for function in autowrap_functions}
        for module in autowrap_modules:
            public = (it for name, it in vars(module).items() if not name.startswith("_"))
            self._whole |= {id(it) for it in public if inspect.isroutine(it)}
        self._stack: list[tuple[str, type]] = []
        self._began_with_grad = False

    def is_leaf_module(self, m: Module, module_qualified_name: str) -> bool:
        """Whether a call of `m` is one node. headrace's own layers are, but for Sequential."""
        return type(m).__module__.startswith(_LEAF_PACKAGES) and not isinstance(m, Sequential)

    def path_of_module(self, mod: Module) -> str:
        """A module's dotted name under the root."""
        if id(mod) not in self._paths:
            raise NameError(
                f"a {type(mod).__name__} was called that is no submodule of the root. Make it in "
                "__init__, and assign it to an attribute."
            )
        return self._paths[id(mod)]

    def call_module(
        self, m: Module, forward: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        """Records a call of a leaf, or traces through `forward`."""
        path = self.path_of_module(m)
        self._stack.append((path, type(m)))
        try:
            if m is not self.root and self.is_leaf_module(m, path):
                return self.create_proxy("call_module", path, args, kwargs)
            self._wrap_in(getattr(m.forward, "__globals__", {}))
            return forward(*args, **kwargs)
        finally:
            self._stack.pop()

    def create_node(
        self,
        kind: str,
        target: Any,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        name: str | None = None,
        type_expr: Any = None,
    ) -> Node:
        """Adds a node whose arguments are ready for the graph."""
        is_call = kind in ("call_function", "call_method")
        first = (
            args[0] if is_call and args and _targets.writes_first(target, args, kwargs) else None
        )
        if isinstance(first, Node) and first._core.kind == "constant":
            raise TraceError(
                f"{getattr(target, '__name__', target)} writes to a tensor that was made while "
                "tracing, which all runs would share. Make it from an input, as with x.new_zeros()."
            )
        node = super().create_node(kind, target, args, kwargs, name, type_expr)
        node._core.no_grad = self._began_with_grad and not _C.is_grad_enabled()
        if self._stack:
            node._core.module_path = self._stack[-1][0]
            node._core.module_type = self._stack[-1][1].__name__
        if stack := {path: (path, cls) for path, cls in self._stack if path}:
            node.meta["nn_module_stack"] = stack
        return node

    def create_arg(self, a: Any) -> Any:
        """A value as the argument of a node. A tensor or a module becomes a `get_attr`."""
        if isinstance(a, Module):
            return self._attribute(self.path_of_module(a)).node
        if not isinstance(a, Tensor):
            return super().create_arg(a)
        if id(a) not in self._tensors:
            if a.requires_grad and not a.is_leaf:
                raise TraceError(
                    "a tensor was computed from parameters out of the tracer's sight, and would "
                    "not follow their training. Read them as attributes of their modules."
                )
            path = _members.unused_name(self.root, "_tensor_constant", self._next_constant)
            self._next_constant = int(path.removeprefix("_tensor_constant")) + 1
            self._tensors[id(a)] = path, a
            core = self._attribute(path).node._core
            core.set_target("constant", path)
            core.tensor = a
        return self._attribute(self._tensors[id(a)][0]).node

    def _attribute(self, path: str) -> Proxy:
        if path not in self._attributes:
            self._attributes[path] = self.create_proxy("get_attr", path, (), {})
        return self._attributes[path]

    def _read(self, original: Callable[..., Any], module: Module, name: str) -> Any:
        value = original(module, name)
        proxied = Tensor if self.proxy_buffer_attributes else Parameter
        if isinstance(value, proxied) and id(value) in self._tensors:
            return self._attribute(self._tensors[id(value)][0])
        return value

    def _write(self, original: Callable[..., Any], module: Module, name: str, value: Any) -> None:
        held = vars(module).get(name)
        if (
            not isinstance(value, Proxy)
            or not isinstance(held, Tensor)
            or id(held) not in self._tensors
        ):
            original(module, name, value)
            return
        # `self.count += 1` assigns what it has changed in place.
        node, own = value.node, self._attribute(self._tensors[id(held)][0]).node
        if not (node.args and node.args[0] is own and node.is_impure()):
            raise TraceError(f"a graph cannot assign to the attribute {name!r}. Use copy_.")

    def _call(
        self, original: Callable[..., Any], module: Module, /, *args: Any, **kwargs: Any
    ) -> Any:
        return self.call_module(module, functools.partial(original, module), args, kwargs)

    def _wrap_in(self, scope: dict[str, Any]) -> None:
        for name in [name for name, value in scope.items() if id(value) in self._whole]:
            self._replacements.enter_context(_replaced(scope, name))

    def _inputs(self, function: Any, concrete: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        parameters = inspect.signature(function).parameters
        if unknown := concrete.keys() - parameters.keys():
            raise TypeError(f"concrete_args names {min(unknown)!r}, which is no parameter")
        annotations = _annotations(function)
        args, kwargs = [], {}
        for name, parameter in parameters.items():
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue
            default = concrete.get(name, parameter.default)
            defaults = () if default is parameter.empty else (default,)
            node = self.create_node("placeholder", name, defaults, {}, None, annotations.get(name))
            if name in concrete and isinstance(default, bool | int | float | str | None):
                self.create_node("call_function", _targets.expect_equal, (node, default), {})
            value = default if name in concrete else self.proxy(node)
            if parameter.kind == parameter.KEYWORD_ONLY:
                kwargs[name] = value
            else:
                args.append(value)
        return args, kwargs

    def _start(self, root: Module) -> None:
        self.root, self.graph = root, Graph()
        self._began_with_grad = _C.is_grad_enabled()
        self._paths = {id(module): path for path, module in root.named_modules()}
        # The tensors are held, so that their ids stay theirs.
        self._tensors: dict[int, tuple[str, Tensor]] = {}
        self._attributes: dict[str, Proxy] = {}
        self._next_constant = 0
        self._replacements = contextlib.ExitStack()
        for path, module in root.named_modules():
            for name, value in vars(module).items():
                if isinstance(value, Tensor):
                    self._tensors.setdefault(id(value), (f"{path}.{name}" if path else name, value))

    def trace(
        self, root: Module | Callable[..., Any], concrete_args: dict[str, Any] | None = None
    ) -> Graph:
        """The graph of a module or a function. The inputs in `concrete_args` get those values."""
        if not callable(root):
            raise TypeError(f"only a module or a function can be traced, not {root!r}")
        owner = root if isinstance(root, Module) else getattr(root, "__self__", None)
        self._start(owner if isinstance(owner, Module) else Module())
        function = forward_of(root)
        args, kwargs = self._inputs(function, concrete_args or {})
        with _lock, self._replacements as stack:
            for (_, name), scope in _wrapped.items():
                stack.enter_context(_replaced(scope, name))
            for scope in [*map(vars, self._whole_modules), getattr(function, "__globals__", {})]:
                self._wrap_in(scope)
            stack.enter_context(intercepted("__call__", self._call))
            stack.enter_context(intercepted("__getattribute__", self._read))
            stack.enter_context(intercepted("__setattr__", self._write))
            result = root(*args, **kwargs)
        returned = _annotations(function).get("return")
        self.create_node("output", "output", (self.create_arg(result),), {}, None, returned)
        return self.graph


def symbolic_trace(
    root: Module | Callable[..., Any], concrete_args: dict[str, Any] | None = None
) -> GraphModule:
    """A trainable module with the graph and the code of `root`, whose parameters it shares."""
    tracer = Tracer()
    graph = tracer.trace(root, concrete_args)
    name = (
        root._get_name() if isinstance(root, Module) else getattr(root, "__name__", "GraphModule")
    )
    return GraphModule(tracer.root, graph, name)

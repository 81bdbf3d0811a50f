"""Stands for a value while a program is traced, and adds a node for whatever is done to it."""

from __future__ import annotations

import dis
import operator
import sys
from collections.abc import Callable, Iterator
from typing import Any

from . import _targets
from ._graph import Graph
from ._node import Node, leaves_of, map_aggregate


class TraceError(ValueError):
    """The program does something that needs a real value."""


class Recorder:
    """Adds nodes to a graph for proxies."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph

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
        return self.graph.create_node(kind, target, args, kwargs, name, type_expr)

    def create_proxy(
        self,
        kind: str,
        target: Any,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        name: str | None = None,
        type_expr: Any = None,
    ) -> Proxy:
        """Adds a node whose arguments may be proxies, and gives a proxy for it."""
        args, kwargs = self.create_arg(tuple(args)), self.create_arg(dict(kwargs))
        return self.proxy(self.create_node(kind, target, args, kwargs, name, type_expr))

    def proxy(self, node: Node) -> Proxy:
        """The proxy that stands for a node."""
        return Proxy(node, self)

    def create_arg(self, a: Any) -> Any:
        """A value as the argument of a node."""
        if isinstance(a, tuple | list | dict | slice):
            return map_aggregate(a, self.create_arg)
        return a.node if isinstance(a, Proxy) else a

    def to_bool(self, obj: Proxy) -> bool:
        """What `if proxy:` does."""
        raise TraceError(
            f"control flow depends on %{obj.node.name}, whose value is not known. Move it to a "
            "function that is given to fx.wrap, fix the input with concrete_args, or use jit.trace."
        )

    def iter(self, obj: Proxy) -> Iterator[Any]:
        """What a loop over a proxy does."""
        raise TraceError(
            f"%{obj.node.name} cannot be iterated over, since its length is not known. Index it, "
            "unpack it into variables, or move the loop to a function that is given to fx.wrap."
        )


class Proxy:
    """The value of `node`. What is done to it is added to that node's graph."""

    # NumPy's numbers then leave `number * proxy` to the proxy.
    __array_ufunc__ = None

    def __init__(self, node: Node, tracer: Recorder | None = None) -> None:
        self._node = node
        self.tracer = tracer or Recorder(node.graph)

    @property
    def node(self) -> Node:
        """The node that it stands for."""
        return self._node

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name.endswith("__"):
            raise AttributeError(name)
        return _Attribute(self, name)

    def __call__(self, *args: Any, **kwargs: Any) -> Proxy:
        return self.tracer.create_proxy("call_method", "__call__", (self, *args), kwargs)

    def __iter__(self) -> Iterator[Any]:
        # In `a, b = proxy` the statement tells the length.
        caller = sys._getframe(1)
        step, count = caller.f_code.co_code[caller.f_lasti : caller.f_lasti + 2]
        if dis.opname[step] == "UNPACK_SEQUENCE":
            return iter([operator.getitem(self, i) for i in range(count)])
        return self.tracer.iter(self)

    def __bool__(self) -> bool:
        return self.tracer.to_bool(self)

    def __len__(self) -> int:
        raise TraceError(
            f"len() of %{self.node.name} is not known. Use size(0), or call fx.wrap('len')."
        )

    def __repr__(self) -> str:
        return f"Proxy({self.node.name})"

    @classmethod
    def __headrace_function__(
        cls, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Proxy:
        kwargs = kwargs or {}
        tracer = first_proxy(args, kwargs).tracer  # type: ignore[union-attr]
        name = func.__name__
        if name in ("__getitem__", "__setitem__"):
            return tracer.create_proxy("call_function", getattr(operator, name), args, kwargs)
        if getattr(func, "__qualname__", "").startswith("Tensor."):
            return tracer.create_proxy("call_method", name, args, kwargs)
        return tracer.create_proxy("call_function", func, args, kwargs)


class _Attribute(Proxy):
    """It gets a node only once it turns out not to be a method."""

    def __init__(self, owner: Proxy, name: str) -> None:
        self.tracer = owner.tracer
        self._owner, self._name = owner, name

    @property
    def node(self) -> Node:
        if "_node" not in vars(self):
            args = self._owner, self._name
            self._node = self.tracer.create_proxy("call_function", getattr, args, {}).node
        return self._node

    def __call__(self, *args: Any, **kwargs: Any) -> Proxy:
        return self.tracer.create_proxy("call_method", self._name, (self._owner, *args), kwargs)


def first_proxy(*values: Any) -> Proxy | None:
    """Among the values, however they are nested."""
    return next((leaf for leaf in leaves_of(values) if isinstance(leaf, Proxy)), None)


def _record(dunder: str, function: Callable[..., Any], reflected: bool = False) -> None:
    def method(self: Proxy, *others: Any) -> Proxy:
        args = (*others, self) if reflected else (self, *others)
        return self.tracer.create_proxy("call_function", function, args, {})

    setattr(Proxy, f"__{dunder}__", method)


for _name in _targets.SYMBOLS:
    _stem = _name.rstrip("_")
    _record(_stem, getattr(operator, _name))
    _record(f"r{_stem}", getattr(operator, _name), reflected=True)
    _record(f"i{_stem}", getattr(operator, f"i{_stem}"))
for _name in (*_targets.COMPARISONS, *_targets.PREFIXES, "abs", "getitem", "setitem"):
    _record(_name, getattr(operator, _name))

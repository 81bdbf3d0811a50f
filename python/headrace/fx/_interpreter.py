"""Runs a graph node by node in Python, so that a subclass can see or change each step."""

from __future__ import annotations

import contextlib
from typing import Any

from ..autograd import no_grad
from ..nn._module import Module
from ._code import last_uses
from ._graph import Graph
from ._members import attribute_at
from ._module import GraphModule
from ._node import Node, map_arg
from ._proxy import Proxy, Recorder

_Args = tuple[Any, ...]
_Kwargs = dict[str, Any]


class Interpreter:
    """Runs a graph node by node, with the values in `env`.

    Override `run_node`, or the method that has the name of an op.
    """

    def __init__(
        self, module: Module, garbage_collect_values: bool = True, graph: Graph | None = None
    ) -> None:
        self.module = module
        self.graph: Graph = module.graph if graph is None else graph
        self.garbage_collect_values = garbage_collect_values
        self.env: dict[Node, Any] = {}

    def run(self, /, *args: Any, initial_env: dict[Node, Any] | None = None, **kwargs: Any) -> Any:
        """The graph's result. The nodes in `initial_env` have those values, and do not run."""
        self.env = dict(initial_env or {})
        inputs = [n.target for n in self.graph.find_nodes(op="placeholder") if n not in self.env]
        if len(args) > len(inputs):
            raise TypeError(f"the graph takes {len(inputs)} arguments, not {len(args)}")
        if unknown := kwargs.keys() - set(inputs[len(args) :]):
            raise TypeError(f"the graph has no further input {min(unknown)!r}")
        self._positional, self._named = list(reversed(args)), kwargs
        freed = last_uses(self.graph)
        for node in list(self.graph.nodes):
            if node not in self.env:
                try:
                    self.env[node] = self.run_node(node)
                except Exception as error:
                    error.add_note(f"While running {node.format_node()}")
                    raise
            if node.op == "output":
                return self.env[node]
            for dead in freed[node] if self.garbage_collect_values else ():
                self.env.pop(dead, None)
        return None

    def run_node(self, n: Node) -> Any:
        """The value of one node."""
        args, kwargs = self.fetch_args_kwargs_from_env(n)
        with no_grad() if n._core.no_grad else contextlib.nullcontext():
            return getattr(self, n.op)(n.target, args, kwargs)

    def placeholder(self, target: Any, args: _Args, kwargs: _Kwargs) -> Any:
        """The next input."""
        if self._positional:
            return self._positional.pop()
        if target not in self._named and not args:
            raise TypeError(f"the graph needs its input {target!r}")
        return self._named[target] if target in self._named else args[0]

    def get_attr(self, target: Any, args: _Args, kwargs: _Kwargs) -> Any:
        """The module's attribute."""
        return self.fetch_attr(target)

    def call_function(self, target: Any, args: _Args, kwargs: _Kwargs) -> Any:
        """What the function gives."""
        return target(*args, **kwargs)

    def call_method(self, target: Any, args: _Args, kwargs: _Kwargs) -> Any:
        """What the method of the first argument gives."""
        return getattr(args[0], target)(*args[1:], **kwargs)

    def call_module(self, target: Any, args: _Args, kwargs: _Kwargs) -> Any:
        """What the submodule gives."""
        return self.fetch_attr(target)(*args, **kwargs)

    def output(self, target: Any, args: _Args, kwargs: _Kwargs) -> Any:
        """The graph's result, from the argument of its output node."""
        return args[0]

    def fetch_attr(self, target: str) -> Any:
        """The module's attribute of this dotted name."""
        return attribute_at(self.module, target)

    def fetch_args_kwargs_from_env(self, n: Node) -> tuple[_Args, _Kwargs]:
        """A node's arguments, with values in the place of nodes."""
        return map_arg(n.args, self.env.__getitem__), map_arg(n.kwargs, self.env.__getitem__)


class _Copier(Recorder):
    """New nodes are from the same module as the one that they replace."""

    source: Node

    def create_node(self, *args: Any, **kwargs: Any) -> Node:
        node = super().create_node(*args, **kwargs)
        for field in "module_path", "module_type", "no_grad":
            setattr(node._core, field, getattr(self.source._core, field))
        if "nn_module_stack" in self.source.meta:
            node.meta["nn_module_stack"] = self.source.meta["nn_module_stack"]
        return node


class Transformer(Interpreter):
    """An interpreter whose values are proxies, so that what it does makes a new graph."""

    def __init__(self, module: GraphModule) -> None:
        super().__init__(module)
        self.new_graph = Graph()
        self.tracer = _Copier(self.new_graph)

    def run_node(self, n: Node) -> Any:
        """The proxy for one node's value."""
        self.tracer.source = n
        return super().run_node(n)

    def placeholder(self, target: Any, args: _Args, kwargs: _Kwargs) -> Proxy:
        """Adds the same input."""
        type_expr = self.tracer.source.type
        return self.tracer.create_proxy("placeholder", target, args, {}, type_expr=type_expr)

    def get_attr(self, target: Any, args: _Args, kwargs: _Kwargs) -> Proxy:
        """Adds the same read."""
        return self.tracer.create_proxy("get_attr", target, args, kwargs)

    def call_function(self, target: Any, args: _Args, kwargs: _Kwargs) -> Any:
        """Adds the same call."""
        return self.tracer.create_proxy("call_function", target, args, kwargs)

    def call_method(self, target: Any, args: _Args, kwargs: _Kwargs) -> Any:
        """Adds the same call."""
        return self.tracer.create_proxy("call_method", target, args, kwargs)

    def call_module(self, target: Any, args: _Args, kwargs: _Kwargs) -> Any:
        """Adds the same call."""
        return self.tracer.create_proxy("call_module", target, args, kwargs)

    def transform(self) -> GraphModule:
        """A new module, which shares the parameters of the old."""
        self.tracer.graph = self.new_graph = Graph()
        self.new_graph.output(self.tracer.create_arg(self.run()))
        return GraphModule(self.module, self.new_graph, self.module._get_name())

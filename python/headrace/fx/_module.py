"""A module whose forward is generated from a graph."""

from __future__ import annotations

import copy
import textwrap
import types
from collections.abc import Callable, Mapping
from typing import Any

from ..nn._members import BUFFER, MODULE
from ..nn._module import Module
from . import _code, _members
from ._graph import Graph


class _Forward:
    """Gives each instance its own function as a method, with its own signature."""

    def __get__(self, module: GraphModule | None, kind: type | None = None) -> Any:
        return self if module is None else types.MethodType(module._graph_function, module)


def forward_of(program: Callable[..., Any]) -> Callable[..., Any]:
    """The function that has the parameters of a module or a function."""
    if isinstance(program, GraphModule) and type(program).__module__.startswith("headrace."):
        return types.MethodType(program._graph_function, program)
    return program.forward if isinstance(program, Module) else program


class GraphModule(Module):
    """A module that runs `graph`, on the members of `root`: a module, or a dict by dotted name."""

    forward = _Forward()
    _graph: Graph
    _graph_code: str
    _graph_function: Callable[..., Any]

    def __init__(
        self, root: Module | Mapping[str, Any], graph: Graph, class_name: str = "GraphModule"
    ) -> None:
        super().__init__()
        if not isinstance(root, Module | Mapping):
            raise TypeError(f"root must be a Module or a dict, not a {type(root).__name__}")
        self._graph_class_name = class_name
        self.training = root.training if isinstance(root, Module) else True
        self._take_members(root, graph)
        self.graph = graph

    def _take_members(self, root: Module | Mapping[str, Any], graph: Graph) -> None:
        nodes = [node for node in graph.nodes if node.op in ("get_attr", "call_module")]
        used = {node.target for node in nodes}
        for node in nodes:
            path = node.target
            parts = path.split(".")
            if any(".".join(parts[:count]) in used for count in range(1, len(parts))):
                continue  # It comes with its parent.
            if isinstance(root, Mapping) and path in root:
                _members.place(self, path, root[path], BUFFER)
            elif isinstance(root, Module) and _members.has_attribute(root, path):
                value = _members.attribute_at(root, path)
                _members.place(self, path, value, _members.role_at(root, path))
            elif node._core.tensor is not None:
                _members.place(self, path, node._core.tensor)
            else:
                raise AttributeError(
                    f"%{node.name} refers to {path!r}, which the root does not have"
                )

    @property
    def graph(self) -> Graph:
        """The graph that it runs. Assigning one recompiles the module."""
        return self._graph

    @graph.setter
    def graph(self, graph: Graph) -> None:
        if not isinstance(graph, Graph):
            raise TypeError(f"expected a Graph, not a {type(graph).__name__}")
        self._graph = graph
        graph.owning_module = self
        self.recompile()

    @property
    def code(self) -> str:
        """The source of `forward`."""
        return self._graph_code

    def recompile(self) -> None:
        """Makes `forward` follow the graph as it is now."""
        self._graph_code, self._graph_function = _code.compiled(self._graph)

    def print_readable(self, print_output: bool = True) -> str:
        """`code` as the source of a class, which is also printed."""
        body = textwrap.indent(self.code, "    ")
        text = f"class {self._get_name()}(headrace.nn.Module):\n{body}"
        if print_output:
            print(text)
        return text

    def add_submodule(self, target: str, m: Module) -> bool:
        """Puts `m` at a dotted name. Returns False if what is no module is in the way."""
        try:
            _members.place(self, target, m)
        except KeyError:
            return False
        return True

    def delete_submodule(self, target: str) -> bool:
        """Removes the submodule of this dotted name, and returns whether there was one."""
        if not _members.has_attribute(self, target) or _members.role_at(self, target) != MODULE:
            return False
        owner, name = _members.owner_of(self, target)
        del vars(owner)[name], owner._member_roles[name]
        return True

    def delete_all_unused_submodules(self) -> None:
        """Removes all but the submodules that nodes refer to, with their parents and children."""
        used = [n.target + "." for n in self._graph.nodes if n.op in ("get_attr", "call_module")]
        for path, _ in list(self.named_modules(remove_duplicate=False))[1:]:
            if not any(it.startswith(path + ".") or path.startswith(it) for it in used):
                self.delete_submodule(path)

    def __setattr__(self, name: str, value: Any) -> None:
        # A layer may be called "graph" too.
        if name == "graph" and isinstance(value, Graph):
            object.__setattr__(self, name, value)
        else:
            super().__setattr__(name, value)

    def _get_name(self) -> str:
        return self._graph_class_name

    def __getstate__(self) -> dict[str, Any]:
        made = "_graph_code", "_graph_function"
        return {name: value for name, value in vars(self).items() if name not in made}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # A shallow copy must not edit the original's graph, nor own it.
        self.graph = (
            self._graph if self._graph.owning_module is None else copy.deepcopy(self._graph)
        )

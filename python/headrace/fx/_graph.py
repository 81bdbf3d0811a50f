"""The engine's graph form, under torch.fx's names."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from .. import _C
from .._errors import Error
from ..nn._module import Module
from . import _names
from ._members import attribute_at
from ._node import Node, lowered, map_aggregate, map_arg, native_target

# What a pickle keeps of a node beside its target and its arguments.
_FIELDS = "tensor", "signature", "example", "no_grad", "module_path", "module_type"


@dataclasses.dataclass(frozen=True)
class _Reference:
    name: str


class _Nodes:
    """A live view. A loop over it may add and erase nodes, and meets those added ahead of it."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def _walk(self, core: _C.GraphNode | None, step: str) -> Iterator[Node]:
        while core is not None:
            if not core.erased:
                yield self._graph._node(core)
            core = getattr(core, step)

    def __iter__(self) -> Iterator[Node]:
        return self._walk(self._graph._core.first, "next")

    def __reversed__(self) -> Iterator[Node]:
        return self._walk(self._graph._core.last, "previous")

    def __len__(self) -> int:
        return len(self._graph._core)


class _Inserting(contextlib.AbstractContextManager[None]):
    """It takes effect at once, so that it also serves without `with`."""

    def __init__(self, core: _C.Graph, before: _C.GraphNode | None) -> None:
        self._core, self._earlier = core, core.insertion_point
        core.insertion_point = before

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        self._core.insertion_point = self._earlier


class Graph:
    """A list of nodes that run in order. After an edit, `recompile` the module that owns it."""

    def __init__(self, owning_module: Module | None = None) -> None:
        self.owning_module = owning_module
        self._core = _C.Graph()
        self._nodes: dict[_C.GraphNode, Node] = {}

    @classmethod
    def _of(cls, core: _C.Graph) -> Graph:
        graph = cls()
        graph._core = core
        return graph

    def _node(self, core: _C.GraphNode) -> Node:
        if core not in self._nodes:
            self._nodes[core] = Node(self, core)
        return self._nodes[core]

    def _lifted(self, a: Any) -> Any:
        return map_aggregate(a, lambda it: self._node(it) if isinstance(it, _C.GraphNode) else it)

    @property
    def nodes(self) -> _Nodes:
        """The nodes in order. They may be edited during a loop over them."""
        return _Nodes(self)

    def find_nodes(self, *, op: str, target: Any = None) -> list[Node]:
        """The nodes of an op and, if it is given, of a target."""
        return [n for n in self.nodes if n.op == op and (target is None or n.target == target)]

    def output_node(self) -> Node:
        """The node whose argument is the result."""
        for node in reversed(self.nodes):
            if node.op == "output":
                return node
        raise Error("the graph has no output")

    def create_node(
        self,
        op: str,
        target: Any,
        args: tuple[Any, ...] | None = None,
        kwargs: dict[str, Any] | None = None,
        name: str | None = None,
        type_expr: Any = None,
    ) -> Node:
        """Adds a node at the insertion point, which at first is the end."""
        kind, native = native_target(op, target)
        if not isinstance(args, tuple | None) or not isinstance(kwargs, dict | None):
            raise TypeError(f"args must be a tuple and kwargs a dict, not {args!r} and {kwargs!r}")
        name = name or (target if isinstance(target, str) else getattr(target, "__name__", "call"))
        wanted = _names.node_name(name.strip("_") if name.startswith("__") else name)
        core = self._core.add(kind, native, lowered(args or ()), lowered(kwargs or {}), wanted)
        node = self._node(core)
        try:
            node.type = type_expr
        except ValueError:
            self.erase_node(node)
            raise
        return node

    def placeholder(
        self, name: str, type_expr: Any = None, default_value: Any = inspect.Parameter.empty
    ) -> Node:
        """Adds an input."""
        args = () if default_value is inspect.Parameter.empty else (default_value,)
        return self.create_node("placeholder", name, args, type_expr=type_expr)

    def get_attr(self, qualified_name: str, type_expr: Any = None) -> Node:
        """Adds a read of the module's attribute of this dotted name."""
        return self.create_node("get_attr", qualified_name, type_expr=type_expr)

    def call_module(
        self,
        module_name: str,
        args: tuple[Any, ...] | None = None,
        kwargs: dict[str, Any] | None = None,
        type_expr: Any = None,
    ) -> Node:
        """Adds a call of the submodule of this dotted name."""
        return self.create_node("call_module", module_name, args, kwargs, type_expr=type_expr)

    def call_method(
        self,
        method_name: str,
        args: tuple[Any, ...] | None = None,
        kwargs: dict[str, Any] | None = None,
        type_expr: Any = None,
    ) -> Node:
        """Adds a call of a method of the first argument."""
        return self.create_node("call_method", method_name, args, kwargs, type_expr=type_expr)

    def call_function(
        self,
        the_function: Callable[..., Any],
        args: tuple[Any, ...] | None = None,
        kwargs: dict[str, Any] | None = None,
        type_expr: Any = None,
        name: str | None = None,
    ) -> Node:
        """Adds a call of any function."""
        return self.create_node("call_function", the_function, args, kwargs, name, type_expr)

    def output(self, result: Any, type_expr: Any = None) -> Node:
        """Adds the node that returns `result`, which may be nested."""
        return self.create_node("output", "output", (result,), type_expr=type_expr)

    def inserting_before(self, n: Node | None = None) -> contextlib.AbstractContextManager[None]:
        """New nodes go before `n`, or at the start, in the order in which they are made."""
        return _Inserting(self._core, self._core.first if n is None else n._core)

    def inserting_after(self, n: Node | None = None) -> contextlib.AbstractContextManager[None]:
        """New nodes go after `n`, or at the end, in the order in which they are made."""
        if n is not None and n.graph is not self:
            raise ValueError(f"%{n.name} is another graph's")
        return _Inserting(self._core, None if n is None else n._core.next)

    def erase_node(self, to_erase: Node) -> None:
        """Removes a node. It raises an error if that still has users."""
        self._core.erase(to_erase._core)

    def eliminate_dead_code(self, is_impure_node: Callable[[Node], bool] | None = None) -> bool:
        """Erases the nodes that have no users and no effect. Returns whether there were any."""
        self._core.lint()
        stays = is_impure_node or Node.is_impure
        return self._core.erase_dead_nodes(lambda core: stays(self._node(core)))

    def node_copy(self, node: Node, arg_transform: Callable[[Node], Any] = lambda n: n) -> Node:
        """Adds a copy of a node of any graph, with `arg_transform(input)` for each input."""
        args, kwargs = lowered(map_arg((node.args, node.kwargs), arg_transform))
        made = self._node(self._core.add_like(node._core, args, kwargs))
        made.meta = copy.copy(node.meta)
        return made

    def graph_copy(self, g: Graph, val_map: dict[Node, Node]) -> Any:
        """Copies the nodes of `g` that `val_map` lacks, into it too. Returns the copied result."""
        for node in list(g.nodes):
            if node.op == "output":
                return map_arg(node.args[0], val_map.__getitem__)
            if node not in val_map:
                val_map[node] = self.node_copy(node, val_map.__getitem__)
        return None

    def lint(self) -> None:
        """Raises an error if a node is used before it is made, or names what the module lacks."""
        self._core.lint()
        for node in self.nodes:
            native_target(node.op, node.target)
            if self.owning_module is not None and node.op in ("get_attr", "call_module"):
                try:
                    found = attribute_at(self.owning_module, node.target)
                except AttributeError as error:
                    raise Error(f"%{node.name}: {error}") from None
                if node.op == "call_module" and not isinstance(found, Module):
                    raise Error(f"%{node.name}: {node.target!r} is not a module")

    def print_tabular(self) -> None:
        """Prints a row for each node."""
        rows = [("opcode", "name", "target", "args", "kwargs")]
        for n in self.nodes:
            target = n.target if isinstance(n.target, str) else _names.describe(n.target)
            rows.append((n.op, n.name, target, str(n.args), str(n.kwargs)))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            print("  ".join(map(str.ljust, row, widths)).rstrip())

    def __str__(self) -> str:
        return str(self._core)

    def __deepcopy__(self, memo: dict[int, Any]) -> Graph:
        made = Graph._of(self._core.copy())
        for node, twin in zip(self.nodes, made.nodes, strict=True):
            twin.meta = copy.copy(node.meta)
            memo[id(node)] = twin
        return made

    def __getstate__(self) -> list[Any]:
        self._core.lint()
        return [
            (
                (core.kind, core.target, core.name),
                map_arg((node.args, node.kwargs), lambda n: _Reference(n.name)),
                [getattr(core, field) for field in _FIELDS],
            )
            for node in self.nodes
            for core in [node._core]
        ]

    def __setstate__(self, state: list[Any]) -> None:
        Graph.__init__(self)
        made: dict[str, _C.GraphNode] = {}
        for (kind, target, name), arguments, fields in state:
            args, kwargs = map_aggregate(
                arguments, lambda it: made[it.name] if isinstance(it, _Reference) else it
            )
            made[name] = self._core.add(kind, target, args, kwargs, name)
            for field, value in zip(_FIELDS, fields, strict=True):
                if value is not None:
                    setattr(made[name], field, value)

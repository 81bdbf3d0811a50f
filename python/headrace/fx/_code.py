"""Writes a graph as a Python function.

A name from a user is written as it is only if it is an identifier, and else as a string. Other
objects are never written at all: the function finds them among its globals.
"""

from __future__ import annotations

import builtins
import hashlib
import itertools
import linecache
import math
import operator
import re
import sys
from collections.abc import Callable
from typing import Any

from .. import _C
from . import _targets
from ._graph import Graph
from ._members import HIDDEN
from ._names import is_identifier, public_path
from ._node import Node, native_target

_INFIX = _targets.SYMBOLS | _targets.COMPARISONS


def compiled(graph: Graph) -> tuple[str, Callable[..., Any]]:
    """The source of `forward(self, ...)`, and that function."""
    graph._core.lint()
    writer = _Writer(graph)
    code = writer.function()
    # Tracebacks then show the lines.
    file = f"<graph {hashlib.sha256(code.encode()).hexdigest()[:12]}>"
    linecache.cache[file] = len(code), None, code.splitlines(keepends=True), file
    scope = {**writer.globals, "__name__": __name__}
    exec(compile(code, file, "exec", dont_inherit=True), scope)
    return code, scope["forward"]


def last_uses(graph: Graph) -> dict[Node, list[Node]]:
    """For each node, those that nothing reads after it."""
    last = {}
    for node in graph.nodes:
        last.update(dict.fromkeys([node, *node.all_input_nodes], node))
    freed: dict[Node, list[Node]] = {node: [] for node in last}
    for node, user in last.items():
        freed[user].append(node)
    return freed


class _Writer:
    def __init__(self, graph: Graph) -> None:
        self.globals: dict[str, Any] = {}
        self._graph = graph
        self._taken = {"self", "forward", "__name__", "__builtins__"}
        self._known: dict[int, str] = {}
        self._operators: dict[_targets.Operator, _targets.Operator] = {}
        self._inputs = graph.find_nodes(op="placeholder")
        # The inputs choose first, since callers use their names.
        self._variables = {
            node: self._claim(node.target if is_identifier(node.target) else node.name)
            for node in self._inputs
        }
        for node in graph.nodes:
            if node.op != "placeholder":
                self._variables[node] = self._claim(node.name)

    def _claim(self, wanted: str) -> str:
        if not is_identifier(wanted):
            wanted = "_" + re.sub(r"[^0-9A-Za-z_]", "_", wanted)
        names = itertools.chain([wanted], (f"{wanted}_{i}" for i in itertools.count(1)))
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        return name

    def _global(self, thing: Any, wanted: str) -> str:
        if id(thing) not in self._known:
            self._known[id(thing)] = name = self._claim(wanted)
            self.globals[name] = thing
        return self._known[id(thing)]

    def _public(self, path: str) -> str:
        first, _, rest = path.partition(".")
        return f"{self._global(sys.modules[first], first)}.{rest}"

    def _builtin(self, name: str) -> str:
        return self._global(getattr(builtins, name), name)

    def function(self) -> str:
        parameters, defaulted = ["self"], False
        for node in self._inputs:
            if defaulted and not node.args and "*" not in parameters:
                parameters.append("*")
            defaulted |= bool(node.args)
            default = f"={self._value(node.args[0])}" if node.args else ""
            parameters.append(self._variables[node] + default)
        lines = [f"def forward({', '.join(parameters)}):"]
        freed = last_uses(self._graph)
        for node in self._graph.nodes:
            native_target(node.op, node.target)
            if node.op == "output":
                lines.append(f"    return {self._value(node.args[0] if node.args else None)}")
            elif node.op != "placeholder":
                line = f"{self._variables[node]} = {self._expression(node)}"
                if freed[node]:
                    line += f";  {' = '.join(self._variables[dead] for dead in freed[node])} = None"
                if node._core.no_grad:
                    line = f"with {self._public('headrace.no_grad')}(): {line}"
                lines.append(f"    {line}")
        return "\n".join(lines if len(lines) > 1 else [*lines, "    pass"]) + "\n"

    def _expression(self, node: Node) -> str:
        target, args, kwargs = node.target, node.args, node.kwargs
        if node.op == "get_attr":
            return self._member(target)
        if node.op == "call_module":
            return self._call(self._member(target), args, kwargs)
        if node.op == "call_method":
            if not args:
                raise TypeError(f"%{node.name} calls the method {target!r} of nothing")
            return self._call(self._attribute(self._operand(args[0]), target), args[1:], kwargs)
        return (not kwargs and self._syntax(target, args)) or self._call(
            self._function(target), args, kwargs
        )

    def _syntax(self, target: Any, args: tuple[Any, ...]) -> str | None:
        """For the functions that Python has signs for."""
        name = target.__name__ if getattr(target, "__module__", None) == "_operator" else None
        if len(args) == 2 and name in _INFIX:
            return f"{self._operand(args[0], True)} {_INFIX[name]} {self._operand(args[1], True)}"
        if len(args) == 1 and name in _targets.PREFIXES:
            return _targets.PREFIXES[name] + self._operand(args[0])
        if len(args) == 2 and target is operator.getitem:
            return f"{self._operand(args[0])}[{self._value(args[1])}]"
        if len(args) == 2 and target is getattr and type(args[1]) is str:
            return self._attribute(self._operand(args[0]), args[1])
        return None

    def _function(self, target: Any) -> str:
        if isinstance(target, _targets.Operator):
            # Each node makes its own, and equal ones should share a name.
            shared = self._operators.setdefault(target, target)
            return self._global(shared, f"op_{target.__name__}")
        path = public_path(target)
        return (
            self._public(path)
            if path
            else self._global(target, str(getattr(target, "__name__", "function")))
        )

    def _member(self, path: str) -> str:
        first, *rest = path.split(".")
        hidden = f"{self._builtin('vars')}(self)[{first!r}]" if first in HIDDEN else None
        text = hidden or self._attribute("self", first)
        for name in rest:
            text = self._attribute(text, name)
        return text

    def _attribute(self, owner: str, name: str) -> str:
        return (
            f"{owner}.{name}"
            if is_identifier(name)
            else f"{self._builtin('getattr')}({owner}, {name!r})"
        )

    def _call(self, callee: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
        parts = list(map(self._value, args))
        for name, value in kwargs.items():
            text = self._value(value)
            parts.append(f"{name}={text}" if is_identifier(name) else f"**{{{name!r}: {text}}}")
        return f"{callee}({', '.join(parts)})"

    def _operand(self, value: Any, of_sign: bool = False) -> str:
        text = self._value(value)
        plain = isinstance(value, Node) or (of_sign and not text.startswith("-"))
        return text if plain else f"({text})"

    def _value(self, value: Any) -> str:
        kind = type(value)
        if isinstance(value, Node):
            return self._variables[value]
        if value is ... or value is None or kind in (bool, int, str):
            return "..." if value is ... else repr(value)
        if kind is float and math.isfinite(value):
            return repr(value)
        if kind is float:
            return f"{self._builtin('float')}('{value}')"
        if kind is _C.dtype:
            return self._public(f"headrace.{value.name}")
        if isinstance(value, tuple | list | dict | slice):
            return self._group(value)
        return self._global(value, f"_{kind.__name__.lower()}")

    def _group(self, value: Any) -> str:
        if isinstance(value, slice):
            return self._call(self._builtin("slice"), (value.start, value.stop, value.step), {})
        if isinstance(value, dict):
            fields = (f"{self._value(key)}: {self._value(item)}" for key, item in value.items())
            text = f"{{{', '.join(fields)}}}"
        else:
            text = ", ".join(map(self._value, value))
            text = f"[{text}]" if isinstance(value, list) else f"({text}{',' * (len(value) == 1)})"
        if type(value) in (tuple, list, dict):
            return text
        maker = self._global(type(value), type(value).__name__)
        return f"{maker}._make({text})" if hasattr(value, "_make") else f"{maker}({text})"

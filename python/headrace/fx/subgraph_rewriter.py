"""Finds a small graph in a larger one, and puts another in its place."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .._C import Tensor
from ..nn._module import Module
from . import _members
from ._module import GraphModule
from ._node import Node, leaves_of, map_arg
from ._tracer import symbolic_trace

__all__ = ["Match", "replace_pattern"]
__dir__ = __all__.copy

_Found = dict[Node, Any]


class Match(NamedTuple):
    """A pattern's first result in the graph, and what each node of the pattern stood for."""

    anchor: Node
    nodes_map: dict[Node, Any]


def _results(module: GraphModule) -> list[Any]:
    return leaves_of(module.graph.output_node().args[0])


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, Tensor) and isinstance(b, Tensor):
        return a.dtype == b.dtype and a.equal(b)
    if isinstance(a, Module) and isinstance(b, Module):
        states = a.state_dict().values(), b.state_dict().values()
        return type(a) is type(b) and repr(a) == repr(b) and all(map(_same, *states))
    return a is b or (type(a) is type(b) and (a == b) is True)


class _Matcher:
    def __init__(self, module: GraphModule, pattern: GraphModule) -> None:
        self._module, self._pattern = module, pattern
        self.results = _results(pattern)
        if not self.results or not all(
            isinstance(n, Node) and n.op != "placeholder" for n in self.results
        ):
            raise ValueError("a pattern must return values that it computes")
        for node in pattern.graph.nodes:
            if not node.users and node.op != "output":
                raise ValueError(f"the pattern does not use %{node.name}")

    def _pairs(self, wanted: Any, given: Any) -> list[tuple[Any, Any]] | None:
        """What else must fit if these two are to, or None if they do not."""
        if isinstance(wanted, Node):
            if not isinstance(given, Node) or given.op != wanted.op:
                return None
            if wanted.op in ("get_attr", "call_module"):
                own = _members.attribute_at(self._pattern, wanted.target)
                fits = _same(own, _members.attribute_at(self._module, given.target))
            else:
                fits = wanted.target == given.target
            return [(wanted.args, given.args), (wanted.kwargs, given.kwargs)] if fits else None
        if isinstance(wanted, tuple | list) and isinstance(given, tuple | list):
            return list(zip(wanted, given, strict=True)) if len(wanted) == len(given) else None
        if isinstance(wanted, dict) and isinstance(given, dict):
            return (
                [(wanted[k], given[k]) for k in wanted] if wanted.keys() == given.keys() else None
            )
        if isinstance(wanted, slice) and isinstance(given, slice):
            return [(getattr(wanted, k), getattr(given, k)) for k in ("start", "stop", "step")]
        return [] if _same(wanted, given) else None

    def _extended(self, found: _Found, result: Node, candidate: Node) -> _Found | None:
        found, waiting = dict(found), [(result, candidate)]
        while waiting:
            wanted, given = waiting.pop()
            if isinstance(wanted, Node):
                if wanted in found and not _same(found[wanted], given):
                    return None
                is_settled = wanted in found or wanted.op == "placeholder"
                found[wanted] = given
                if is_settled:
                    continue
            if (pairs := self._pairs(wanted, given)) is None:
                return None
            waiting += pairs
        return found

    def matches(self, anchor: Node, nodes: list[Node]) -> Iterator[_Found]:
        """Those whose first result is `anchor`."""

        def completed(found: _Found, index: int) -> Iterator[_Found]:
            if index == len(self.results):
                yield found
                return
            for candidate in nodes if index else [anchor]:
                if (more := self._extended(found, self.results[index], candidate)) is not None:
                    yield from completed(more, index + 1)

        return completed({}, 0)


def _calls(found: _Found) -> list[Node]:
    return [
        given for wanted, given in found.items() if wanted.op not in ("placeholder", "get_attr")
    ]


def _place_for(found: _Found, results: list[Node], order: dict[Node, int]) -> Node | None:
    """The last node of a match, if all of it may happen there instead."""
    calls = set(_calls(found))
    given = [found[node] for node in found if node.op == "placeholder"]
    inputs = [leaf for leaf in leaves_of(given) if isinstance(leaf, Node)]
    if not calls or len(calls) != len(_calls(found)) or not calls.isdisjoint(inputs):
        return None
    first, last = min(calls, key=order.__getitem__), max(calls, key=order.__getitem__)
    shown = {found[result] for result in results}
    for node in calls:
        for user in node.users.keys() - calls:
            if node not in shown or order[user] < order[last]:
                return None
    # A write in between could change what the earlier nodes read.
    between: Node | None = first
    while between is not None and between is not last:
        if between not in calls and between.op != "placeholder" and between.is_impure():
            return None
        between = between.next
    return last


def _as_module(program: Callable[..., Any]) -> GraphModule:
    return program if isinstance(program, GraphModule) else symbolic_trace(program)


def replace_pattern(
    gm: GraphModule, pattern: Callable[..., Any], replacement: Callable[..., Any]
) -> list[Match]:
    """Replaces each place where `gm` computes what `pattern` does, and recompiles it.

    The two take the same inputs, which match anything. Matches do not overlap, and one is left
    alone if a value from inside it is used elsewhere, or if something writes in the middle of it.
    """
    old, new, graph = _as_module(pattern), _as_module(replacement), gm.graph
    matcher = _Matcher(gm, old)
    old_inputs, new_inputs = (it.graph.find_nodes(op="placeholder") for it in (old, new))
    if len(old_inputs) != len(new_inputs) or len(matcher.results) != len(_results(new)):
        raise ValueError("a pattern and its replacement must have as many inputs and results")
    nodes = list(graph.nodes)
    order = {node: number for number, node in enumerate(nodes)}
    chosen: list[tuple[Match, Node]] = []
    taken: set[Node] = set()
    for anchor in nodes:
        for found in matcher.matches(anchor, nodes):
            last = _place_for(found, matcher.results, order)
            if last is not None and taken.isdisjoint(_calls(found)):
                taken.update(_calls(found))
                chosen.append((Match(anchor, found), last))
                break
    members = _shared_members(gm, new) if chosen else {}
    successors: dict[Node, Any] = {}
    for (_, found), last in sorted(chosen, key=lambda pair: order[pair[1]]):
        given = map_arg([found[node] for node in old_inputs], lambda n: successors.get(n, n))
        values = dict(zip(new_inputs, given, strict=True))
        made = _inserted(new, values, members, last)
        for result, value in zip(matcher.results, made, strict=True):
            successors[found[result]] = value
            found[result].replace_all_uses_with(value)
        for node in sorted(
            {found[n] for n in found if n.op != "placeholder"}, key=order.__getitem__
        )[::-1]:
            if not node.users:
                graph.erase_node(node)
    gm.recompile()
    return [match for match, _ in chosen]


def _shared_members(gm: GraphModule, new: GraphModule) -> dict[str, str]:
    """Gives `gm` what the replacement refers to, and tells under which names."""
    names = {}
    for node in new.graph.nodes:
        if node.op in ("get_attr", "call_module") and node.target not in names:
            names[node.target] = name = _members.unused_name(gm, f"{node.name}_")
            value = _members.attribute_at(new, node.target)
            _members.place(gm, name, value, _members.role_at(new, node.target))
    return names


def _inserted(new: GraphModule, values: _Found, members: dict[str, str], like: Node) -> list[Any]:
    """Copies the replacement to before `like`, and gives its results."""
    with like.graph.inserting_before(like):
        like.graph.graph_copy(new.graph, values)
    for source, node in values.items():
        if source.op in ("get_attr", "call_module"):
            node.target = members[source.target]
        if source.op != "placeholder":
            node._core.module_path, node._core.module_type = like.module_path, like.module_type
            node._core.no_grad |= like._core.no_grad
            # The replacement may have been traced at other shapes, and the passes trust these.
            node._core.example = None
    results: list[Any] = map_arg(_results(new), values.__getitem__)
    return results

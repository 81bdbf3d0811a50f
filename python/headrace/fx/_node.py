"""A node of a graph, under torch.fx's names."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NoReturn

from .. import _C
from . import _names, _targets
from ._members import attribute_at
from ._targets import Operator

if TYPE_CHECKING:
    from ._graph import Graph

_KINDS = {
    "placeholder": "input",
    "get_attr": "attribute",
    "call_module": "module",
    "call_method": "method",
    "call_function": "function",
    "output": "output",
}
_OPS = {kind: op for op, kind in _KINDS.items()}
_OPS |= dict.fromkeys(("parameter", "buffer", "constant"), "get_attr")
_OPS |= dict.fromkeys(("call", "builtin"), "call_function")


def map_aggregate(a: Any, fn: Callable[[Any], Any]) -> Any:
    """`a` with `fn(leaf)` in the place of each leaf of its tuples, lists, dicts and slices."""
    if isinstance(a, tuple):
        items = [map_aggregate(item, fn) for item in a]
        return a._make(items) if hasattr(a, "_make") else type(a)(items)
    if isinstance(a, list):
        return [map_aggregate(item, fn) for item in a]
    if isinstance(a, dict):
        fields = {key: map_aggregate(value, fn) for key, value in a.items()}
        return OrderedDict(fields) if type(a) is OrderedDict else fields
    if isinstance(a, slice):
        return slice(*map_aggregate((a.start, a.stop, a.step), fn))
    return fn(a)


def map_arg(a: Any, fn: Callable[[Node], Any]) -> Any:
    """`a` with `fn(node)` in the place of each node."""
    return map_aggregate(a, lambda leaf: fn(leaf) if isinstance(leaf, Node) else leaf)


def leaves_of(a: Any) -> list[Any]:
    """What `map_aggregate` visits."""
    leaves: list[Any] = []
    map_aggregate(a, leaves.append)
    return leaves


def lowered(a: Any) -> Any:
    """With the native nodes."""
    return map_arg(a, lambda node: node._core)


def native_target(op: str, target: Any) -> tuple[str, Any]:
    """The native kind and target of a node."""
    if op not in _KINDS:
        raise ValueError(f"a node's op is one of {', '.join(_KINDS)}, not {op!r}")
    if not (callable(target) if op == "call_function" else isinstance(target, str)):
        wanted = "callable" if op == "call_function" else "a str"
        raise TypeError(f"the target of a {op} must be {wanted}, not {target!r}")
    if isinstance(target, Operator):
        return "call", (target.schema, target.in_place)
    return _KINDS[op], target


class _Keywords(dict[str, Any]):
    """A copy, so a change to it would be lost."""

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(
            "a node's kwargs cannot be changed in place: assign them, or use update_kwarg"
        )

    __setitem__ = __delitem__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> Any:
        return dict, (dict(self),)


class Node:
    """One step of a graph, which makes it. `meta` is for whatever a pass wants to note."""

    def __init__(self, graph: Graph, core: _C.GraphNode) -> None:
        self.graph = graph
        self.meta: dict[str, Any] = {}
        self._core = core
        # An op that was assigned, and waits for a target of its sort.
        self._next_op: str | None = None
        self._next_target: Any = None

    @property
    def name(self) -> str:
        """Unique in the graph."""
        return self._core.name

    @name.setter
    def name(self, name: str) -> None:
        self._core.name = _names.node_name(name)

    @property
    def op(self) -> str:
        """placeholder, get_attr, call_function, call_method, call_module or output."""
        if self._core.kind == "builtin" and self._core.target == "size":
            return self._next_op or "call_method"
        return self._next_op or _OPS[self._core.kind]

    @op.setter
    def op(self, op: str) -> None:
        if op not in _KINDS:
            raise ValueError(f"a node's op is one of {', '.join(_KINDS)}, not {op!r}")
        self._retarget(op, self.target)

    @property
    def target(self) -> Any:
        """The function, or else the name of the input, the attribute, the method or the module."""
        if self._next_op is not None:
            return self._next_target
        kind, target = self._core.kind, self._core.target
        if kind == "call":
            return Operator(*target)
        if kind == "builtin":
            return _targets.BUILTINS[target]
        return "output" if kind == "output" else target

    @target.setter
    def target(self, target: Any) -> None:
        self._retarget(self.op, target)

    def _retarget(self, op: str, target: Any) -> None:
        # The two are assigned one after the other, and need not fit in between.
        try:
            kind, native = native_target(op, target)
        except TypeError:
            self._next_op, self._next_target = op, target
        else:
            self._core.set_target(kind, native)
            self._next_op = self._next_target = None

    @property
    def type(self) -> str | None:
        """The signature of an input or the output, as "List[Tensor]". Assign text or a type."""
        return None if self._core.signature == "Any" else self._core.signature

    @type.setter
    def type(self, given: Any) -> None:
        text = given if isinstance(given, str) else _names.signature_text(given)
        self._core.signature = "Any" if given is None else text

    @property
    def module_path(self) -> str:
        """The innermost module that was running when the node was recorded; "" for the root."""
        return self._core.module_path

    @property
    def module_type(self) -> str:
        """The name of the class of the module at `module_path`."""
        return self._core.module_type

    @property
    def example(self) -> tuple[_C.Size, _C.dtype] | None:
        """The shape and the dtype of its tensor when `jit.trace` recorded it, or else None."""
        return self._core.example

    @property
    def args(self) -> tuple[Any, ...]:
        """The positional arguments: constants and nodes, which may be nested."""
        args: tuple[Any, ...] = self.graph._lifted(self._core.arguments)
        return args

    @args.setter
    def args(self, args: tuple[Any, ...]) -> None:
        self._core.set_arguments(lowered(tuple(args)), self._core.keywords)

    @property
    def kwargs(self) -> dict[str, Any]:
        """The arguments that are given by name: constants and nodes, which may be nested."""
        return _Keywords(self.graph._lifted(self._core.keywords))

    @kwargs.setter
    def kwargs(self, kwargs: Mapping[str, Any]) -> None:
        self._core.set_arguments(self._core.arguments, lowered(dict(kwargs)))

    @property
    def users(self) -> dict[Node, None]:
        """The nodes that read this one, as the keys of a dict."""
        return dict.fromkeys(map(self.graph._node, self._core.users()))

    @property
    def all_input_nodes(self) -> list[Node]:
        """The nodes that this one reads, each once."""
        return list(map(self.graph._node, self._core.inputs()))

    @property
    def next(self) -> Node | None:
        """The node after this one, if there is one."""
        return None if (core := self._core.next) is None else self.graph._node(core)

    @property
    def prev(self) -> Node | None:
        """The node before this one, if there is one."""
        return None if (core := self._core.previous) is None else self.graph._node(core)

    def prepend(self, x: Node) -> None:
        """Moves `x` to just before this node."""
        self.graph._core.move(x._core, self._core)

    def append(self, x: Node) -> None:
        """Moves `x` to just after this node."""
        if x is not self:
            self.graph._core.move(x._core, self._core.next)

    def update_arg(self, idx: int, arg: Any) -> None:
        """Replaces one positional argument."""
        args = list(self.args)
        args[idx] = arg
        self.args = tuple(args)

    def insert_arg(self, idx: int, arg: Any) -> None:
        """Adds a positional argument."""
        self.args = (*self.args[:idx], arg, *self.args[idx:])

    def update_kwarg(self, key: str, arg: Any) -> None:
        """Adds or replaces one keyword argument."""
        self.kwargs = {**self.kwargs, key: arg}

    def replace_input_with(self, old_input: Node, new_input: Node) -> None:
        """Wherever this node reads `old_input`, it now reads `new_input`."""
        self._core.replace_input(old_input._core, lowered(new_input))

    def replace_all_uses_with(
        self,
        replace_with: Node,
        delete_user_cb: Callable[[Node], bool] | None = None,
        *,
        propagate_meta: bool = False,
    ) -> list[Node]:
        """Changes the users that `delete_user_cb` agrees to, but never `replace_with` itself."""
        if propagate_meta:
            replace_with.meta.update(self.meta)
        users = [user for user in self.users if user is not replace_with]
        changed = list(filter(delete_user_cb, users))
        for user in changed:
            user.replace_input_with(self, replace_with)
        return changed

    def is_impure(self) -> bool:
        """Whether it must stay without users: an input, the output, or a call that writes."""
        kind = self._core.kind
        if kind in ("function", "method"):
            return _targets.has_effect(self.target, self.args, self.kwargs)
        if kind == "module" and (owner := self.graph.owning_module) is not None:
            return bool(getattr(attribute_at(owner, self.target), "inplace", False))
        return self._core.has_effect()

    def format_node(self) -> str:
        """The node's line in the printed graph."""
        return str(self._core)

    def __repr__(self) -> str:
        return self.name

"""Decides which values of a symbolic trace will be integers, and puts observers there."""

from __future__ import annotations

import copy
from typing import Any

from .._C import Tensor, dtype
from ..autograd import no_grad
from ..fx import GraphModule, Interpreter, Node
from ..fx._members import attribute_at
from ..nn import Module
from ._dynamic import naming
from ._integers import UNBOUNDED
from ._observed import ObservedAdd, ObservedInput, ObservedLayer, dequantize, is_dynamic
from ._patterns import Operation, operation_of, written_by
from ._settings import QConfig, QConfigMapping, outwards

# These make a tensor of their own, unless they are in place.
_FRESH = "layer", "norm", "clamp", "add", "pool"


class _Ranks(Interpreter):
    """Finds the float32 tensors, by the names of their nodes."""

    def __init__(self, module: GraphModule) -> None:
        super().__init__(module)
        self.ranks: dict[str, int] = {}

    def run_node(self, n: Node) -> Any:
        value = super().run_node(n)
        if isinstance(value, Tensor) and value.dtype == dtype.float32:
            self.ranks[n.name] = value.ndim
        return value


def _is_within(path: str, outer: str) -> bool:
    return f"{path}.".startswith(f"{outer}.")


def _stays_in_range(operation: Operation) -> bool:
    """Whether its results fit any range that holds its inputs and 0."""
    if operation.kind != "clamp":
        return operation.kind != "norm"
    low, high = operation.settings
    return bool((low or 0) <= 0 <= (high or 0))


def members_of(traced: GraphModule) -> dict[str, Any]:
    """The modules and attributes that the nodes name."""
    named = (node for node in traced.graph.nodes if node.op in ("call_module", "get_attr"))
    return {str(node.target): attribute_at(traced, node.target) for node in named}


class Preparation:
    """Rewrites the graph of `traced`, which is a trace of `model`."""

    def __init__(self, model: Module, traced: GraphModule, mapping: QConfigMapping) -> None:
        self.model = model
        self.traced = traced
        self.graph = traced.graph
        self.mapping = mapping
        self.members = members_of(traced)
        self.operations = {node: operation_of(node, traced) for node in self.graph.nodes}
        self.writes = {node: written_by(node, traced) for node in self.graph.nodes}
        self.ranks: dict[Node, int] = {}

        # The values that something writes to, which therefore cannot be kept as integers.
        self.changing: set[Node] = set()

        # For each value that has one, the node of its quantized form.
        self.quantized: dict[Node, Node] = {}

        # The nodes of the new modules, with the paths that they would like.
        self.added: dict[Node, tuple[str, Module]] = {}

    def run(self, example_inputs: tuple[Any, ...]) -> GraphModule:
        ranks = _Ranks(copy.deepcopy(self.traced).eval())
        with no_grad():
            ranks.run(*copy.deepcopy(example_inputs))
        self.ranks = {n: ranks.ranks[n.name] for n in self.graph.nodes if n.name in ranks.ranks}
        self._follow_writes()
        for node in list(self.graph.nodes):
            if node in self.operations:
                self._visit(node, self.operations[node])
        for node in reversed(list(self.graph.nodes)):
            if not node.users and (node.op == "get_attr" or node.target is dequantize):
                self.graph.erase_node(node)
        self._name_modules()
        prepared = GraphModule(self.members, self.graph, self.model._get_name())
        prepared.training = self.model.training
        return prepared

    def _is_fresh(self, node: Node) -> bool:
        return self.operations[node].kind in _FRESH and self.writes[node] is None

    def _follow_writes(self) -> None:
        """A write that nothing else can see counts as making a new tensor."""
        order = {node: place for place, node in enumerate(self.graph.nodes)}
        for node in order:
            if (target := written_by(node, self.traced)) is None:
                continue
            self.writes[node] = target
            if self.operations[node].kind not in (*_FRESH, "idle"):
                continue
            for user in [user for user in target.users if order[user] > order[node]]:
                user.replace_input_with(target, node)
                self.operations[user] = operation_of(user, self.traced)
            others = [user for user in target.users if user is not node]
            if self._is_fresh(target) and all(
                self._is_fresh(user) or self.operations[user].kind == "size" for user in others
            ):
                self.writes[node] = None
        pending = [target for target in self.writes.values() if target is not None]
        while pending:
            node = pending.pop()
            if node not in self.changing and self.operations[node].kind != "size":
                self.changing.add(node)
                pending += [user for user in node.users if self._may_share(user, node)]
                pending += [each for each in node.all_input_nodes if self._may_share(node, each)]

    def _may_share(self, node: Node, input: Node) -> bool:
        if self.writes[node] is not None:
            return self.writes[node] is input
        return not self._is_fresh(node) and node.op != "output"

    def _settings(self, node: Node) -> list[QConfig | None]:
        types = [type(self.model.get_submodule(path)) for path in outwards(node.module_path)]
        own = [] if node.op == "call_module" else [node.target]
        return self.mapping._own(node.module_path, own + types)

    def _qconfig(self, node: Node) -> QConfig | None:
        return [*self._settings(node), self.mapping.global_qconfig][0]

    def _may_follow(self, node: Node) -> bool:
        """What has no weights goes with its input, unless it was itself told to stay in float."""
        return self._settings(node)[:1] != [None] and self.writes[node] is None

    def _visit(self, node: Node, operation: Operation) -> None:
        inputs = operation.inputs
        if operation.kind == "other" or not all(isinstance(each, Node) for each in inputs):
            return
        # Earlier rewrites may have replaced them.
        operation = operation_of(node, self.traced)
        inputs = operation.inputs
        if operation.kind in ("layer", "add"):
            qconfig = self._qconfig(node)
            if qconfig is not None and self.writes[node] is None:
                with naming(node.module_path):
                    visit = self._layer if operation.kind == "layer" else self._sum
                    visit(node, operation, qconfig)
        elif _stays_in_range(operation) and self._may_follow(node):
            self._follow(node, inputs[0], operation.kind != "size")

    def _follow(self, node: Node, input: Node, gives_tensor: bool) -> None:
        if input.target is dequantize and input not in self.changing:
            node.replace_input_with(input, self.quantized[input])
            if gives_tensor:
                self._leave_integers(node, node)

    def _take(self, chain: list[Node], kind: str) -> Operation | None:
        """Adds the next node to `chain`, if it is of that kind and is all that reads the last."""
        if len(chain[-1].users) != 1:
            return None
        (user,) = chain[-1].users
        operation = self.operations.get(user)
        if operation is None or operation.kind != kind or not self._may_follow(user):
            return None
        chain.append(user)
        return operation

    def _layer(self, node: Node, operation: Operation, qconfig: QConfig) -> None:
        weight, bias, window = operation.settings
        dynamic = is_dynamic(qconfig)
        if dynamic and window:
            return
        chain = [node]
        # With another number of dimensions, the layer's channels are not the norm's.
        norm = self._take(chain, "norm") if self.ranks.get(node) == weight.ndim else None
        clamp = self._take(chain, "clamp")
        bn = None if norm is None else norm.settings[0]
        bounds = UNBOUNDED if clamp is None else clamp.settings
        module = ObservedLayer(qconfig, weight, bias, window, bn, bounds)
        (input,) = operation.inputs
        inputs = (input if dynamic else self._enter_integers(input, node, qconfig),)
        self._replace(chain, "conv" if window else "linear", module, inputs, not dynamic)

    def _sum(self, node: Node, operation: Operation, qconfig: QConfig) -> None:
        if (
            is_dynamic(qconfig)
            or not all(each in self.ranks for each in operation.inputs)
            or not any(each.target is dequantize for each in operation.inputs)
        ):
            return
        chain = [node]
        clamp = self._take(chain, "clamp")
        module = ObservedAdd(qconfig, UNBOUNDED if clamp is None else clamp.settings)
        inputs = tuple(self._enter_integers(each, node, qconfig) for each in operation.inputs)
        self._replace(chain, "add", module, inputs, True)

    def _add_module(self, place: Node, name: str, module: Module, inputs: tuple[Node, ...]) -> Node:
        with self.graph.inserting_before(place):
            node = self.graph.call_module(name, inputs)
        module.training = self.model.training
        self.added[node] = name, module
        return node

    def _replace(
        self, chain: list[Node], name: str, module: Module, inputs: tuple[Node, ...], static: bool
    ) -> None:
        first, last = chain[0], chain[-1]
        path = first.module_path
        name = path if first.op == "call_module" else f"{path}.{name}".lstrip(".")
        node = self._add_module(first, name, module, inputs)
        last.replace_all_uses_with(node)
        self.ranks[node] = self.ranks.get(last, 0)
        if static:
            self._leave_integers(node, last)
        elif last in self.changing:
            self.changing.add(node)
        for old in reversed(chain):
            del self.operations[old]
            self.graph.erase_node(old)

    def _enter_integers(self, value: Node, user: Node, qconfig: QConfig) -> Node:
        if value not in self.quantized or value in self.changing:
            name = f"{user.module_path.replace('.', '_')}_input".lstrip("_")
            self.quantized[value] = self._add_module(user, name, ObservedInput(qconfig), (value,))
        return self.quantized[value]

    def _leave_integers(self, node: Node, original: Node) -> None:
        """Gives the users floats. Those that can take integers go back to `node` in their turn."""
        users = list(node.users)
        with self.graph.inserting_after(node):
            floats = self.graph.call_function(dequantize, (node,))
        for user in users:
            user.replace_input_with(node, floats)
        self.quantized[floats] = node
        self.ranks[floats] = self.ranks.get(original, 0)
        if original in self.changing:
            self.changing.add(floats)

    def _name_modules(self) -> None:
        """A new module has the path of the one that it replaces, if nothing else needs that."""
        nodes = [node for node in self.graph.nodes if node.op in ("call_module", "get_attr")]
        kept = [str(node.target) for node in nodes if node not in self.added]
        self.members = {path: self.members[path] for path in kept}
        for node, (wanted, module) in self.added.items():
            path, count = wanted, 0
            while any(_is_within(path, it) or _is_within(it, path) for it in self.members):
                count += 1
                path = f"{wanted.replace('.', '_')}_{count}"
            node.target = path
            self.members[path] = module

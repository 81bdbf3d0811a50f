"""The module that runs a traced graph."""

from __future__ import annotations

from typing import Any

from .. import _C, _paths
from .._saving import is_path, whole_writer
from ..fx import _members
from ..fx._graph import Graph
from ..fx._interception import is_intercepted
from ..fx._interpreter import Interpreter
from ..fx._module import GraphModule
from ..fx._node import Node
from ..nn._members import BUFFER, BUFFERS, PARAMETER
from ..nn._module import Module
from ..nn.parameter import Parameter

_PYTHON_KINDS = "module", "method", "function"


class _Retracer(Interpreter):
    """Runs a graph under a tracer, which then records each node's module and the sizes again."""

    def __init__(self, module: ScriptModule, tracer: _C.Tracer) -> None:
        super().__init__(module)
        self._tracer = tracer
        self._prefix = module_paths.get(tracer, {}).get(id(module), "")

    def run_node(self, n: Node) -> Any:
        if not n.module_type:
            return super().run_node(n)
        self._tracer.enter(".".join(filter(None, [self._prefix, n.module_path])), n.module_type)
        try:
            return super().run_node(n)
        finally:
            self._tracer.leave()


# For each running trace, the paths of its modules by their ids.
module_paths: dict[_C.Tracer, dict[int, str]] = {}


class ScriptModule(GraphModule):
    """A trainable module that runs a graph in the engine. `trace` and `load` make one.

    Its `graph` can be edited as any other. While it has nodes that are no operators, it runs in
    Python and cannot be saved: trace it again then.
    """

    _interpreter: _C.Interpreter | None
    # Each member that the interpreter was built with: its owner's attributes, its name, itself.
    _graph_members: list[tuple[dict[str, Any], str, Any]]

    def __init__(
        self, core: _C.Graph, source: Module | None = None, class_name: str = "ScriptModule"
    ) -> None:
        super().__init__({} if source is None else source, Graph._of(core), class_name)

    def _take_members(self, root: Any, graph: Graph) -> None:
        # All of the source's state is kept, used or not, so that its state_dict fits.
        modules = root.named_modules(remove_duplicate=False) if isinstance(root, Module) else []
        own = set()
        for path, module in modules:
            for name, tensor in module._own_members(PARAMETER, *BUFFERS):
                full = f"{path}.{name}" if path else name
                own.add(full)
                _members.place(self, full, tensor, module._member_roles[name])
        placed: dict[str, _C.Tensor] = {}
        constants = 0
        for core in (node._core for node in graph.find_nodes(op="get_attr")):
            tensor = core.tensor
            if core.kind == "constant":
                name = _members.unused_name(self, "_tensor_constant", constants)
                constants += 1
                # A parameter of a module that a function called is still trained.
                core.set_target("parameter" if isinstance(tensor, Parameter) else "constant", name)
                _members.place(self, name, tensor)
            elif placed.setdefault(core.target, tensor) is not tensor:
                raise ValueError(f"the graph has two tensors of the name {core.target!r}")
            elif core.target not in own:
                if core.kind == "parameter" and not isinstance(tensor, Parameter):
                    tensor = Parameter(tensor, tensor.is_floating_point() or tensor.is_complex())
                own.add(core.target)
                _members.place(self, core.target, tensor, BUFFER)

    @property
    def graph(self) -> Graph:
        """The graph that it runs. After an edit, call `recompile`."""
        self._follow_members()
        return self._graph

    @graph.setter
    def graph(self, graph: Graph) -> None:
        GraphModule.graph.fset(self, graph)  # type: ignore[attr-defined]

    @property
    def signature(self) -> str:
        """The types of the inputs and the output, which each call is checked against."""
        inputs = (
            f"{n.target}: {n.type or 'Any'}" for n in self._graph.find_nodes(op="placeholder")
        )
        return f"({', '.join(inputs)}) -> {self._graph.output_node().type or 'Any'}"

    def recompile(self) -> None:
        """Makes `forward` follow the graph as it is now."""
        members, native = [], True
        for node in self._graph.nodes:
            core = node._core
            native &= core.kind not in _PYTHON_KINDS
            if node.op != "get_attr":
                continue
            found = _members.attribute_at(self, node.target)
            if not isinstance(found, _C.Tensor):
                core.set_target("attribute", node.target)
                native = False
                continue
            if core.kind == "attribute":
                kinds = {PARAMETER: "parameter", BUFFER: "buffer"}
                core.set_target(
                    kinds.get(_members.role_at(self, node.target) or "", "constant"), node.target
                )
            core.tensor = found
            owner: Any = self
            for name in node.target.split("."):
                members.append((vars(owner), name, owner := vars(owner).get(name)))
        self._interpreter = _C.Interpreter(self._graph._core) if native else None
        self._graph_members = list({(id(it[0]), it[1]): it for it in members}.values())
        super().recompile()

    def _follow_members(self) -> None:
        """`to` and assignments replace tensors that the graph holds."""
        for attributes, name, member in self._graph_members:
            if attributes.get(name) is not member:
                self.recompile()
                return

    def forward(self, /, *args: Any, **kwargs: Any) -> Any:
        """Runs the graph."""
        self._follow_members()
        if (tracer := _C.current_tracer()) is not None:
            return _Retracer(self, tracer).run(*args, **kwargs)
        # Symbolic tracing intercepts the reading of attributes.
        if self._interpreter is None or is_intercepted("__getattribute__"):
            return self._graph_function(self, *args, **kwargs)
        return self._interpreter.run(args, kwargs)

    def save(self, f: Any) -> None:
        """Writes it as one file, which at a path appears whole or not at all."""
        if is_path(f, "write"):
            _C.save_graph(self.graph._core, _paths.encode_all(f)[0])
        else:
            _C.save_graph_pieces(self.graph._core, whole_writer(f))

    def __getstate__(self) -> dict[str, Any]:
        self._follow_members()
        return super().__getstate__() | {"_interpreter": None, "_graph_members": []}

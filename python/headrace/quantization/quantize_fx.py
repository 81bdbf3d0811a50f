"""Quantization of a whole model, through its symbolic trace."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Mapping
from typing import Any

from ..fx import GraphModule, Node, Tracer
from ..jit import ScriptModule
from ..nn import Module
from ._dynamic import naming
from ._observed import Observed, dequantize
from ._patterns import operation_of
from ._prepare import Preparation, members_of
from ._settings import QConfigMapping

__all__ = ["convert_fx", "prepare_fx", "prepare_qat_fx"]
__dir__ = __all__.copy

_MARK = "_is_prepared"
_UNTRACED = "non_traceable_module_name", "non_traceable_module_class"


class _Tracer(Tracer):
    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__()
        if unknown := [key for key in config if key not in _UNTRACED]:
            raise ValueError(f"prepare_custom_config takes {_UNTRACED}, not {unknown[0]!r}")
        self.untraced = [each for key in _UNTRACED for each in config.get(key, ())]

    def is_leaf_module(self, m: Module, module_qualified_name: str) -> bool:
        return (
            module_qualified_name in self.untraced
            or type(m) in self.untraced
            or super().is_leaf_module(m, module_qualified_name)
        )


def _prepared(
    model: Module, mapping: Any, examples: Any, config: Mapping[str, Any] | None, training: bool
) -> GraphModule:
    if not isinstance(model, Module):
        raise TypeError(f"model must be a Module, not {type(model).__name__}")
    if isinstance(model, ScriptModule):
        raise TypeError("a traced module cannot be quantized: prepare and convert, and then trace")
    if isinstance(mapping, Mapping):
        mapping = QConfigMapping.from_dict(mapping)
    if not isinstance(mapping, QConfigMapping):
        raise TypeError(f"qconfig_mapping must be a QConfigMapping, not {type(mapping).__name__}")
    mapping._check_names(model)
    paths = {id(module): path for path, module in model.named_modules()}
    for name in mapping.module_name_qconfigs:
        if (first := paths[id(model.get_submodule(name))]) != name:
            raise ValueError(f"a setting names {name!r}, but must call that module {first!r}")
    model = copy.deepcopy(model)
    if model.training != training:
        model.train(training)
    examples = tuple(examples) if isinstance(examples, tuple | list) else (examples,)
    # A trace would take these for tensors, and so go wrong at `if mask is None`.
    left_out = list(inspect.signature(model.forward).parameters.values())[len(examples) :]
    absent = {parameter.name: None for parameter in left_out if parameter.default is None}
    traced = GraphModule(model, _Tracer(config or {}).trace(model, absent))
    prepared = Preparation(model, traced, mapping).run(examples)
    vars(prepared)[_MARK] = True
    return prepared if training else prepared.eval()


def prepare_fx(
    model: Module,
    qconfig_mapping: QConfigMapping | Mapping[str, Any],
    example_inputs: tuple[Any, ...],
    prepare_custom_config: Mapping[str, Any] | None = None,
) -> GraphModule:
    """A copy of `model` in eval mode, with observers. Run typical inputs through it to calibrate.

    An argument whose default is None must stay None if `example_inputs` leave it out.
    `prepare_custom_config` may list modules that are not to be traced, and so stay in floating
    point, under "non_traceable_module_name" and "non_traceable_module_class".
    """
    return _prepared(model, qconfig_mapping, example_inputs, prepare_custom_config, False)


def prepare_qat_fx(
    model: Module,
    qconfig_mapping: QConfigMapping | Mapping[str, Any],
    example_inputs: tuple[Any, ...],
    prepare_custom_config: Mapping[str, Any] | None = None,
) -> GraphModule:
    """`prepare_fx` for training, with settings such as `get_default_qat_qconfig_mapping`'s."""
    return _prepared(model, qconfig_mapping, example_inputs, prepare_custom_config, True)


def convert_fx(graph_module: GraphModule) -> GraphModule:
    """The int8 form of a prepared model, on the CPU. It takes and returns floating point."""
    if not getattr(graph_module, _MARK, False):
        given = type(graph_module).__name__
        raise ValueError(f"convert_fx: this {given} is not what prepare_fx or prepare_qat_fx gave")
    prepared = copy.deepcopy(graph_module).cpu()
    graph, members = prepared.graph, members_of(prepared)
    integers: set[Node] = set()
    for node in list(graph.nodes):
        module = members[str(node.target)] if node.op == "call_module" else None
        if isinstance(module, Observed):
            with naming(str(node.target)):
                members[str(node.target)] = module.converted()
            if not getattr(module, "is_dynamic", False):
                integers.add(node)
        elif integers.intersection(node.all_input_nodes):
            with graph.inserting_before(node):
                replacement = _on_integers(node, prepared)
            if replacement is not node:
                node.replace_all_uses_with(replacement)
                graph.erase_node(node)
                if replacement.target != "dequantize":
                    integers.add(replacement)
    used = {node.target for node in graph.nodes if node.op in ("call_module", "get_attr")}
    kept = {path: member for path, member in members.items() if path in used}
    return GraphModule(kept, graph, graph_module._get_name()).eval()


def _on_integers(node: Node, root: GraphModule) -> Node:
    if node.target is dequantize:
        return node.graph.call_method("dequantize", node.args)
    operation = operation_of(node, root)
    input: Node = operation.inputs[0]
    if operation.kind in ("size", "idle"):
        return node if operation.kind == "size" else input
    settings = ("clamp", *operation.settings) if operation.kind == "clamp" else operation.settings
    return node.graph.call_method(settings[0], (input, *settings[1:]), operation.keywords)

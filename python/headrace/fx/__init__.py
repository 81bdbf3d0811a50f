"""Captures a module as a graph without an example, edits graphs, and turns them back into code."""

from . import passes, subgraph_rewriter
from ._graph import Graph
from ._interpreter import Interpreter, Transformer
from ._module import GraphModule
from ._node import Node, map_aggregate, map_arg
from ._proxy import Proxy, TraceError
from ._targets import Operator
from ._tracer import Tracer, symbolic_trace, wrap
from .passes.shape_prop import ShapeProp
from .subgraph_rewriter import Match, replace_pattern

__all__ = [
    "Graph",
    "GraphModule",
    "Interpreter",
    "Match",
    "Node",
    "Operator",
    "Proxy",
    "ShapeProp",
    "TraceError",
    "Tracer",
    "Transformer",
    "map_aggregate",
    "map_arg",
    "passes",
    "replace_pattern",
    "subgraph_rewriter",
    "symbolic_trace",
    "wrap",
]

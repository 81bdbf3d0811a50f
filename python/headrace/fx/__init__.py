"""Captures a module as a graph without an example, edits graphs, and turns them back into code."""

from . import passes
from ._graph import Graph
from ._interpreter import Interpreter, Transformer
from ._module import GraphModule
from ._node import Node, map_aggregate, map_arg
from ._patterns import Match, replace_pattern
from ._proxy import Proxy, TraceError
from ._targets import Operator
from ._tracer import Tracer, symbolic_trace, wrap
from .passes.shape_prop import ShapeProp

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
    "symbolic_trace",
    "wrap",
]

"""Finds the shape of each node's value by running the graph."""

from __future__ import annotations

from typing import Any, NamedTuple

from ... import _C
from .._interpreter import Interpreter
from .._node import Node, leaves_of, map_aggregate

__all__ = ["ShapeProp", "TensorMetadata"]
__dir__ = __all__.copy


class TensorMetadata(NamedTuple):
    """What is known of a tensor beside its elements."""

    shape: _C.Size
    dtype: _C.dtype
    requires_grad: bool
    stride: tuple[int, ...]


def _described(value: Any) -> Any:
    if not isinstance(value, _C.Tensor):
        return value
    stride = () if value.is_sparse else value.stride()
    return TensorMetadata(value.shape, value.dtype, value.requires_grad, stride)


class ShapeProp(Interpreter):
    """Leaves `meta["type"]` on each node, and `meta["tensor_meta"]` on those that give tensors."""

    def run_node(self, n: Node) -> Any:
        """Runs the node, and notes what it gave."""
        value = super().run_node(n)
        n.meta["type"] = type(value)
        if any(isinstance(leaf, _C.Tensor) for leaf in leaves_of(value)):
            n.meta["tensor_meta"] = map_aggregate(value, _described)
        return value

    def propagate(self, *args: Any, **kwargs: Any) -> Any:
        """Runs the module on these inputs, and returns its result."""
        return self.run(*args, **kwargs)

"""The graph that a backward pass runs through."""

from .._C import Node

__all__ = ["Node"]

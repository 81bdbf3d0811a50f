"""Modules and layers, under the names of `torch.nn`."""

from . import functional

__all__ = ["functional"]

"""Pipes: a source, then stages, written as classes or as methods."""

from . import iter as iter
from . import map as map
from ._pipe import DataPipe
from ._sources import SequenceWrapper
from .iter import *  # noqa: F403

__all__ = ["DataPipe", "SequenceWrapper"]
__all__ += iter.__all__
__dir__ = __all__.copy

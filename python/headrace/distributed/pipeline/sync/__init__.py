"""A model in stages that work at once, each on another part of the batch."""

from . import skip, utils
from ._pipe import NoChunk, Pipe
from .utils import partition_model

__all__ = ["NoChunk", "Pipe", "partition_model", "skip", "utils"]

"""Pipes: a source, then stages, written as classes or as methods."""

from . import iter as iter
from . import map as map
from ._archives import GroupByKey, ReadFilesFromArchive, ReadFilesFromTar, ReadFilesFromZip
from ._decoding import Decoder
from ._pipe import DataPipe
from ._sources import IterableWrapper, ListDirFiles, SequenceWrapper
from ._stages import Batcher, Collator, Filter, LoadFilesFromDisk, Mapper, Shuffler

__all__ = [
    "Batcher",
    "Collator",
    "DataPipe",
    "Decoder",
    "Filter",
    "GroupByKey",
    "IterableWrapper",
    "ListDirFiles",
    "LoadFilesFromDisk",
    "Mapper",
    "ReadFilesFromArchive",
    "ReadFilesFromTar",
    "ReadFilesFromZip",
    "SequenceWrapper",
    "Shuffler",
]

"""Pipes: a source, then stages, written as classes or as methods."""

# It must be first, since it imports the stages once they have their base.
from ._pipe import DataPipe

# isort: split
from . import iter as iter
from . import map as map
from ._archives import GroupByKey, ReadFilesFromArchive, ReadFilesFromTar, ReadFilesFromZip
from ._decoding import Decoder
from ._fields import AsStream, Renamer, Selector, ToTuple
from ._ordering import (
    Concater,
    Cycler,
    Enumerator,
    Header,
    MultiplexerLongest,
    SampleMultiplexer,
    Skipper,
    Zipper,
)
from ._regrouping import BatchMapper, FlatMapper, MaxTokenBucketizer, Packer, UnBatcher
from ._sharding import BlockShuffler, FixedLength, Sharder
from ._sources import IterableWrapper, ListDirFiles, SequenceWrapper
from ._stages import (
    Batcher,
    Collator,
    Filter,
    InMemoryCacheHolder,
    LoadFilesFromDisk,
    Mapper,
    Shuffler,
)

__all__ = [
    "AsStream",
    "BatchMapper",
    "Batcher",
    "BlockShuffler",
    "Collator",
    "Concater",
    "Cycler",
    "DataPipe",
    "Decoder",
    "Enumerator",
    "Filter",
    "FixedLength",
    "FlatMapper",
    "GroupByKey",
    "Header",
    "InMemoryCacheHolder",
    "IterableWrapper",
    "ListDirFiles",
    "LoadFilesFromDisk",
    "Mapper",
    "MaxTokenBucketizer",
    "MultiplexerLongest",
    "Packer",
    "ReadFilesFromArchive",
    "ReadFilesFromTar",
    "ReadFilesFromZip",
    "Renamer",
    "SampleMultiplexer",
    "Selector",
    "SequenceWrapper",
    "Sharder",
    "Shuffler",
    "Skipper",
    "ToTuple",
    "UnBatcher",
    "Zipper",
]

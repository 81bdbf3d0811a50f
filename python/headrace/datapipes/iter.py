"""Every pipe, under the module name that PyTorch gives those that are read in order."""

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
from ._pipe import DataPipe
from ._regrouping import BatchMapper, FlatMapper, MaxTokenBucketizer, Packer, UnBatcher
from ._sharding import BlockShuffler, FixedLength, Sharder
from ._sources import IterableWrapper, ListDirFiles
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
    "Decoder",
    "Enumerator",
    "Filter",
    "FixedLength",
    "FlatMapper",
    "GroupByKey",
    "Header",
    "InMemoryCacheHolder",
    "IterDataPipe",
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
    "Sharder",
    "Shuffler",
    "Skipper",
    "ToTuple",
    "UnBatcher",
    "Zipper",
]

IterDataPipe = DataPipe

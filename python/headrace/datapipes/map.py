"""The pipes that have random access, or keep their input's."""

from ._pipe import DataPipe
from ._sources import SequenceWrapper
from .iter import (
    AsStream,
    Batcher,
    BlockShuffler,
    Collator,
    Concater,
    Cycler,
    Decoder,
    Enumerator,
    FixedLength,
    Header,
    InMemoryCacheHolder,
    ListDirFiles,
    LoadFilesFromDisk,
    Mapper,
    MultiplexerLongest,
    Renamer,
    Segmenter,
    Selector,
    Sharder,
    Shuffler,
    Skipper,
    ToTuple,
    UnBatcher,
    Zipper,
)

__all__ = [
    "AsStream",
    "Batcher",
    "BlockShuffler",
    "Collator",
    "Concater",
    "Cycler",
    "Decoder",
    "Enumerator",
    "FixedLength",
    "Header",
    "InMemoryCacheHolder",
    "ListDirFiles",
    "LoadFilesFromDisk",
    "MapDataPipe",
    "Mapper",
    "MultiplexerLongest",
    "Renamer",
    "Segmenter",
    "Selector",
    "SequenceWrapper",
    "Sharder",
    "Shuffler",
    "Skipper",
    "ToTuple",
    "UnBatcher",
    "Zipper",
]

MapDataPipe = DataPipe
__dir__ = __all__.copy

"""The pipes that have random access, or keep their input's."""

from ._decoding import Decoder
from ._fields import AsStream, Renamer, Selector, ToTuple
from ._ordering import Concater, Cycler, Enumerator, Header, MultiplexerLongest, Skipper, Zipper
from ._pipe import DataPipe
from ._regrouping import UnBatcher
from ._sharding import BlockShuffler, FixedLength, Sharder
from ._sources import ListDirFiles, SequenceWrapper
from ._stages import Batcher, Collator, InMemoryCacheHolder, LoadFilesFromDisk, Mapper, Shuffler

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

"""The pipes that have random access, or keep their input's."""

from ._decoding import Decoder
from ._pipe import DataPipe
from ._sources import ListDirFiles, SequenceWrapper
from ._stages import Batcher, Collator, LoadFilesFromDisk, Mapper, Shuffler

__all__ = [
    "Batcher",
    "Collator",
    "Decoder",
    "ListDirFiles",
    "LoadFilesFromDisk",
    "MapDataPipe",
    "Mapper",
    "SequenceWrapper",
    "Shuffler",
]

MapDataPipe = DataPipe

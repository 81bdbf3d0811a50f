"""Every pipe, under the module name that PyTorch gives those that are read in order."""

from ._archives import GroupByKey, ReadFilesFromArchive, ReadFilesFromTar, ReadFilesFromZip
from ._decoding import Decoder
from ._pipe import DataPipe
from ._sources import IterableWrapper, ListDirFiles
from ._stages import Batcher, Collator, Filter, LoadFilesFromDisk, Mapper, Shuffler

__all__ = [
    "Batcher",
    "Collator",
    "Decoder",
    "Filter",
    "GroupByKey",
    "IterDataPipe",
    "IterableWrapper",
    "ListDirFiles",
    "LoadFilesFromDisk",
    "Mapper",
    "ReadFilesFromArchive",
    "ReadFilesFromTar",
    "ReadFilesFromZip",
    "Shuffler",
]

IterDataPipe = DataPipe

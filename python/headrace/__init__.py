"""headrace feeds training loops: data pipes, supervised workers and strict collation."""

from . import _C, datapipes, datasets, io, storage, transforms
from ._C import Tensor, dtype
from ._collate import Collate, Pad, Padded, default_collate, default_convert, register_collate
from ._dataset import (
    ChainDataset,
    ConcatDataset,
    Dataset,
    IterableDataset,
    StackDataset,
    Subset,
    TensorDataset,
    random_split,
)
from ._errors import CollateError, DataError, Error, NetworkError, WorkerDied, WorkerTimeout
from ._limits import get_limits, set_limits
from ._loader import DataLoader
from ._sampler import (
    BatchSampler,
    DistributedSampler,
    Generator,
    RandomSampler,
    Sampler,
    SequentialSampler,
    SubsetRandomSampler,
    WeightedRandomSampler,
)
from ._shard_writer import ShardWriter
from ._shared_list import SharedList
from ._tensor import as_tensor, from_dlpack, from_numpy
from ._worker_info import get_worker_info

__all__ = [
    "BatchSampler",
    "ChainDataset",
    "Collate",
    "CollateError",
    "ConcatDataset",
    "DataError",
    "DataLoader",
    "Dataset",
    "DistributedSampler",
    "Error",
    "Generator",
    "IterableDataset",
    "NetworkError",
    "Pad",
    "Padded",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "ShardWriter",
    "SharedList",
    "StackDataset",
    "Subset",
    "SubsetRandomSampler",
    "Tensor",
    "TensorDataset",
    "WeightedRandomSampler",
    "WorkerDied",
    "WorkerTimeout",
    "as_tensor",
    "bfloat16",
    "complex64",
    "complex128",
    "datapipes",
    "datasets",
    "default_collate",
    "default_convert",
    "dtype",
    "float16",
    "float32",
    "float64",
    "from_dlpack",
    "from_numpy",
    "get_limits",
    "get_worker_info",
    "int8",
    "int16",
    "int32",
    "int64",
    "io",
    "random_split",
    "register_collate",
    "set_limits",
    "storage",
    "transforms",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]

__version__: str = _C.version

# Not in __all__, where it would hide Python's own.
bool = dtype.bool
uint8 = dtype.uint8
uint16 = dtype.uint16
uint32 = dtype.uint32
uint64 = dtype.uint64
int8 = dtype.int8
int16 = dtype.int16
int32 = dtype.int32
int64 = dtype.int64
float16 = dtype.float16
bfloat16 = dtype.bfloat16
float32 = dtype.float32
float64 = dtype.float64
complex64 = dtype.complex64
complex128 = dtype.complex128

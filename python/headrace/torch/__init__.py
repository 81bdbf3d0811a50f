"""headrace with the names, arguments and results of PyTorch and torchvision.

It stands in for `torch.utils.data`, and gives any name that it does not replace from there.
"""

import typing as _typing

from torch.utils.data import (
    BatchSampler,
    ChainDataset,
    ConcatDataset,
    Dataset,
    DistributedSampler,
    IterableDataset,
    RandomSampler,
    Sampler,
    SequentialSampler,
    StackDataset,
    Subset,
    SubsetRandomSampler,
    TensorDataset,
    WeightedRandomSampler,
    get_worker_info,
    random_split,
)

from .._collate import Pad, Padded
from . import dataloader, datasets, transforms
from ._borrowing import borrower as _borrower
from ._data import Collate, DataLoader, default_collate, default_convert
from ._trainers import keep_workers

__all__ = [
    "BatchSampler",
    "ChainDataset",
    "Collate",
    "ConcatDataset",
    "DataLoader",
    "Dataset",
    "DistributedSampler",
    "IterableDataset",
    "Pad",
    "Padded",
    "RandomSampler",
    "Sampler",
    "SequentialSampler",
    "StackDataset",
    "Subset",
    "SubsetRandomSampler",
    "TensorDataset",
    "WeightedRandomSampler",
    "dataloader",
    "datasets",
    "default_collate",
    "default_convert",
    "get_worker_info",
    "keep_workers",
    "random_split",
    "transforms",
]

if not _typing.TYPE_CHECKING:
    __getattr__ = _borrower(__name__, "torch.utils.data")

__dir__ = __all__.copy

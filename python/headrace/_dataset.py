"""The dataset classes of torch.utils.data, without PyTorch."""

from __future__ import annotations

import bisect
import itertools
import math
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Generic, TypeVar

from ._peers import is_torch_instance
from ._sampler import permutation
from .datapipes._pipe import DataPipe, native_of

T_co = TypeVar("T_co", covariant=True)


class Dataset(Generic[T_co]):
    """Maps keys to samples. Define `__getitem__`, and `__len__` for the default samplers.

    If there is a `__getitems__(keys)` that returns a list of samples, the loader calls that.
    """

    def __getitem__(self, index: Any) -> T_co:
        raise NotImplementedError(f"{type(self).__name__} must define __getitem__")

    def __add__(self, other: Any) -> Dataset[T_co]:
        return ConcatDataset([self, other])


class IterableDataset(Dataset[T_co], Iterable[T_co]):
    """A stream of samples. Each worker iterates a replica: split it with `get_worker_info`."""

    def __add__(self, other: Any) -> Dataset[T_co]:
        return ChainDataset([self, other])


def is_iterable_dataset(dataset: object) -> bool:
    if isinstance(dataset, DataPipe):
        return not native_of(dataset).has_random_access()
    if isinstance(dataset, IterableDataset) or is_torch_instance(dataset, "IterableDataset"):
        return True
    return hasattr(dataset, "__iter__") and not hasattr(dataset, "__getitem__")


def _fetch_all(dataset: Any, keys: Sequence[Any]) -> Any:
    many = getattr(dataset, "__getitems__", None)
    return many(keys) if callable(many) else [dataset[key] for key in keys]


def _common_length(parts: Iterable[Any], what: str) -> int:
    lengths = [len(part) for part in parts]
    if len(set(lengths)) != 1:
        raise ValueError(f"expected {what} of one length, found the lengths {lengths}")
    return lengths[0]


class TensorDataset(Dataset[tuple[Any, ...]]):
    """Sample i is row i of each of `tensors`, which may be headrace's, NumPy's or PyTorch's."""

    def __init__(self, *tensors: Any) -> None:
        _common_length(tensors, "tensors")
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Any, ...]:
        return tuple(tensor[index] for tensor in self.tensors)

    def __len__(self) -> int:
        return len(self.tensors[0])


class StackDataset(Dataset[Any]):
    """Sample i is a tuple, or for keyword arguments a dict, of each dataset's sample i."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if bool(args) == bool(kwargs):
            raise ValueError("StackDataset takes datasets either by position or by keyword")
        self.datasets: tuple[Any, ...] | dict[str, Any] = args or kwargs
        self._length = _common_length(self._parts(), "datasets")

    def _parts(self) -> Iterable[Any]:
        return self.datasets.values() if isinstance(self.datasets, Mapping) else self.datasets

    def _join(self, fields: Iterable[Any]) -> Any:
        if isinstance(self.datasets, Mapping):
            return dict(zip(self.datasets, fields, strict=True))
        return tuple(fields)

    def __getitem__(self, index: Any) -> Any:
        return self._join([part[index] for part in self._parts()])

    def __getitems__(self, indices: Sequence[Any]) -> list[Any]:
        if type(self).__getitem__ is not StackDataset.__getitem__:
            return [self[index] for index in indices]
        columns = [_fetch_all(part, indices) for part in self._parts()]
        _common_length([indices, *columns], "keys and samples")
        return [self._join(fields) for fields in zip(*columns, strict=True)]

    def __len__(self) -> int:
        return self._length


class ConcatDataset(Dataset[T_co]):
    """One dataset after another."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = list(datasets)
        if not self.datasets:
            raise ValueError("ConcatDataset needs at least one dataset")
        if any(map(is_iterable_dataset, self.datasets)):
            raise TypeError("ConcatDataset needs random access; join streams with ChainDataset")
        self.cumulative_sizes = list(itertools.accumulate(map(len, self.datasets)))

    def __getitem__(self, index: int) -> T_co:
        if not -len(self) <= index < len(self):
            raise IndexError(f"index {index} is out of range for {len(self)} samples")
        index = index % len(self)
        part = bisect.bisect_right(self.cumulative_sizes, index)
        start = self.cumulative_sizes[part - 1] if part else 0
        sample: T_co = self.datasets[part][index - start]
        return sample

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


class ChainDataset(IterableDataset[T_co]):
    """One iterable dataset after another."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = datasets

    def __iter__(self) -> Iterator[T_co]:
        for dataset in self.datasets:
            if not is_iterable_dataset(dataset):
                raise TypeError("ChainDataset joins streams; join others with ConcatDataset")
            yield from dataset

    def __len__(self) -> int:
        return sum(map(len, self.datasets))


class Subset(Dataset[T_co]):
    """The samples of `dataset` at `indices`."""

    def __init__(self, dataset: Any, indices: Sequence[Any]) -> None:
        self.dataset = dataset
        self.indices = indices

    def __getitem__(self, index: Any) -> T_co:
        key = [self.indices[i] for i in index] if isinstance(index, list) else self.indices[index]
        sample: T_co = self.dataset[key]
        return sample

    def __getitems__(self, indices: Sequence[Any]) -> Any:
        if type(self).__getitem__ is not Subset.__getitem__:
            return [self[index] for index in indices]
        return _fetch_all(self.dataset, [self.indices[index] for index in indices])

    def __len__(self) -> int:
        return len(self.indices)


def _split_sizes(total: int, lengths: Sequence[float]) -> list[int]:
    if math.isclose(sum(lengths), 1) and sum(lengths) <= 1:
        if not all(0 <= share <= 1 for share in lengths):
            raise ValueError(f"the shares {list(lengths)} are not all between 0 and 1")
        sizes = [math.floor(total * share) for share in lengths]
        for i in range(total - sum(sizes)):
            sizes[i % len(sizes)] += 1
        if 0 in sizes:
            warnings.warn(f"split {sizes.index(0)} has no samples", stacklevel=3)
        return sizes
    if sum(lengths) != total or any(size < 0 or size != int(size) for size in lengths):
        raise ValueError(f"the lengths {list(lengths)} add up neither to 1 nor to {total} samples")
    return [int(size) for size in lengths]


def random_split(
    dataset: Any, lengths: Sequence[float], generator: Any = None
) -> list[Subset[Any]]:
    """Disjoint random subsets of the given sizes, or shares that add up to 1.

    Without a generator the split is always the same. A torch.Generator gives PyTorch's split.
    """
    sizes = _split_sizes(len(dataset), lengths)
    order = iter(permutation(len(dataset), generator))
    return [Subset(dataset, list(itertools.islice(order, size))) for size in sizes]

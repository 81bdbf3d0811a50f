"""The samplers of torch.utils.data, without PyTorch. None of them touches a global generator."""

from __future__ import annotations

import itertools
import operator
import sys
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any, Generic, TypeVar

from . import _C
from ._peers import is_torch_generator, rank_and_world
from ._random import Generator as Generator
from ._random import as_seed as as_seed

T_co = TypeVar("T_co", covariant=True)


def draw_seed(generator: Any) -> int:
    """From a torch.Generator, this is the draw that PyTorch's loader makes for its base seed."""
    if isinstance(generator, Generator):
        return generator._draw()
    if is_torch_generator(generator):
        torch = sys.modules["torch"]
        return int(torch.empty((), dtype=torch.int64).random_(generator=generator).item())
    raise TypeError(f"expected a headrace.Generator or a torch.Generator, found {generator!r}")


def indices_of(rule: _C.Sampler, seed: int, epoch: int) -> Iterator[int]:
    keys = _C.Keys(rule, seed, epoch, 4096, False)
    return itertools.chain.from_iterable(iter(keys.next_batch, []))


def permutation(size: int, generator: Any) -> Iterable[int]:
    if is_torch_generator(generator):
        order: list[int] = sys.modules["torch"].randperm(size, generator=generator).tolist()
        return order
    seed = 0 if generator is None else draw_seed(generator)
    # No loader reaches this epoch, so a split is unrelated to any order of the same seed.
    return indices_of(_C.random_sampler(size, False, size), seed, 2**64 - 1)


def positive(name: str, number: Any) -> int:
    if isinstance(number, bool) or not hasattr(number, "__index__") or number <= 0:
        raise ValueError(f"{name} must be a positive integer, not {number!r}")
    return operator.index(number)


def _flag(name: str, flag: Any, error: type[Exception] = ValueError) -> bool:
    if not isinstance(flag, bool):
        raise error(f"{name} must be True or False, not {flag!r}")
    return flag


class Sampler(Generic[T_co]):
    """Yields the keys of a dataset. Any iterable will do as well."""

    def __iter__(self) -> Iterator[T_co]:
        raise NotImplementedError(f"{type(self).__name__} must define __iter__")


class SequentialSampler(Sampler[int]):
    """Every index in order."""

    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.data_source)


class _Shuffling(Sampler[Any]):
    """Without a generator it follows its loader's seed and epoch, or alone, counts its own."""

    generator: Any = None
    _passes = 0

    def _rule(self) -> _C.Sampler:
        raise NotImplementedError

    def _keys(self, seed: int, epoch: int) -> Iterator[Any]:
        return indices_of(self._rule(), seed, epoch)

    def __iter__(self) -> Iterator[Any]:
        if self.generator is not None:
            return self._keys(draw_seed(self.generator), 0)
        self._passes += 1
        return self._keys(0, self._passes - 1)


class RandomSampler(_Shuffling):
    """`num_samples` random indices, by default each once."""

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Any = None,
    ) -> None:
        self.data_source = data_source
        self.replacement = _flag("replacement", replacement, TypeError)
        self._num_samples = num_samples
        self.generator = generator
        if num_samples is None and len(data_source) == 0:
            raise ValueError("cannot shuffle a dataset that has no samples")
        positive("num_samples", self.num_samples)

    @property
    def num_samples(self) -> int:
        """How many indices an epoch has."""
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def _rule(self) -> _C.Sampler:
        return _C.random_sampler(len(self.data_source), self.replacement, self.num_samples)

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(_Shuffling):
    """Each of `indices` once, in random order."""

    def __init__(self, indices: Sequence[Any], generator: Any = None) -> None:
        self.indices = indices
        self.generator = generator

    def _rule(self) -> _C.Sampler:
        return _C.random_sampler(len(self), False, len(self))

    def _keys(self, seed: int, epoch: int) -> Iterator[Any]:
        return map(self.indices.__getitem__, super()._keys(seed, epoch))

    def __len__(self) -> int:
        return len(self.indices)


class WeightedRandomSampler(_Shuffling):
    """`num_samples` indices, each drawn in proportion to its weight."""

    def __init__(
        self,
        weights: Sequence[float],
        num_samples: int,
        replacement: bool = True,
        generator: Any = None,
    ) -> None:
        self.weights = weights
        self.num_samples = positive("num_samples", num_samples)
        self.replacement = _flag("replacement", replacement)
        self.generator = generator
        self._rule()

    def _rule(self) -> _C.Sampler:
        weights = self.weights.tolist() if hasattr(self.weights, "tolist") else list(self.weights)
        try:
            return _C.weighted_sampler(weights, self.num_samples, self.replacement)
        except TypeError:
            raise ValueError("weights must be a flat sequence of numbers") from None

    def __len__(self) -> int:
        return self.num_samples


class DistributedSampler(Sampler[int]):
    """One rank's share of a dataset. As in PyTorch, the order changes only with `set_epoch`."""

    def __init__(
        self,
        dataset: Sized,
        num_replicas: int | None = None,
        rank: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
    ) -> None:
        if rank is None or num_replicas is None:
            job = rank_and_world()
            if job is None:
                raise ValueError("give num_replicas and rank, or set WORLD_SIZE and RANK")
            rank = job[0] if rank is None else rank
            num_replicas = job[1] if num_replicas is None else num_replicas
        if not 0 <= rank < num_replicas:
            raise ValueError(f"rank must be from 0 to {num_replicas - 1}, not {rank}")
        self.dataset = dataset
        self.num_replicas = num_replicas
        self.rank = rank
        self.shuffle = shuffle
        self.seed = seed
        self.drop_last = drop_last
        self.epoch = 0
        self.num_samples = len(self._rule())
        self.total_size = self.num_samples * num_replicas

    def _rule(self) -> _C.Sampler:
        return _C.distributed_sampler(
            len(self.dataset), self.num_replicas, self.rank, self.shuffle, self.drop_last
        )

    def set_epoch(self, epoch: int) -> None:
        """Chooses the order. Every rank must choose the same."""
        self.epoch = epoch

    def __iter__(self) -> Iterator[int]:
        return indices_of(self._rule(), as_seed(self.seed), as_seed(self.epoch))

    def __len__(self) -> int:
        return self.num_samples


class BatchSampler(Sampler[list[Any]]):
    """Lists of `batch_size` keys from another sampler."""

    def __init__(self, sampler: Iterable[Any], batch_size: int, drop_last: bool) -> None:
        self.sampler = sampler
        self.batch_size = positive("batch_size", batch_size)
        self.drop_last = _flag("drop_last", drop_last)

    def __iter__(self) -> Iterator[list[Any]]:
        keys = iter(self.sampler)
        least = self.batch_size if self.drop_last else 1
        while len(batch := list(itertools.islice(keys, self.batch_size))) >= least:
            yield batch

    def __len__(self) -> int:
        return count_batches(len(self.sampler), self.batch_size, self.drop_last)  # type: ignore[arg-type]


def count_batches(samples: int, batch_size: int, drop_last: bool) -> int:
    return samples // batch_size if drop_last else -(-samples // batch_size)

"""What can be told of a loader's sampler, headrace's, PyTorch's or a user's, without running it."""

from __future__ import annotations

from typing import Any

from .. import _sampler, _samples
from .._dataset import is_iterable_dataset
from .._peers import torch_data
from .._stateful import is_stateful
from ..datapipes._pipe import DataPipe
from .generators import Generators


def is_stock(thing: object, name: str) -> bool:
    """Whether it is exactly headrace's or PyTorch's sampler of this name, and so does no more."""
    return type(thing) in (getattr(_sampler, name), torch_data(name))


def unwrap(loader: Any) -> tuple[Any, int, bool]:
    """The source of keys, the batch size (0 if the source yields batches), and `drop_last`."""
    batches = loader.batch_sampler
    if batches is None:
        return loader.sampler, 1, False
    if is_stock(batches, "BatchSampler"):
        return batches.sampler, batches.batch_size, batches.drop_last
    return batches, 0, False


def covers(source: Any, dataset: Any) -> bool:
    """Whether `source` may draw any sample, so that none of the dataset is held out from it."""
    if is_stock(source, "DistributedSampler"):
        return source.dataset is dataset
    whole = is_stock(source, "SequentialSampler") or is_stock(source, "RandomSampler")
    return whole and source.data_source is dataset


def follows_the_loader(source: Any) -> bool:
    """Whether it is a random sampler of ours with no generator of its own."""
    ours = (_sampler.RandomSampler, _sampler.SubsetRandomSampler, _sampler.WeightedRandomSampler)
    return type(source) in ours and source.generator is None


def share_of(source: Any) -> tuple[int, int] | None:
    """The rank and world size of a sampler that shards: PyTorch's, ours or Accelerate's."""
    for names in (("rank", "num_replicas"), ("process_index", "num_processes")):
        rank, world = (getattr(source, name, None) for name in names)
        if isinstance(rank, int) and isinstance(world, int) and 0 <= rank < world:
            return rank, world
    return None


def _is_stored(source: Any) -> bool:
    return isinstance(source, (list, tuple, range)) or hasattr(source, "__array__")


def may_draw_midway(source: Any) -> bool:
    """Whether, after its first key, it may draw from a generator that the caller shares."""
    if is_stock(source, "RandomSampler"):
        return type(source) is not _sampler.RandomSampler and source.generator is not None
    at_once = ("Sequential", "SubsetRandom", "WeightedRandom", "Distributed")
    return not _is_stored(source) and not any(
        is_stock(source, f"{name}Sampler") for name in at_once
    )


def is_known(source: Any) -> bool:
    """Whether its order is decided by its arguments, its epoch and the generators alone."""
    names = ("Sequential", "Random", "SubsetRandom", "WeightedRandom", "Distributed")
    return _is_stored(source) or any(is_stock(source, f"{name}Sampler") for name in names)


def describe(source: Any) -> str:
    """What a saved state must agree with. Other samplers' lengths may change with the epoch."""
    name = _samples.function_name(type(source))
    if is_stock(source, "DistributedSampler"):
        return f"{name}({len(source)}, shuffle={source.shuffle}, seed={source.seed})"
    return f"{name}({len(source)})" if is_known(source) else name


def is_replicated(loader: Any) -> bool:
    """Whether each worker reads a copy of the dataset from start to end."""
    return is_iterable_dataset(loader.dataset) and not isinstance(loader.dataset, DataPipe)


def generators_of(loader: Any) -> Generators:
    source = unwrap(loader)[0]
    # A batch sampler draws through the sampler that it holds.
    owner = source if hasattr(source, "generator") else getattr(source, "sampler", None)
    return Generators(loader.generator, getattr(owner, "generator", None))


def may_draw_unseen(loader: Any) -> bool:
    """Whether only running the sampler would tell which generators it draws from."""
    source = unwrap(loader)[0]
    return not (is_iterable_dataset(loader.dataset) or is_known(source) or is_stateful(source))

"""Turns a loader's sampler into the keys of one epoch, natively wherever the order allows."""

from __future__ import annotations

import sys
from typing import Any

from . import _C, _sampler
from ._peers import torch_data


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


def _follower(source: Any, seeded: bool) -> _sampler._Shuffling | None:
    """The same of PyTorch's, which use its global generator, if the loader is `seeded`."""
    if follows_the_loader(source):
        return source  # type: ignore[no-any-return]
    if not seeded or getattr(source, "generator", None) is not None:
        return None
    if is_stock(source, "RandomSampler"):
        return _sampler.RandomSampler(source.data_source, source.replacement, source.num_samples)
    if is_stock(source, "SubsetRandomSampler"):
        return _sampler.SubsetRandomSampler(source.indices)
    if is_stock(source, "WeightedRandomSampler"):
        return _sampler.WeightedRandomSampler(source.weights, len(source), source.replacement)
    return None


def _torch_shuffle(source: Any) -> _C.Sampler | None:
    """The draws of PyTorch's `shuffle=True`, without the list that it makes of each epoch."""
    if type(source) is not torch_data("RandomSampler") or source.generator is not None:
        return None
    torch, size = sys.modules["torch"], len(source.data_source)
    if source.replacement or len(source) != size:
        return None

    def draw() -> Any:
        seed = _sampler.draw_seed(torch.default_generator)
        return torch.randperm(size, generator=torch.Generator().manual_seed(seed), device="cpu")

    return _C.drawn_sampler(size, draw)


def share_of(source: Any) -> tuple[int, int] | None:
    """The rank and world size of a sampler that shards: PyTorch's, ours or Accelerate's."""
    for names in (("rank", "num_replicas"), ("process_index", "num_processes")):
        rank, world = (getattr(source, name, None) for name in names)
        if isinstance(rank, int) and isinstance(world, int) and 0 <= rank < world:
            return rank, world
    return None


def _may_draw_midway(source: Any) -> bool:
    """Whether, after its first key, it may draw from a generator that the caller shares."""
    if is_stock(source, "RandomSampler"):
        return type(source) is not _sampler.RandomSampler and source.generator is not None
    at_once = ("Sequential", "SubsetRandom", "WeightedRandom", "Distributed")
    stored = isinstance(source, (list, tuple, range)) or hasattr(source, "__array__")
    return not stored and not any(is_stock(source, f"{name}Sampler") for name in at_once)


def keys_of(loader: Any, opened: Any, seed: int, epoch: int, *, as_index: bool) -> _C.Keys:
    """`opened` is the iterator of a sampler that is not a stock one, if that has been started."""
    source, batch_size, drop_last = unwrap(loader)
    follower = (
        _follower(source, loader.seed is not None or not loader._is_torch_loader)
        if batch_size
        else None
    )
    if batch_size and is_stock(source, "SequentialSampler"):
        keys = _C.Keys(_C.sequential_sampler(len(source)), 0, 0, batch_size, drop_last)
    elif isinstance(follower, _sampler.SubsetRandomSampler):
        keys = _C.Keys(follower._keys(seed, epoch), batch_size, drop_last, as_index)
    elif follower is not None:
        keys = _C.Keys(follower._rule(), seed, epoch, batch_size, drop_last)
    elif batch_size and (shuffle := _torch_shuffle(source)) is not None:
        keys = _C.Keys(shuffle, 0, 0, batch_size, drop_last)
    else:
        keys = _C.Keys(source if opened is None else opened, batch_size, drop_last, as_index)
    keys.rank, keys.world_size = share_of(source) or (0, 1)
    keys.steady = loader._draws_like_torch() and follower is None and _may_draw_midway(source)
    return keys

"""Turns a loader's sampler into the keys of one epoch, natively wherever the order allows."""

from __future__ import annotations

import itertools
import numbers
import sys
from typing import TYPE_CHECKING, Any

from . import _C, _errors, _sampler, _samples
from ._dataset import is_iterable_dataset
from ._generators import GLOBAL, Generators
from ._peers import torch_data
from ._sampling import Sampling
from ._stateful import is_stateful
from .datapipes._pipe import DataPipe

if TYPE_CHECKING:
    from ._progress import Lap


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


def _torch_shuffle(source: Any, notes: dict[str, Any]) -> _C.Sampler | None:
    """The draws of PyTorch's `shuffle=True`, without the list that it makes of each epoch."""
    if type(source) is not torch_data("RandomSampler") or source.generator is not None:
        return None
    torch, size = sys.modules["torch"], len(source.data_source)
    if source.replacement or len(source) != size:
        return None

    def draw() -> Any:
        if "shuffle" not in notes:
            notes["shuffle"] = _sampler.draw_seed(torch.default_generator)
        generator = torch.Generator().manual_seed(notes["shuffle"])
        return torch.randperm(size, generator=generator, device="cpu")

    return _C.drawn_sampler(size, draw)


def share_of(source: Any) -> tuple[int, int] | None:
    """The rank and world size of a sampler that shards: PyTorch's, ours or Accelerate's."""
    for names in (("rank", "num_replicas"), ("process_index", "num_processes")):
        rank, world = (getattr(source, name, None) for name in names)
        if isinstance(rank, int) and isinstance(world, int) and 0 <= rank < world:
            return rank, world
    return None


def _is_stored(source: Any) -> bool:
    return isinstance(source, (list, tuple, range)) or hasattr(source, "__array__")


def _may_draw_midway(source: Any) -> bool:
    """Whether, after its first key, it may draw from a generator that the caller shares."""
    if is_stock(source, "RandomSampler"):
        return type(source) is not _sampler.RandomSampler and source.generator is not None
    at_once = ("Sequential", "SubsetRandom", "WeightedRandom", "Distributed")
    return not _is_stored(source) and not any(
        is_stock(source, f"{name}Sampler") for name in at_once
    )


def _is_known(source: Any) -> bool:
    """Whether its order is decided by its arguments, its epoch and the generators alone."""
    names = ("Sequential", "Random", "SubsetRandom", "WeightedRandom", "Distributed")
    return _is_stored(source) or any(is_stock(source, f"{name}Sampler") for name in names)


def describe(source: Any) -> str:
    """What a saved state must agree with. Other samplers' lengths may change with the epoch."""
    name = _samples.function_name(type(source))
    if is_stock(source, "DistributedSampler"):
        return f"{name}({len(source)}, shuffle={source.shuffle}, seed={source.seed})"
    return f"{name}({len(source)})" if _is_known(source) else name


def is_replicated(loader: Any) -> bool:
    """Whether each worker reads a copy of the dataset from start to end."""
    return is_iterable_dataset(loader.dataset) and not isinstance(loader.dataset, DataPipe)


def _parts(loader: Any) -> list[Any]:
    inner = getattr(loader.batch_sampler, "sampler", None)
    return [loader.sampler, loader.batch_sampler, inner, loader.dataset]


def _takes_epoch(part: Any) -> bool:
    tell = getattr(part, "set_epoch", None)
    # A pipe's own is for other loaders than this.
    return callable(tell) and getattr(tell, "__func__", None) is not DataPipe.set_epoch


def tell_epoch(loader: Any, epoch: int) -> None:
    for part in {id(part): part for part in _parts(loader)}.values():
        if _takes_epoch(part):
            part.set_epoch(epoch)


def epochs_of(loader: Any) -> list[int | None]:
    """What each sampler and the dataset was last told by `set_epoch`, or [] if none shows it."""
    told = [getattr(it, "epoch", None) if _takes_epoch(it) else None for it in _parts(loader)]
    epochs = [int(epoch) if isinstance(epoch, numbers.Integral) else None for epoch in told]
    return epochs if any(epoch is not None for epoch in epochs) else []


def next_epochs(at_start: list[int | None], now: list[int | None]) -> list[int | None]:
    """Those that Lightning will give the samplers, only after it has asked for an iterator."""
    return [None if epoch is None else epoch + 1 for epoch in at_start[:-1]] + now[-1:]


def restore_epochs(loader: Any, epochs: list[int | None]) -> None:
    for part, epoch in zip(_parts(loader), epochs, strict=False):
        if epoch is not None and _takes_epoch(part) and getattr(part, "epoch", None) != epoch:
            part.set_epoch(epoch)


def drawn_from(notes: dict[str, Any]) -> set[str]:
    """The global generators that a sampler drew from, by the notes of an epoch."""
    return {name for states in notes.get("draws", {}).values() for name in states} & {*GLOBAL}


def warn_of_replay(thing: Any) -> None:
    _errors.warn(
        f"{type(thing).__name__} has no state_dict and load_state_dict, so it is read again up to "
        "where the state was saved. That takes time, and is exact only if it gives the same "
        "items as it did then."
    )


def generators_of(loader: Any) -> Generators:
    source = unwrap(loader)[0]
    # A batch sampler draws through the sampler that it holds.
    owner = source if hasattr(source, "generator") else getattr(source, "sampler", None)
    return Generators(loader.generator, getattr(owner, "generator", None))


def may_draw_unseen(loader: Any) -> bool:
    """Whether only running the sampler would tell which generators it draws from."""
    source = unwrap(loader)[0]
    return not (is_iterable_dataset(loader.dataset) or _is_known(source) or is_stateful(source))


def sampling_of(loader: Any, notes: dict[str, Any]) -> Sampling:
    source = unwrap(loader)[0]
    generators = generators_of(loader)
    watched = [*generators.private]
    if not _is_known(source):
        watched += GLOBAL
    elif "Random" in type(source).__name__:
        watched.append("torch")
    return Sampling(source, generators, watched, notes.setdefault("draws", {}))


def _python_keys(loader: Any, sampling: Sampling, lap: Lap, *, as_index: bool) -> _C.Keys:
    source, batch_size, drop_last = unwrap(loader)
    lap.notes["python_keys"] = True
    if lap.restored is not None and lap.restored["cursor"] is not None:
        sampling.resume(lap.restored["cursor"])
    elif lap.restored is not None:
        if not _is_known(source):
            warn_of_replay(source)
        count = lap.restored["samples" if batch_size else "batches"]
        sampling.replay(count, prefetched=lap.prefetched)
    save = None if _is_known(source) else sampling.save
    return _C.Keys(sampling, batch_size, drop_last, as_index, save)


def keys_of(
    loader: Any, sampling: Sampling, lap: Lap, seed: int, epoch: int, *, as_index: bool
) -> _C.Keys:
    """They start where `lap` was restored to, if it was."""
    source, batch_size, drop_last = unwrap(loader)
    follower = (
        _follower(source, loader.seed is not None or not loader._is_torch_loader)
        if batch_size
        else None
    )
    if batch_size and is_stock(source, "SequentialSampler"):
        keys = _C.Keys(_C.sequential_sampler(len(source)), 0, 0, batch_size, drop_last)
    elif isinstance(follower, _sampler.SubsetRandomSampler):
        done = 0 if lap.restored is None else lap.restored["samples"]
        rest = itertools.islice(follower._keys(seed, epoch), done, None)
        keys = _C.Keys(rest, batch_size, drop_last, as_index, None)
    elif follower is not None:
        keys = _C.Keys(follower._rule(), seed, epoch, batch_size, drop_last)
    elif batch_size and type(source) is _sampler.DistributedSampler:
        seeds = _sampler.as_seed(source.seed), _sampler.as_seed(source.epoch)
        keys = _C.Keys(source._rule(), *seeds, batch_size, drop_last)
    elif batch_size and (shuffle := _torch_shuffle(source, lap.notes)) is not None:
        keys = _C.Keys(shuffle, 0, 0, batch_size, drop_last)
    else:
        keys = _python_keys(loader, sampling, lap, as_index=as_index)
    keys.rank, keys.world_size = share_of(source) or (0, 1)
    keys.steady = loader._draws_like_torch() and follower is None and _may_draw_midway(source)
    return keys

"""Turns a loader's sampler into the keys of one epoch, natively wherever the order allows."""

from __future__ import annotations

import itertools
import sys
from typing import Any

from .. import _C, _sampler
from .._peers import torch_data
from .epoch_run import EpochRun
from .generators import GLOBAL
from .samplers import (
    follows_the_loader,
    generators_of,
    is_known,
    is_stock,
    may_draw_midway,
    share_of,
    unwrap,
)
from .sampling import Sampling, warn_of_replay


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


def sampling_of(loader: Any, notes: dict[str, Any]) -> Sampling:
    source = unwrap(loader)[0]
    generators = generators_of(loader)
    watched = [*generators.private]
    if not is_known(source):
        watched += GLOBAL
    elif "Random" in type(source).__name__:
        watched.append("torch")
    return Sampling(source, generators, watched, notes.setdefault("draws", {}))


def _python_keys(loader: Any, sampling: Sampling, run: EpochRun, *, as_index: bool) -> _C.Keys:
    source, batch_size, drop_last = unwrap(loader)
    run.notes["python_keys"] = True
    if run.restored is not None and run.restored["cursor"] is not None:
        sampling.resume(run.restored["cursor"])
    elif run.restored is not None:
        if not is_known(source):
            warn_of_replay(source)
        count = run.restored["samples" if batch_size else "batches"]
        sampling.replay(count, prefetched=run.prefetched)
    save = None if is_known(source) else sampling.save
    return _C.Keys(sampling, batch_size, drop_last, as_index, save)


def keys_of(
    loader: Any, sampling: Sampling, run: EpochRun, seed: int, epoch: int, *, as_index: bool
) -> _C.Keys:
    """They start where `run` was restored to, if it was."""
    source, batch_size, drop_last = unwrap(loader)
    follower = (
        _follower(source, loader.seed is not None or not loader._is_torch_loader)
        if batch_size
        else None
    )
    if batch_size and is_stock(source, "SequentialSampler"):
        keys = _C.Keys(_C.sequential_sampler(len(source)), 0, 0, batch_size, drop_last)
    elif isinstance(follower, _sampler.SubsetRandomSampler):
        done = 0 if run.restored is None else run.restored["samples"]
        rest = itertools.islice(follower._keys(seed, epoch), done, None)
        keys = _C.Keys(rest, batch_size, drop_last, as_index, None)
    elif follower is not None:
        keys = _C.Keys(follower._rule(), seed, epoch, batch_size, drop_last)
    elif batch_size and type(source) is _sampler.DistributedSampler:
        seeds = _sampler.as_seed(source.seed), _sampler.as_seed(source.epoch)
        keys = _C.Keys(source._rule(), *seeds, batch_size, drop_last)
    elif batch_size and (shuffle := _torch_shuffle(source, run.notes)) is not None:
        keys = _C.Keys(shuffle, 0, 0, batch_size, drop_last)
    else:
        keys = _python_keys(loader, sampling, run, as_index=as_index)
    keys.rank, keys.world_size = share_of(source) or (0, 1)
    keys.steady = loader._draws_like_torch() and follower is None and may_draw_midway(source)
    return keys

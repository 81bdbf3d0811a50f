"""The samplers and datasets that have a `set_epoch` of their own, and what they were told."""

from __future__ import annotations

import numbers
from typing import Any

from ..datapipes._pipe import DataPipe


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

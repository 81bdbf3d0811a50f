"""What `iter(loader)` returns."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Sized
from typing import Any, Self

from .. import _C
from . import placing
from .epoch_run import EpochRun


def _next_on(epoch: _C.Epoch, gpu: int, then: placing.Then | None) -> Any:
    stream = placing.stream_of_torch(gpu)
    return epoch.next(then) if stream is None else epoch.next_for(then, stream)


class Iterator:
    """One epoch. Dropping it stops its workers, unless they are persistent."""

    def __init__(
        self, loader: Sized, epoch: _C.Epoch, then: placing.Then | None, gpu: int | None
    ) -> None:
        self._loader = loader
        self._next = epoch.next if gpu is None else functools.partial(_next_on, epoch, gpu)
        self._then = then

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return self._next(self._then)

    def __len__(self) -> int:
        return len(self._loader)


class TrailedIterator(Iterator):
    """For a consumer that may hold a batch which it has not used yet."""

    run: EpochRun

    def __next__(self) -> Any:
        with contextlib.suppress(Exception):
            self.run.trail = [*self.run.trail[-1:], self.run.position() or {}]
        return super().__next__()

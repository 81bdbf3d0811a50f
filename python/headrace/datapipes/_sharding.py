"""The pipes that split an epoch between ranks, and those that go with them."""

from __future__ import annotations

import operator
from typing import Any

from .. import _C
from .._peers import process_group
from ._stages import _Stage

_REMAINDERS = ("pad", "drop", "uneven")


class Sharder(_Stage):
    """One rank's share of each epoch: every `world_size`-th sample, from `rank` on.

    Those two come by default from torch.distributed, or from the variables of torchrun, Open MPI
    or Slurm. Where the samples do not go round, "pad" repeats the first ones, "drop" leaves out
    the last ones, and "uneven" gives some ranks one fewer. With `mark`, each sample says whether
    it is padding: a dict in that field, and anything else in one more item of a tuple.
    """

    def __init__(
        self,
        datapipe: Any,
        rank: int | None = None,
        world_size: int | None = None,
        remainder: str = "pad",
        *,
        mark: str | None = None,
    ) -> None:
        if remainder not in _REMAINDERS:
            raise ValueError(f"remainder must be 'pad', 'drop' or 'uneven', not {remainder!r}")
        if mark is not None and not (isinstance(mark, str) and mark):
            raise TypeError(f"mark must be the name of a field, not {mark!r}")
        if (group := process_group()) is not None:
            rank = group.get_rank() if rank is None else rank
            world_size = group.get_world_size() if world_size is None else world_size
        self.rank = None if rank is None else operator.index(rank)
        self.world_size = None if world_size is None else operator.index(world_size)
        self.remainder = remainder
        self.mark = mark
        super().__init__(datapipe)

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        remainder = _REMAINDERS.index(self.remainder)
        sharded = _C.shard_pipe(pipe, self.rank, self.world_size, remainder, self.mark or "")
        # Read once, since a worker on another machine has other variables.
        self.rank, self.world_size = _C.last_share(sharded)
        return sharded


class BlockShuffler(_Stage):
    """Reorders each epoch in runs of `block` neighbours, `lanes` of which are read side by side."""

    def __init__(self, datapipe: Any, block: int, lanes: int = 24) -> None:
        self.block = operator.index(block)
        self.lanes = operator.index(lanes)
        super().__init__(datapipe)
        self._shuffles = True

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        return _C.block_shuffle_pipe(pipe, self.block, self.lanes)


class FixedLength(_Stage):
    """Exactly `length` samples an epoch. An input that has fewer starts again."""

    def __init__(self, datapipe: Any, length: int) -> None:
        self.length = operator.index(length)
        super().__init__(datapipe)

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        return _C.fixed_length_pipe(pipe, self.length)

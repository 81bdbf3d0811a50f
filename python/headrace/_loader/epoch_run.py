"""One epoch of a loader, as its saved state needs to know it."""

from __future__ import annotations

import dataclasses
from typing import Any

from .. import _C
from .generators import GLOBAL


@dataclasses.dataclass
class EpochRun:
    """An epoch that has been started, or that was restored and has no bookmark yet."""

    epoch: int
    # What was drawn for it, and must not be drawn again.
    notes: dict[str, Any]
    restored: dict[str, Any] | None = None
    # Whether the run that saved it had drawn keys ahead.
    prefetched: bool = False
    bookmark: _C.Bookmark | None = None
    # Python's part of the state just before it began, if it began in this process.
    before: dict[str, Any] | None = None
    # For a consumer that reads one batch ahead: the last two positions from which it asked.
    trail: list[dict[str, Any]] = dataclasses.field(default_factory=list)

    def position(self) -> dict[str, Any] | None:
        return self.restored if self.bookmark is None else self.bookmark.position()

    def is_unused(self) -> bool:
        return self.bookmark is None or self.bookmark.is_untouched() or len(self.trail) == 1

    def is_finished(self) -> bool:
        return self.bookmark is not None and self.bookmark.is_finished()

    def drawn_from(self) -> set[str]:
        """The global generators that its sampler drew from."""
        draws = self.notes.get("draws", {})
        return {name for states in draws.values() for name in states} & {*GLOBAL}

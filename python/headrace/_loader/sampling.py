"""One epoch's pass over a sampler that is written in Python, and how it is taken up again."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from .. import _errors
from .._stateful import Pass, skip
from .generators import GLOBAL, Generators


def warn_of_replay(thing: Any) -> None:
    _errors.warn(
        f"{type(thing).__name__} has no state_dict and load_state_dict, so it is read again up to "
        "where the state was saved. That takes time, and is exact only if it gives the same "
        "items as it did then."
    )


class Sampling:
    """A sampler without a state is replayed, from the generators as it found them.

    It may draw when it is opened, and again for its first key. `draws` gets, for each of those two
    moments, the earlier states of those of the `watched` generators that it drew from.
    """

    def __init__(
        self, source: Any, generators: Generators, watched: Sequence[str], draws: dict[str, Any]
    ) -> None:
        self._source = source
        self._generators = generators
        self._watched = watched
        self._draws = draws
        self._pass: Pass | None = None
        self._rest: Iterator[Any] | None = None

    @contextlib.contextmanager
    def _watching(self, moment: str) -> Iterator[None]:
        before = self._generators.save(self._watched)
        yield
        after = self._generators.save(self._watched)
        # One that is the sampler's alone may be drawn from at any time.
        self._draws[moment] = {
            name: state
            for name, state in before.items()
            if state != after[name] or (moment == "first" and name not in GLOBAL)
        }

    def open(self) -> Pass:
        with self._watching("open"):
            self._pass = Pass(self._source)
        return self._pass

    def __iter__(self) -> Iterator[Any]:
        if self._rest is not None:
            return self._rest
        opened = self._pass or self.open()
        with self._watching("first"):
            head = list(itertools.islice(opened.iterator, 1))
        if opened.has_state:
            self._draws.clear()
        return itertools.chain(head, opened.iterator) if head else iter(())

    def save(self, taken: int, ended: bool) -> dict[str, Any] | None:
        opened = self._pass
        return opened.save(taken, ended) if opened is not None and opened.has_state else None

    def resume(self, record: dict[str, Any]) -> None:
        self._pass = Pass(self._source, record)
        self._pass.has_state = True
        self._rest = self._pass.iterator

    def replay(self, count: int, *, prefetched: bool) -> None:
        """Passes over `count` items. `prefetched` says that the run had drawn more than those."""
        generators = self._generators
        now = generators.save(name for name in self._watched if name in GLOBAL)
        generators.restore(self._draws.get("open", {}))
        self._pass = Pass(self._source)
        generators.restore(self._draws.get("first", {}))
        head = list(itertools.islice(self._pass.iterator, 1))
        started = generators.save(now)
        self._rest = itertools.chain(head, self._pass.iterator)
        if not skip(self._rest, count):
            raise _errors.DataError(
                f"{type(self._source).__name__} has fewer than the {count} items that it had "
                "given when the state was saved"
            )
        # One that it draws from all along is where it should be, and was saved too far ahead.
        ended = generators.save(now) if prefetched else started
        generators.restore({name: it for name, it in now.items() if started[name] == ended[name]})

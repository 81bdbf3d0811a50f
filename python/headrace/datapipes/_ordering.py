"""The stages that count, repeat and join pipes. Each input and pass has its own order and draws."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from typing import Any

from .. import _C
from ._foreign import shuffles
from ._pipe import native_of
from ._stages import _choice, _Stage


class Header(_Stage):
    """The first `limit` samples."""

    def __init__(self, datapipe: Any, limit: int) -> None:
        self.limit = operator.index(limit)
        super().__init__(datapipe)

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        return pipe.take(self.limit)


class Skipper(_Stage):
    """All but the first `count` samples."""

    def __init__(self, datapipe: Any, count: int) -> None:
        self.count = operator.index(count)
        super().__init__(datapipe)

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        return pipe.skip(self.count)


class Cycler(_Stage):
    """`count` passes over the input, or passes without end."""

    def __init__(self, datapipe: Any, count: int | None = None) -> None:
        self.count = None if count is None else operator.index(count)
        super().__init__(datapipe)

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        return pipe.repeat(self.count)


class Enumerator(_Stage):
    """`(index, sample)` pairs."""

    def __init__(self, datapipe: Any, starting_index: int = 0) -> None:
        self.starting_index = operator.index(starting_index)
        super().__init__(datapipe)

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        return pipe.enumerate(self.starting_index)


class _Join(_Stage):
    def __init__(self, *datapipes: Any) -> None:
        if not datapipes:
            raise ValueError(f"{type(self).__name__} needs at least one pipe")
        self.datapipes = datapipes
        super().__init__(datapipes[0])
        self._shuffles = any(map(shuffles, datapipes))

    def _others(self) -> list[_C.Pipe]:
        return [native_of(other) for other in self.datapipes[1:]]


class Concater(_Join):
    """One pipe after another."""

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        return pipe.concat(self._others())


class Zipper(_Join):
    """Tuples of a sample of each pipe, until the shortest ends."""

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        return pipe.zip(self._others())


class MultiplexerLongest(_Join):
    """A sample of each pipe in turn. One that has ended is passed over."""

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        return pipe.interleave(self._others())


class SampleMultiplexer(_Join):
    """Draws each sample from one of the pipes, by their weights.

    They come as a dict of pipes to weights, or as pairs. On drawing one that has ended, "drain"
    goes on with the others, "stop" ends, and "restart" starts it again until all have ended once.
    """

    def __init__(
        self,
        pipes_to_weights_dict: Mapping[Any, float] | Iterable[tuple[Any, float]],
        seed: int = 0,
        *,
        on_end: str = "drain",
    ) -> None:
        given = pipes_to_weights_dict
        pairs = list(given.items() if isinstance(given, Mapping) else given)
        self.weights = [float(weight) for _, weight in pairs]
        self.seed = operator.index(seed)
        self._on_end = _choice("on_end", on_end, ("drain", "stop", "restart"))
        super().__init__(*(pipe for pipe, _ in pairs))

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        return pipe.mix(self._others(), self.weights, self._on_end, self.seed % 2**64)

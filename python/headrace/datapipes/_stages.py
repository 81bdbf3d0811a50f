"""The pipes that have an input, which may be a pipe, a dataset or any iterable."""

from __future__ import annotations

import operator
import os
from collections.abc import Callable, Iterable
from typing import Any

from .. import _C
from .._collate import Collate, default_collate
from .._seeding import GlobalGenerators
from ..transforms._lowering import native_transform
from ._foreign import mark_as_stream, shuffles
from ._pipe import DataPipe, Key, native_of, overrides
from ._sources import Paths


def _keys(key: Key | Iterable[Key] | None) -> list[Key]:
    if key is None:
        return []
    keys = [key] if isinstance(key, str) or not isinstance(key, Iterable) else list(key)
    if not keys:
        raise ValueError("key must name at least one field, or be None for the whole sample")
    return [str(one) if isinstance(one, str) else operator.index(one) for one in keys]


def _checked(function: Callable[[Any], Any], stage: str) -> Callable[[Any], Any]:
    if not callable(function):
        raise TypeError(f"{stage} needs a function, not {type(function).__name__}")
    return function


def _choice(argument: str, given: str, choices: tuple[str, ...]) -> int:
    if given not in choices:
        raise ValueError(
            f"{argument} must be one of {', '.join(map(repr, choices))}, not {given!r}"
        )
    return choices.index(given)


def _seed_generators(seed: int) -> Callable[[], None]:
    generators = GlobalGenerators()
    generators.save()
    generators.seed(seed)
    return generators.restore


class _Stage(DataPipe):
    def __init__(self, datapipe: Any) -> None:
        self.datapipe = datapipe
        self._shuffles = isinstance(self, Shuffler) or shuffles(datapipe)
        # A wrong argument is then reported where it was written.
        if not self._build().has_random_access():
            mark_as_stream(self)

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        raise NotImplementedError

    def _build(self) -> _C.Pipe:
        return self._add_to(native_of(self.datapipe))


class LoadFilesFromDisk(_Stage):
    """A `(path, stream)` pair for each path. A file is not opened until it is read.

    In a plain list, globs and brace ranges are expanded.
    """

    def __init__(self, datapipe: Any) -> None:
        listed = type(datapipe) in (list, tuple)
        if listed and all(isinstance(path, (str, os.PathLike)) for path in datapipe):
            datapipe = Paths(datapipe)
        super().__init__(datapipe)

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        return pipe.load_files()


class Shuffler(_Stage):
    """Reorders each epoch: wholly, or through a buffer that also permutes the archives upstream."""

    def __init__(self, datapipe: Any, buffer_size: int | None = None) -> None:
        self.buffer_size = None if buffer_size is None else operator.index(buffer_size)
        super().__init__(datapipe)

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        return pipe.shuffle(self.buffer_size)


class Mapper(_Stage):
    """Applies `fn` to each sample, or to its field `key`. Several keys share their draws."""

    def __init__(
        self, datapipe: Any, fn: Callable[[Any], Any], key: Key | Iterable[Key] | None = None
    ) -> None:
        self.fn = _checked(fn, "map()")
        self._keys = _keys(key)
        super().__init__(datapipe)

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        transform = native_transform(self.fn)
        if len(self._keys) > 1:
            transform = _C.seeded(transform, _seed_generators)
        return pipe.map(transform, self._keys)


class Filter(_Stage):
    """Keeps the samples for which `filter_fn` is true, given each or its field `key`.

    Of a dict or a tuple, only the fields that it takes are read and decoded.
    """

    def __init__(
        self, datapipe: Any, filter_fn: Callable[[Any], Any], key: Key | None = None
    ) -> None:
        self.filter_fn = _checked(filter_fn, "filter()")
        self._keys = _keys(key)
        super().__init__(datapipe)

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        return pipe.filter(self.filter_fn, self._keys)


class InMemoryCacheHolder(_Stage):
    """Keeps samples, read and decoded, until they fill `max_bytes` that all workers share.

    It refuses random stages before it, and trusts that functions there draw nothing.
    """

    def __init__(self, datapipe: Any, max_bytes: int = 2**30) -> None:
        self._store = _C.SampleStore(operator.index(max_bytes))
        super().__init__(datapipe)

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        return pipe.cache(self._store)


class Batcher(_Stage):
    """Lists of `batch_size` samples. The last is shorter, unless `drop_last` leaves it out."""

    def __init__(self, datapipe: Any, batch_size: int, drop_last: bool = False) -> None:
        self.batch_size = operator.index(batch_size)
        self.drop_last = bool(drop_last)
        super().__init__(datapipe)

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        return pipe.batch(self.batch_size, self.drop_last)


class Collator(_Stage):
    """Stacks each list of samples: strictly, or with a `Collate` or another function."""

    def __init__(self, datapipe: Any, collate_fn: Callable[[Any], Any] | None = None) -> None:
        strict = collate_fn is None or collate_fn is default_collate
        self.collate_fn = Collate() if strict or collate_fn is None else collate_fn
        super().__init__(datapipe)

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        function = _checked(self.collate_fn, "collate()")
        if isinstance(function, Collate) and not overrides(function, Collate, "__call__"):
            return pipe.collate(function._native())
        return pipe.map(_C.python_transform(function, "headrace"), [])

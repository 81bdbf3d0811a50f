"""The pipes that have no input."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import Any

from .. import _C, _paths
from ._foreign import mark_as_stream
from ._pipe import DataPipe, length_of
from ._release import stamped


class Scanned(DataPipe):
    """A source that keeps what it found. A copy in another process is built from that again."""

    _native: _C.Pipe | None = None

    def _rebuild(self) -> _C.Pipe:
        raise NotImplementedError

    def _build(self) -> _C.Pipe:
        if self._native is None:
            self._native = self._rebuild()
        return self._native

    def __getstate__(self) -> Any:
        return stamped(self, vars(self) | {"_native": None})


class ListDirFiles(Scanned):
    """The paths of the files in `root`, sorted, whose names match one of `masks` ("*.tar").

    A root is a folder, a file, a URL, a glob or a brace range, and several come one after another.
    The files are listed once, when the pipe is made.
    """

    def __init__(
        self,
        root: _paths.Paths = ".",
        masks: str | Iterable[str] = "",
        *,
        recursive: bool = False,
        abspath: bool = False,
    ) -> None:
        patterns = [_paths.encode(mask) for mask in _paths.each(masks) if mask]
        self._found = _C.list_files(_paths.encode_all(root), patterns, recursive, abspath)

    def _rebuild(self) -> _C.Pipe:
        return _C.paths_pipe(*self._found)


class Paths(Scanned):
    """These paths, with their globs and brace ranges expanded."""

    def __init__(self, patterns: _paths.Paths) -> None:
        paths, text = _C.expand_paths(_paths.encode_all(patterns))
        self._found = paths, text if text.startswith("[") else f"[{text}]"

    def _rebuild(self) -> _C.Pipe:
        return _C.paths_pipe(*self._found)


def warn_of_replay(iterable: object, count: int) -> None:
    warnings.warn(
        f"{type(iterable).__name__} has no state_dict and load_state_dict, so its first "
        f"{count:,} items were read again to resume",
        stacklevel=2,
    )


class IterableWrapper(DataPipe):
    """The items of an iterable, which is started again for each epoch. A generator lasts one.

    A saved state is restored through `state_dict` and `load_state_dict`, on the iterable or on
    its iterator, and without them by reading it again up to there.
    """

    def __init__(self, iterable: Iterable[Any]) -> None:
        self.iterable = iterable
        mark_as_stream(self)

    def _build(self) -> _C.Pipe:
        return _C.iterable_pipe(self.iterable, length_of(self.iterable))


class SequenceWrapper(DataPipe):
    """The items of anything with `__len__` and `__getitem__`, with random access."""

    def __init__(self, sequence: Any) -> None:
        self.sequence = sequence
        self._build()

    def _build(self) -> _C.Pipe:
        return _C.sequence_pipe(self.sequence)

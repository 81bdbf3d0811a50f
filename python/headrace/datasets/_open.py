"""Datasets that are recognised by their content."""

from __future__ import annotations

from typing import Any

from .. import _C, _paths
from .._errors import DataError
from ..datapipes._foreign import mark_as_stream
from ..datapipes._sources import Scanned


class OpenedDataset(Scanned):
    """A pipe of dicts of raw fields. `classes` and `class_to_idx` are empty for shards."""

    def __init__(self, paths: list[bytes], split: str) -> None:
        self._found, self.class_to_idx = _C.find_dataset(paths, split)
        self.classes = list(self.class_to_idx)
        self._native = _C.dataset_pipe(*self._found)
        self._size = _size_of(self._native)
        if self._size is None:
            mark_as_stream(self)

    def _rebuild(self) -> _C.Pipe:
        pipe = _C.dataset_pipe(*self._found)
        if _size_of(pipe) != self._size:
            raise DataError(
                f"{self._found[0]} had {self._size} samples when it was opened, and now has "
                f"{_size_of(pipe)}. Its shards have changed."
            )
        return pipe


def _size_of(pipe: _C.Pipe) -> Any:
    return pipe.size() if pipe.has_random_access() else None


def open(path: _paths.Paths, *, split: str | None = None) -> OpenedDataset:
    """Opens tar shards or an image folder as a pipe of dicts of raw fields.

    `path` is a file, a folder, a glob, a brace range ("shard-{000..127}.tar") or a list of those.
    Where it holds several splits, `split` must be "train", "val" or "test". The result has `len()`
    and `dataset[i]`, unless a shard is compressed.
    """
    return OpenedDataset(_paths.encode_all(path), split or "")

"""Datasets that are recognised by their content."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from typing import Any

from .. import _C, _paths
from .._errors import DataError
from ..datapipes._arguments import type_name
from ..datapipes._foreign import mark_as_stream
from ..datapipes._sources import Scanned


class OpenedDataset(Scanned):
    """A pipe of dicts of raw fields.

    `format` is what it was recognised as. `classes` and `class_to_idx` are empty unless its labels
    have names.
    """

    def __init__(self, paths: list[bytes], options: dict[str, Any]) -> None:
        self._options = options
        self._found = _C.FoundDataset(paths, options)
        self.format = self._found.format()
        self._native, self.class_to_idx = self._found.build(options)
        self.classes = list(self.class_to_idx)
        self._size = _size_of(self._native)
        if self._size is None:
            mark_as_stream(self)

    def _rebuild(self) -> _C.Pipe:
        pipe, _ = self._found.build(self._options)
        if _size_of(pipe) != self._size:
            raise DataError(
                f"{pipe!r} had {self._size} samples when it was opened, and now has "
                f"{_size_of(pipe)}. Its files have changed."
            )
        return pipe


def _size_of(pipe: _C.Pipe) -> int | None:
    return pipe.size() if pipe.has_random_access() else None


def _text(name: str, value: str | None) -> str:
    if not isinstance(value, str | None):
        raise TypeError(f"{name} must be a str, not {type(value).__name__}")
    return value or ""


def open(
    path: _paths.Paths,
    format: str | None = None,
    split: str | None = None,
    columns: str | Iterable[str] | None = None,
    *,
    encoding: str | None = None,
    allow_missing_end: bool = False,
    last_dot: bool = False,
    delimiter: str | None = None,
    header: bool | None = None,
    types: Mapping[str, type | str] | None = None,
    root: _paths.Path | None = None,
    dtype: Any = None,
    sequence_length: int | None = None,
    stride: int | None = None,
) -> OpenedDataset:
    """Opens a dataset of any known format as a pipe of dicts of raw fields.

    `path` is a file, a folder, a glob, a brace range ("shard-{000..127}.tar"), a URL, "-" for
    stdin, or a list of those. The `format` is told by content unless it is given. Where there are
    several splits, `split` must choose one. `columns` are the fields to give. The result has
    `len()` and `dataset[i]` wherever the files allow it.

    `encoding` is that of text, or of a zip's names. Archives take `allow_missing_end` and
    `last_dot`; tables `delimiter`, `header` and `types` (as `{"zip": str}`); manifests and COCO the
    `root` of their paths; and flat files of tokens `dtype`, `sequence_length` and `stride`.
    """
    if not isinstance(header, bool | None):
        # To pandas, 0 means that there is one.
        raise TypeError(f"header must be True, False or None, not {header!r}")
    names = [columns] if isinstance(columns, str) else list(() if columns is None else columns)
    if columns is not None and not names:
        raise ValueError("columns must name at least one field")
    options = {
        "format": _text("format", format),
        "split": _text("split", split),
        "columns": [_text("a column", name) for name in names],
        "encoding": _text("encoding", encoding),
        "allow_missing_end": bool(allow_missing_end),
        "last_dot": bool(last_dot),
        "delimiter": _text("delimiter", delimiter),
        "header": header,
        "types": {_text("a column", key): type_name(kind) for key, kind in (types or {}).items()},
        "root": b"" if root is None else _paths.encode_all(root)[0],
        "dtype": "" if dtype is None else type_name(dtype),
        "sequence_length": operator.index(sequence_length or 0),
        "stride": operator.index(stride or 0),
    }
    return OpenedDataset(_paths.encode_all(path), options)

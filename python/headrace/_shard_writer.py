"""Writes datasets as the `headrace convert` command does."""

from __future__ import annotations

import io
import operator
import os
import sys
import threading
from collections.abc import Iterable, Mapping
from typing import Any, Self

from . import _C, _paths
from ._errors import Error


def _plain(field: str, value: Any) -> Any:
    if isinstance(value, (bytearray, memoryview)):
        return bytes(value)
    pillow = sys.modules.get("PIL.Image")
    if pillow is None or not isinstance(value, pillow.Image):
        return value
    format = pillow.registered_extensions().get("." + field.rpartition(".")[2].lower())
    if format is None:
        raise TypeError(
            f"field {field!r} holds an image, so its name must end as 'png' or 'jpg' does"
        )
    file = io.BytesIO()
    value.save(file, format, quality=90)
    return file.getvalue()


class ShardWriter:
    """Writes samples as shards into `folder`, local or in S3, with their indexes and a manifest.

    `format` is "tar", "tar.zst", "zip", "tfrecord" or "folder". A shard ends at `shard_size` bytes
    or `shard_samples` samples. `classes` names the labels. A folder that is not empty is refused,
    unless `overwrite` replaces its dataset once the new one is whole. The folder opens as a dataset
    only after `close()`, which a `with` block calls unless an exception ends it.
    """

    def __init__(
        self,
        folder: _paths.Path,
        *,
        format: str = "tar",
        shard_size: int = 256 << 20,
        shard_samples: int = 100_000,
        classes: Iterable[str] = (),
        overwrite: bool = False,
    ) -> None:
        sizes = max(int(shard_size), 0), max(operator.index(shard_samples), 0)
        [path] = _paths.encode_all(folder)
        names = [os.fsencode(name) for name in classes]
        self._native: _C.ShardWriter | None = _C.ShardWriter(path, format, *sizes, names, overwrite)
        self._lock = threading.Lock()

    def write(self, sample: Mapping[str, Any]) -> None:
        """Adds a sample. Its "__key__" is its number, unless it has one.

        Bytes are stored as they are, and other values as the field's extension says, such as a list
        of numbers under "tokens.npy". Without one, an array gains ".npy", and all else goes into
        one field "json".
        """
        fields = {field: _plain(field, value) for field, value in sample.items()}
        with self._lock:
            self._open().write(fields)

    def close(self) -> None:
        """Ends the last shard and writes the manifest."""
        with self._lock:
            self._open().close()

    def _open(self) -> _C.ShardWriter:
        if self._native is None:
            raise Error("an exception ended this writer, and its dataset is not whole")
        return self._native

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self.close()
        else:
            self._native = None

"""Decodes Parquet and Arrow IPC for the native sources, with pyarrow.

Nothing here changes once it is made, and none of Arrow's threads are used, so any thread and any
forked worker may call it. Batches go back through Arrow's C data interface.
"""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import Any

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError as error:
    raise ImportError(
        "Parquet and Arrow files need pyarrow. Install it with: pip install 'headrace[arrow]'"
    ) from error

# What the bindings turn into a DataError. Arrow reports some damage as a plain OSError.
REFUSALS = (pa.ArrowException, OSError, UnicodeError)

Read = Callable[[int, int], bytes]


class _Readable(io.RawIOBase):
    def readable(self) -> bool:
        return True


class _Input(_Readable):
    """A file of headrace's storage."""

    def __init__(self, read: Read, size: int) -> None:
        self._read = read
        self._size = size
        self._position = 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        size = min(size, self._size - self._position)
        if size <= 0 or self._position < 0:
            return b""
        self._position += size
        return self._read(self._position - size, size)


class _Messages(_Readable):
    """Gives slices of the messages, without a copy, and never one that lies in two."""

    def __init__(self, messages: list[memoryview]) -> None:
        self._rest = messages[::-1]

    def read(self, size: int = -1) -> Any:
        if len(self._rest) > 1 and not self._rest[-1]:
            self._rest.pop()
        message = self._rest[-1]
        self._rest[-1] = message[size:]
        return message[:size]


class Footer:
    """The metadata of a Parquet file."""

    def __init__(self, read: Read, size: int) -> None:
        file = _open_parquet(read, size, None, [])
        self.metadata = file.metadata
        self._roots = [path[0] for path in file.reader.column_paths]
        self.schema = file.schema_arrow

    def read(
        self,
        read: Read,
        size: int,
        group: int,
        leaves: list[int],
        dictionaries: list[int],
        batch_rows: int,
        most_bytes: int,
    ) -> Any:
        """Follows a ParquetPlan."""
        # By number, since pyarrow takes the name "a.b" for a field of a struct too.
        reader = _open_parquet(read, size, self.metadata, dictionaries).reader
        if not batch_rows:
            return reader.read_row_group(group, leaves, use_threads=False).to_batches()
        batches = []
        for batch in reader.iter_batches(batch_rows, [group], leaves, use_threads=False):
            batches.append(batch)
            most_bytes -= batch.get_total_buffer_size()
            if most_bytes < 0:
                break
        return batches

    def leaves(self, columns: list[str]) -> list[int]:
        return _places(self._roots, columns)


def read_ipc(messages: list[memoryview], columns: list[str]) -> Any:
    """The first batch of the stream that `messages` make up, or else its schema."""

    def open_stream(fields: list[int] | None) -> Any:
        options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=fields)
        return pa.ipc.open_stream(pa.PythonFile(_Messages(messages), "r"), options=options)

    reader = open_stream(None)
    if columns:
        reader = open_stream(_places(reader.schema.names, columns))
    return next(iter(reader), reader.schema)


def export(batch: Any, schema_address: int, array_address: int) -> int:
    """Fills the C structures from a batch or a schema, and gives the bytes of its buffers."""
    if isinstance(batch, pa.Schema):
        batch._export_to_c(schema_address)
        return 0
    batch.validate()
    batch._export_to_c(array_address, schema_address)
    return int(batch.get_total_buffer_size())


def _open_parquet(read: Read, size: int, metadata: Any, dictionaries: list[int]) -> Any:
    file = pa.PythonFile(_Input(read, size), "r")
    return pq.ParquetFile(
        file,
        metadata=metadata,
        read_dictionary=dictionaries,
        pre_buffer=False,
        page_checksum_verification=True,
    )


def _places(names: list[str], columns: list[str]) -> list[int]:
    return [place for place, name in enumerate(names) if not columns or name in columns]

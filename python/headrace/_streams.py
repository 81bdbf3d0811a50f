"""The file objects in `(path, stream)` pairs: ours, and the user's."""

from __future__ import annotations

import io
import os
import stat
from typing import Any

from . import _C


class _Range(io.RawIOBase):
    """Holds a descriptor only from the first read until it is closed."""

    def __init__(self, handle: _C.ObjectHandle, name: str) -> None:
        self.name = name
        self.mode = "rb"
        self._handle = handle
        self._opened: _C.FileReader | None = None
        self._position = 0

    def _reader(self) -> _C.FileReader:
        if self._opened is None:
            self._opened = _C.FileReader(self._handle)
        return self._opened

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            offset += self._reader().size()
        elif whence == os.SEEK_CUR:
            offset += self._position
        elif whence != os.SEEK_SET:
            raise ValueError(f"whence must be 0, 1 or 2, not {whence}")
        if offset < 0:
            raise OSError(f"cannot seek before the start of {self.name!r}")
        self._position = offset
        return offset

    def _take(self, length: int) -> bytes:
        data = self._reader().read(self._position, length)
        self._position += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        data = self._take(len(view))
        view[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        reader = self._reader()
        data = self._take(max(reader.size() - self._position, 0))
        # A stream that was read whole is often kept, and seldom read again. But a pipe cannot be
        # opened twice.
        if reader.is_local():
            self._opened = None
        return data

    def close(self) -> None:
        self._opened = None
        super().close()


class Stream(io.BufferedReader):
    """A file or an archive's member, as a seekable binary file.

    A stage that is given one reads it from the start, wherever it stands and even if closed.
    """

    def __init__(self, handle: _C.ObjectHandle, name: str) -> None:
        super().__init__(_Range(handle, name))
        self._handle = handle

    @property
    def _headrace_object(self) -> _C.ObjectHandle:
        return self._handle

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _revive, (_C.dump_stream(self._handle),)


def _revive(wire: bytes) -> Any:
    return _C.load_stream(wire)


def _path_of(file: Any) -> str | bytes | None:
    """The path by which a worker can open `file` again, if there is one."""
    if type(file) not in (io.BufferedReader, io.FileIO):
        return None
    try:
        status = os.fstat(file.fileno())
        named = isinstance(file.name, (str, bytes)) and os.path.samestat(status, os.stat(file.name))
    except (OSError, AttributeError):
        return None
    return os.path.realpath(file.name) if named and stat.S_ISREG(status.st_mode) else None


def locate(thing: Any) -> bytes | tuple[str | bytes, int] | None:
    """What is left to read of a binary file object: a path and an offset, or the bytes."""
    if isinstance(thing, (bytes, bytearray, memoryview)):
        return bytes(thing)
    if not hasattr(thing, "read") or isinstance(thing, io.TextIOBase):
        return None
    if path := _path_of(thing):
        return path, thing.tell()
    start = thing.tell() if hasattr(thing, "seekable") and thing.seekable() else None
    data = thing.read()
    if start is not None:
        # The next epoch may be given the same object.
        thing.seek(start)
    return None if isinstance(data, str) else bytes(data)

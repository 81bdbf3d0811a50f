"""The stages that open archives and group their files."""

from __future__ import annotations

from typing import Any

from .. import _C
from ._stages import _Stage


class _Reader(_Stage):
    def __init__(
        self,
        datapipe: Any,
        *,
        encoding: str | None = None,
        allow_missing_end: bool = False,
        nested: bool = False,
    ) -> None:
        self._options = (encoding or "", bool(allow_missing_end), bool(nested))
        super().__init__(datapipe)


class ReadFilesFromTar(_Reader):
    """A `(path/member, stream)` pair for each file in each tar, compressed or not.

    `allow_missing_end` accepts a tar that stops between members. `nested` opens the members that
    are named like archives. `encoding` is that of names which a zip does not mark as UTF-8.
    """

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        return _C.read_from_tar(pipe, *self._options)


class ReadFilesFromZip(_Reader):
    """A `(path/member, stream)` pair for each file in each zip. See `ReadFilesFromTar`."""

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        return _C.read_from_zip(pipe, *self._options)


class ReadFilesFromArchive(_Reader):
    """A `(path/member, stream)` pair for each file in each tar, zip or 7z.

    Any other compressed file has one member. The options are those of `ReadFilesFromTar`.
    """

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        return _C.read_from_archive(pipe, *self._options)


class GroupByKey(_Stage):
    """A dict for each run of files whose names agree up to the first dot, as in WebDataset."""

    def __init__(self, datapipe: Any, *, last_dot: bool = False) -> None:
        self.last_dot = bool(last_dot)
        super().__init__(datapipe)

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        return _C.group_by_key(pipe, self.last_dot)

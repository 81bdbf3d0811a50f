"""fsspec filesystems, as the native code calls them."""

from __future__ import annotations

import contextlib
import os
import pickle
import re
from typing import Any

# What the filesystems call a file's version, best first.
_VERSIONS = (
    "ETag",
    "etag",
    "generation",
    "blob_id",
    "sha",
    "mtime",
    "LastModified",
    "last_modified",
    "updated",
    "created",
)


def _status(info: dict[str, Any]) -> tuple[int, str]:
    version = next((str(info[key]) for key in _VERSIONS if info.get(key) is not None), "")
    return int(info["size"]), version


class Adapter:
    """With no filesystem, it has fsspec find one for each URL."""

    def __init__(self, filesystem: Any = None) -> None:
        self._filesystem = filesystem
        self._pid = os.getpid()

    def _locate(self, url: str) -> tuple[Any, str]:
        scheme, _, rest = url.partition("://")
        if self._filesystem is None:
            try:
                import fsspec
            except ImportError:
                raise ImportError(
                    f"only http, https and s3 are built in; for {scheme!r}, install fsspec"
                ) from None
            filesystem, path = fsspec.core.url_to_fs(url)
            return filesystem, path
        if self._pid != os.getpid():
            # A copy made from its arguments shares no connection or event loop with the parent.
            with contextlib.suppress(pickle.PicklingError, AttributeError, TypeError):
                self._inherited = getattr(self, "_inherited", self._filesystem)
                self._filesystem = pickle.loads(pickle.dumps(self._inherited))
            self._pid = os.getpid()
        own = self._filesystem.protocol
        known = scheme in ([own] if isinstance(own, str) else own)
        return self._filesystem, self._filesystem._strip_protocol(url if known else rest)

    def status(self, url: str) -> tuple[int, str] | None:
        filesystem, path = self._locate(url)
        try:
            info = filesystem.info(path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return None if info["type"] == "directory" else _status(info)

    def read(self, url: str, offset: int, length: int) -> bytes:
        filesystem, path = self._locate(url)
        return bytes(filesystem.cat_file(path, start=offset, end=offset + length))

    def list(self, url: str, recursive: bool) -> list[tuple[int, str, str]]:
        filesystem, path = self._locate(url)
        filesystem.invalidate_cache(path)
        if path.strip("/") and not filesystem.isdir(path):
            return []
        if recursive:
            found = filesystem.find(path, detail=True).values()
        else:
            found = filesystem.ls(path, detail=True)
        # The folder itself, so that an empty one exists.
        entries = [(0, "", "")]
        for info in found:
            name = info["name"].strip("/").removeprefix(path.strip("/")).lstrip("/")
            if name and info["type"] == "directory":
                entries.append((0, "", name + "/"))
            elif name:
                entries.append((*_status(info), name))
        return entries


def describe(error: BaseException, url: str) -> str:
    """The error's text, without the passwords and queries of the URLs in it."""
    text = f"{type(error).__name__}: {error}"
    if password := re.match(r"[^/]*//[^/:]*:([^/]+)@", url):
        text = text.replace(password[1], "***")
    return re.sub(r"(://)(?:[^/\s]*@)?([^?\s]*)(?:\?[^\s'\"]*)?", r"\1\2", text)

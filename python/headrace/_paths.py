"""Paths as users give them."""

from __future__ import annotations

import os
from collections.abc import Iterable

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Paths = Path | Iterable[Path]


def encode(path: Path) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise ValueError(f"a path cannot hold a null byte, as {path!r} does")
    return encoded


def each(paths: Paths) -> list[Path]:
    return [paths] if isinstance(paths, (str, bytes, os.PathLike)) else list(paths)


def encode_all(paths: Paths) -> list[bytes]:
    """One path or many, with "~" expanded."""
    return [os.path.expanduser(encode(path)) for path in each(paths)]

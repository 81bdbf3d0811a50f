"""How data behind URLs is reached: S3, HTTP, and any fsspec filesystem."""

from __future__ import annotations

import dataclasses
import datetime
import functools
import operator
import os
from collections.abc import Callable
from typing import Any

from . import _C, _filesystems, _paths

__all__ = ["Credentials", "configure", "register", "restore", "snapshot"]

_options: dict[str, Any] = {}
_registered: dict[str, Any] = {}


@dataclasses.dataclass(frozen=True)
class Credentials:
    """Keys for S3. New ones are asked for shortly before `expires`, a datetime or a Unix time."""

    access_key_id: str = dataclasses.field(repr=False)
    secret_access_key: str = dataclasses.field(repr=False)
    session_token: str | None = dataclasses.field(default=None, repr=False)
    expires: datetime.datetime | float | None = None


def _native_credentials(
    source: Credentials | Callable[[], Credentials],
) -> tuple[str, str, str, int | None]:
    found = source() if callable(source) else source
    if not isinstance(found, Credentials):
        raise TypeError(f"credentials must give hr.storage.Credentials, not {type(found).__name__}")
    expires = found.expires
    if isinstance(expires, datetime.datetime):
        expires = expires.timestamp()
    # The native clock ends in the year 2262.
    milliseconds = None if expires is None else int(1000 * min(max(expires, 0), 7e9))
    return found.access_key_id, found.secret_access_key, found.session_token or "", milliseconds


def _count(name: str, number: int | None, bits: int) -> int | None:
    if number is not None and not 0 <= operator.index(number) < 2**bits:
        raise ValueError(f"{name} must not be negative or huge, as {number} is")
    return number


def _path(path: _paths.Path | None) -> bytes | None:
    return None if path is None else os.path.abspath(os.path.expanduser(_paths.encode(path)))


def _apply(options: dict[str, Any]) -> None:
    global _options
    native = dict(options)
    if "credentials" in options:
        native["credentials"] = functools.partial(_native_credentials, options["credentials"])
    _C.configure_storage(native)
    _options = options


def configure(
    *,
    endpoint: str | None = None,
    region: str | None = None,
    profile: str | None = None,
    anonymous: bool = False,
    credentials: Credentials | Callable[[], Credentials] | None = None,
    ca_file: _paths.Path | None = None,
    retries: int | None = None,
    backoff: float | None = None,
    stall_timeout: float | None = None,
    connections: int | None = None,
    read_ahead: int | None = None,
    cache_dir: _paths.Path | None = None,
    cache_size: int | None = None,
) -> None:
    """Sets all the options of this process, and of the workers that it starts from then on.

    One that is left out goes back to its default, or to the `AWS_*` variables and files.

    Args:
        endpoint: The URL of an S3 service other than Amazon's.
        region: The region to try first.
        profile: The AWS profile to use.
        anonymous: Signs nothing, whatever credentials there are.
        credentials: Keys, or a function that each process calls for them, again when they expire.
        ca_file: The certificates to trust, in place of the system's.
        retries: How often in a row a request is repeated without getting further (8).
        backoff: Seconds before the first retry (0.1). It doubles, up to a hundredfold.
        stall_timeout: Seconds without a byte, after which a request is repeated (20).
        connections: Requests that a process has under way ahead of need (128).
        read_ahead: Bytes fetched ahead of a stream (32 MiB).
        cache_dir: A folder in which to keep what was fetched. Processes may share it.
        cache_size: The most bytes to keep there (10 GiB).
    """
    for name, text in (("endpoint", endpoint), ("region", region), ("profile", profile)):
        if not isinstance(text, str | None):
            raise TypeError(f"{name} must be a str, not {type(text).__name__}")
    if not (isinstance(credentials, Credentials | None) or callable(credentials)):
        raise TypeError("credentials must be hr.storage.Credentials, or a function that gives them")
    given = {
        "endpoint": endpoint,
        "region": region,
        "profile": profile,
        "anonymous": bool(anonymous),
        "credentials": credentials,
        "ca_file": _path(ca_file),
        "retries": _count("retries", retries, 31),
        "backoff": None if backoff is None else float(backoff),
        "stall_timeout": None if stall_timeout is None else float(stall_timeout),
        "connections": _count("connections", connections, 31),
        "read_ahead": _count("read_ahead", read_ahead, 60),
        "cache_dir": _path(cache_dir),
        "cache_size": _count("cache_size", cache_size, 63),
    }
    _apply({name: value for name, value in given.items() if value is not None})


def register(scheme: str, filesystem: Any) -> None:
    """Has an fsspec `filesystem` read the URLs that start with `scheme://`. None undoes that.

    This is for one that needs arguments, or that is to replace the built-in HTTP or S3. Any other
    scheme that fsspec knows works without it.
    """
    if filesystem is not None and (
        isinstance(filesystem, type) or not hasattr(filesystem, "cat_file")
    ):
        raise TypeError(f"{filesystem!r} is not an instance of an fsspec filesystem")
    _C.register_filesystem(scheme, None if filesystem is None else _filesystems.Adapter(filesystem))
    _registered[scheme] = filesystem


@dataclasses.dataclass(frozen=True, repr=False)
class _Snapshot:
    options: dict[str, Any]
    registered: dict[str, Any]


def snapshot() -> object:
    """What `configure` and `register` have set, to be pickled for a process of your own.

    A loader does this for its workers. It holds whatever keys were given, so do not store it.
    """
    return _Snapshot(_options, dict(_registered))


def restore(settings: object) -> None:
    """Makes this process's settings those of a `snapshot`."""
    if not isinstance(settings, _Snapshot):
        raise TypeError(f"restore takes what snapshot() gives, not {type(settings).__name__}")
    _apply(settings.options)
    for scheme, filesystem in (dict.fromkeys(_registered) | settings.registered).items():
        register(scheme, filesystem)


_C.register_filesystem("*", _filesystems.Adapter())
__dir__ = __all__.copy

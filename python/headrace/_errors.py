"""The errors that headrace raises, and how users' exceptions travel between processes."""

from __future__ import annotations

import contextlib
import sys
import traceback
import warnings
from typing import Any

from . import _pickling


class Error(RuntimeError):
    """The base of every error that is headrace's own."""


class DataError(Error):
    """Input is damaged, unsupported or past a limit. The message names the file and the cause."""


class CollateError(Error):
    """Samples cannot be stacked without dropping, cutting or casting something."""


class WorkerTimeout(Error):  # noqa: N818
    """A worker passed the loader's `timeout`, and was killed."""


class WorkerDied(Error):  # noqa: N818
    """A worker process ended while it was still needed."""


for _error in (Error, DataError, CollateError, WorkerTimeout, WorkerDied):
    _error.__module__ = "headrace"


def warn(message: str) -> None:
    """Warns at the first frame outside the package."""
    level, frame = 2, sys._getframe(1)
    while frame.f_back is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, stacklevel=level)


class Caught:
    """An exception from user code. Pickling one never fails, whatever the exception holds."""

    def __init__(self, error: BaseException, remote_traceback: str = "") -> None:
        self.error = error
        self.remote_traceback = remote_traceback

    def summary(self) -> str:
        text = f"{type(self.error).__name__}: {_message(self.error)}"
        return text.encode(errors="backslashreplace").decode()

    def to_raise(self, note: str) -> BaseException:
        error = self.error
        known = getattr(error, "__notes__", [])
        for line in (note and f"Raised {note}.", self.remote_traceback):
            if line and line not in known:
                error.add_note(line)
        if isinstance(error, StopIteration):
            # Raised from __next__ as it is, it would end the caller's loop without a word.
            stray = Error(f"user code raised StopIteration {note}".rstrip())
            stray.__cause__ = error
            return stray
        return error

    def __reduce__(self) -> tuple[Any, ...]:
        error = self.error
        trace = "".join(traceback.format_exception(error)).rstrip()
        types = [_try_dumps(base) for base in type(error).__mro__[:-1]]
        remote = self.remote_traceback or f"The worker's traceback:\n{trace}"
        return _revive, (_try_dumps(error), types, _message(error), remote)


def _message(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return "<str() failed>"


def _try_dumps(thing: object) -> bytes:
    try:
        return _pickling.dumps_whole(thing)
    except Exception:
        return b""


def _revive(whole: bytes, types: list[bytes], message: str, remote: str) -> Caught:
    """The exception itself if it survived, else one of the nearest type with its message."""
    with contextlib.suppress(Exception):
        error = _pickling.loads(whole, [])
        # A constructor that formats its arguments into the message does so a second time here.
        if str(error) == message:
            return Caught(error, remote)
    for pickled in types:
        with contextlib.suppress(Exception):
            kind = _pickling.loads(pickled, [])
            error = kind.__new__(kind)
            error.args = (message,)
            with contextlib.suppress(Exception):
                error.__dict__.update(_pickling.loads(whole, []).__dict__)
            return Caught(error, remote)
    return Caught(Error(message), remote)

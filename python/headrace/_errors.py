"""The errors that headrace raises, and how users' exceptions travel between processes."""

from __future__ import annotations

import contextlib
import sys
import traceback
import warnings
from types import FrameType
from typing import Any

from . import _pickling


class Error(RuntimeError):
    """The base of every error that is headrace's own."""


class DataError(Error):
    """Input is damaged, unsupported or past a limit. The message names the file and the cause."""


class NetworkError(DataError):
    """A server could not be reached, refused, or had a changed file. `on_error` never skips it."""


class CollateError(Error):
    """Samples cannot be stacked without dropping, cutting or casting something."""


class WorkerTimeout(Error):  # noqa: N818
    """A worker passed the loader's `timeout`, and was killed."""


class WorkerDied(Error):  # noqa: N818
    """A worker process ended while it was still needed."""


class OutOfMemoryError(Error):
    """A GPU has not enough memory left, or there is not enough that is pinned."""


class LinAlgError(Error):
    """A matrix is singular, not positive definite or not finite. The message says which one."""


class DistError(Error):
    """Another process could not be reached, died, failed or was late. The message names it."""


DistError.__module__ = "headrace.distributed"
LinAlgError.__module__ = "headrace.linalg"
for _error in (
    Error,
    DataError,
    NetworkError,
    CollateError,
    WorkerTimeout,
    WorkerDied,
    OutOfMemoryError,
):
    _error.__module__ = "headrace"


def _is_ours(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__package__")).partition(".")[0] == __package__


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warns at the first frame outside the package."""
    level, frame = 2, sys._getframe(1)
    while frame.f_back is not None and _is_ours(frame):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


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
        # Not add_note, which a frozen dataclass refuses.
        notes = vars(error).setdefault("__notes__", [])
        for line in (note and f"Raised {note}.", self.remote_traceback):
            if line and line not in notes:
                notes.append(line)
        # Raised from __next__ as they are, these would end the loop or the program without a word.
        if isinstance(error, StopIteration):
            stray = Error(f"user code raised StopIteration {note}".rstrip())
        elif isinstance(error, SystemExit) and self.remote_traceback:
            stray = Error(f"a worker process called sys.exit{error.args!r}".replace(",)", ")"))
        else:
            return error
        stray.__cause__ = error
        return stray

    def __reduce__(self) -> tuple[Any, ...]:
        error = self.error
        trace = "".join(traceback.format_exception(error)).rstrip()
        kinds = [(id(k), k.__qualname__, _try_dumps(k)) for k in type(error).__mro__[:-1]]
        parts = _try_dumps(error.args), {name: _try_dumps(v) for name, v in vars(error).items()}
        remote = self.remote_traceback or f"The worker's traceback:\n{trace}"
        return _revive, (_try_dumps(error), kinds, parts, _message(error), remote)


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


def _try_loads(pickled: bytes) -> Any:
    try:
        return _pickling.loads(pickled, [])
    except Exception:
        return None


def _inherited(address: int, name: str) -> type | None:
    """A class from before the fork is at the same address here, even if it cannot be imported."""
    pending: list[type] = [BaseException]
    for kind in pending:
        if id(kind) == address and kind.__qualname__ == name:
            return kind
        pending += type.__subclasses__(kind)
    return None


def _revive(
    whole: bytes,
    kinds: list[tuple[int, str, bytes]],
    parts: tuple[bytes, dict[str, bytes]],
    message: str,
    remote: str,
) -> Caught:
    """The exception itself if it survived, else one of its nearest type, built from its parts."""
    error = _try_loads(whole)
    for address, name, pickled in kinds:
        kind: Any = _inherited(address, name) or _try_loads(pickled)
        # A constructor that formats its arguments into the message has done so a second time.
        if type(error) is kind and _message(error) == message:
            return Caught(error, remote)
        with contextlib.suppress(Exception):
            error = kind.__new__(kind)
            object.__setattr__(error, "args", _try_loads(parts[0]) or (message,))
            vars(error).update({field: _try_loads(value) for field, value in parts[1].items()})
            return Caught(error, remote)
    return Caught(Error(message), remote)

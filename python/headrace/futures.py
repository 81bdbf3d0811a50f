"""Results that are not there yet: of collectives, of remote calls, or your own."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import Any, Generic, TypeVar

from . import _C

__all__ = ["Future", "collect_all", "wait_all"]
__dir__ = __all__.copy

_T = TypeVar("_T")
_U = TypeVar("_U")


class Future(Generic[_T]):
    """A value or an error that some thread will give. Callbacks run on that thread."""

    def __init__(self) -> None:
        self._native = _C.Future()

    def done(self) -> bool:
        """Whether it has its value or its error."""
        return self._native.done()

    def wait(self, timeout: timedelta | float | None = None) -> _T:
        """Waits, and gives the value or raises the error; DistError after `timeout` seconds."""
        seconds = timeout.total_seconds() if isinstance(timeout, timedelta) else timeout
        value: _T = self._native.wait(seconds)
        return value

    def value(self) -> _T:
        """The value or the error of a future that is done."""
        value: _T = self._native.value()
        return value

    def then(self, callback: Callable[[Future[_T]], _U]) -> Future[_U]:
        """The future of `callback(self)`, which is called when this one is done."""
        return _wrap(self._native.then(lambda: callback(self)))

    def add_done_callback(self, callback: Callable[[Future[_T]], object]) -> None:
        """Calls `callback(self)` when this is done. What it raises is logged."""

        def call() -> None:
            try:
                callback(self)
            except Exception:
                logging.getLogger("headrace").exception("a future's callback failed")

        self._native.then(call)

    def set_result(self, result: _T) -> None:
        """Completes the future with a value."""
        self._native.set_result(result)

    def set_exception(self, result: BaseException) -> None:
        """Completes the future with an error."""
        if not isinstance(result, BaseException):
            raise TypeError(f"set_exception() needs an exception, not {type(result).__name__}")
        self._native.set_exception(result)


def _wrap(native: _C.Future) -> Future[Any]:
    future: Future[Any] = Future.__new__(Future)
    future._native = native
    return future


def collect_all(futures: Iterable[Future[Any]]) -> Future[list[Future[Any]]]:
    """A future of the list of `futures`, done when all are. It fails if one of them does."""
    listed = list(futures)
    return _C.when_all(listed).then(lambda done: done.value() or listed)


def wait_all(futures: Iterable[Future[Any]]) -> list[Any]:
    """Waits for all of `futures`, and gives their values or raises the first one's error."""
    return [future.value() for future in collect_all(futures).wait()]

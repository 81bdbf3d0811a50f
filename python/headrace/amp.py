"""Mixed precision, under the names of `torch.amp`."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from typing import Any, Self, TypeVar, cast

from . import _C

__all__ = ["autocast", "get_autocast_dtype", "is_autocast_enabled"]

_F = TypeVar("_F", bound=Callable[..., Any])


class _Entered(threading.local):
    """What each `with` of this thread has to put back."""

    def __init__(self) -> None:
        self.before: list[_C.dtype | None] = []


_entered = _Entered()


def _check_device(device_type: str) -> None:
    if not isinstance(device_type, str):
        raise ValueError(f"device_type must be a string such as 'cpu', not {device_type!r}")
    if device_type != "cpu":
        raise RuntimeError(f"there is no autocast for the device type {device_type!r}")


def is_autocast_enabled(device_type: str = "cpu") -> bool:
    """Whether this thread is under `autocast`."""
    _check_device(device_type)
    return _C.autocast_dtype() is not None


def get_autocast_dtype(device_type: str = "cpu") -> _C.dtype:
    """The 16-bit dtype of this thread's `autocast`, and bfloat16 outside one."""
    _check_device(device_type)
    return _C.autocast_dtype() or _C.dtype.bfloat16


class autocast:  # noqa: N801
    """A context manager or decorator for this thread's mixed precision.

    Products and convolutions give `dtype`, which is bfloat16 or float16, and the operators that
    need it compute in float32. Nothing is cached, whatever `cache_enabled` says.
    """

    def __init__(
        self,
        device_type: str,
        dtype: _C.dtype | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        if enabled:
            _check_device(device_type)
        if enabled and dtype not in (None, _C.dtype.bfloat16, _C.dtype.float16):
            raise ValueError(f"autocast takes bfloat16 or float16, not {dtype!r}")
        self._applies = device_type == "cpu"
        self._dtype = (dtype or get_autocast_dtype()) if enabled else None

    def __enter__(self) -> Self:
        _entered.before.append(_C.autocast_dtype())
        if self._applies:
            _C.set_autocast_dtype(self._dtype)
        return self

    def __exit__(self, *exception: object) -> None:
        _C.set_autocast_dtype(_entered.before.pop())

    def __call__(self, function: _F) -> _F:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            with self:
                return function(*args, **kwargs)

        return cast(_F, call)

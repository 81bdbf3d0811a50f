"""Marks for registered functions."""

from collections.abc import Callable
from typing import Any, TypeVar

__all__ = ["async_execution"]
__dir__ = __all__.copy

_F = TypeVar("_F", bound=Callable[..., Any])


def async_execution(fn: _F) -> _F:
    """`fn` returns a Future. Its caller gets that future's value, and no thread waits for it."""
    vars(getattr(fn, "__func__", fn))["_answers_later"] = True
    return fn

"""Python's own types and exceptions as plain values, and back. Nothing here is ever pickled."""

from __future__ import annotations

import builtins
import contextlib
import traceback
from typing import Any

from ... import _errors, _saving
from ._calls import RRef

# As kLongestErrorText in tensor_engine/distributed/rpc/core.cpp.
_LONGEST = 16 << 10

# Raised in the caller, StopIteration would end a loop of the caller's without a word.
_KINDS: dict[str, type[Exception]] = {
    name: kind
    for name, kind in {**vars(builtins), **vars(_errors)}.items()
    if isinstance(kind, type)
    and issubclass(kind, Exception)
    and not issubclass(kind, (StopIteration, StopAsyncIteration, BaseExceptionGroup))
}


class _Lowering(_saving._Lowering):
    """What a checkpoint can hold, and RRefs."""

    def _other(self, it: Any, path: tuple[Any, ...]) -> Any:
        if isinstance(it, RRef):
            return it
        try:
            return super()._other(it, path)
        except TypeError:
            raise TypeError(
                f"a {type(it).__name__} cannot be sent, since RPC never pickles. Send tensors, "
                "numbers, strings and containers of them, or an RRef to it."
            ) from None


def lower(it: object) -> Any:
    return _Lowering()(it)


def _text(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def describe(error: BaseException) -> list[Any]:
    """The nearest type that every worker has, ways to make the message, and the traceback."""
    message = _errors._message(error)
    kind = next((k for k in type(error).__mro__ if k in _KINDS.values()), RuntimeError)
    args = error.args if kind is type(error) else ()
    if isinstance(error, OSError) and error.filename is not None and args:
        args = (*args, error.filename)
    is_plain = all(type(each) in (str, bytes, int, float, bool, type(None)) for each in args)
    if kind is not type(error):
        message = f"{type(error).__qualname__}: {message}"
        # This is the base of nearly all, and says nothing.
        kind = RuntimeError if kind is Exception else kind
    trace = "".join(traceback.format_exception(error)).rstrip()
    args = args if is_plain and len(message) < _LONGEST else ()
    return [kind.__name__, args, _text(message)[:_LONGEST], _text(trace)[-_LONGEST:]]


def revive(summary: str, details: Any) -> Exception:
    """`summary` ends in the name of the worker."""
    try:
        name, args, message, trace = details
        kind = _KINDS[name]
        message, trace = message.decode(errors="replace"), trace.decode(errors="replace")
    except (TypeError, ValueError, KeyError, AttributeError):
        return _errors.Error(summary)
    error: Exception = RuntimeError(f"{name}: {message}")
    with contextlib.suppress(Exception):
        error = kind(message)
    with contextlib.suppress(Exception):
        if str(exact := kind(*args)) == message:
            error = exact
    error.add_note(f"Raised on {summary.rpartition(' (raised on ')[2][:-1]}:\n{trace}")
    return error

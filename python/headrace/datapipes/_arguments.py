"""Checks the arguments of stages, and puts them in the form that the native pipes take."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, get_args

from .. import _C

Key = str | int
Keys = Key | Iterable[Key] | None
Names = str | Iterable[str]

# Each is in the order of its C++ enum.
OnEnd = Literal["drain", "stop", "restart"]
Overlong = Literal["error", "truncate", "split", "drop"]
Remainder = Literal["pad", "drop", "uneven"]


def choice(argument: str, given: str, literal: Any) -> int:
    choices = get_args(literal)
    if given not in choices:
        raise ValueError(
            f"{argument} must be one of {', '.join(map(repr, choices))}, not {given!r}"
        )
    return choices.index(given)


def optional_int(number: int | None) -> int | None:
    return None if number is None else operator.index(number)


def function(given: Callable[[Any], Any], stage: str) -> Callable[[Any], Any]:
    if not callable(given):
        raise TypeError(f"{stage} needs a function, not {type(given).__name__}")
    return given


def keys(key: Keys) -> list[Key]:
    if key is None:
        return []
    listed = [key] if isinstance(key, str) or not isinstance(key, Iterable) else list(key)
    if not listed:
        raise ValueError("key must name at least one field, or be None for the whole sample")
    return [str(one) if isinstance(one, str) else operator.index(one) for one in listed]


def names(*fields: Names) -> list[str]:
    """Names, or lists of them, as one list."""
    listed: list[Any] = []
    for field in fields:
        listed += [field] if isinstance(field, str) or not isinstance(field, Iterable) else field
    for name in listed:
        if not isinstance(name, str):
            advice = ". To keep only some samples, use filter()." if callable(name) else ""
            raise TypeError(f"a field is named by a str, not by {name!r}{advice}")
    return [str(name) for name in listed]


def extensions(given: Names, argument: str) -> list[str]:
    found = [given] if isinstance(given, str) else given
    listed = list(found) if isinstance(found, Iterable) else [found]
    if not all(isinstance(name, str) and name.strip(".") for name in listed):
        raise TypeError(f"{argument} takes the names of fields or their extensions, not {given!r}")
    return listed


def pads(pad_value: float | Mapping[str, float]) -> tuple[float, list[tuple[str, float]]]:
    """The default, and the fields that have their own."""
    if isinstance(pad_value, Mapping):
        return 0.0, [(name, float(value)) for name, value in pad_value.items()]
    return float(pad_value), []


def type_name(kind: Any) -> str:
    """Of a class such as `float` or `np.uint16`, or of a dtype of NumPy, PyTorch or ours."""
    return str(getattr(kind, "__name__", kind)).rpartition(".")[2]


def dtype(kind: Any) -> _C.dtype | None:
    if kind is None:
        return None
    found = getattr(_C.dtype, "int64" if kind is int else type_name(kind), None)
    if not isinstance(found, _C.dtype):
        raise TypeError(f"dtype must be a type such as hr.int64 or 'uint16', not {kind!r}")
    return found

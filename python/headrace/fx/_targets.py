"""What the nodes of a traced graph call, as Python functions."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Callable
from typing import Any

from .. import _C, overrides
from .._errors import Error


@dataclasses.dataclass(frozen=True)
class Operator:
    """One overload of an operator, as `jit.trace` records it, with all its arguments in order."""

    schema: str
    in_place: bool = False

    @property
    def __name__(self) -> str:
        written = self.schema.partition("(")[0].rpartition(".")[2]
        return written.removesuffix("[_]").removesuffix("_") + "_" * self.in_place

    def __call__(self, *args: Any) -> Any:
        items = [item for arg in args for item in (arg if isinstance(arg, list | tuple) else [arg])]
        if overrides.has_headrace_function(items):
            return overrides.handle_headrace_function(self, items, *args)
        return _C.call_operator((self.schema, self.in_place), args)

    def __repr__(self) -> str:
        return f"<operator {self.__name__}>"


def _is_recorded(guard: Callable[..., None], value: Any, expected: Any) -> bool:
    """A trace of a graph keeps its guards."""
    if not isinstance(value, _C.Tensor) and _C.has_override(value):
        overrides.handle_headrace_function(guard, [value], value, expected)
        return True
    return False


def expect_length(items: Any, length: int) -> None:
    """Raises an error unless there are as many items as when the graph was recorded."""
    if not _is_recorded(expect_length, items, length) and len(items) != length:
        raise Error(f"the graph was recorded for {length} items here, but there are {len(items)}")


def expect_equal(value: Any, constant: Any) -> None:
    """Raises an error unless the value is the one that the graph was recorded for."""
    if _is_recorded(expect_equal, value, constant):
        return
    if isinstance(value, _C.Tensor) or value != constant:
        raise Error(f"the graph was recorded for {constant!r} here, but this is {value!r}")


# By the names of the graph's builtins.
BUILTINS: dict[str, Any] = {
    "item": operator.getitem,
    "size": "size",
    "expect_length": expect_length,
    "expect_equal": expect_equal,
}
BUILTINS |= {
    name: getattr(operator, name)
    for name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow")
}

# The functions of `operator` that Python writes between their operands.
SYMBOLS = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "truediv": "/",
    "floordiv": "//",
    "mod": "%",
    "pow": "**",
    "matmul": "@",
    "and_": "&",
    "or_": "|",
    "xor": "^",
    "lshift": "<<",
    "rshift": ">>",
}
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
PREFIXES = {"neg": "-", "pos": "+", "invert": "~"}

_WRITING = [operator.setitem, *(getattr(operator, f"i{name.rstrip('_')}") for name in SYMBOLS)]


def writes_first(target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """Whether a function, or a method of this name, is known to change its first argument."""
    name = target if isinstance(target, str) else getattr(target, "__name__", "")
    if getattr(target, "__module__", None) == "_operator":
        return target in _WRITING
    by_position = len(args) > 1 and args[-1] is True and _has_parameter(target, "inplace")
    underscored = name.endswith("_") and not name.endswith("__")
    return underscored or by_position or kwargs.get("inplace", False) is not False


def has_effect(target: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """Whether the call is known to write, to draw or to check something."""
    if target is expect_length or target is expect_equal or kwargs.get("out") is not None:
        return True
    stateful = _has_parameter(target, "generator") or _has_parameter(target, "running_mean")
    return stateful or writes_first(target, args, kwargs)


def _has_parameter(function: Any, name: str) -> bool:
    return any(f" {name}:" in signature for signature, _ in getattr(function, "_signatures", ()))

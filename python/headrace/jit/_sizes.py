"""Numbers that a trace follows, and its warnings. See Note [Traced numbers]."""

from __future__ import annotations

import math
import numbers
import operator
import sys
from collections.abc import Callable
from typing import Any

from .. import _C, _errors

# NumPy's numbers call these for their arithmetic.
_UFUNCS = {"add": "add", "subtract": "sub", "multiply": "mul", "divide": "truediv"}
_UFUNCS |= {"floor_divide": "floordiv", "remainder": "mod", "power": "pow"}


class TracerWarning(Warning):
    """The graph may not do for other inputs what the program would."""


def warn(text: str) -> None:
    """At the line of the user's program that led here."""
    _errors.warn(text, TracerWarning)


class TracedNumber:
    """A size, a number among the inputs, or arithmetic on them. After its trace it is plain.

    It is no subclass of int, since `range` and the like would then read it unnoticed.
    """

    __slots__ = "_node", "_tracer", "_value"

    def __init__(self, tracer: _C.Tracer, node: _C.GraphNode, value: float) -> None:
        self._tracer, self._node, self._value = tracer, node, value

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._value)

    def _escaped(self) -> Any:
        if self._tracer is _C.current_tracer():
            warn(
                f"Python used a size or a number that may vary. The graph keeps what followed from "
                f"its value in this example, {self._value}"
            )
        return self._value

    def _combined(self, name: str, a: Any, b: Any) -> Any:
        if not isinstance(a, numbers.Real) or not isinstance(b, numbers.Real):
            return NotImplemented
        a, b = _operand(a), _operand(b)
        value = getattr(operator, name)(_plain(a), _plain(b))
        if self._tracer is not _C.current_tracer():
            return value
        if isinstance(value, complex) or (isinstance(value, int) and abs(value) >= 2**63):
            self._escaped()
            return value
        return TracedNumber(self._tracer, self._tracer.add_builtin(name, a, b), value)

    def __neg__(self) -> Any:
        return self._combined("mul", self, -1)

    def __pos__(self) -> Any:
        return self

    def __divmod__(self, other: Any) -> Any:
        return self._combined("floordiv", self, other), self._combined("mod", self, other)

    def __rdivmod__(self, other: Any) -> Any:
        return self._combined("floordiv", other, self), self._combined("mod", other, self)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        name = ufunc.__name__ if method == "__call__" and not options else None
        if name == "sqrt":
            return self._combined("pow", self, 0.5)
        if name in _UFUNCS and all(isinstance(it, numbers.Real) for it in inputs):
            return self._combined(_UFUNCS[name], *inputs)
        plain = (it._escaped() if type(it) is TracedNumber else it for it in inputs)
        return getattr(ufunc, method)(*plain, **options)

    def __getattr__(self, name: str) -> Any:
        getattr(self._value, name)
        return getattr(self._escaped(), name)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return type(self._value), (self._escaped(),)

    # Messages and logs are no part of the result.
    def __repr__(self) -> str:
        return repr(self._value)

    def __format__(self, spec: str) -> str:
        return format(self._value, spec)


def _plain(number: Any) -> Any:
    return number._value if type(number) is TracedNumber else number


def _operand(number: Any) -> Any:
    if type(number) is TracedNumber:
        return number
    return int(number) if isinstance(number, numbers.Integral) else float(number)


def _add_arithmetic(name: str) -> None:
    setattr(TracedNumber, f"__{name}__", lambda self, other: self._combined(name, self, other))
    setattr(TracedNumber, f"__r{name}__", lambda self, other: self._combined(name, other, self))


def _add_escape(name: str, function: Callable[..., Any]) -> None:
    setattr(TracedNumber, f"__{name}__", lambda self, *more: function(self._escaped(), *more))


def _add_mixed(name: str, function: Callable[..., Any], reflected: bool = False) -> None:
    """With a tensor it is that tensor's operator, and is recorded."""

    def method(self: TracedNumber, other: Any) -> Any:
        if not isinstance(other, numbers.Number):
            return NotImplemented
        # The layers compare sizes only to refuse bad ones.
        quiet = sys._getframe(1).f_globals.get("__name__", "").startswith("headrace.nn.")
        own = self._value if quiet else self._escaped()
        return function(_plain(other), own) if reflected else function(own, _plain(other))

    setattr(TracedNumber, f"__{name}__", method)


for _name in "add", "sub", "mul", "truediv", "floordiv", "mod", "pow":
    _add_arithmetic(_name)
for _name in "eq", "ne", "lt", "le", "gt", "ge":
    _add_mixed(_name, getattr(operator, _name))
for _name in "and", "or", "xor", "lshift", "rshift":
    _add_mixed(_name, getattr(operator, f"__{_name}__"))
    _add_mixed(f"r{_name}", getattr(operator, f"__{_name}__"), reflected=True)
for _function in (
    *(bool, int, float, complex, abs, hash, round),
    *(operator.index, operator.invert, math.floor, math.ceil, math.trunc),
):
    _add_escape(_function.__name__, _function)

_C.set_traced_number_type(TracedNumber)

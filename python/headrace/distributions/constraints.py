"""The sets that parameters and values of distributions must lie in."""

# ruff: noqa: N801
from __future__ import annotations

from .. import _C
from .._C import Tensor
from .._creation import tensor

__all__ = [
    "Constraint",
    "boolean",
    "greater_than",
    "greater_than_eq",
    "half_open_interval",
    "independent",
    "integer_interval",
    "interval",
    "less_than",
    "lower_cholesky",
    "lower_triangular",
    "multinomial",
    "nonnegative",
    "nonnegative_integer",
    "one_hot",
    "positive",
    "positive_definite",
    "positive_integer",
    "real",
    "real_vector",
    "simplex",
    "square",
    "symmetric",
    "unit_interval",
]
__dir__ = __all__.copy


class Constraint:
    """A set of events, each of which is the last `event_dim` dimensions of a tensor."""

    is_discrete = False
    event_dim = 0

    def check(self, value: Tensor) -> Tensor:
        """Whether each event of `value` lies in the set."""
        raise NotImplementedError(f"{type(self).__name__} has no check")

    def _describe(self) -> str:
        return f"within {self!r}"

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class _Native(Constraint):
    def __init__(self, kind: str, *, discrete: bool = False, **bounds: Tensor | float) -> None:
        self._kind = kind
        self._bounds = bounds
        self.is_discrete = discrete
        self.event_dim = self._native().event_dim()
        vars(self).update(bounds)

    def _native(self) -> _C.Constraint:
        lower, upper = self._bounds.get("lower_bound", 0), self._bounds.get("upper_bound", 0)
        return _C.Constraint(self._kind, lower, upper)

    def check(self, value: Tensor | float) -> Tensor:
        if isinstance(value, (int, float)):
            value = tensor(value, dtype=_C.dtype.float64)
        return self._native().check(value)

    def _describe(self) -> str:
        return self._native().describe()

    def __repr__(self) -> str:
        bounds = ", ".join(f"{name}={bound}" for name, bound in self._bounds.items())
        return f"{self._kind.title().replace('_', '')}({bounds})"


class _Above(_Native):
    lower_bound: Tensor | float


class _Below(_Native):
    upper_bound: Tensor | float


class greater_than(_Above):
    """Numbers above `lower_bound`."""

    def __init__(self, lower_bound: Tensor | float) -> None:
        super().__init__("greater_than", lower_bound=lower_bound)


class greater_than_eq(_Above):
    """Numbers from `lower_bound` on."""

    def __init__(self, lower_bound: Tensor | float) -> None:
        super().__init__("greater_than_eq", lower_bound=lower_bound)


class less_than(_Below):
    """Numbers below `upper_bound`."""

    def __init__(self, upper_bound: Tensor | float) -> None:
        super().__init__("less_than", upper_bound=upper_bound)


class interval(_Above, _Below):
    """Numbers between the bounds, both included."""

    def __init__(self, lower_bound: Tensor | float, upper_bound: Tensor | float) -> None:
        super().__init__("interval", lower_bound=lower_bound, upper_bound=upper_bound)


class half_open_interval(_Above, _Below):
    """Numbers from `lower_bound` to below `upper_bound`."""

    def __init__(self, lower_bound: Tensor | float, upper_bound: Tensor | float) -> None:
        super().__init__("half_open_interval", lower_bound=lower_bound, upper_bound=upper_bound)


class integer_interval(_Above, _Below):
    """Whole numbers between the bounds, both included."""

    def __init__(self, lower_bound: Tensor | float, upper_bound: Tensor | float) -> None:
        super().__init__(
            "integer_interval", discrete=True, lower_bound=lower_bound, upper_bound=upper_bound
        )


class multinomial(_Below):
    """Vectors of counts that add up to no more than `upper_bound`."""

    def __init__(self, upper_bound: Tensor | float) -> None:
        super().__init__("multinomial", discrete=True, upper_bound=upper_bound)


class independent(Constraint):
    """Events of `reinterpreted_batch_ndims` more dimensions, whose every part is in the base."""

    def __init__(self, base_constraint: Constraint, reinterpreted_batch_ndims: int) -> None:
        if reinterpreted_batch_ndims < 0:
            raise ValueError(f"reinterpreted_batch_ndims is {reinterpreted_batch_ndims}, below 0")
        self.base_constraint = base_constraint
        self.reinterpreted_batch_ndims = reinterpreted_batch_ndims
        self.is_discrete = base_constraint.is_discrete
        self.event_dim = base_constraint.event_dim + reinterpreted_batch_ndims

    def check(self, value: Tensor) -> Tensor:
        outside = self.base_constraint.check(value).logical_not()
        return _C.sum_rightmost(outside, self.reinterpreted_batch_ndims) == 0

    def _describe(self) -> str:
        return f"{self.base_constraint._describe()} throughout"

    def __repr__(self) -> str:
        return f"IndependentConstraint({self.base_constraint!r}, {self.reinterpreted_batch_ndims})"


real: Constraint = _Native("real")
real_vector = independent(real, 1)
boolean: Constraint = _Native("boolean", discrete=True)
positive = greater_than(0.0)
nonnegative = greater_than_eq(0.0)
unit_interval = interval(0.0, 1.0)
nonnegative_integer: Constraint = _Above("integer_greater_than", discrete=True, lower_bound=0)
positive_integer: Constraint = _Above("integer_greater_than", discrete=True, lower_bound=1)
simplex: Constraint = _Native("simplex")
one_hot: Constraint = _Native("one_hot", discrete=True)
square: Constraint = _Native("square")
symmetric: Constraint = _Native("symmetric")
lower_triangular: Constraint = _Native("lower_triangular")
lower_cholesky: Constraint = _Native("lower_cholesky")
positive_definite: Constraint = _Native("positive_definite")

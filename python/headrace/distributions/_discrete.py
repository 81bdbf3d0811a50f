"""Distributions of counts and choices."""

# ruff: noqa: RUF012
from __future__ import annotations

import numbers
from typing import Any

from .. import _C
from .._C import Size, Tensor
from . import constraints
from ._native import Native, Parameter


class _Discrete(Native):
    probs = Parameter()
    logits = Parameter()
    _rivals = ("probs", "logits")

    @property
    def param_shape(self) -> Size:
        """The shape of `probs` and of `logits`."""
        return self._native.parameters()[0].shape


class Bernoulli(_Discrete):
    """1 with the probability `probs`, or with the log odds `logits`, and otherwise 0."""

    arg_constraints = {"probs": constraints.unit_interval, "logits": constraints.real}
    support = constraints.boolean
    has_enumerate_support = True
    _make = _C.Distribution.bernoulli
    _numbers = ("probs", "logits")

    def __init__(
        self,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(validate_args, probs=probs, logits=logits)


class Categorical(_Discrete):
    """An index into the last dimension of `probs` or `logits`, which need not be normalised."""

    arg_constraints = {"probs": constraints.simplex, "logits": constraints.real_vector}
    has_enumerate_support = True
    _make = _C.Distribution.categorical

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(validate_args, probs=probs, logits=logits)

    @property
    def support(self) -> constraints.Constraint:
        return constraints.integer_interval(0, self.param_shape[-1] - 1)


class Multinomial(_Discrete):
    """How often each index comes up in `total_count` draws from a `Categorical`."""

    arg_constraints = Categorical.arg_constraints
    _make = _C.Distribution.multinomial

    def __init__(
        self,
        total_count: int = 1,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if not isinstance(total_count, numbers.Integral):
            raise NotImplementedError(
                f"Multinomial: total_count must be one int for the batch, not {type(total_count)}"
            )
        if int(total_count).bit_length() > 63:
            raise ValueError(f"Multinomial: total_count is {total_count}, far out of range")
        super().__init__(validate_args, total_count=int(total_count), probs=probs, logits=logits)

    def _argument(self, name: str, value: Any) -> Any:
        return value if name == "total_count" else super()._argument(name, value)

    @property
    def total_count(self) -> int:
        """The number of trials."""
        return int(self._given["total_count"])

    @property
    def support(self) -> constraints.Constraint:
        return constraints.multinomial(self.total_count)

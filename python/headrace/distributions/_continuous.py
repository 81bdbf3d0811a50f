"""Continuous distributions."""

# ruff: noqa: RUF012
from __future__ import annotations

from .. import _C
from .._C import Tensor
from . import constraints
from ._native import Native, Parameter


class Normal(Native):
    """The normal distribution with the mean `loc` and the standard deviation `scale`."""

    arg_constraints = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.real
    has_rsample = True
    loc = Parameter(0)
    scale = Parameter(1)
    _make = _C.Distribution.normal
    _numbers = ("loc", "scale")

    def __init__(
        self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None
    ) -> None:
        super().__init__(validate_args, loc=loc, scale=scale)


class Uniform(Native):
    """The uniform distribution on [low, high)."""

    has_rsample = True
    low = Parameter(0)
    high = Parameter(1)
    _make = _C.Distribution.uniform
    _numbers = ("low", "high")

    def __init__(
        self, low: Tensor | float, high: Tensor | float, validate_args: bool | None = None
    ) -> None:
        super().__init__(validate_args, low=low, high=high)

    @property
    def arg_constraints(self) -> dict[str, constraints.Constraint]:  # type: ignore[override]
        """Each end bounds the other."""
        return {"low": constraints.less_than(self.high), "high": constraints.greater_than(self.low)}

    @property
    def support(self) -> constraints.Constraint:
        return constraints.interval(self.low, self.high)


class Exponential(Native):
    """The exponential distribution with the mean `1 / rate`."""

    arg_constraints = {"rate": constraints.positive}
    support = constraints.nonnegative
    has_rsample = True
    rate = Parameter(0)
    _make = _C.Distribution.exponential
    _numbers = ("rate",)

    def __init__(self, rate: Tensor | float, validate_args: bool | None = None) -> None:
        super().__init__(validate_args, rate=rate)


class Gamma(Native):
    """The gamma distribution of the shape `concentration`, with the mean `concentration / rate`."""

    arg_constraints = {"concentration": constraints.positive, "rate": constraints.positive}
    support = constraints.nonnegative
    has_rsample = True
    concentration = Parameter(0)
    rate = Parameter(1)
    _make = _C.Distribution.gamma
    _numbers = ("concentration", "rate")

    def __init__(
        self, concentration: Tensor | float, rate: Tensor | float, validate_args: bool | None = None
    ) -> None:
        super().__init__(validate_args, concentration=concentration, rate=rate)


class Beta(Native):
    """The beta distribution. `concentration1` pulls towards 1, and `concentration0` towards 0."""

    arg_constraints = {
        "concentration1": constraints.positive,
        "concentration0": constraints.positive,
    }
    support = constraints.unit_interval
    has_rsample = True
    concentration1 = Parameter(0)
    concentration0 = Parameter(1)
    _make = _C.Distribution.beta
    _numbers = ("concentration1", "concentration0")

    def __init__(
        self,
        concentration1: Tensor | float,
        concentration0: Tensor | float,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(
            validate_args, concentration1=concentration1, concentration0=concentration0
        )


class Dirichlet(Native):
    """Shares that add up to 1, one for each entry of the last dimension of `concentration`."""

    arg_constraints = {"concentration": constraints.independent(constraints.positive, 1)}
    support = constraints.simplex
    has_rsample = True
    concentration = Parameter(0)
    _make = _C.Distribution.dirichlet

    def __init__(self, concentration: Tensor, validate_args: bool | None = None) -> None:
        super().__init__(validate_args, concentration=concentration)


class MultivariateNormal(Native):
    """Normal vectors with the mean `loc`, and a covariance that is given in one of three forms.

    `precision_matrix` is its inverse, and `scale_tril` its Cholesky factor, which is the cheapest.
    """

    arg_constraints = {
        "loc": constraints.real_vector,
        "covariance_matrix": constraints.positive_definite,
        "precision_matrix": constraints.positive_definite,
        "scale_tril": constraints.lower_cholesky,
    }
    support = constraints.real_vector
    has_rsample = True
    loc = Parameter(0)
    covariance_matrix = Parameter()
    precision_matrix = Parameter()
    scale_tril = Parameter()
    _make = _C.Distribution.multivariate_normal
    _rivals = ("covariance_matrix", "precision_matrix", "scale_tril")

    def __init__(
        self,
        loc: Tensor,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        super().__init__(
            validate_args,
            loc=loc,
            covariance_matrix=covariance_matrix,
            precision_matrix=precision_matrix,
            scale_tril=scale_tril,
        )

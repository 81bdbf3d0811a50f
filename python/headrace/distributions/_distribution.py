"""What every distribution offers, and the checks of one that is written in Python."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, Self

from .. import _C
from .._C import Size, Tensor
from ..autograd import no_grad
from .constraints import Constraint


class Distribution:
    """A batch of probability distributions. A subclass overrides what it can offer.

    Unless `validate_args` is false, the attributes that `arg_constraints` names are checked when it
    is made, and `_validate_sample` checks a value against `support`. Both raise ValueError.
    """

    has_rsample = False
    has_enumerate_support = False
    arg_constraints: Mapping[str, Constraint] = MappingProxyType({})
    _validate_args = True

    def __init__(
        self,
        batch_shape: Sequence[int] = (),
        event_shape: Sequence[int] = (),
        validate_args: bool | None = None,
    ) -> None:
        self._batch_shape = Size(batch_shape)
        self._event_shape = Size(event_shape)
        if validate_args is not None:
            self._validate_args = bool(validate_args)
        if self._validate_args:
            for name in self._unchecked():
                self._enforce(name, getattr(self, name), self.arg_constraints[name])

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        """Sets whether distributions that are made from now on validate, unless they are told."""
        if value not in (True, False):
            raise ValueError(f"value must be True or False, not {value!r}")
        Distribution._validate_args = bool(value)

    @property
    def batch_shape(self) -> Size:
        """The shape of the batch of distributions."""
        return self._batch_shape

    @property
    def event_shape(self) -> Size:
        """The shape of one draw from one of them."""
        return self._event_shape

    @property
    def support(self) -> Constraint:
        """The set that draws lie in."""
        raise self._lacks("support")

    @property
    def mean(self) -> Tensor:
        """The expected value."""
        raise self._lacks("mean")

    @property
    def mode(self) -> Tensor:
        """The likeliest value."""
        raise self._lacks("mode")

    @property
    def variance(self) -> Tensor:
        """The variance of each element of an event."""
        raise self._lacks("variance")

    @property
    def stddev(self) -> Tensor:
        """The square root of `variance`."""
        return self.variance.sqrt()

    def expand(self, batch_shape: Sequence[int]) -> Self:
        """The same distribution for a larger batch, on views of its parameters."""
        raise self._lacks("expand")

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draws of the shape `sample_shape + batch_shape + event_shape`, without a history."""
        with no_grad():
            return self.rsample(sample_shape)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draws as `sample` does, with gradients that flow to the parameters."""
        raise self._lacks("rsample")

    def log_prob(self, value: Tensor) -> Tensor:
        """The logarithm of the density or the probability of each event of `value`."""
        raise self._lacks("log_prob")

    def cdf(self, value: Tensor) -> Tensor:
        """The probability of a draw that is no greater than `value`."""
        raise self._lacks("cdf")

    def icdf(self, value: Tensor) -> Tensor:
        """The inverse of `cdf`."""
        raise self._lacks("icdf")

    def enumerate_support(self, expand: bool = True) -> Tensor:
        """Every value, along a new first dimension. Without `expand`, the batch has sizes of 1."""
        raise self._lacks("enumerate_support")

    def entropy(self) -> Tensor:
        """The entropy, in nats."""
        raise self._lacks("entropy")

    def perplexity(self) -> Tensor:
        """The exponential of the entropy."""
        return self.entropy().exp()

    def _extended_shape(self, sample_shape: Sequence[int] = ()) -> Size:
        return Size((*sample_shape, *self.batch_shape, *self.event_shape))

    def _validate_sample(self, value: Tensor) -> None:
        owner = type(self).__name__
        _C.check_value_shape(owner, self._tensor(value), self.batch_shape, self.event_shape)
        if type(self).support is not Distribution.support:
            self._enforce("value", value, self.support)

    def _unchecked(self) -> list[str]:
        """The parameters that nothing else validates."""
        return list(self.arg_constraints)

    def _shown(self) -> list[str]:
        return [name for name in self.arg_constraints if name in vars(self)]

    def _enforce(self, name: str, value: Tensor, constraint: Constraint) -> None:
        valid = constraint.check(value)
        _C.require_valid(type(self).__name__, name, value, valid, constraint._describe())

    def _tensor(self, value: Any) -> Tensor:
        if not isinstance(value, Tensor):
            raise ValueError(
                f"{type(self).__name__}: value must be a headrace tensor, not {type(value)}"
            )
        return value

    def _lacks(self, what: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} has no {what}")

    def __repr__(self) -> str:
        values = {name: getattr(self, name) for name in self._shown()}
        parts = (f"{k}: {v.item() if v.numel() == 1 else v.shape}" for k, v in values.items())
        return f"{type(self).__name__}({', '.join(parts)})"

"""Part of a batch as one event. The base may be a distribution that is written in Python."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Self

from .. import _C
from .._C import Size, Tensor
from . import constraints
from ._distribution import Distribution


class Independent(Distribution):
    """Takes the last dimensions of a distribution's batch for part of its event.

    So `Independent(Normal(loc, scale), 1)` is a normal vector with a diagonal covariance.
    """

    def __init__(
        self,
        base_distribution: Distribution,
        reinterpreted_batch_ndims: int,
        validate_args: bool | None = None,
    ) -> None:
        whole = base_distribution.batch_shape
        kept = len(whole) - reinterpreted_batch_ndims
        if not 0 <= kept <= len(whole):
            raise ValueError(
                f"Independent: reinterpreted_batch_ndims is {reinterpreted_batch_ndims}, but the "
                f"batch shape is {list(whole)}"
            )
        self.base_dist = base_distribution
        self.reinterpreted_batch_ndims = reinterpreted_batch_ndims
        self.has_rsample = base_distribution.has_rsample
        self.has_enumerate_support = base_distribution.has_enumerate_support and kept == len(whole)
        event_shape = (*whole[kept:], *base_distribution.event_shape)
        super().__init__(whole[:kept], event_shape, validate_args)

    @property
    def support(self) -> constraints.Constraint:
        count, base = self.reinterpreted_batch_ndims, self.base_dist.support
        return constraints.independent(base, count) if count else base

    @property
    def mean(self) -> Tensor:
        return self.base_dist.mean

    @property
    def mode(self) -> Tensor:
        return self.base_dist.mode

    @property
    def variance(self) -> Tensor:
        return self.base_dist.variance

    def expand(self, batch_shape: Sequence[int]) -> Self:
        other = copy.copy(self)
        moved = self.event_shape[: self.reinterpreted_batch_ndims]
        other.base_dist = self.base_dist.expand((*batch_shape, *moved))
        other._batch_shape = Size(other.base_dist.batch_shape[: len(batch_shape)])
        return other

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.base_dist.sample(sample_shape)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.base_dist.rsample(sample_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return _C.sum_rightmost(self.base_dist.log_prob(value), self.reinterpreted_batch_ndims)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        if not self.has_enumerate_support:
            raise self._lacks("enumerate_support")
        return self.base_dist.enumerate_support(expand)

    def entropy(self) -> Tensor:
        return _C.sum_rightmost(self.base_dist.entropy(), self.reinterpreted_batch_ndims)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.base_dist!r}, {self.reinterpreted_batch_ndims})"

"""Kullback-Leibler divergences, chosen by the classes of the two distributions."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any, TypeVar

from .. import _C
from .._C import Tensor
from ._continuous import Beta, Dirichlet, Exponential, Gamma, MultivariateNormal, Normal, Uniform
from ._discrete import Bernoulli, Categorical
from ._distribution import Distribution
from ._independent import Independent
from ._native import Native

__all__ = ["kl_divergence", "register_kl"]
__dir__ = __all__.copy

_Formula = TypeVar("_Formula", bound=Callable[[Any, Any], Tensor])


def register_kl(type_p: type, type_q: type) -> Callable[[_Formula], _Formula]:
    """A decorator for the function that gives `kl_divergence(p, q)` for these classes."""
    for name, kind in (("type_p", type_p), ("type_q", type_q)):
        if not (isinstance(kind, type) and issubclass(kind, Distribution)):
            raise TypeError(f"register_kl: {name} must be a subclass of Distribution, not {kind!r}")

    def register(formula: _Formula) -> _Formula:
        _FORMULAS[type_p, type_q] = formula
        return formula

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """The mean of `p.log_prob(x) - q.log_prob(x)` under `p`, for their broadcast batches.

    The formula is that of the nearest base class of `p` that has one, and then of `q`.
    """
    for pair in itertools.product(type(p).__mro__, type(q).__mro__):
        if pair in _FORMULAS:
            return _FORMULAS[pair](p, q)
    raise NotImplementedError(
        f"kl_divergence has no formula for {type(p).__name__} and {type(q).__name__}; "
        "add one with register_kl"
    )


def _natively(p: Native, q: Native) -> Tensor:
    return p._native.kl_divergence(q._native)


def _of_independent(p: Independent, q: Independent) -> Tensor:
    if p.reinterpreted_batch_ndims != q.reinterpreted_batch_ndims:
        raise NotImplementedError("kl_divergence needs the same reinterpreted_batch_ndims in both")
    return _C.sum_rightmost(kl_divergence(p.base_dist, q.base_dist), p.reinterpreted_batch_ndims)


_OF_NUMBERS = (Beta, Exponential, Gamma, Normal, Uniform)
_FORMULAS: dict[tuple[type, type], Callable[[Any, Any], Tensor]] = {
    **{(p, q): _natively for p in _OF_NUMBERS for q in _OF_NUMBERS},
    **{(p, p): _natively for p in (Bernoulli, Categorical, Dirichlet, MultivariateNormal)},
    (Independent, Independent): _of_independent,
}

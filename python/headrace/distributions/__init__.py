"""Probability distributions, under the names of `torch.distributions`."""

from . import constraints, kl
from ._continuous import Beta, Dirichlet, Exponential, Gamma, MultivariateNormal, Normal, Uniform
from ._discrete import Bernoulli, Categorical, Multinomial
from ._distribution import Distribution
from ._independent import Independent
from .kl import kl_divergence, register_kl

__all__ = [
    "Bernoulli",
    "Beta",
    "Categorical",
    "Dirichlet",
    "Distribution",
    "Exponential",
    "Gamma",
    "Independent",
    "Multinomial",
    "MultivariateNormal",
    "Normal",
    "Uniform",
    "constraints",
    "kl",
    "kl_divergence",
    "register_kl",
]

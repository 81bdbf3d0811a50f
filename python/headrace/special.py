"""Special functions, under the names of `torch.special`."""

from ._operators import (
    digamma,
    entr,
    erf,
    erfc,
    erfcx,
    erfinv,
    exp2,
    expm1,
    i0,
    i0e,
    i1,
    i1e,
    log1p,
    log_ndtr,
    log_softmax,
    logit,
    logsumexp,
    ndtr,
    ndtri,
    polygamma,
    sinc,
    softmax,
    xlog1py,
    xlogy,
    zeta,
)
from ._operators import digamma as psi
from ._operators import igamma as gammainc
from ._operators import igammac as gammaincc
from ._operators import lgamma as gammaln
from ._operators import mvlgamma as multigammaln
from ._operators import round as round
from ._operators import sigmoid as expit

# `round` is not among them, since it would hide Python's own.
__all__ = [
    "digamma",
    "entr",
    "erf",
    "erfc",
    "erfcx",
    "erfinv",
    "exp2",
    "expit",
    "expm1",
    "gammainc",
    "gammaincc",
    "gammaln",
    "i0",
    "i0e",
    "i1",
    "i1e",
    "log1p",
    "log_ndtr",
    "log_softmax",
    "logit",
    "logsumexp",
    "multigammaln",
    "ndtr",
    "ndtri",
    "polygamma",
    "psi",
    "sinc",
    "softmax",
    "xlog1py",
    "xlogy",
    "zeta",
]

"""The native functions by name. Their types are in the stub, which is generated."""

from ._C import Tensor as Tensor  # Pickles of methods name it through this module.
from ._ops import functions_of

globals().update(functions_of(""))

# PyTorch has these only in `special`.
_SPECIAL = {"entr", "erfcx", "i0e", "i1", "i1e", "log_ndtr", "ndtr", "ndtri", "xlog1py", "zeta"}
# And these only in `nn.functional`.
_FUNCTIONAL = {"one_hot", "pad"}

__all__ = sorted(functions_of("").keys() - _SPECIAL - _FUNCTIONAL)  # noqa: PLE0605

"""The native functions by name. Their types are in the stub, which is generated."""

from . import _C
from ._C import Tensor as Tensor  # Pickles of methods name it through this module.

globals().update(_C.functions)

# PyTorch has these only in `special`.
_SPECIAL = {"entr", "erfcx", "i0e", "i1", "i1e", "log_ndtr", "ndtr", "ndtri", "xlog1py", "zeta"}

__all__ = sorted(_C.functions.keys() - _SPECIAL)  # noqa: PLE0605

"""Linear algebra on the last two dimensions, under the names of `torch.linalg`."""

from ._errors import LinAlgError
from ._ops import linalg as _native
from ._ops.linalg import *  # noqa: F403

__all__ = ["LinAlgError"]
__all__ += _native.__all__

"""The functions of `torch.linalg`."""

from ._ops.linalg import *  # noqa: F403

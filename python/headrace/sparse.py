"""The functions of `torch.sparse`."""

from ._ops.sparse import *  # noqa: F403

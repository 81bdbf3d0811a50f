"""The layers as functions, under the names of `torch.nn.functional`."""

from .._ops.nn import *  # noqa: F403

"""The functions of `torch.fft`."""

from ._ops.fft import *  # noqa: F403

"""Fourier transforms, under the names of `torch.fft`."""

from ._ops.fft import *  # noqa: F403
from ._ops.fft import __all__ as __all__

"""Another name of `headrace.quantization`."""

from ...quantization import *  # noqa: F403
from ...quantization import __all__ as __all__

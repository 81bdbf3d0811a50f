"""The operators whose names start with "fft."."""

from . import functions_of

globals().update(functions_of("fft"))
__all__ = sorted(functions_of("fft"))  # noqa: PLE0605

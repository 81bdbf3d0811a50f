"""The operators whose names start with "nn."."""

from . import functions_of

globals().update(functions_of("nn"))
__all__ = sorted(functions_of("nn"))  # noqa: PLE0605

"""The operators whose names start with "sparse."."""

from . import functions_of

globals().update(functions_of("sparse"))
__all__ = sorted(functions_of("sparse"))  # noqa: PLE0605

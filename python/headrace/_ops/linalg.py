"""The operators whose names start with "linalg."."""

from . import functions_of

globals().update(functions_of("linalg"))
__all__ = sorted(functions_of("linalg"))  # noqa: PLE0605

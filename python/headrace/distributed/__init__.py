"""Training across processes and machines."""

from .._errors import DistError

__all__ = ["DistError"]

"""headrace with the names, arguments and results of PyTorch and torchvision."""

from . import transforms

__all__ = ["transforms"]

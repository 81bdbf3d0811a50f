"""headrace with the names, arguments and results of PyTorch and torchvision."""

from . import datasets, transforms

__all__ = ["datasets", "transforms"]

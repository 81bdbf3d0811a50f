"""Datasets that give what torchvision's give, and work in PyTorch's own loader too.

Any other name of `torchvision.datasets`, such as `FakeData`, is taken from there.
"""

import typing as _typing

from ...datasets import open, wrap_dataset_for_transforms_v2
from .._borrowing import borrower as _borrower
from . import folder
from ._pil import CocoDetection, ImageFolder, ImageNet

__all__ = [
    "CocoDetection",
    "ImageFolder",
    "ImageNet",
    "folder",
    "open",
    "wrap_dataset_for_transforms_v2",
]

if not _typing.TYPE_CHECKING:
    __getattr__ = _borrower(__name__, "torchvision.datasets")

__dir__ = __all__.copy

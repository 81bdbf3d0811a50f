"""For code that imports from `torchvision.datasets.folder`, whose other names it gives too."""

import typing as _typing

from .._borrowing import borrower as _borrower
from ._pil import ImageFolder

__all__ = ["ImageFolder"]

if not _typing.TYPE_CHECKING:
    __getattr__ = _borrower(__name__, "torchvision.datasets.folder")

__dir__ = __all__.copy

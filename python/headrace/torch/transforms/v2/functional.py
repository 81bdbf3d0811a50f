"""For code that imports `torchvision.transforms.v2.functional`, whose names it gives."""

from torchvision.transforms.v2.functional import InterpolationMode

from ..._borrowing import borrower as _borrower

__all__ = ["InterpolationMode"]

__getattr__ = _borrower(__name__, "torchvision.transforms.v2.functional")

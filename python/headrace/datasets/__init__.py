"""Datasets as people store them: folders of images, COCO, and whatever `open` recognises."""

from ._coco import CocoDetection
from ._folder import ImageFolder
from ._open import open

__all__ = ["CocoDetection", "ImageFolder", "open"]

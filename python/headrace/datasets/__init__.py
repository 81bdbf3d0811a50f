"""Datasets as people store them: folders of images, COCO, and whatever `open` recognises."""

from ._coco import CocoDetection, wrap_dataset_for_transforms_v2
from ._folder import ImageFolder
from ._open import open

__all__ = ["CocoDetection", "ImageFolder", "open", "wrap_dataset_for_transforms_v2"]

"""Datasets on disk: folders of images, and whatever `open` recognises."""

from ._folder import ImageFolder
from ._open import open

__all__ = ["ImageFolder", "open"]

"""The datasets whose images start as PIL images."""

from __future__ import annotations

import importlib
import os
import sys
from typing import Any

from torch.utils.data import Dataset

from ... import _C, _images
from ...datasets import _coco, _folder


def default_loader(path: str, options: _C.ImageOptions = _folder.RGB) -> Any:
    """The image at `path`, as a PIL image."""
    return _images.to_pil(_folder.default_loader(path, options))


class ImageFolder(_folder.ImageFolder, Dataset):  # type: ignore[misc]
    """`headrace.datasets.ImageFolder`, in which an image starts as a PIL image.

    It takes truncated files if Pillow's `ImageFile.LOAD_TRUNCATED_IMAGES` is set when it is made.
    """

    _pil = True
    _native_loader = staticmethod(default_loader)

    def _is_default(self, loader: object) -> bool:
        # Subclasses written for torchvision often pass its default on.
        theirs = sys.modules.get("torchvision.datasets.folder")
        return super()._is_default(loader) or loader is getattr(theirs, "default_loader", ())

    def _takes_truncated(self) -> bool:
        return bool(getattr(sys.modules.get("PIL.ImageFile"), "LOAD_TRUNCATED_IMAGES", False))


class ImageNet(ImageFolder):
    """ILSVRC 2012 as torchvision lays it out in `root`. `kwargs` are those of `ImageFolder`.

    torchvision unpacks the archives, if that has not been done, and names the `classes`. `wnids`
    and `wnid_to_idx` have the folders' names.
    """

    def __init__(self, root: str | os.PathLike[str], split: str = "train", **kwargs: Any) -> None:
        if split not in ("train", "val"):
            raise ValueError(f"split must be 'train' or 'val', not {split!r}")
        theirs = importlib.import_module("torchvision.datasets.imagenet")
        self.root = top = os.path.expanduser(root)
        self.split = split
        self.split_folder = os.path.join(top, split)
        theirs.ImageNet.parse_archives(self)
        super().__init__(self.split_folder, **kwargs)
        self.root = top
        names, _ = theirs.load_meta_file(top)
        self.wnids, self.wnid_to_idx = self.classes, self.class_to_idx
        self.classes = [names[wnid] for wnid in self.wnids]
        self.class_to_idx = {
            name: label for wnid, label in self.wnid_to_idx.items() for name in names[wnid]
        }


class CocoDetection(_coco.CocoDetection, Dataset):  # type: ignore[misc]
    """`(image, annotations)` for each image of a COCO file. An image starts as a PIL image."""

    _pil = True

    def _load_image(self, id: Any) -> Any:
        return _images.to_pil(super()._load_image(id))

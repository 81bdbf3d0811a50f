"""Datasets that give what torchvision's give, and work in PyTorch's own loader too."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any

from torch.utils.data import Dataset

from .. import _C, _images
from ..datasets import _coco, _folder
from ..datasets._coco import wrap_dataset_for_transforms_v2
from ..datasets._open import open

__all__ = ["CocoDetection", "ImageFolder", "open", "wrap_dataset_for_transforms_v2"]


def default_loader(path: str, options: _C.ImageOptions = _folder.RGB) -> Any:
    """The image at `path`, as a PIL image."""
    return _images.to_pil(_folder.default_loader(path, options))


class ImageFolder(_folder.ImageFolder, Dataset):  # type: ignore[misc]
    """`(image, label)` for the images in one folder per class. An image starts as a PIL image.

    Hidden files and folders are ignored. Pass another split's `class_to_idx` to use its labels,
    which matters when this split lacks some of the classes. `root` may be remote, a tar or zip, or
    a path into one, such as "data.zip/train"; `encoding` and `allow_missing_end` are for those.
    `mode`, `apply_exif_orientation` and `allow_truncated` are those of `hr.io.decode_image`.
    With `fast`, a JPEG that the transform shrinks by half or more is decoded at a smaller scale,
    which changes its pixels slightly.
    """

    _pil = True
    _native_loader = staticmethod(default_loader)

    def __init__(
        self,
        root: str | os.PathLike[str],
        transform: Callable[[Any], Any] | None = None,
        target_transform: Callable[[Any], Any] | None = None,
        loader: Callable[[str], Any] = default_loader,
        is_valid_file: Callable[[str], bool] | None = None,
        allow_empty: bool = False,
        *,
        class_to_idx: Mapping[str, int] | None = None,
        mode: _images.Mode = "RGB",
        apply_exif_orientation: bool = False,
        allow_truncated: bool = False,
        fast: bool = False,
        encoding: str | None = None,
        allow_missing_end: bool = False,
    ) -> None:
        super().__init__(
            root,
            transform,
            target_transform,
            loader,
            is_valid_file,
            allow_empty,
            class_to_idx=class_to_idx,
            mode=mode,
            apply_exif_orientation=apply_exif_orientation,
            allow_truncated=allow_truncated,
            fast=fast,
            encoding=encoding,
            allow_missing_end=allow_missing_end,
        )


class CocoDetection(_coco.CocoDetection, Dataset):  # type: ignore[misc]
    """`(image, annotations)` for each image of a COCO file. An image starts as a PIL image."""

    _pil = True

    def _load_image(self, id: Any) -> Any:
        return _images.to_pil(super()._load_image(id))

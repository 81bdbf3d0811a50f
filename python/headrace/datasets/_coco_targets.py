"""COCO's annotations as the boxes, labels and masks that the v2 transforms take."""

from __future__ import annotations

import array
import importlib
from collections.abc import Collection
from typing import Any

from .. import _C, tv_tensors
from .._creation import as_tensor

USUAL_KEYS = ("image_id", "boxes", "labels")
_KEYS: tuple[str, ...] = ("image_id", "boxes", "masks", "labels")
_KEYS += ("segmentation", "area", "iscrowd", "bbox", "category_id")


def checked_keys(keys: Collection[str] | None) -> tuple[str, ...]:
    if keys is None or keys == "all":
        return USUAL_KEYS if keys is None else _KEYS
    if isinstance(keys, str) or not set(keys) <= set(_KEYS):
        raise ValueError(f"target_keys must be None, 'all' or some of {_KEYS}, not {keys!r}")
    return tuple(key for key in _KEYS if key in keys)


def _tensor(code: str, numbers: list[Any]) -> _C.Tensor:
    # The extra element gives an empty tensor some memory to stand on.
    return _C.from_buffer(array.array(code, [*numbers, 0]))[:-1]


def _masks(annotations: list[Any], height: int, width: int) -> _C.Tensor:
    import numpy as np

    tools = importlib.import_module("pycocotools.mask")
    masks = np.zeros((len(annotations), height, width), np.uint8)
    for mask, annotation in zip(masks, annotations, strict=True):
        outline = annotation["segmentation"]
        if isinstance(outline, list):
            outline = outline and tools.merge(tools.frPyObjects(outline, height, width))
        elif not isinstance(outline["counts"], str):
            outline = tools.frPyObjects(outline, height, width)
        if outline:
            mask[:] = tools.decode(outline)
    return as_tensor(masks)


def target_of(
    image: dict[str, Any], annotations: list[Any], keys: tuple[str, ...], torch: bool
) -> dict[str, Any]:
    """`image` is the file's entry, with its id and size."""
    height, width = int(image["height"]), int(image["width"])
    target: dict[str, Any] = {}
    for key in keys:
        if key == "image_id":
            target[key] = image["id"]
        elif key == "boxes":
            boxes = (annotation["bbox"] for annotation in annotations)
            corners = _tensor("f", [n for x, y, w, h in boxes for n in (x, y, x + w, y + h)])
            wire = [corners.reshape(len(annotations), 4), 0, height, width, 1]
            target[key] = tv_tensors._from_native(wire, torch)
        elif key == "labels":
            labels = _tensor("q", [annotation["category_id"] for annotation in annotations])
            target[key] = labels._to_torch() if torch else labels
        elif key == "masks":
            target[key] = tv_tensors._from_native(_masks(annotations, height, width), torch)
        else:
            target[key] = [annotation[key] for annotation in annotations]
    return target

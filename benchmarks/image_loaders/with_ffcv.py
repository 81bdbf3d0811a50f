"""The pipelines of FFCV's ImageNet example, ending on the CPU.

FFCV reads only a file of its own. Its writer would compress each image again, and its docs would
also shrink them. That is other work, on other pixels, so the file holds the JPEGs as they are.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from ffcv import transforms
from ffcv.fields import IntField, RGBImageField, decoders, rgb_image
from ffcv.loader import Loader, OrderOption
from ffcv.writer import DatasetWriter
from PIL import Image

from . import MEAN, RESIZE, SIZE, STD, Work, epochs


def _store(destination: Any, path: str, malloc: Any) -> None:
    content = np.fromfile(path, np.uint8)
    destination["mode"] = rgb_image.IMAGE_MODES["jpg"]
    destination["width"], destination["height"] = Image.open(path).size
    destination["data_ptr"], storage = malloc(content.nbytes)
    storage[:] = content


def _written(work: Work) -> Path:
    path, partial = work.data / "ffcv.beton", work.data / "ffcv.partial"
    if not path.exists():
        field = RGBImageField("jpg")
        field.encode = _store
        writer = DatasetWriter(str(partial), {"image": field, "label": IntField()}, num_workers=1)
        writer.from_indexed_dataset(work.samples())
        partial.rename(path)
    return path


def batches(work: Work) -> Iterator[Any]:
    if work.training:
        steps = [decoders.RandomResizedCropRGBImageDecoder((SIZE, SIZE))]
        steps += [transforms.RandomHorizontalFlip()]
    else:
        steps = [decoders.CenterCropRGBImageDecoder((SIZE, SIZE), SIZE / RESIZE)]
    steps += [transforms.NormalizeImage(255 * np.array(MEAN), 255 * np.array(STD), np.float32)]
    steps += [transforms.ToTensor(), transforms.ToTorchImage()]
    labels = [decoders.IntDecoder(), transforms.ToTensor()]
    loader = Loader(
        str(_written(work)),
        work.batch,
        work.workers,
        os_cache=True,
        order=OrderOption.RANDOM if work.training else OrderOption.SEQUENTIAL,
        pipelines={"image": steps, "label": labels},
    )
    return epochs(loader)

"""The loaders of images.py, a file for each library, and the work that they all do.

Each is a function of a `Work` that yields `(images, labels)` without end: normalised float32 of
shape (batch, 3, 224, 224), in whichever memory order suits it.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

BATCH, SIZE, RESIZE = 64, 224, 256
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclasses.dataclass(frozen=True)
class Work:
    # It holds `folder`, with a subfolder for each class, and what is made of that.
    data: Path
    # RandomResizedCrop and a flip, or else Resize and CenterCrop.
    training: bool
    batch: int
    workers: int
    processes: bool = True

    @property
    def folder(self) -> Path:
        return self.data / "folder"

    def samples(self) -> list[tuple[str, int]]:
        return [(str(path), int(path.parent.name)) for path in sorted(self.folder.glob("*/*.jpg"))]

    def compose(self, t: Any) -> Any:
        """The recipe in torchvision's first spelling."""
        return t.Compose([*self.geometry(t), t.ToTensor(), t.Normalize(MEAN, STD)])

    def geometry(self, t: Any) -> list[Any]:
        if self.training:
            return [t.RandomResizedCrop(SIZE), t.RandomHorizontalFlip()]
        return [t.Resize(RESIZE), t.CenterCrop(SIZE)]

    def crop(self, width: int, height: int, rng: Any) -> tuple[int, int, int, int, bool]:
        """Left, top, width, height and whether to flip, for a library that has no such step."""
        for _ in range(10 if self.training else 0):
            area = width * height * rng.uniform(0.08, 1)
            ratio = math.exp(rng.uniform(-1, 1) * math.log(4 / 3))
            w, h = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
            if 0 < w <= width and 0 < h <= height:
                left, top = rng.integers(width - w + 1), rng.integers(height - h + 1)
                return int(left), int(top), w, h, rng.random() < 0.5
        side = min(width, height) if self.training else min(width, height) * SIZE // RESIZE
        return (width - side) // 2, (height - side) // 2, side, side, False


def recipe(t: Any) -> Any:
    """The training recipe, from a module of transforms."""
    return Work(Path(), True, BATCH, 1).compose(t)


def epochs(loader: Iterable[Any]) -> Iterator[Any]:
    while True:
        yield from loader


def normalised(images: Any) -> Any:
    """Of a batch of interleaved bytes, in one pass: for libraries that leave this to a GPU."""
    import cv2
    import numpy as np

    table = (np.arange(256).reshape(256, 1, 1) / 255 - MEAN) / STD
    floats = cv2.LUT(images.reshape(-1, SIZE, 3), table.astype(np.float32))
    return floats.reshape(images.shape).transpose(0, 3, 1, 2)

"""Grain's Dataset interface with OpenCV, as in its tutorials, on threads or on processes."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

import cv2
import grain
import numpy as np
from absl import flags

from . import SIZE, Work, normalised

cv2.setNumThreads(1)


def _load(work: Work, sample: tuple[str, int], rng: Any) -> tuple[Any, int]:
    image: Any = cv2.imdecode(np.fromfile(sample[0], np.uint8), cv2.IMREAD_COLOR_RGB)
    left, top, width, height, flip = work.crop(image.shape[1], image.shape[0], rng)
    # Of OpenCV's filters, only this one does not alias when it shrinks.
    rule = cv2.INTER_AREA if max(width, height) > SIZE else cv2.INTER_LINEAR
    image = cv2.resize(
        image[top : top + height, left : left + width], (SIZE, SIZE), None, 0, 0, rule
    )
    return cv2.flip(image, 1) if flip else image, sample[1]


def _finish(batch: tuple[Any, Any]) -> tuple[Any, Any]:
    return normalised(batch[0]), batch[1]


def batches(work: Work) -> Iterator[Any]:
    flags.FLAGS.mark_as_parsed()
    dataset = grain.MapDataset.source(work.samples()).seed(0)
    dataset = (dataset.shuffle() if work.training else dataset).repeat()
    dataset = dataset.random_map(functools.partial(_load, work)).batch(work.batch).map(_finish)
    threads = 0 if work.processes else work.workers
    stream = dataset.to_iter_dataset(grain.ReadOptions(threads, prefetch_buffer_size=2 * threads))
    if work.processes:
        stream = stream.mp_prefetch(grain.MultiprocessingOptions(work.workers, 2))
    yield from stream

"""The ImageNet pipelines of DALI's ResNet example, with every operator on the CPU."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from nvidia.dali import Pipeline, fn, types

from . import MEAN, RESIZE, SIZE, STD, Work


def batches(work: Work) -> Iterator[Any]:
    pipeline = Pipeline(work.batch, num_threads=work.workers, device_id=None, seed=0)
    with pipeline:
        files, labels = fn.readers.file(
            file_root=str(work.folder), shuffle_after_epoch=work.training
        )
        if work.training:
            images = fn.decoders.image_random_crop(
                files, device="cpu", random_aspect_ratio=[3 / 4, 4 / 3], random_area=[0.08, 1.0]
            )
            size = {"resize_x": SIZE, "resize_y": SIZE}
        else:
            images = fn.decoders.image(files, device="cpu")
            size = {"resize_shorter": RESIZE}
        images = fn.crop_mirror_normalize(
            fn.resize(images, interp_type=types.INTERP_TRIANGULAR, **size),
            dtype=types.FLOAT,
            output_layout="CHW",
            crop=(SIZE, SIZE),
            mean=[255 * mean for mean in MEAN],
            std=[255 * std for std in STD],
            mirror=fn.random.coin_flip() if work.training else False,
        )
        pipeline.set_outputs(images, labels)
    pipeline.build()
    while True:
        # Views. DALI's iterator for PyTorch would copy them.
        yield tuple(np.asarray(output.as_tensor()) for output in pipeline.run())

"""A pipeline of threads as in SPDL's ImageNet example, with FFmpeg's filters doing the geometry."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import spdl.io
from spdl.pipeline import PipelineBuilder

from . import SIZE, Work, normalised


def batches(work: Work) -> Iterator[Any]:
    cv2.setNumThreads(1)
    samples, rng = work.samples(), np.random.default_rng(0)

    def source() -> Iterator[tuple[str, int]]:
        while True:
            order = rng.permutation(len(samples)) if work.training else range(len(samples))
            yield from (samples[i] for i in order)

    def decode(sample: tuple[str, int]) -> tuple[Any, int]:
        packets = spdl.io.demux_image(sample[0])
        left, top, width, height, flip = work.crop(packets.width, packets.height, rng)
        steps = f"crop={width}:{height}:{left}:{top},scale={SIZE}:{SIZE}:flags=bilinear"
        steps += ",format=pix_fmts=rgb24" + (",hflip" if flip else "")
        return spdl.io.decode_packets(packets, filter_desc=steps), sample[1]

    def collate(decoded: list[tuple[Any, int]]) -> tuple[Any, Any]:
        frames, labels = zip(*decoded, strict=True)
        return normalised(spdl.io.to_numpy(spdl.io.convert_frames(list(frames)))), np.array(labels)

    pipeline = (
        PipelineBuilder()
        .add_source(source())
        .pipe(decode, concurrency=work.workers)
        .aggregate(work.batch)
        .pipe(collate, concurrency=max(work.workers // 4, 1))
        .add_sink(2)
        # A failure must not be passed over as a sample less.
        .build(num_threads=work.workers, max_failures=0)
    )
    with pipeline.auto_stop():
        yield from pipeline.get_iterator()

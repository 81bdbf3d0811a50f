"""The processor time of `hr.io` in each format, beside Pillow's and soundfile's with soxr."""

from __future__ import annotations

import argparse
import functools
import io
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import soundfile  # type: ignore[import-untyped]
import soxr  # type: ignore[import-untyped]
from PIL import Image

from harness import print_machine, print_table, spread
from headrace.io import decode_audio, decode_image

Decode = Callable[[bytes], object]


def image_file(format: str, **options: Any) -> bytes:
    y, x, channel = np.indices((375, 500, 3))
    noise = np.random.default_rng(0).integers(0, 12, x.shape)
    pixels = (x * (channel + 1) // 8 + y // 8 + noise).astype("uint8")
    Image.fromarray(pixels).save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def audio_file(format: str) -> bytes:
    frame, channel = np.indices((5 * 44_100, 2))
    noise = np.random.default_rng(0).normal(0, 0.01, frame.shape)
    samples = 0.4 * np.sin(0.05 * frame * (channel + 1)) + noise
    soundfile.write(file := io.BytesIO(), samples, 44_100, format=format)
    return file.getvalue()


def by_pillow(data: bytes) -> object:
    """Channels last, which spares it a copy."""
    image = Image.open(io.BytesIO(data))
    return np.asarray(image)


def by_soundfile(data: bytes) -> object:
    samples, rate = soundfile.read(io.BytesIO(data), dtype="float32")
    return soxr.resample(samples, rate, 16_000)


def seconds(decode: Decode, data: bytes, repeats: int) -> float:
    decode(data)
    start = time.process_time()
    for _ in range(repeats):
        decode(data)
    return (time.process_time() - start) / repeats


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=50)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    images = {format: image_file(format) for format in ("JPEG", "PNG", "WebP", "BMP", "PPM")}
    images["TIFF, LZW"] = image_file("TIFF", compression="tiff_lzw")
    cases: list[tuple[str, bytes, Decode, Decode]] = [
        (f"{name}, 500 x 375", data, decode_image, by_pillow) for name, data in images.items()
    ]
    resampled = functools.partial(decode_audio, sample_rate=16_000)
    for format in ("WAV", "FLAC", "OGG", "MP3"):
        cases.append((f"{format}, 5 s to 16 kHz", audio_file(format), resampled, by_soundfile))

    print_machine("pillow", "soundfile", "soxr")
    rows = [["file", "headrace, ms", "times as fast as the peer"]]
    for name, data, *decoders in cases:
        rounds = [
            [seconds(decode, data, arguments.repeats) for decode in decoders]
            for _ in range(arguments.rounds)
        ]
        times = spread([1000 * ours for ours, _ in rounds], ".2f")
        rows.append([name, times, spread([theirs / ours for ours, theirs in rounds], ".2f")])
    print_table(rows)


if __name__ == "__main__":
    main()

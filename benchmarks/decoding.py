"""The processor time of `hr.io` in each format, beside Pillow's and soundfile's with soxr; and
crops of JPEGs beside bare libjpeg-turbo, with and without a seek index and `fast=True`.

To compare libjpeg-turbo 3: micromamba create -p DIR -c conda-forge 'libjpeg-turbo>=3', and then
--libjpeg DIR.
"""

from __future__ import annotations

import argparse
import functools
import io
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import soundfile  # type: ignore[import-untyped]
import soxr  # type: ignore[import-untyped]
from PIL import Image

import jpeg_crops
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


def formats(arguments: argparse.Namespace) -> None:
    images = {format: image_file(format) for format in ("JPEG", "PNG", "WebP", "BMP", "PPM")}
    images["TIFF, LZW"] = image_file("TIFF", compression="tiff_lzw")
    cases: list[tuple[str, bytes, Decode, Decode]] = [
        (f"{name}, 500 x 375", data, decode_image, by_pillow) for name, data in images.items()
    ]
    resampled = functools.partial(decode_audio, sample_rate=16_000)
    for format in ("WAV", "FLAC", "OGG", "MP3"):
        cases.append((f"{format}, 5 s to 16 kHz", audio_file(format), resampled, by_soundfile))

    rows = [["file", "headrace, ms", "times as fast as the peer"]]
    for name, data, *decoders in cases:
        rounds = [
            [seconds(decode, data, arguments.repeats) for decode in decoders]
            for _ in range(arguments.rounds)
        ]
        times = spread([1000 * ours for ours, _ in rounds], ".2f")
        rows.append([name, times, spread([theirs / ours for ours, theirs in rounds], ".2f")])
    print_table(rows)


def jpegs(arguments: argparse.Namespace, parts: list[str], scratch: Path) -> None:
    small = scratch / "small"
    if arguments.folder:
        shutil.copytree(arguments.folder, small)
    else:
        jpeg_crops.write_photos(small, 256, 500, 400, quality=95, subsampling=0, optimize=True)
    if "crops" in parts:
        jpeg_crops.crops(small, scratch, arguments.libjpeg, arguments.images, arguments.rounds)
    if "cold" in parts:
        jpeg_crops.cold_cache(small, arguments.rounds)
    if "fast" in parts:
        large = jpeg_crops.write_photos(scratch / "large", arguments.photos, 4032, 3024, quality=92)
        jpeg_crops.scaled(large, 2, arguments.rounds)
        cases = {f"small files to {size}": (small, size) for size in (224, 96, 32)}
        jpeg_crops.scaling_error(cases | {"photographs to 224": (large, 224)})


def main() -> None:
    every_part = ["formats", "crops", "cold", "fast"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=every_part, default=every_part)
    parser.add_argument("--repeats", type=int, default=50)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--folder", type=Path, help="JPEGs in class folders; by default generated")
    parser.add_argument("--images", type=int, default=2000, help="crops in one measurement")
    parser.add_argument("--photos", type=int, default=16, help="how many of 12 megapixels")
    parser.add_argument("--libjpeg", type=Path, help="where another libjpeg-turbo is installed")
    arguments = parser.parse_args()
    print_machine("pillow", "soundfile", "soxr")
    if "formats" in arguments.only:
        formats(arguments)
    if arguments.only != ["formats"]:
        # /tmp may lie in memory, where no cache is ever cold.
        with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
            jpegs(arguments, arguments.only, Path(scratch))


if __name__ == "__main__":
    main()

"""The part of decoding.py that measures crops of JPEGs: seeking, scaling and a cold cache."""

from __future__ import annotations

import os
import resource
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import headrace as hr
from bare_jpeg import bare_libjpeg
from harness import CORES, print_table, spread
from headrace import transforms as T

Figures = dict[str, float]
BUDGET = 1 << 30


def write_photos(folder: Path, count: int, width: int, height: int, **options: Any) -> Path:
    """Noise with the spectrum of a landscape: each octave is weaker than the one below."""
    (folder / "all").mkdir(parents=True)
    rng = np.random.default_rng(0)
    for number in range(count):
        pixels = np.full((height // 256 + 2, width // 256 + 2, 3), 128, np.float32)
        for step in (128, 64, 32, 16, 8, 4, 2, 1):
            size = (width // step, height // step)
            coarse = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
            pixels = np.asarray(coarse.resize(size, Image.Resampling.BILINEAR), np.float32)
            shape = (size[1], size[0], 3 if step > 4 else 1)
            pixels += rng.standard_normal(shape, np.float32) * 4 * step**0.45
        photo = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
        photo.save(folder / "all" / f"{number}.jpg", **options)
    return folder


def files_of(folder: Path) -> list[str]:
    return [path for path, _ in hr.datasets.ImageFolder(folder).samples]


def load(
    folder: Path, transform: Any, epochs: int, before: Callable[[], object], **options: Any
) -> Figures:
    """Epochs of uint8 batches, after one that is not counted. Nor is `before`, run before each."""
    dataset = hr.datasets.ImageFolder(folder, transform, **options)
    size = min(32, max(1, len(dataset) // (2 * CORES)))
    wall = cpu = faults = 0.0
    loader: Any = hr.DataLoader(dataset, size, True, num_workers=CORES, persistent_workers=True)
    with loader:
        for epoch in range(epochs + 1):
            before()
            start = time.perf_counter(), time.process_time()
            faulted = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
            for _ in loader:
                pass
            if epoch > 0:
                wall += time.perf_counter() - start[0]
                cpu += time.process_time() - start[1]
                faults += resource.getrusage(resource.RUSAGE_SELF).ru_minflt - faulted
    images = epochs * len(dataset)
    return {"rate": images / wall, "cpu_ms": 1000 * cpu / images, "faults": faults / images}


def forget() -> None:
    hr.io.set_seek_memory(BUDGET)


def learned(folder: Path, transform: Any, epochs: int, **options: Any) -> Figures:
    forget()
    load(folder, T.Resize((8, 8)), 1, lambda: None, **options)
    return load(folder, transform, epochs, lambda: None, **options)


def compare(cases: dict[str, Callable[[], Figures]], rounds: int) -> None:
    """Each against the first."""
    results = [{name: case() for name, case in cases.items()} for _ in range(rounds)]
    first = next(iter(cases))
    rows = [["", "images/s", "CPU ms an image", "times the first", "page faults an image"]]
    for name in cases:
        own = [result[name] for result in results]
        ratios = [result[name]["rate"] / result[first]["rate"] for result in results]
        faults = [one["faults"] for one in own if "faults" in one]
        rates, times = [one["rate"] for one in own], [one["cpu_ms"] for one in own]
        figures = [spread(rates, ",.0f"), spread(times, ".3f"), spread(ratios, ".2f")]
        rows.append([name, *figures, spread(faults, ".2f") if faults else ""])
    print_table(rows)


def crops(folder: Path, scratch: Path, other: Path | None, images: int, rounds: int) -> None:
    """headrace's rows include the resize to 224 and the batch; libjpeg-turbo's do not."""
    paths = files_of(folder)
    epochs = max(1, images // len(paths))
    crop = T.RandomResizedCrop(224)
    indexed = Path(shutil.copytree(folder, scratch / "indexed"))
    subprocess.run(["headrace", "index", "--seek", indexed], check=True)

    def bare(prefix: Path | None) -> dict[str, Callable[[], Figures]]:
        number = int(bare_libjpeg(paths, "train", 1, 1, prefix)["version"])
        name = f"bare libjpeg-turbo {number // 10**6}.{number // 1000 % 1000}.{number % 1000}"
        return {name: lambda: bare_libjpeg(paths, "train", CORES, images, prefix)}

    def of_area(share: float) -> Callable[[], Figures]:
        return lambda: learned(folder, T.RandomResizedCrop(32, (share, share)), epochs)

    ours: dict[str, Callable[[], Figures]] = {
        "headrace, files seen first": lambda: load(folder, crop, epochs, forget),
        "headrace, index learned": lambda: learned(folder, crop, epochs),
        "headrace, index on disk": lambda: load(indexed, crop, epochs, forget),
    }
    compare(bare(None) | (bare(other) if other else {}) | ours, rounds)
    shares = (0.64, 0.32, 0.16, 0.08, 0.01)
    compare({f"{share:.0%} of the area to 32 x 32": of_area(share) for share in shares}, rounds)


def cold_cache(folder: Path, rounds: int) -> None:
    """`folder` must be ours, since its files are dropped from the page cache."""
    paths = files_of(folder)

    def drop() -> None:
        forget()
        for path in paths:
            with open(path, "rb") as file:
                os.fdatasync(file.fileno())
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    crop = T.RandomResizedCrop(224)
    cases: dict[str, Callable[[], Figures]] = {
        "warm page cache": lambda: load(folder, crop, 2, forget),
        "cold page cache": lambda: load(folder, crop, 2, drop),
    }
    compare(cases, rounds)


def scaled(folder: Path, epochs: int, rounds: int) -> None:
    crop = T.RandomResizedCrop(224)
    cases: dict[str, Callable[[], Figures]] = {
        "photographs seen first": lambda: load(folder, crop, epochs, forget),
        "the same, fast=True": lambda: load(folder, crop, epochs, forget, fast=True),
        "index learned": lambda: learned(folder, crop, epochs),
        "index learned, fast=True": lambda: learned(folder, crop, epochs, fast=True),
    }
    compare(cases, rounds)


def scaling_error(cases: dict[str, tuple[Path, int]]) -> None:
    """In levels of 255, for folders and the sizes of their crops."""
    rows = [["fast=True against exact", "mean error", "99th percentile", "largest", "PSNR, dB"]]
    for name, (folder, size) in cases.items():
        datasets = [
            hr.datasets.ImageFolder(folder, T.RandomResizedCrop(size), fast=fast)
            for fast in (False, True)
        ]
        exact, fast = (
            np.concatenate([images for images, _ in hr.DataLoader(one, 16, output="numpy")])
            for one in datasets
        )
        error = np.abs(exact.astype(np.float32) - fast)
        psnr = 10 * np.log10(255**2 / max(np.mean(error**2), 1e-9))
        figures = (error.mean(), np.percentile(error, 99), error.max(), psnr)
        rows.append([name, *(f"{figure:.2f}" for figure in figures)])
    print_table(rows)

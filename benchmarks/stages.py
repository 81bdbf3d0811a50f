"""What a filter that passes everything costs the image recipe, and what a cache saves it."""

from __future__ import annotations

import argparse
import io
import os
import tarfile
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import harness
import headrace as hr
from harness import CORES
from image_loaders import BATCH, recipe

Stage = Callable[[Any], Any]
PLACES = ("before decode()", "after decode()", "after the transform")
FILTERS: dict[str, Stage] = {
    "key": lambda pipe: pipe.filter(lambda key: key != "", key="__key__"),
    "label": lambda pipe: pipe.filter(lambda label: label != -1, key="cls"),
    "whole sample": lambda pipe: pipe.filter(lambda sample: sample["cls"] != -1),
}


def reads_pixels(pipe: Any) -> Any:
    return pipe.filter(lambda sample: sample["jpg"].numpy()[0, 0, 0] != -100)


def photograph(rng: np.random.Generator) -> bytes:
    """As large as ImageNet's are on average: 500 by 375, in about 110 KB."""
    colours = Image.fromarray(rng.integers(0, 256, (12, 16, 3), dtype=np.uint8)).resize((500, 375))
    pixels = np.asarray(colours) + rng.normal(0, 12, (375, 500, 1))
    file = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=94)
    return file.getvalue()


def write_shards(folder: Path, count: int) -> None:
    rng = np.random.default_rng(0)
    photographs = [photograph(rng) for _ in range(32)]
    for shard in range(4):
        with tarfile.open(folder / f"{shard}.tar", "w", format=tarfile.USTAR_FORMAT) as tar:
            for i in range(shard, count, 4):
                for suffix, field in (("cls", b"%d" % (i % 1000)), ("jpg", photographs[i % 32])):
                    member = tarfile.TarInfo(f"{i:07}.{suffix}")
                    member.size = len(field)
                    tar.addfile(member, io.BytesIO(field))


def loader_with(folder: Path, stage: Stage | None = None, place: str = "") -> Any:
    pipe = hr.datapipes.ListDirFiles(folder).load_files().read_from_tar().group_by_key()
    steps: list[Stage] = [
        lambda pipe: pipe.shuffle(1000),
        lambda pipe: pipe.decode(),
        lambda pipe: pipe.map(recipe(hr.transforms), key="jpg"),
    ]
    for step, after in zip(steps, PLACES, strict=True):
        pipe = stage(step(pipe)) if stage is not None and after == place else step(pipe)
    return hr.DataLoader(pipe, BATCH, num_workers=CORES)


def epoch(loader: Any, count: int) -> tuple[float, float]:
    """Seconds on the clock, and on all cores, the start and end of the workers included."""
    before, start = os.times(), time.perf_counter()
    assert sum(len(batch["cls"]) for batch in loader) == count
    return time.perf_counter() - start, sum(os.times()[:4]) - sum(before[:4])


def run(scale: float, rounds: int = 3) -> None:
    count = max(1, round(32 * scale)) * BATCH * CORES
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_shards(folder, count)
        cases = [
            (f"filter on the {what}, {place}", loader_with(folder, stage, place), "<= 1.1")
            for what, stage in FILTERS.items()
            for place in PLACES
        ]
        cases += [
            (f"filter that reads the pixels, {place}", loader_with(folder, reads_pixels, place), "")
            for place in PLACES[1:]
        ]
        cached = loader_with(folder, lambda pipe: pipe.cache(count * 2**20), PLACES[1])
        cases.append(("cache() after decode(), later epochs", cached, ""))
        plain = loader_with(folder)
        epoch(plain, count)
        rows = [["time, against the recipe alone", "CPU", "clock", "target", ""]]
        for title, loader, target in cases:
            # A loader's first epoch also pays for its memory, so none is timed on either side.
            epoch(loader, count)
            pairs = [(epoch(loader, count), epoch(plain, count)) for _ in range(rounds)]
            loader.close()
            cpu = harness.spread([ours[1] / base[1] for ours, base in pairs], ".2f")
            clocks = [ours[0] for ours, _ in pairs], [base[0] for _, base in pairs]
            row = harness.target_row(title, *clocks, target or "<= inf")
            rows.append([title, cpu, row[1], *(row[2:] if target else ["", ""])])
    harness.print_table(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="of 32 batches for each core")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    harness.print_machine("pillow")
    run(options.scale, options.rounds)


if __name__ == "__main__":
    main()

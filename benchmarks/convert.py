"""A folder of images to tar shards, through `headrace convert` and its peers.

Every row is a whole process, reads from a warm cache, and ends once its output is on the disk.
"""

from __future__ import annotations

import argparse
import io
import itertools
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import harness
from harness import CORES

EDGE, QUALITY = 256, 90
SHARD_BYTES = 256 << 20
Sample = dict[str, object]


def raw(job: tuple[Path, Path, int]) -> Sample:
    root, path, label = job
    key = str(path.relative_to(root).with_suffix(""))
    return {"__key__": key, "jpg": path.read_bytes(), "cls": label}


def resized(job: tuple[Path, Path, int]) -> Sample:
    from PIL import Image, ImageOps

    sample = raw(job)
    image = Image.open(io.BytesIO(sample["jpg"]))  # type: ignore[arg-type]
    if min(image.size) > EDGE:
        ImageOps.exif_transpose(image, in_place=True)
        size = [edge * EDGE // min(image.size) for edge in image.size]
        image = image if image.mode in ("RGB", "L") else image.convert("RGB")
        file = io.BytesIO()
        image.resize(size, Image.BILINEAR).save(file, "JPEG", quality=QUALITY)
        sample["jpg"] = file.getvalue()
    return sample


def write_with_webdataset(source: str, target: str, resize: bool) -> float:
    """The seconds that it takes, without importing the packages."""
    import PIL.Image  # noqa: F401
    import webdataset

    start = time.perf_counter()
    root = Path(source)
    jobs = [
        (root, path, label)
        for label, folder in enumerate(sorted(root.iterdir()))
        for path in sorted(folder.iterdir())
    ]
    os.mkdir(target)
    with webdataset.ShardWriter(f"{target}/%06d.tar", maxsize=SHARD_BYTES, verbose=0) as writer:
        if resize:
            with multiprocessing.get_context("fork").Pool(CORES) as pool:
                for sample in pool.imap(resized, jobs, chunksize=16):
                    writer.write(sample)
        else:
            for sample in map(raw, jobs):
                writer.write(sample)
    subprocess.run(["sync", *Path(target).iterdir(), target], check=True)
    return time.perf_counter() - start


def timed(*command: object) -> float:
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def with_tar(source: Path, target: Path) -> float:
    target.mkdir()
    archive = target / "all.tar"
    return timed("tar", "cf", archive, "-C", source, ".") + timed("sync", archive, target)


OURS, WDS, TAR = "headrace convert", "WebDataset's ShardWriter", "tar cf"
OURS_RESIZING, PILLOW = "headrace convert --resize 256", "a Pillow process pool and ShardWriter"
ROWS: dict[str, Callable[[Path, Path], float]] = {
    OURS: lambda source, target: timed("headrace", "convert", source, target),
    WDS: lambda source, target: harness.in_child(str(source), str(target), False),
    TAR: with_tar,
    OURS_RESIZING: lambda source, target: timed(
        "headrace", "convert", source, target, "--resize", EDGE
    ),
    PILLOW: lambda source, target: harness.in_child(str(source), str(target), True),
}


def copy_images(source: Path, target: Path, count: int) -> None:
    paths = sorted(p for p in source.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg"))
    if not paths:
        sys.exit(f"there are no JPEG files under {source}")
    for i, path in zip(range(count), itertools.cycle(paths)):
        (target / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target / path.parent.name / f"{i:07}.jpg")


def peak_megabytes(work: Path, count: int) -> float:
    """Of converting `count` tiny files, with a shuffle and no cached listing."""
    for folder in range(max(count // 1000, 1)):
        (work / f"tiny/n{folder:08}").mkdir(parents=True)
        first = work / f"tiny/n{folder:08}/n{folder:08}_0.JPEG"
        first.write_bytes(b"x" * 100)
        for i in range(1, 1000):
            os.link(first, f"{first.parent}/n{folder:08}_{i}.JPEG")
    command = ["headrace", "convert", str(work / "tiny"), str(work / "tiny-shards"), "--shuffle"]
    # A spawned child's peak does not start at that of its parent.
    _, status, usage = os.wait4(os.posix_spawnp("headrace", command, os.environ), 0)
    assert status == 0
    return usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    if (arguments := harness.child_arguments()) is not None:
        print(write_with_webdataset(*arguments))
        return
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, help="a folder of JPEGs in class folders")
    parser.add_argument("--count", type=int, default=8000)
    parser.add_argument("--files", type=int, default=1_000_000, help="for the memory row")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    harness.print_machine("webdataset", "pillow")

    rates: dict[str, list[float]] = {name: [] for name in ROWS}
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        os.environ["HEADRACE_CACHE"] = str(work / "cache")
        copy_images(options.images, work / "images", options.count)
        for _, (row, convert) in itertools.product(range(options.rounds), ROWS.items()):
            for stale in ("shards", "cache"):
                shutil.rmtree(work / stale, ignore_errors=True)
            os.sync()
            rates[row].append(options.count / convert(work / "images", work / "shards"))
        peak = peak_megabytes(work, options.files)

    harness.print_table(
        [["", "images/s"], *([row, harness.spread(r, ",.0f")] for row, r in rates.items())]
    )
    harness.print_table(
        [
            ["", "measured", "target", ""],
            harness.target_row("against ShardWriter", rates[OURS], rates[WDS], ">= 3"),
            harness.target_row("against tar cf", rates[OURS], rates[TAR], ">= 0.8"),
            harness.target_row(
                "resizing, against Pillow", rates[OURS_RESIZING], rates[PILLOW], ">= 2.5"
            ),
            harness.target_row(f"peak MB for {options.files:,} files", [peak], [1], "<= 200"),
        ]
    )


if __name__ == "__main__":
    main()

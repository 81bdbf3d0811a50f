"""The files that images.py reads, made once from a folder of JPEGs."""

from __future__ import annotations

import io
import itertools
import shutil
import sys
import tarfile
from collections.abc import Iterable
from pathlib import Path

from harness import CORES

PHOTOGRAPH = 4000, 3000
_DISTINCT_PHOTOGRAPHS = 8


def _numbered(content: bytes, number: int) -> bytes:
    """With a comment of its own, so that nothing that is known of one copy serves for another."""
    # JFIF's and Exif's segment must stay first.
    at = 4 + int.from_bytes(content[4:6]) if content[3] in (0xE0, 0xE1) else 2
    return content[:at] + b"\xff\xfe\x00\x0a%08d" % number + content[at:]


def _write_folder(data: Path, samples: Iterable[tuple[bytes, int]], count: int) -> None:
    for number, (content, label) in zip(range(count), itertools.cycle(samples)):
        (data / f"folder/{label:05}").mkdir(parents=True, exist_ok=True)
        (data / f"folder/{label:05}/{number:07}.jpg").write_bytes(_numbered(content, number))


def _cut_short(data: Path, every: int) -> None:
    for path in sorted(data.glob("folder/*/*.jpg"))[::every]:
        path.write_bytes(path.read_bytes()[:100])


def _write_shards(data: Path, size: int) -> None:
    paths = sorted(data.glob("folder/*/*.jpg"), key=lambda path: path.name)
    (data / "shards").mkdir()
    for start in range(0, len(paths), size):
        with tarfile.open(data / f"shards/{start:07}.tar", "w", format=tarfile.USTAR_FORMAT) as tar:
            for path in paths[start : start + size]:
                fields = {"cls": b"%d" % int(path.parent.name), "jpg": path.read_bytes()}
                for suffix, field in fields.items():
                    member = tarfile.TarInfo(f"{path.stem}.{suffix}")
                    member.size = len(field)
                    tar.addfile(member, io.BytesIO(field))


def _photograph(paths: list[Path], seed: int) -> bytes:
    """A mosaic of 25 images, with a little noise, compressed as a phone does it.

    One image enlarged to this size would be a blur that costs little to decode. These are enlarged
    by about 1.6, which gives a camera's 2 to 3 bits a pixel.
    """
    import numpy as np
    from PIL import Image, ImageOps

    rng = np.random.default_rng(seed)
    whole = Image.new("RGB", PHOTOGRAPH)
    width, height = PHOTOGRAPH[0] // 5, PHOTOGRAPH[1] // 5
    for column, row in itertools.product(range(5), repeat=2):
        tile = Image.open(paths[rng.integers(len(paths))]).convert("RGB")
        whole.paste(ImageOps.fit(tile, (width, height)), (column * width, row * height))
    noise = rng.integers(-2, 3, (*PHOTOGRAPH[::-1], 1), dtype=np.int16)
    content = io.BytesIO()
    noisy = Image.fromarray((np.asarray(whole) + noise).clip(0, 255).astype(np.uint8))
    noisy.save(content, "JPEG", quality=92, subsampling="4:2:0")
    return content.getvalue()


def _jpegs_in(source: Path) -> list[Path]:
    paths = sorted(p for p in source.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg"))
    if not paths:
        sys.exit(f"there are no JPEG files under {source}")
    return paths


def write_images(source: Path, data: Path, count: int, *, cut_every: int = 0) -> None:
    """Copies the JPEGs, over and over if they are few, into `folder` and `shards` under `data`.

    With `cut_every`, one in so many ends within its header.
    """
    paths = _jpegs_in(source)
    labels = {folder: i for i, folder in enumerate(sorted({path.parent for path in paths}))}
    _write_folder(data, ((path.read_bytes(), labels[path.parent]) for path in paths), count)
    if cut_every:
        _cut_short(data, cut_every)
    _write_shards(data, max(count // (4 * CORES), 1))


def _write_photographs(source: Path, data: Path, count: int) -> None:
    paths, seeds = _jpegs_in(source), range(_DISTINCT_PHOTOGRAPHS)
    _write_folder(data, ((_photograph(paths, seed), seed) for seed in seeds), count)


def prepared(source: Path, work: Path, count: int, *, photographs: bool) -> Path:
    """A folder of `count` files under `work`, which is made unless it is there already."""
    data = work / f"{'photographs' if photographs else 'images'}-{count}"
    if not data.exists():
        partial = data.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        (_write_photographs if photographs else write_images)(source, partial, count)
        partial.rename(data)
    return data

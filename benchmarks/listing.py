"""How long a dataset takes to open, and in how much memory: the first time, and from the cache.

The files are in the page cache for everyone, and each figure comes from a fresh process.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import harness

ROUNDS = 3
CLASSES = 1000


def write_images(root: Path, count: int) -> None:
    """Empty files with names as long as ImageNet's."""
    classes = max(2, min(CLASSES, count // 1000))
    for label in range(classes):
        folder = root / f"n{label:08}"
        folder.mkdir(parents=True)
        for i in range(count // classes):
            os.close(os.open(f"{folder}/{folder.name}_{i:05}.JPEG", os.O_CREAT | os.O_WRONLY))


def write_shards(root: Path, count: int) -> None:
    root.mkdir()
    shard = bytearray()
    for i in range(min(count, 10_000)):
        for field in ("jpg", "cls"):
            shard += tarfile.TarInfo(f"{i:09}.{field}").tobuf()
    for i in range(max(1, count // 10_000)):
        (root / f"shard-{i:06}.tar").write_bytes(shard + bytes(1024))


def write_manifest(root: Path, shards: int) -> None:
    """Opening reads nothing else, so the shards need not exist."""
    root.mkdir()
    entry = {"samples": 100_000, "size": 1 << 30, "xxh3": "0" * 16, "indexed": True}
    entries = [{"name": f"shard-{i:06}.tar", **entry} for i in range(shards)]
    manifest = {"version": 1, "format": "webdataset", "samples": 100_000 * shards}
    text = json.dumps({**manifest, "fields": [], "classes": [], "shards": entries})
    (root / "headrace.json").write_text(text)


def memory(field: str) -> int:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))


def opener(kind: str) -> Callable[[str], Any]:
    if kind == "torchvision":
        import torchvision

        return torchvision.datasets.ImageFolder  # type: ignore[no-any-return]
    import headrace as hr

    return hr.datasets.ImageFolder if kind == "ImageFolder" else hr.datasets.open


def measure(kind: str, root: str) -> dict[str, float]:
    make = opener(kind)
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from here.
    before, start = memory("VmRSS"), time.perf_counter()
    dataset = make(root)
    figures = {"open": time.perf_counter() - start, "samples": len(dataset)}
    figures |= {"held": memory("VmRSS") - before, "peak": memory("VmHWM") - before}
    if kind != "torchvision":
        import headrace as hr

        start = time.perf_counter()
        hr.DataLoader(dataset).state_dict()
        figures["state"] = time.perf_counter() - start
    return figures


def in_child(kind: str, root: Path, cache: Path) -> dict[str, float]:
    """Not `harness.in_child`, which would run the script that imported this one."""
    command = [sys.executable, __file__, "--child", json.dumps([kind, str(root)])]
    environment = os.environ | {"HEADRACE_CACHE": str(cache)}
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, env=environment)
    return dict(json.loads(done.stdout.splitlines()[-1]))


def run(scale: float) -> None:
    """At a `scale` of 1 there are a million files, and 100,000 shards in the manifest."""
    count = max(10_000, int(1_000_000 * scale))
    results: dict[str, list[dict[str, float]]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        write_images(top / "images", count)
        subprocess.run(["tar", "cf", "images.tar", "images"], cwd=top, check=True)
        write_shards(top / "shards", count)
        write_manifest(top / "stored", count // 10)
        for number in range(ROUNDS):
            cache = top / f"cache-{number}"
            results["torchvision"].append(in_child("torchvision", top / "images", cache))
            for title, kind, root in (
                ("ImageFolder", "ImageFolder", "images"),
                ("ImageFolder of a tar", "ImageFolder", "images.tar"),
                ("tar shards", "open", "shards"),
            ):
                for start in ("first", "second"):
                    results[f"{title}, {start} start"].append(in_child(kind, top / root, cache))
            results[f"manifest of {count // 10:,} shards"].append(
                in_child("open", top / "stored", cache)
            )
    print_results(results)


def print_results(results: dict[str, list[dict[str, float]]]) -> None:
    def column(title: str, figure: str, unit: float = 1) -> list[float]:
        return [one[figure] / unit for one in results[title]]

    rows = [["dataset", "samples", "ms to open", "ms to a state", "MB held", "MB at peak"]]
    for title, [first, *_] in results.items():
        state = harness.spread(column(title, "state", 1e-3), ".0f") if "state" in first else ""
        times = [harness.spread(column(title, "open", 1e-3), ".0f"), state]
        sizes = [f"{max(column(title, figure, 1e6)):.1f}" for figure in ("held", "peak")]
        rows.append([title, f"{first['samples']:,}", *times, *sizes])
    harness.print_table(rows)

    ours = "ImageFolder, first start"
    theirs, files = column("torchvision", "open"), column(ours, "samples")
    harness.print_table(
        [
            ["listing", "result", "target", ""],
            harness.target_row("times torchvision's speed", theirs, column(ours, "open"), ">= 3"),
            harness.target_row("bytes a file, held", column(ours, "held"), files, "<= 100"),
            harness.target_row("bytes a file, at peak", column(ours, "peak"), files, "<= 100"),
        ]
    )


def main() -> None:
    if arguments := harness.child_arguments():
        print(json.dumps(measure(*arguments)))
        return
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="1 is a million files")
    scale = parser.parse_args().scale
    harness.print_machine("headrace", "torchvision")
    run(scale)


if __name__ == "__main__":
    main()

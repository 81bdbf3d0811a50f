"""The image recipe from S3, with 50 ms added to each request, against the same from a local disk.

SeaweedFS and the proxy that adds the delay run on this machine, which a real service would not. So
each source is measured twice: with the loader on half of the cores and the servers on the others,
and with all of them on every core.
"""

from __future__ import annotations

import argparse
import contextlib
import importlib
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from typing import Any

import psutil

import harness
import image_data
import image_loaders
from image_loaders import BATCH

DELAY = 0.05
# Timing starts once every worker has made this many batches, and goes on to the end.
MARGIN = 3
SOURCES = {
    "folder": "ImageFolder, shuffled",
    "stream": "tar shards, streamed",
    "blocks": "zip, shuffle(block=256)",
}


def loader_of(source: str, root: str, worker_type: Any, workers: int) -> Any:
    import headrace as hr

    recipe = image_loaders.recipe(hr.transforms)
    pipe: Any
    if source == "folder":
        pipe = hr.datasets.ImageFolder(f"{root}/folder", recipe).shuffle()
    elif source == "blocks":
        pipe = hr.datasets.ImageFolder(f"{root}/folder.zip", recipe).shuffle(block=256)
    else:
        pipe = hr.datapipes.ListDirFiles(f"{root}/shards", "*.tar").load_files()
        pipe = pipe.read_from_tar().group_by_key().shuffle(256)
        pipe = pipe.decode().map(recipe, key="jpg").to_tuple("jpg", "cls")
    return hr.DataLoader(pipe, BATCH, num_workers=workers, worker_type=worker_type)


def measure(source: str, root: str, worker_type: str, cores: list[int]) -> list[float]:
    """Images a second, the seconds to the first batch, and this side's CPU seconds an image."""
    os.sched_setaffinity(0, cores)
    loader = loader_of(source, root, worker_type, len(cores))
    start, cpu = time.perf_counter(), sum(os.times()[:4])
    arrivals = []
    for pixels, labels in loader:
        assert tuple(pixels.shape) == (len(labels), 3, 224, 224)
        arrivals.append((time.perf_counter(), len(labels)))
    steady = arrivals[MARGIN * len(cores) - 1 :]
    rate = sum(count for _, count in steady[1:]) / (steady[-1][0] - steady[0][0])
    cpu = (sum(os.times()[:4]) - cpu) / sum(count for _, count in arrivals)
    return [rate, arrivals[0][0] - start, cpu]


def write_pictures(folder: Path) -> None:
    """JPEGs of ImageNet's usual size and weight: 500 by 375, and about 110 KB."""
    import numpy as np
    from PIL import Image

    rng = np.random.default_rng(0)
    for i in range(32):
        smooth = Image.fromarray(rng.integers(30, 226, (12, 16, 3), np.uint8)).resize((500, 375))
        pixels = np.asarray(smooth) + rng.normal(0, 14, (375, 500, 1))
        (folder / str(i % 8)).mkdir(parents=True, exist_ok=True)
        picture = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
        picture.save(folder / f"{i % 8}/{i}.jpg", quality=92)


class Bench:
    def __init__(self, server: Any, proxy: Any, count: int, cache: Path) -> None:
        self._environment = {k: v for k, v in os.environ.items() if not k.startswith("AWS_")}
        self._environment |= server.environment(proxy.url) | {"no_proxy": "127.0.0.1"}
        self._environment["HEADRACE_CACHE"] = str(cache)
        self._servers = [psutil.Process(server.pid), psutil.Process()]
        self._proxy, self._count = proxy, count

    def confine_servers(self, cores: list[int]) -> None:
        for process in self._servers:
            for thread in process.threads():
                with contextlib.suppress(ProcessLookupError):
                    os.sched_setaffinity(thread.id, cores)

    def run(self, *arguments: object) -> list[float]:
        """What `measure` gives, each server's CPU seconds an image, and the requests."""
        before = [sum(process.cpu_times()[:2]) for process in self._servers]
        self._proxy.requests.clear()
        command = [sys.executable, __file__, "--child", json.dumps(arguments)]
        done = subprocess.run(command, check=True, stdout=subprocess.PIPE, env=self._environment)
        after = [sum(process.cpu_times()[:2]) for process in self._servers]
        spent = [(b - a) / self._count for a, b in zip(before, after, strict=True)]
        return [*json.loads(done.stdout), *spent, len(self._proxy.requests)]


def report(results: dict[str, tuple[list[list[float]], list[list[float]]]]) -> None:
    def median(runs: list[list[float]], column: int, form: str, unit: float = 1) -> str:
        return format(unit * sorted(run[column] for run in runs)[len(runs) // 2], form)

    rows = [["source", "local, images/s", "S3, images/s", "first batch, s", "requests"]]
    rows[0] += ["CPU ms an image: local", "S3", "server", "proxy"]
    targets = [["S3 with 50 ms a request, against local", "ratio", "target", ""]]
    for name, (local, remote) in results.items():
        rates = [[run[0] for run in runs] for runs in (local, remote)]
        row = [name, *(harness.spread(rate, ",.0f") for rate in rates)]
        row += [median(remote, 1, ".2f"), median(remote, 5, ",.0f"), median(local, 2, ".2f", 1e3)]
        rows.append(row + [median(remote, column, ".2f", 1e3) for column in (2, 3, 4)])
        targets.append(harness.target_row(name, rates[1], rates[0], ">= 0.9"))
    harness.print_table(rows)
    harness.print_table(targets)


def run(
    scale: float, pictures: Path | None = None, rounds: int = 3, worker_type: str = "thread"
) -> None:
    """Prints the tables. At a scale of 1, an epoch has 64 batches for each core."""
    sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
    web, s3 = (importlib.import_module(f"support.{name}") for name in ("servers", "servers_s3"))
    if not s3.find_weed():
        sys.exit("SeaweedFS is not installed: put weed on PATH, or name it in $HEADRACE_WEED")
    cores = sorted(os.sched_getaffinity(0))
    half = len(cores) // 2
    layouts = {"own cores": (cores[:half], cores[half:])} if half else {}
    layouts["shared cores"] = cores, cores
    count = max(round(64 * scale), 4 * MARGIN) * BATCH * len(cores)
    results: dict[str, tuple[list[list[float]], list[list[float]]]] = {}
    with (
        tempfile.TemporaryDirectory() as scratch,
        s3.Seaweed() as server,
        web.Proxy(server.port, DELAY) as proxy,
    ):
        if pictures is None:
            write_pictures(pictures := Path(scratch, "pictures"))
        (data := Path(scratch, "data")).mkdir()
        image_data.write_images(pictures, data, count)
        with zipfile.ZipFile(data / "folder.zip", "w") as archive:
            for path in sorted(data.glob("folder/*/*")):
                archive.write(path, path.relative_to(data / "folder"))
        roots = str(data), server.upload(data)
        bench = Bench(server, proxy, count, Path(scratch, "cache"))
        try:
            for _, layout, source in itertools.product(range(rounds), layouts, SOURCES):
                ours, theirs = layouts[layout]
                bench.confine_servers(theirs)
                pair = results.setdefault(f"{SOURCES[source]}; {layout}", ([], []))
                for runs, root in zip(pair, roots, strict=True):
                    runs.append(bench.run(source, root, worker_type, ours))
        finally:
            bench.confine_servers(cores)
    report(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--images", type=Path, help="a folder of JPEGs, in place of generated ones")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--worker-type", choices=["thread", "process"], default="thread")
    options = parser.parse_args()
    harness.print_machine()
    run(options.scale, options.images, options.rounds, options.worker_type)


if __name__ == "__main__":
    if (arguments := harness.child_arguments()) is None:
        main()
    else:
        print(json.dumps(measure(*arguments)))

"""How many tickets a second one loader issues, and so how many cores it can feed on images.

With worker processes, the CPU time of the loader's own process is the order side, handing out the
tasks and taking the batches back, and nothing else. Those are three threads that can run side by
side, but are counted as one. So that it runs at the pace of a large machine, its workers make a few
bytes in place of each image. What an image costs a worker is measured apart, on the training recipe
with a seek index, which is the least. A stream keeps the headers that it has read, so its first
epoch has a row of its own.
"""

from __future__ import annotations

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import harness
import headrace as hr
from harness import CORES
from image_data import prepared
from image_loaders import recipe

BATCH = 256
# A batch of these is large enough to travel as one of images does.
STAND_IN = np.zeros(256, np.uint8)
FIRST_EPOCH = "tar shards as a stream, first epoch"


def stand_in(name: str) -> Any:
    return STAND_IN


def sources(data: Path) -> dict[str, Any]:
    """Pipes with the tickets of the recipe, whose workers read no image."""
    files = hr.datapipes.ListDirFiles(data / "shards", "*.tar").load_files()
    stream = files.read_from_tar().group_by_key().shuffle(1000)
    shards = {
        "tar shards, opened": hr.datasets.open(data / "shards").shuffle(),
        FIRST_EPOCH: stream,
        "tar shards as a stream, later epochs": stream,
    }
    return {"folder": hr.datasets.ImageFolder(data / "folder", loader=stand_in).shuffle()} | {
        name: pipe.decode().to_tuple("__key__", "cls").map(stand_in, key=0)
        for name, pipe in shards.items()
    }


def renew(shards: Path) -> None:
    """Gives them a new ctime, so that the next epoch reads their headers, and keeps them."""
    for shard in shards.glob("*.tar"):
        shard.chmod(shard.stat().st_mode)
    # Those of a file that changed this moment would not be kept.
    time.sleep(0.03)


def costs(
    pipe: Any, seconds: float, prepare: Callable[[], None] | None = None
) -> tuple[float, float]:
    """CPU seconds for a sample, over whole epochs: of the loader's process, and of its workers."""
    settings: dict[str, Any] = {"worker_type": "process", "persistent_workers": True}
    with hr.DataLoader[Any](pipe, BATCH, num_workers=CORES, **settings) as loader:
        for _ in loader:
            pass
        workers = [psutil.Process(pid) for pid in loader.worker_pids]

        def so_far() -> tuple[float, float]:
            return time.process_time(), sum(sum(it.cpu_times()[:2]) for it in workers)

        count, before, start = 0, so_far(), time.perf_counter()
        while time.perf_counter() - start < seconds:
            if prepare:
                prepare()
            count += sum(len(labels) for _, labels in loader)
        after = so_far()
    return (after[0] - before[0]) / count, (after[1] - before[1]) / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=Path, required=True, help="a folder of JPEGs")
    parser.add_argument("--work", type=Path, help="keeps the data, as for images.py")
    parser.add_argument("--files", type=int, default=2048 * CORES)
    parser.add_argument("--seconds", type=float, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    harness.print_machine()
    with tempfile.TemporaryDirectory() as temporary:
        place = options.work or Path(temporary)
        data = prepared(options.images, place, options.files, photographs=False)
        images, pipes = (
            hr.datasets.ImageFolder(data / "folder", recipe(hr.transforms)).shuffle(),
            sources(data),
        )
        image, tickets = [], {name: list[float]() for name in pipes}
        for _ in range(options.rounds):
            image.append(costs(images, options.seconds)[1])
            for name, pipe in pipes.items():
                prepare = (lambda: renew(data / "shards")) if name == FIRST_EPOCH else None
                tickets[name].append(costs(pipe, options.seconds, prepare)[0])
    print("an image takes a worker, in ms:", harness.spread([1000 * it for it in image], ".2f"))
    rows = [["source", "tickets/s", "cores that it feeds", "target", ""]]
    for name, times in tickets.items():
        rate = harness.spread([1 / it for it in times], ",.0f")
        rows.append([name, rate, *harness.target_row(name, image, times, ">= 256")[1:]])
    harness.print_table(rows)


if __name__ == "__main__":
    main()

"""Epochs with faults under a memory cap: do memory, descriptors and throughput stay flat?

A round is one epoch of each of three loaders, over JPEGs of which one in a hundred is cut short:
a folder on persistent processes, a Python dataset on fresh processes, and a stream of tar shards on
threads. In the first two, one worker is killed and one is frozen. The third is abandoned at random,
and a new loader resumes it. Faults must not change what is delivered: the last round repeats the
first, which had none.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import random
import signal
import statistics
import sys
import tempfile
import time
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

import headrace as hr
from harness import child_arguments, child_command, machine, print_table
from headrace import transforms as T
from headrace.datapipes import ListDirFiles
from image_data import write_images
from memory_cap import run_capped

Loader = hr.DataLoader[Any]
FILES, BATCH = 2048, 32
WINDOWS = 5
RECIPE = T.Compose([T.RandomResizedCrop(224), T.RandomHorizontalFlip(), T.ToTensor()])
COMMON: dict[str, Any] = {
    "batch_size": BATCH,
    "num_workers": 2,
    "on_error": "replace",
    "output": "numpy",
}
SUPERVISED: dict[str, Any] = {"shuffle": True, "timeout": 1, "max_worker_restarts": 10**6}


class InPython(hr.datasets.ImageFolder):
    def __getitem__(self, index: Any) -> Any:
        return super().__getitem__(index)


def struck(loader: Loader, chance: random.Random | None) -> Iterator[Any]:
    """The faults are far apart, since a sample that ends two workers is blamed for it."""
    faults = {len(loader) // 4: signal.SIGKILL, 3 * len(loader) // 4: signal.SIGSTOP}
    for number, batch in enumerate(loader):
        if chance and number in faults:
            os.kill(chance.choice(loader.worker_pids), faults[number])
        yield batch


def resumed(data: Path, epoch: int, chance: random.Random | None) -> Iterator[Any]:
    members = ListDirFiles(data / "shards", "*.tar").load_files().read_from_tar()
    pipe = members.group_by_key().shuffle(500).decode().map(RECIPE, key="jpg")
    pipe = pipe.to_tuple("jpg", "cls")
    stop = chance.randrange(FILES // BATCH - 1) if chance else None
    loader = Loader(pipe, **COMMON)
    loader.set_epoch(epoch)
    for number, batch in enumerate(loader):
        yield batch
        if number == stop:
            successor = Loader(pipe, **COMMON)
            successor.load_state_dict(loader.state_dict())
            yield from successor
            return


class Job:
    def __init__(self, data: Path) -> None:
        self.data = data
        folder = hr.datasets.ImageFolder(data / "folder", RECIPE)
        self.lasting = Loader(folder, persistent_workers=True, **COMMON, **SUPERVISED)
        self.fresh = Loader(InPython(data / "folder", RECIPE), **COMMON, **SUPERVISED)

    def round(self, epoch: int, chance: random.Random | None) -> int:
        """A checksum of what was delivered."""
        self.lasting.set_epoch(epoch)
        self.fresh.set_epoch(epoch)
        checksum = 0
        epochs = struck(self.lasting, chance), struck(self.fresh, chance)
        for batches in (*epochs, resumed(self.data, epoch, chance)):
            count = 0
            for images, labels in batches:
                count += len(labels)
                checksum = zlib.crc32(
                    images[..., ::32, ::32].tobytes() + labels.tobytes(), checksum
                )
            if count != FILES:
                sys.exit(f"Epoch {epoch} had {count} samples, and should have {FILES}.")
        return checksum

    def total(self, count: str) -> int:
        return int(self.lasting.stats()[count] + self.fresh.stats()[count])


def holdings() -> dict[str, float]:
    """What this process and its descendants hold between two rounds."""
    held = dict.fromkeys(["memory, MB", "descriptors", "threads", "processes"], 0.0)
    for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            own = process.memory_full_info().pss / 1e6, process.num_fds(), process.num_threads(), 1
            for name, value in zip(held, own, strict=True):
                held[name] += value
    return held


def report(rounds: list[dict[str, float]], minutes: float) -> bool:
    """Prints the medians of each window, and says whether the last is like the second."""
    edges = [len(rounds) * i // WINDOWS for i in range(WINDOWS + 1)]
    windows = [rounds[edges[i] : edges[i + 1]] for i in range(WINDOWS)]
    table = [["to minute", *(f"{minutes * (i + 1) / WINDOWS:.3g}" for i in range(WINDOWS)), ""]]
    for name in rounds[0]:
        medians = [statistics.median(each[name] for each in window) for window in windows]
        # The first window fills caches and pools.
        change = medians[-1] / medians[1]
        flat = change >= 0.9 if name == "images/s" else change <= 1.05
        table.append([name, *(f"{it:,.0f}" for it in medians), "flat" if flat else "NOT FLAT"])
    print_table(table)
    return all(row[-1] == "flat" for row in table[1:])


def soak(data: Path, minutes: float) -> None:
    warnings.simplefilter("ignore")
    job, chance = Job(data), random.Random(0)
    undisturbed = job.round(0, None)
    rounds: list[dict[str, float]] = []
    end = time.monotonic() + 60 * minutes
    while (start := time.monotonic()) < end or len(rounds) < WINDOWS:
        job.round(len(rounds) + 1, chance)
        rounds.append({"images/s": 3 * FILES / (time.monotonic() - start), **holdings()})
    same = job.round(0, chance) == undisturbed
    flat = report(rounds, minutes)
    print(f"\n{3 * len(rounds)} epochs; {job.total('worker_restarts')} workers replaced;", end=" ")
    print(f"{job.total('replaced')} bad samples replaced outside the stream")
    print("Faults left the batches", "as they were." if same else "CHANGED.")
    sys.exit(0 if flat and same else 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=Path, required=True, help="a folder of JPEGs")
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--memory", type=int, default=1000, help="the cap in MB; 0 sets none")
    options = parser.parse_args()
    print(machine(), flush=True)
    with tempfile.TemporaryDirectory() as data:
        write_images(options.images, Path(data), FILES, cut_every=100)
        if options.memory == 0:
            return soak(Path(data), options.minutes)
        status, kills = run_capped(child_command([data, options.minutes]), options.memory)
    print(f"The kernel killed {kills} processes to hold the cap of {options.memory} MB.")
    sys.exit(status or kills > 0)


if __name__ == "__main__":
    if arguments := child_arguments():
        soak(Path(arguments[0]), arguments[1])
    else:
        main()

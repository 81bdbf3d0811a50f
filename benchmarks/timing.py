"""What the timing behind `stats()` and `trace()` costs, from the cheapest batches up.

The same loader runs short epochs with its timing on and off, in turn, and the median of the pairs'
ratios of CPU time is taken. A second epoch with it off shows what the noise alone gives.
"""

from __future__ import annotations

import argparse
import random
import statistics
import time
from pathlib import Path
from typing import Any

import numpy as np

import harness
import headrace as hr
from harness import CORES
from headrace._loader import base as loader_base
from image_loaders import recipe
from loader import Numbers


def cases(images: Path | None) -> dict[str, tuple[Any, dict[str, Any]]]:
    table = hr.TensorDataset(np.ones((60_000, 784), np.float32), np.arange(60_000))
    mapped = hr.datapipes.SequenceWrapper(range(30_000)).map(abs).map(float)
    threads = {"batch_size": 16, "num_workers": CORES}
    found: dict[str, tuple[Any, dict[str, Any]]] = {
        "rows one by one": (hr.TensorDataset(np.arange(10_000)), {"batch_size": 1}),
        "dicts of three numbers, batch 256": (Numbers(50_000), {"batch_size": 256}),
        "two trivial maps, batch 256": (mapped, {"batch_size": 256}),
        "TensorDataset, batch 256": (table, {"batch_size": 256, "shuffle": True}),
        "TensorDataset, batch 16, threads": (table, threads),
    }
    if images is not None:
        found["the image recipe, batch 16, threads"] = (
            hr.datasets.ImageFolder(images, recipe(hr.transforms)),
            threads,
        )
    return found


def epoch_time(loader: Any, timed: bool) -> float:
    loader_base.TIMED = timed
    loader.set_epoch(0)
    start = time.process_time()
    for _ in loader:
        pass
    return time.process_time() - start


def change(times: list[float], base: list[float]) -> tuple[float, str]:
    """The median ratio in percent, and its 95% interval by the bootstrap."""
    ratios = [100 * (a / b - 1) for a, b in zip(times, base, strict=True)]
    medians = sorted(statistics.median(random.choices(ratios, k=len(ratios))) for _ in range(400))
    middle = statistics.median(ratios)
    return middle, f"{middle:+.2f} ({medians[10]:+.2f} to {medians[-11]:+.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--images", type=Path, help="a few hundred JPEGs, in a folder for each class"
    )
    parser.add_argument("--seconds", type=float, default=8, help="for each case")
    options = parser.parse_args()
    harness.print_machine()
    rows = [["work", "timing, % more CPU time", "noise, %", "stats(), µs", "target", ""]]
    for name, (dataset, settings) in cases(options.images).items():
        loader = hr.DataLoader[Any](dataset, **settings)
        times: list[list[float]] = [[], [], []]
        start = time.perf_counter()
        while time.perf_counter() - start < options.seconds:
            for i in random.sample(range(3), 3):
                times[i].append(epoch_time(loader, timed=i == 0))
        start = time.perf_counter()
        for _ in range(1000):
            loader.stats()
        call = f"{(time.perf_counter() - start) * 1000:.1f}"
        cost, text = change(times[0], times[1])
        noise = change(times[2], times[1])[1]
        rows.append([name, text, noise, call, "< 1", "met" if cost < 1 else "MISSED"])
    harness.print_table(rows)


if __name__ == "__main__":
    main()

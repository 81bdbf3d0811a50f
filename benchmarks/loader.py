"""Python datasets through headrace.torch.DataLoader and through PyTorch's own.

Each loader runs with every number of workers up to the cores, and is judged by its best.
"""

from __future__ import annotations

import argparse
import itertools
import json
import statistics
import time
from collections import defaultdict
from typing import Any

import harness
from harness import CORES

LIBRARIES = ("PyTorch", "headrace")
SECONDS = 1


class Arrays:
    """More of them than any cache holds."""

    def __init__(self, size: int) -> None:
        import numpy as np

        self.size = size
        self.arrays = np.random.default_rng(0).random((256, 3, 224, 224), dtype=np.float32)

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> Any:
        return self.arrays[index % 256], index % 10


class Dicts:
    def __init__(self, size: int) -> None:
        import numpy as np

        self.features = np.random.default_rng(0).random((size, 16), dtype=np.float32)

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, index: int) -> Any:
        return {"features": self.features[index], "label": index % 10, "weight": 0.5}


class Numbers:
    """The least that a sample can be, so that the loader's own cost shows most."""

    def __init__(self, size: int) -> None:
        self.size = size

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> Any:
        return {"id": index, "label": index % 10, "weight": 0.5}


def table(size: int) -> Any:
    import torch

    return torch.utils.data.TensorDataset(torch.rand(size, 784), torch.randint(10, (size,)))


# The dataset, its size, the batch size and the target.
WORKS: dict[str, tuple[Any, int, int, str]] = {
    "3x224x224 float32 arrays, batch 64": (Arrays, 8192, 64, ">= 4"),
    "dicts of an array and two numbers, batch 256": (Dicts, 200_000, 256, ">= 3"),
    "dicts of three numbers, batch 256": (Numbers, 200_000, 256, ">= 3"),
    "TensorDataset of 60,000x784, batch 256": (table, 60_000, 256, ">= 10"),
}


def loader_of(library: str, dataset: Any, batch_size: int, workers: int, persistent: bool) -> Any:
    if library == "PyTorch":
        from torch.utils.data import DataLoader
    else:
        from headrace.torch import DataLoader
    keep = persistent and workers > 0
    return DataLoader(dataset, batch_size, True, num_workers=workers, persistent_workers=keep)


def samples_per_second(loader: Any) -> float:
    """Over whole epochs, with the workers already started."""
    for _ in itertools.islice(loader, 16):
        pass
    epochs, start = 0, time.perf_counter()
    while time.perf_counter() - start < SECONDS:
        for _ in loader:
            pass
        epochs += 1
    return epochs * len(loader.dataset) / (time.perf_counter() - start)


def waits(loader: Any) -> tuple[float, float]:
    """Milliseconds to a new loader's first batch, and from an epoch's last to the next's first."""
    gaps, last = [], time.perf_counter()
    for _ in range(6):
        for number, _ in enumerate(loader):
            now = time.perf_counter()
            gaps += [(now - last) * 1000] if number == 0 else []
            last = now
    return gaps[0], statistics.median(gaps[1:])


def measure(what: str, library: str, work: str) -> Any:
    make, size, batch_size, _ = WORKS[work]
    if what == "rates":
        dataset = make(size)
        loaders = (loader_of(library, dataset, batch_size, n, True) for n in range(CORES + 1))
        return list(map(samples_per_second, loaders))
    dataset = make(8 * batch_size)
    first, pause = waits(loader_of(library, dataset, batch_size, CORES, False))
    return first, pause, waits(loader_of(library, dataset, batch_size, CORES, True))[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    harness.print_machine("torch", "numpy")
    python_works = list(WORKS)[:2]
    runs: dict[tuple[str, str, str], list[Any]] = defaultdict(list)
    cases = [("rates", work) for work in WORKS] + [("waits", work) for work in python_works]
    for _, (what, work), library in itertools.product(range(rounds), cases, LIBRARIES):
        runs[what, library, work].append(harness.in_child(what, library, work))

    def columns(what: str, library: str, work: str) -> list[tuple[float, ...]]:
        return list(zip(*runs[what, library, work], strict=True))

    rates = [["work", "loader", *(f"samples/s, {n} workers" for n in range(CORES + 1))]]
    ratios = [["comparison", "ratio", "target", ""]]
    for work, (*_, target) in WORKS.items():
        best = {}
        for library in LIBRARIES:
            by_workers = columns("rates", library, work)
            rates.append([work, library, *(f"{statistics.median(r):,.0f}" for r in by_workers)])
            best[library] = max(by_workers, key=statistics.median)
        ratios.append(harness.target_row(work, best["headrace"], best["PyTorch"], target))

    names = ["first batch", "pause between epochs", "pause, persistent workers"]
    delays = [["work", "loader", *(f"{name}, ms" for name in names)]]
    for work in python_works:
        theirs, ours = (columns("waits", library, work) for library in LIBRARIES)
        for library, times in zip(LIBRARIES, (theirs, ours), strict=True):
            delays.append([work, library, *(f"{statistics.median(t):.1f}" for t in times)])
        for name, a, b in zip(names, ours, theirs, strict=True):
            ratios.append(harness.target_row(f"{name}: {work}", a, b, "<= 1"))
    for rows in (rates, delays, ratios):
        harness.print_table(rows)


if __name__ == "__main__":
    if (arguments := harness.child_arguments()) is not None:
        print(json.dumps(measure(*arguments)))
    else:
        main()

"""Whole training steps, and a Fashion-MNIST epoch with its loader, against PyTorch.

Both run the same source of each model, on the same threads, in a fresh process for each figure.
Each has fused optimiser steps, and is judged in the memory format that is faster for it. PyTorch
also runs on TCMalloc, as its tuning guide advises, and is judged by its best time and least memory.
"""

from __future__ import annotations

import argparse
import gzip
import importlib
import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

from example_models import models_in
from harness import (
    CORES,
    child_arguments,
    in_child,
    print_machine,
    print_table,
    spread,
    target_row,
    tcmalloc,
)

LIBRARIES = ("headrace", "torch")
ALLOCATORS = [("headrace", "glibc"), ("torch", "glibc"), ("torch", "TCMalloc")]
FORMATS = ("contiguous_format", "channels_last")
TARGETS = {"MLP": 1.5, "CNN": 1.1, "ResNet-18": 1.0, "Transformer": 1.0}

# PyTorch's usual way to load this dataset, and its fastest with a DataLoader.
LOADERS = [("headrace", "datasets.open"), ("torch", "torchvision"), ("torch", "TensorDataset")]


def megabytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1000


def trainer(lib: Any, name: str, layout: Any) -> Callable[[Any, Any], float]:
    models = models_in(lib.__name__)
    lib.manual_seed(0)
    model = {
        "MLP": models.perceptron,
        "CNN": models.small_cnn,
        "ResNet-18": models.ResNet18,
        "Transformer": lambda: models.LanguageModel(4096, 128, width=256, layers=4),
    }[name]().to(memory_format=layout)
    if name == "ResNet-18":
        optimizer = lib.optim.SGD(model.parameters(), 0.01, momentum=0.9, fused=True)
    else:
        optimizer = lib.optim.AdamW(model.parameters(), fused=True)
    cross_entropy = lib.nn.functional.cross_entropy

    def step(inputs: Any, labels: Any) -> float:
        optimizer.zero_grad()
        loss = cross_entropy(model(inputs).flatten(0, -2), labels)
        loss.backward()
        optimizer.step()
        return float(loss.item())

    return step


def batch_for(lib: Any, name: str, layout: Any) -> tuple[Any, Any]:
    if name == "Transformer":
        return lib.randint(4096, (16, 128)), lib.randint(4096, (16 * 128,))
    shape = {"MLP": (64, 1, 28, 28), "CNN": (128, 1, 28, 28), "ResNet-18": (16, 3, 224, 224)}[name]
    return lib.randn(shape).to(memory_format=layout), lib.randint(10, shape[:1])


def time_steps(lib: Any, layout: Any, name: str, seconds: float) -> dict[str, float]:
    # What a first optimiser imports is not the model's memory.
    lib.optim.SGD(lib.nn.Linear(1, 1).parameters())
    before = megabytes("VmRSS")
    step = trainer(lib, name, layout)
    # So many that the small models do not learn them by heart, and compute on denormal numbers.
    batches = [batch_for(lib, name, layout) for _ in range({"MLP": 200, "CNN": 20}.get(name, 2))]
    times: list[float] = []
    while len(times) < 5 or sum(times[2:]) < seconds:
        batch = batches[len(times) % len(batches)]
        start = time.perf_counter()
        step(*batch)
        times.append(time.perf_counter() - start)
    peak = megabytes("VmHWM")
    return {"seconds": statistics.median(times[2:]), "peak": peak, "growth": peak - before}


def batches_of(lib: Any, loader: str, folder: str) -> Iterable[tuple[Any, Any]]:
    if loader == "datasets.open":
        dataset = lib.datasets.open(f"{folder}/FashionMNIST/raw", split="train")
        return ((b["image"] / 255, b["label"]) for b in lib.DataLoader(dataset, 128, shuffle=True))
    vision = importlib.import_module("torchvision")
    dataset = vision.datasets.FashionMNIST(folder, transform=vision.transforms.ToTensor())
    if loader == "TensorDataset":
        dataset = lib.utils.data.TensorDataset(dataset.data[:, None] / 255, dataset.targets)
    # Workers would take the cores from the step.
    batches: Iterable[tuple[Any, Any]] = lib.utils.data.DataLoader(dataset, 128, shuffle=True)
    return batches


def time_epoch(lib: Any, layout: Any, loader: str, folder: str) -> dict[str, float]:
    step = trainer(lib, "CNN", layout)
    batches = batches_of(lib, loader, folder)
    start = time.perf_counter()
    losses = [step(images.to(memory_format=layout), labels) for images, labels in batches]
    return {"seconds": time.perf_counter() - start, "loss": statistics.mean(losses[-50:])}


def column(runs: list[dict[str, float]], field: str, scale: float = 1) -> list[float]:
    return [run[field] * scale for run in runs]


class Setup(NamedTuple):
    library: str
    allocator: str
    layout: str

    def run(self, job: str, *arguments: object) -> Any:
        preload = {"LD_PRELOAD": tcmalloc()} if self.allocator == "TCMalloc" else {}
        with mock.patch.dict(os.environ, preload):
            return in_child(job, self.library, self.layout, *arguments)


def compare_steps(name: str, options: argparse.Namespace) -> tuple[Any, list[list[str]], Any]:
    formats = FORMATS if name in ("CNN", "ResNet-18") else FORMATS[:1]
    runs: dict[Setup, list[Any]] = {Setup(*x, f): [] for f in formats for x in ALLOCATORS}
    for _ in range(options.rounds):
        for setup, found in runs.items():
            found.append(setup.run("time_steps", name, options.seconds))
    rows = [
        [name, *key, spread(column(found, "seconds", 1e3), ".2f")]
        + [spread(column(found, field), ".0f") for field in ("peak", "growth")]
        for key, found in runs.items()
    ]

    def least(library: str, field: str) -> Setup:
        own = [setup for setup in runs if setup.library == library]
        return min(own, key=lambda setup: statistics.median(column(runs[setup], field)))

    best = {x: least(x, "seconds") for x in LIBRARIES}
    ours = runs[best["headrace"]]
    speeds = column(runs[best["torch"]], "seconds"), column(ours, "seconds")
    verdicts = [target_row(f"{name}: speed", *speeds, f">= {TARGETS[name]}")]
    for field, title in ("peak", "peak memory"), ("growth", "the same, above the imports"):
        sizes = column(ours, field), column(runs[least("torch", field)], field)
        verdicts.append(target_row(f"{name}: {title}", *sizes, "<= 1"))
    return rows, verdicts, best


def compare_epochs(setups: dict[str, Setup], options: argparse.Namespace) -> list[list[str]]:
    runs: dict[tuple[str, str], list[Any]] = {key: [] for key in LOADERS}
    with tempfile.TemporaryDirectory() as folder:
        raw = Path(folder, "FashionMNIST/raw")
        raw.mkdir(parents=True)
        for packed in options.fashion_mnist.glob("*-ubyte.gz"):
            (raw / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
        for _ in range(options.rounds):
            for (library, loader), found in runs.items():
                found.append(setups[library].run("time_epoch", loader, folder))
    rows = [
        [*key, spread(column(found, "seconds"), ".1f"), spread(column(found, "loss"), ".3f")]
        for key, found in runs.items()
    ]
    print_table([["library", "loader", "seconds an epoch", "loss at its end"], *rows])
    ours = column(runs[LOADERS[0]], "seconds")
    return [
        target_row(f"an epoch, against {key[1]}", column(runs[key], "seconds"), ours, ">= 1.5")
        for key in LOADERS[1:]
    ]


def main() -> None:
    if (arguments := child_arguments()) is not None:
        job, library, layout, *rest = arguments
        lib = importlib.import_module(library)
        lib.set_num_threads(CORES)
        print(json.dumps(globals()[job](lib, getattr(lib, layout), *rest)))
        return
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=2, help="of timed steps, for each figure")
    parser.add_argument("--no-epoch", action="store_true", help="leave out the CNN's whole epoch")
    parser.add_argument("--fashion-mnist", type=Path, default="/usr/share/datasets/fashion-mnist")
    options = parser.parse_args()
    print_machine("headrace", "torch")
    rows = [["model", "library", "malloc", "format", "ms a step", "peak MB", "above the imports"]]
    verdicts = [["against PyTorch", "ratio", "target", ""]]
    for name in options.models:
        more, judged, setups = compare_steps(name, options)
        rows += more
        verdicts += judged
        if name == "CNN" and not options.no_epoch:
            verdicts += compare_epochs(setups, options)
    print_table(rows)
    print_table(verdicts)


if __name__ == "__main__":
    main()

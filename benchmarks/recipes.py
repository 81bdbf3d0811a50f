"""The RandAugment and SimCLR recipes, through headrace.torch and PyTorch: images per second.

RandAugment: RandomResizedCrop(224), flip, RandAugment, normalise, RandomErasing(0.25).
SimCLR: two views of RandomResizedCrop(224), flip, colour jitter, grey, blur, normalise.
Both give float32 NCHW, shuffled, with a worker a core. An image counts once, whatever its views.
"""

from __future__ import annotations

import argparse
import itertools
import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import harness
from harness import CORES

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# Timing starts once every worker has made this many batches, and stops as many before the end.
MARGIN = 2


class TwoViews:
    """How SimCLR is usually written for PyTorch."""

    def __init__(self, transform: Callable[[Any], Any]) -> None:
        self.transform = transform

    def __call__(self, image: Any) -> list[Any]:
        return [self.transform(image), self.transform(image)]


def recipe(name: str, t: Any, to_floats: Any, two_views: Callable[[Any], Any] = TwoViews) -> Any:
    first = [t.RandomResizedCrop(224), t.RandomHorizontalFlip()]
    last = [to_floats, t.Normalize(MEAN, STD)]
    if name == "RandAugment":
        return t.Compose([*first, t.RandAugment(), *last, t.RandomErasing(0.25)])
    jitter = t.RandomApply([t.ColorJitter(0.8, 0.8, 0.8, 0.2)], 0.8)
    blur = t.RandomApply([t.GaussianBlur(23)], 0.5)
    return two_views(t.Compose([*first, jitter, t.RandomGrayscale(0.2), blur, *last]))


def pytorch_pillow(name: str, data: str, batch: int) -> Any:
    from torch.utils.data import DataLoader
    from torchvision import datasets, transforms

    dataset = datasets.ImageFolder(data, recipe(name, transforms, transforms.ToTensor()))
    return DataLoader(dataset, batch, shuffle=True, num_workers=CORES)


def pytorch_v2(name: str, data: str, batch: int) -> Any:
    import torch
    from torch.utils.data import DataLoader
    from torchvision import datasets, io
    from torchvision.transforms import v2

    def load(path: str) -> Any:
        return io.decode_jpeg(io.read_file(path), mode=io.ImageReadMode.RGB)

    # Augmenting while the pixels are still bytes is what torchvision advises.
    steps = recipe(name, v2, v2.ToDtype(torch.float32, scale=True))
    dataset = datasets.ImageFolder(data, steps, loader=load)
    return DataLoader(dataset, batch, shuffle=True, num_workers=CORES)


def headrace_torch(native_views: bool) -> Callable[[str, str, int], Any]:
    def make(name: str, data: str, batch: int) -> Any:
        from headrace.torch import DataLoader, datasets, transforms

        def multi_crop(view: Any) -> Any:
            return transforms.MultiCrop([view, view])

        views = multi_crop if native_views else TwoViews
        dataset = datasets.ImageFolder(data, recipe(name, transforms, transforms.ToTensor(), views))
        return DataLoader(dataset, batch, shuffle=True, num_workers=CORES)

    return make


PILLOW = "PyTorch with Pillow"
V2 = "PyTorch with decode_jpeg and v2"
OURS = "headrace.torch"
WRAPPED = "headrace.torch, views made in Python"
LOADERS = {
    PILLOW: pytorch_pillow,
    OURS: headrace_torch(True),
    V2: pytorch_v2,
    WRAPPED: headrace_torch(False),
}
ROWS = [
    (name, loader)
    for name in ("RandAugment", "SimCLR")
    for loader in LOADERS
    if name == "SimCLR" or loader != WRAPPED
]


def images_per_second(name: str, loader: str, data: str, batch: int) -> float:
    arrivals = []
    for images, labels in LOADERS[loader](name, data, batch):
        views = images if name == "SimCLR" else [images]
        assert len(views) == 1 + (name == "SimCLR")
        assert all(tuple(view.shape) == (len(labels), 3, 224, 224) for view in views)
        assert abs(float(views[-1][-1, -1, -1, -1])) < 3
        arrivals.append((time.perf_counter(), len(labels)))
    steady = arrivals[MARGIN * CORES - 1 : -MARGIN * CORES]
    return sum(count for _, count in steady[1:]) / (steady[-1][0] - steady[0][0])


def prepare(source: Path, data: Path, count: int) -> None:
    """Copies the JPEGs, over and over if they are few, so that each is a file seen once."""
    paths = sorted(p for p in source.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg"))
    if not paths:
        sys.exit(f"there are no JPEG files under {source}")
    (data / "class").mkdir()
    for i, path in enumerate(itertools.islice(itertools.cycle(paths), count)):
        (data / f"class/{i:07}.jpg").write_bytes(path.read_bytes())


def report(rates: dict[tuple[str, str], list[float]]) -> None:
    harness.print_table(
        [["recipe", "loader", "images/s"]]
        + [[*row, harness.spread(rates[row], ",.0f")] for row in ROWS]
    )
    comparisons = [["against PyTorch's faster pipeline", "ratio", "target", ""]]
    for name, loader in ROWS:
        if loader in (OURS, WRAPPED):
            faster = list(map(max, rates[name, PILLOW], rates[name, V2]))
            row = harness.target_row(f"{name}, {loader}", rates[name, loader], faster, ">= 3")
            comparisons.append(row)
    harness.print_table(comparisons)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=Path, required=True, help="JPEGs, at any depth")
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--batches", type=int, default=16, help="for each core, in an epoch")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if options.batches <= 2 * MARGIN or min(options.rounds, options.batch_size) < 1:
        parser.error(f"it takes more than {2 * MARGIN} batches, and at least one round")
    harness.print_machine("torch", "torchvision", "pillow")
    rates: dict[tuple[str, str], list[float]] = {row: [] for row in ROWS}
    with tempfile.TemporaryDirectory() as data:
        prepare(options.images, Path(data), options.batches * options.batch_size * CORES)
        for _, row in itertools.product(range(options.rounds), ROWS):
            rates[row].append(harness.in_child(*row, data, options.batch_size))
    report(rates)


if __name__ == "__main__":
    if (arguments := harness.child_arguments()) is None:
        main()
    else:
        print(json.dumps(images_per_second(*arguments)))

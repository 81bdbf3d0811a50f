"""The CUDA back end on a real GPU: bandwidth, launches, a ResNet-18 step, and hidden transfers.

headrace and PyTorch run the same code, in turn, each in a fresh process. The exit status is 1 if
a target is missed.
"""

from __future__ import annotations

import argparse
import importlib
import json
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from example_models import models_in
from harness import CORES, child_arguments, in_child, print_table, spread, target_row

LIBRARIES = ("headrace", "torch")
PRECISIONS = ("float32", "bfloat16")

Figures = dict[str, float]

# With the number of tensors that each reads or writes.
POINTWISE: dict[str, tuple[Callable[[Any, Any], Any], int]] = {
    "a + b": (lambda a, b: a + b, 3),
    "a * 2": (lambda a, b: a * 2, 2),
    "relu": (lambda a, b: a.relu(), 2),
    "sigmoid": (lambda a, b: a.sigmoid(), 2),
}


def seconds_each(lib: Any, work: Callable[[], object], repeats: int) -> float:
    """With the device's time. The first calls, which compile kernels, are left out."""
    for _ in range(max(repeats // 5, 1)):
        work()
    lib.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(repeats):
        work()
    lib.cuda.synchronize()
    return (time.perf_counter() - start) / repeats


def bandwidths(lib: Any, count: int = 1 << 27, repeats: int = 100) -> Figures:
    """GB/s, read and written, of tensors far larger than the GPU's cache."""

    def of(dtype: str) -> Figures:
        a, b = (lib.randn(count, device="cuda").to(getattr(lib, dtype)) for _ in range(2))

        def rate(operation: Callable[[Any, Any], Any], tensors: int) -> float:
            seconds = seconds_each(lib, lambda: operation(a, b), repeats)
            return float(tensors * count * a.element_size() / seconds / 1e9)

        operations = POINTWISE | {"copy": (lambda a, b: b.copy_(a), 2)}
        return {f"{name}, {dtype}, GB/s": rate(*each) for name, each in operations.items()}

    return {name: rate for dtype in PRECISIONS for name, rate in of(dtype).items()}


def launches(lib: Any, repeats: int = 50_000) -> Figures:
    """Of a kernel that has next to nothing to do, from Python and with its result's allocation."""
    a = lib.ones(16, device="cuda")
    return {"a launch, µs": seconds_each(lib, lambda: a + a, repeats) * 1e6}


def resnet(lib: Any, batch: int = 128, side: int = 224, repeats: int = 30) -> Figures:
    """In the faster memory format, with cuDNN's timed choice of plans and a fused optimiser."""
    lib.backends.cudnn.benchmark = True

    def rate(dtype: str, layout: Any) -> float:
        model = models_in(lib.__name__).ResNet18().to("cuda", memory_format=layout)
        optimizer = lib.optim.SGD(model.parameters(), 0.01, momentum=0.9, fused=True)
        images = lib.randn(batch, 3, side, side, device="cuda").to(memory_format=layout)
        labels = lib.randint(1000, (batch,), device="cuda")

        def step() -> None:
            optimizer.zero_grad()
            with lib.autocast("cuda", dtype=lib.bfloat16, enabled=dtype == "bfloat16"):
                loss = lib.nn.functional.cross_entropy(model(images), labels)
            loss.backward()
            optimizer.step()

        return batch / seconds_each(lib, step, repeats)

    layouts = (lib.contiguous_format, lib.channels_last)
    return {
        f"ResNet-18, {dtype}, images/s": max(rate(dtype, layout) for layout in layouts)
        for dtype in PRECISIONS
    }


def prefetched(torch: Any, loader: Iterable[Any]) -> Iterator[Any]:
    """What a careful user of PyTorch writes: the next batch is copied on a stream of its own."""
    side = torch.cuda.Stream()
    ready = None
    for (images,) in loader:
        with torch.cuda.stream(side):
            coming = images.cuda(non_blocking=True)
        if ready is not None:
            yield ready
        torch.cuda.current_stream().wait_stream(side)
        coming.record_stream(torch.cuda.current_stream())
        ready = coming
    yield ready


def arriving(lib: Any, images: Any, batches: list[list[int]]) -> Iterator[Any]:
    workers = min(CORES, 8)
    if lib.__name__ == "torch":
        # An index that is a list gathers the whole batch at once.
        dataset = lib.utils.data.TensorDataset(images)
        settings = {"batch_size": None, "sampler": batches, "pin_memory": True}
        return prefetched(lib, lib.utils.data.DataLoader(dataset, num_workers=workers, **settings))
    dataset = lib.TensorDataset(images)
    loader = lib.DataLoader(
        dataset, batch_sampler=batches, num_workers=workers, pin_memory=True, device="cuda"
    )
    return (batch for (batch,) in loader)


def transfers(lib: Any, batch: int = 256, side: int = 224, repeats: int = 300) -> Figures:
    """The part of a batch's copy that a step does not wait for.

    A step is five times as long as the copy. It is timed on a batch that is there already, before
    and after it is timed on batches from a loader.
    """
    images = lib.randint(256, (4 * batch, 3, side, side), dtype=lib.uint8)
    pinned, resident = images[:batch].pin_memory(), images[:batch].cuda()
    matrix = lib.randn(8 * batch, 8 * batch, device="cuda")
    copy = seconds_each(lib, lambda: resident.copy_(pinned, non_blocking=True), repeats)
    products = max(round(5 * copy / seconds_each(lib, lambda: matrix @ matrix, repeats)), 1)

    def step(given: Any) -> None:
        given.amax()
        for _ in range(products):
            matrix @ matrix

    rows = [list(range(start, start + batch)) for start in range(0, len(images), batch)]
    # More than are taken, so that the loader is as busy at the end as it was at the start.
    batches = arriving(lib, images, rows * repeats)
    before = seconds_each(lib, lambda: step(resident), repeats)
    fed = seconds_each(lib, lambda: step(next(batches)), repeats)
    after = seconds_each(lib, lambda: step(resident), repeats)
    return {
        "a batch's copy, ms": copy * 1e3,
        "copy hidden, %": 100 * (1 - (fed - (before + after) / 2) / copy),
    }


JOBS: dict[str, Callable[..., Figures]] = {
    job.__name__: job for job in (bandwidths, launches, resnet, transfers)
}


def verdicts(ours: dict[str, list[float]], theirs: dict[str, list[float]]) -> list[list[str]]:
    rows = []
    for name, values in ours.items():
        what, *details, _unit = name.split(", ")
        if what in POINTWISE:
            # The faster copy, so that a slow one of ours lowers no bar.
            copy = f"copy, {details[0]}, GB/s"
            copies = max(ours[copy], theirs[copy], key=statistics.median)
            rows.append(target_row(f"{what} in {details[0]}, to a copy", values, copies, ">= 0.9"))
        elif what == "a launch":
            rows.append(target_row("a launch, to PyTorch's", values, theirs[name], "<= 0.6"))
        elif what == "ResNet-18":
            title = f"ResNet-18 in {details[0]}, to PyTorch's"
            rows.append(target_row(title, values, theirs[name], ">= 1.0"))
        elif what == "copy hidden":
            rows.append(target_row("transfers hidden", values, [100] * len(values), ">= 0.9"))
    return rows


def main() -> int:
    if (arguments := child_arguments()) is not None:
        job, library, *sizes = arguments
        print(json.dumps(JOBS[job](importlib.import_module(library), *sizes)))
        return 0
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    cuda = importlib.import_module("headrace").cuda
    try:
        print(cuda.get_device_name())
    except RuntimeError as error:
        sys.exit(f"This benchmark needs a GPU. {error}")
    ours: dict[str, list[float]] = {}
    theirs: dict[str, list[float]] = {}
    for job in options.jobs:
        for _ in range(options.rounds):
            for library, figures in zip(LIBRARIES, (ours, theirs), strict=True):
                for name, value in in_child(job, library).items():
                    figures.setdefault(name, []).append(value)
    rows = [[name, spread(ours[name], ".1f"), spread(theirs[name], ".1f")] for name in ours]
    print_table([["", *LIBRARIES], *rows])
    judged = verdicts(ours, theirs)
    print_table([["headrace", "ratio", "target", ""], *judged])
    return int(any(row[-1] != "met" for row in judged))


if __name__ == "__main__":
    sys.exit(main())

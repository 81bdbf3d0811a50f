"""Images through headrace and its peers: images per second, CPU time per image and peak memory.

The training recipe is RandomResizedCrop(224), flip and normalise, shuffled; the validation recipe
Resize(256), CenterCrop(224) and normalise. Both give float32 batches of 64. The photographs have
12 megapixels, and go through the training recipe in batches of 4. The cache is warm.
"""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import json
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import harness
from bare_jpeg import bare_libjpeg
from harness import CORES
from image_data import prepared
from image_loaders import BATCH, Work
from image_runs import Run

TRAINING, VALIDATION, PHOTOGRAPHS = WORKLOADS = "training", "validation", "photographs"

# For each loader, a list of rounds, each with "rate", "cpu_ms" and "peak_mb".
Figures = dict[str, list[dict[str, float]]]


@dataclasses.dataclass(frozen=True)
class Entry:
    name: str
    # In image_loaders, and the environment that install_peers makes for it.
    loader: str
    environment: str | None = None
    workloads: tuple[str, ...] = WORKLOADS
    # The numbers of workers among which its best is sought, and whether they are processes.
    settings: tuple[tuple[int, bool], ...] = ((CORES, True),)


_SOME = tuple((count, True) for count in sorted({CORES, CORES + max(CORES // 2, 1), 2 * CORES}))
_EITHER = (*_SOME[:2], *((count, False) for count, _ in _SOME))
PILLOW = Entry("PyTorch with Pillow", "with_pytorch.pillow", settings=_SOME)
V2 = Entry("PyTorch with decode_jpeg", "with_pytorch.decode_jpeg", settings=_SOME)
WDS = Entry("WebDataset", "with_pytorch.shards", None, (TRAINING,), _SOME)
OTHERS = [
    Entry("DALI on the CPU", "with_dali.batches", "dali", settings=_SOME),
    Entry("SPDL", "with_spdl.batches", "spdl", settings=_SOME),
    # Its threads are Numba's, which has one for each core.
    Entry("FFCV", "with_ffcv.batches", "ffcv"),
    Entry("Grain", "with_grain.batches", "grain", settings=_EITHER),
]
FIRST = Entry("headrace, first epoch", "with_headrace.first_seen")
INDEXED = Entry("headrace, seek index", "with_headrace.indexed", None, (TRAINING, VALIDATION))
FAST = Entry("headrace, fast=True", "with_headrace.first_seen_fast", None, (PHOTOGRAPHS,))
BOTH = Entry("headrace, fast=True, seek index", "with_headrace.indexed_fast", None, (PHOTOGRAPHS,))
SHARDS = Entry("headrace, tar shards", "with_headrace.shards", None, (TRAINING,))
THREADS = Entry("headrace without torch, threads", "with_headrace.threads", None, (TRAINING,))
PROCESSES = Entry("headrace without torch, processes", "with_headrace.processes", None, (TRAINING,))
ENTRIES = [PILLOW, V2, WDS, *OTHERS, FIRST, INDEXED, FAST, BOTH, SHARDS, THREADS, PROCESSES]
BARE = "libjpeg-turbo, decoding only"


def work_of(workload: str, options: argparse.Namespace) -> Work:
    photographs = workload == PHOTOGRAPHS
    batch = 4 if photographs else BATCH
    count = batch * CORES * (max(options.batches // 2, 1) if photographs else options.batches)
    data = prepared(options.images, options.work, count, photographs=photographs)
    return Work(data, workload != VALIDATION, batch, CORES)


def python_for(entry: Entry, peers: Path | None) -> str | None:
    """None, after saying why, if the peer is not there."""
    if entry.environment is None:
        return sys.executable
    if peers is not None and (failed := peers / f"{entry.environment}.failed").exists():
        print(f"{entry.name} would not install: {failed.read_text().splitlines()[-1]}")
    elif peers is not None and (python := peers / entry.environment / "bin/python").exists():
        return str(python)
    else:
        print(f"{entry.name} is left out: run install_peers, and give its folder as --peers")
    return None


def best_setting(entry: Entry, python: str, options: argparse.Namespace) -> dict[str, Any]:
    """By the training recipe. The answer is kept with the data."""
    kept = options.work / f"workers-{entry.loader}-{CORES}.json"
    if not kept.exists():
        tried: list[dict[str, Any]] = [
            {"workers": count, "processes": apart} for count, apart in entry.settings
        ]
        if len(tried) > 1:
            work = work_of(TRAINING, options)
            with contextlib.ExitStack() as stack:
                runs = [
                    stack.enter_context(
                        Run(python, entry.loader, dataclasses.replace(work, **setting))
                    )
                    for setting in tried
                ]
                rates = [run.measure(options.seconds)["rate"] for run in runs]
            print(
                entry.name, *(f"{it}: {rate:,.0f};" for it, rate in zip(tried, rates, strict=True))
            )
            tried = [tried[rates.index(max(rates))]]
        kept.write_text(json.dumps(tried[0]))
    return dict(json.loads(kept.read_text()))


def measure(workload: str, pythons: dict[Entry, str], options: argparse.Namespace) -> Figures:
    work = work_of(workload, options)
    paths = [path for path, _ in work.samples()]
    for path in paths:
        Path(path).read_bytes()
    figures: Figures = {}
    with contextlib.ExitStack() as stack:
        runs = {}
        for entry, python in pythons.items():
            if workload in entry.workloads:
                setting = dataclasses.replace(work, **best_setting(entry, python, options))
                runs[entry.name] = stack.enter_context(Run(python, entry.loader, setting))
        for _ in range(options.rounds):
            for name, run in runs.items():
                figures.setdefault(name, []).append(run.measure(options.seconds))
            # It is given a count, not a time.
            count = int(options.seconds * 3 * figures[PILLOW.name][0]["rate"])
            bare = bare_libjpeg(
                paths, "train" if work.training else "val", CORES, max(count, CORES)
            )
            figures.setdefault(BARE, []).append(bare)
    return figures


def comparisons(workload: str, figures: Figures) -> list[list[str]]:
    def column(entry: Entry, what: str = "rate") -> list[float]:
        return [figure[what] for figure in figures[entry.name]]

    def against(ours: Entry, peers: list[Entry], target: str) -> list[list[str]]:
        present = [peer for peer in peers if peer.name in figures]
        if not present or ours.name not in figures:
            return []
        best = max(present, key=lambda peer: statistics.median(column(peer)))
        name = f"{ours.name}, against {best.name}"
        return [harness.target_row(name, column(ours), column(best), target)]

    if workload == PHOTOGRAPHS:
        return against(FAST, [PILLOW, V2], ">= 5") + against(FAST, OTHERS, ">= 1.5")
    rows = against(FIRST, [PILLOW, V2], ">= 3") + against(FIRST, OTHERS, ">= 1.5")
    rows += against(INDEXED, [PILLOW, V2], ">= 4")
    rows += against(SHARDS, [WDS], ">= 3.5") + against(PROCESSES, [THREADS], ">= 0.95")
    if workload == TRAINING:
        least = min((column(peer, "peak_mb") for peer in (PILLOW, V2)), key=statistics.median)
        for ours in (THREADS, PROCESSES, FIRST):
            name = f"peak memory of {ours.name}, against PyTorch"
            rows.append(harness.target_row(name, column(ours, "peak_mb"), least, "<= 0.5"))
    return rows


def report(workload: str, figures: Figures, work: Work) -> None:
    sizes = [Path(path).stat().st_size for path, _ in work.samples()]
    print(f"\n{workload}: {len(sizes):,} files of {statistics.mean(sizes) / 1000:,.0f} KB")
    forms = {"rate": ",.0f" if work.batch > 4 else ".1f", "cpu_ms": ".2f", "peak_mb": ",.0f"}
    rows = [["loader", "images/s", "CPU, ms an image", "peak memory, MB"]]
    for name, rounds in figures.items():
        spreads = (
            harness.spread([it[what] for it in rounds], form) for what, form in forms.items()
        )
        rows.append([name, *spreads])
    harness.print_table(rows)
    harness.print_table([["comparison", "ratio", "target", ""], *comparisons(workload, figures)])
    sys.stdout.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--images", type=Path, required=True, help="a folder of JPEGs, at any depth")
    add("--peers", type=Path, help="the folder that install_peers was given")
    add("--work", type=Path, help="keeps the data and the best numbers of workers for later runs")
    add("--results", type=Path, help="a JSON file to write, for chart.py")
    add("--workloads", nargs="*", choices=WORKLOADS, default=WORKLOADS)
    add("--batches", type=int, default=32, help="for each core, in an epoch")
    add("--seconds", type=float, default=2, help="of each measurement")
    add("--rounds", type=int, default=3)
    options = parser.parse_args()
    if min(options.batches, options.seconds, options.rounds) <= 0:
        parser.error("--batches, --seconds and --rounds must be positive")
    harness.print_machine("torch", "torchvision", "pillow", "webdataset")
    pythons = {entry: python for entry in ENTRIES if (python := python_for(entry, options.peers))}
    print(f"import torch, and nothing else, takes {harness.peak_memory():,.0f} MB")
    results = {}
    with tempfile.TemporaryDirectory() as temporary:
        options.work = (options.work or Path(temporary)).resolve()
        options.work.mkdir(parents=True, exist_ok=True)
        settings = {it.name: best_setting(it, python, options) for it, python in pythons.items()}
        print("workers:", ", ".join(f"{name} {it['workers']}" for name, it in settings.items()))
        for workload in options.workloads:
            results[workload] = measure(workload, pythons, options)
            report(workload, results[workload], work_of(workload, options))
            if options.results:
                whole = {"version": 1, "machine": harness.machine(), "settings": settings}
                options.results.write_text(json.dumps(whole | {"workloads": results}, indent=1))


if __name__ == "__main__":
    if harness.child_arguments() is None:
        main()
    else:
        import torch  # noqa: F401

        time.sleep(0.5)

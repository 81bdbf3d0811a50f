"""What the benchmarks share: fresh processes, interleaved rounds, and tables with their spread."""

from __future__ import annotations

import contextlib
import ctypes.util
import json
import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil

CORES = len(os.sched_getaffinity(0))


def child_command(arguments: Sequence[object]) -> list[str]:
    return [sys.executable, sys.argv[0], "--child", json.dumps(list(arguments))]


def child_arguments() -> list[Any] | None:
    """What `in_child` was given, if this is the process that it started."""
    return list(json.loads(sys.argv[2])) if sys.argv[1:2] == ["--child"] else None


def in_child(*arguments: object) -> Any:
    """Runs this script again, so that no row inherits another's imports, threads or heap."""
    done = subprocess.run(child_command(arguments), check=True, stdout=subprocess.PIPE)
    return json.loads(done.stdout.splitlines()[-1])


def tcmalloc() -> str:
    """What LD_PRELOAD needs to put PyTorch on TCMalloc, as its tuning guide advises."""
    found = ctypes.util.find_library("tcmalloc_minimal")
    return found or sys.exit("PyTorch is also measured on TCMalloc: install libtcmalloc-minimal4.")


def peak_memory(*arguments: object) -> float:
    """The largest sum of PSS over a child and its descendants, in MB. It slows the child."""
    peak = 0
    with psutil.Popen(child_command(arguments), stdout=subprocess.DEVNULL) as child:
        while child.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                family = [child, *child.children(recursive=True)]
                peak = max(peak, sum(process.memory_full_info().pss for process in family))
            time.sleep(0.02)
    if child.returncode != 0:
        raise subprocess.CalledProcessError(child.returncode, child.args)
    return peak / 1e6


def spread(values: Sequence[float], form: str) -> str:
    """The median, and the range."""
    low, middle, high = min(values), statistics.median(values), max(values)
    return f"{middle:{form}} ({low:{form}} to {high:{form}})"


def target_row(name: str, ours: Sequence[float], theirs: Sequence[float], target: str) -> list[str]:
    """Ratios are taken round by round. `target` is like ">= 3" or "<= 0.5"."""
    ratios = [a / b for a, b in zip(ours, theirs, strict=True)]
    sense, bound = target.split()
    margin = statistics.median(ratios) - float(bound)
    met = margin >= 0 if sense == ">=" else margin <= 0
    return [name, spread(ratios, ".2f"), target, "met" if met else "MISSED"]


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print()
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        print("| " + " | ".join(map(str.ljust, row, widths)) + " |")


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((x.split(": ")[1] for x in lines if "model name" in x), platform.machine())
    return f"{CORES} cores of {model}"


def print_machine(*packages: str) -> None:
    print(f"{machine()};", ", ".join(f"{p} {metadata.version(p)}" for p in packages))

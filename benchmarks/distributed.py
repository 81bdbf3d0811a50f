"""Collectives and DistributedDataParallel steps between processes on loopback, against PyTorch.

Both use Gloo, a thread for each rank's arithmetic, and fresh processes for each round. PyTorch has
fused optimiser steps and gradients as bucket views, runs on glibc's allocator and on TCMalloc, and
is judged by the faster.
"""

from __future__ import annotations

import argparse
import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

from example_models import models_in
from harness import (
    CORES,
    child_arguments,
    child_command,
    print_machine,
    print_table,
    spread,
    target_row,
    tcmalloc,
)

# The elements of each all_reduce, in float32.
REDUCED = {"all_reduce, 4 B": 1, "all_reduce, 1 MB": 250_000, "all_reduce, 100 MB": 25_000_000}
STEPS = ("DDP step, MLP", "DDP step, Transformer")
TARGETS = ("all_reduce, 100 MB", *STEPS)


def all_reduce(lib: Any, count: int) -> Callable[[], object]:
    tensor = lib.zeros(count)
    return lambda: lib.distributed.all_reduce(tensor)


def step(lib: Any, name: str) -> Callable[[], object]:
    models = models_in(lib.__name__)
    if name.endswith("MLP"):
        module, inputs, labels = (
            models.perceptron(),
            lib.randn(64, 1, 28, 28),
            lib.randint(10, (64,)),
        )
    else:
        module = models.LanguageModel(4096, 128, width=256, layers=4)
        inputs, labels = lib.randint(4096, (4, 128)), lib.randint(4096, (4 * 128,))
    model = lib.nn.parallel.DistributedDataParallel(module, gradient_as_bucket_view=True)
    optimizer = lib.optim.AdamW(model.parameters(), fused=True)

    def run() -> None:
        optimizer.zero_grad()
        lib.nn.functional.cross_entropy(model(inputs).flatten(0, -2), labels).backward()
        optimizer.step()

    return run


def milliseconds(lib: Any, call: Callable[[], object], seconds: float) -> float:
    """The mean, since a job waits for its slow calls too. All ranks make equally many."""

    def timed(count: int) -> float:
        lib.distributed.barrier()
        start = time.perf_counter()
        for _ in range(count):
            call()
        taken = lib.tensor([(time.perf_counter() - start) / count], dtype=lib.float64)
        lib.distributed.all_reduce(taken, lib.distributed.ReduceOp.MAX)
        return float(taken.item())

    timed(3)
    return 1000 * timed(max(3, int(seconds / timed(3))))


def as_rank(library: str, rows: list[str], seconds: float, path: str, rank: int, size: int) -> None:
    lib = importlib.import_module(library)
    lib.set_num_threads(1)
    lib.distributed.init_process_group("gloo", f"file://{path}", world_size=size, rank=rank)
    calls = {
        row: all_reduce(lib, REDUCED[row]) if row in REDUCED else step(lib, row) for row in rows
    }
    print(json.dumps({row: milliseconds(lib, call, seconds) for row, call in calls.items()}))
    lib.distributed.destroy_process_group()


def job(library: str, preload: str, options: argparse.Namespace) -> dict[str, float]:
    env = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", "LD_PRELOAD": preload}
    with tempfile.TemporaryDirectory() as folder:
        shared = [library, options.rows, options.seconds, f"{folder}/meeting"]
        ranks = [
            subprocess.Popen(
                child_command([*shared, rank, options.ranks]), env=env, stdout=subprocess.PIPE
            )
            for rank in range(options.ranks)
        ]
        printed = [rank.communicate()[0] for rank in ranks]
    if any(rank.returncode for rank in ranks):
        sys.exit(f"a rank of {library} failed")
    return dict(json.loads(printed[0].splitlines()[-1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=max(2, min(CORES, 4)))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=2, help="for each figure")
    parser.add_argument("--rows", nargs="+", choices=[*REDUCED, *STEPS], default=[*REDUCED, *STEPS])
    options = parser.parse_args()
    entries = [("headrace", ""), ("torch", ""), ("torch", tcmalloc())]
    rounds = [[job(*entry, options) for entry in entries] for _ in range(options.rounds)]

    print_machine("torch")
    times = [[f"{options.ranks} ranks, ms", "headrace", "PyTorch", "speed-up"]]
    targets = [["target", "ratio", "wanted", ""]]
    for row in options.rows:
        ours, *peers = ([each[i][row] for each in rounds] for i in range(len(entries)))
        theirs = min(peers, key=statistics.median)
        ratio = target_row(f"{row}, speed", theirs, ours, ">= 1.0")
        times.append([row, spread(ours, ".3f"), spread(theirs, ".3f"), ratio[1]])
        targets += [ratio] if row in TARGETS else []
    print_table(times)
    print_table(targets)


if __name__ == "__main__":
    if arguments := child_arguments():
        as_rank(*arguments)
    else:
        main()

"""Runs one loader of images.py in a process of its own, and measures it in turns.

Starting a loader takes longer than measuring it. So each is started once, and is stopped by a
signal between its turns, with its queues as they were.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import psutil

from image_loaders import SIZE, Work

# For a loader to start or to answer. FFCV compiles its pipeline, and may first write its file.
_PATIENCE = 600
_SILENT = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "ENABLE_PYGRAIN_PROMETHEUS_TELEMETRY": "false",
    "PYTHONWARNINGS": "ignore:This DataLoader will create",
}


def _family(pid: int) -> list[psutil.Process]:
    head = psutil.Process(pid)
    return [head, *head.children(recursive=True)]


def _memory(family: list[psutil.Process]) -> float:
    """In MB: the sum of PSS that it would have if no other process mapped the same files."""
    own, files = 0, 0
    for process in family:
        with contextlib.suppress(OSError, KeyError):
            lines = Path(f"/proc/{process.pid}/smaps_rollup").read_text().splitlines()
            lines += Path(f"/proc/{process.pid}/status").read_text().splitlines()
            sizes = {line.split()[0]: int(line.split()[1]) for line in lines if line[-3:] == " kB"}
            own += sizes["Pss_Anon:"] + sizes["Pss_Shmem:"]
            files = max(files, sizes["RssFile:"])
    return (own + files) * 1024 / 1e6


class Run:
    """`loader` is "module.function" in image_loaders, and `python` has what that imports."""

    def __init__(self, python: str, loader: str, work: Work) -> None:
        arguments = json.dumps([loader, vars(work)], default=str)
        self._child = subprocess.Popen(
            [python, __file__, arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | _SILENT,
            process_group=0,
        )

    def __enter__(self) -> Self:
        try:
            self._answer()
        except BaseException:
            self.__exit__()
            raise
        self._signal(signal.SIGSTOP)
        return self

    def __exit__(self, *exception: object) -> None:
        self._signal(signal.SIGCONT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.communicate(timeout=10)
        self._signal(signal.SIGKILL)
        self._child.wait()

    def measure(self, seconds: float) -> dict[str, float]:
        """One turn. Memory is watched before the timing and after it, since watching is slow."""
        assert self._child.stdin is not None
        self._signal(signal.SIGCONT)
        family, peak, start = _family(self._child.pid), 0.0, time.perf_counter()
        while time.perf_counter() - start < seconds / 5:
            peak = max(peak, _memory(family))
            time.sleep(0.015)
        print(seconds, file=self._child.stdin, flush=True)
        figures: dict[str, float] = self._answer()
        self._signal(signal.SIGSTOP)
        return figures | {"peak_mb": max(peak, _memory(_family(self._child.pid)))}

    def _signal(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._child.pid, number)

    def _answer(self) -> Any:
        assert self._child.stdout is not None
        ready = select.select([self._child.stdout], [], [], _PATIENCE)[0]
        if not (line := self._child.stdout.readline() if ready else ""):
            raise RuntimeError(f"no answer from {self._child.args!r}")
        return json.loads(line)


def _check(batch: Any, work: Work) -> None:
    import numpy as np

    images = np.asarray(batch[0])
    assert images.shape == (work.batch, 3, SIZE, SIZE) and images.dtype == np.float32, images.shape
    assert len(batch[1]) == work.batch
    assert -2.2 < images.min() < images.max() < 2.7 and images.std() > 0.05, "not normalised"


def _cpu() -> float:
    """Of this process and its descendants, with those that have ended."""
    while True:
        with contextlib.suppress(psutil.NoSuchProcess):
            return float(sum(sum(it.cpu_times()[:4]) for it in _family(os.getpid())))


def _timed(batches: Iterator[Any], seconds: float, workers: int) -> dict[str, float]:
    images, start, start_cpu = 0, time.perf_counter(), _cpu()
    while time.perf_counter() - start < seconds:
        # Workers tend to finish together, so only whole rounds of them tell a rate.
        images += sum(len(next(batches)[1]) for _ in range(workers))
    elapsed = time.perf_counter() - start
    return {"rate": images / elapsed, "cpu_ms": 1000 * (_cpu() - start_cpu) / images}


def _serve(loader: str, fields: dict[str, Any]) -> None:
    # Libraries print, too.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    work = Work(Path(fields.pop("data")), **fields)
    module, function = loader.split(".")
    batches = getattr(importlib.import_module(f"image_loaders.{module}"), function)(work)
    with contextlib.closing(batches):
        _check(next(batches), work)
        for _ in range(2 * work.workers):
            next(batches)
        print("null", file=answers)
        while True:
            while not select.select([sys.stdin], [], [], 0)[0]:
                next(batches)
            if not (line := sys.stdin.readline()):
                return
            print(json.dumps(_timed(batches, float(line), work.workers)), file=answers)


if __name__ == "__main__":
    _serve(*json.loads(sys.argv[1]))

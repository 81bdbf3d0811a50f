"""Watching processes, and what a loader might leave behind."""

import contextlib
import gc
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil


def is_gone(pid):
    """An orphan's zombie counts as gone, since the first process of a container may not reap."""
    try:
        process = psutil.Process(pid)
        return process.status() == psutil.STATUS_ZOMBIE and process.ppid() == 1
    except psutil.NoSuchProcess:
        return True


def wait_until(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def descendants(pid=None):
    return {child.pid for child in psutil.Process(pid).children(recursive=True)}


def holdings():
    gc.collect()
    return {
        "descendants": descendants(),
        "descriptors": len(os.listdir("/proc/self/fd")),
        "shared memory": Path("/proc/self/maps").read_text().count("memfd:headrace"),
        "threads": sum(name.startswith("headrace") for name in _thread_names()),
    }


def _thread_names():
    for task in Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):
            yield (task / "comm").read_text()


@contextlib.contextmanager
def leaves_nothing():
    before = holdings()
    yield
    after = holdings()
    # What earlier tests left, such as idle connections, may go meanwhile.
    assert all(after[kind] <= before[kind] for kind in before), (before, after)


@contextlib.contextmanager
def takes(at_least, at_most):
    """For deadlines that the product promises."""
    start = time.monotonic()
    yield
    seconds = time.monotonic() - start
    assert at_least <= seconds <= at_most, f"it took {seconds:.2f} s"


@contextlib.contextmanager
def program(code, prefix=(), **options):
    """A Python program in a session of its own, with its output on a pipe."""
    command = [*prefix, sys.executable, "-c", textwrap.dedent(code)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, start_new_session=True, **options
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def output_of(code, prefix=()):
    with program(code, prefix, stderr=subprocess.PIPE) as process:
        out, err = process.communicate(timeout=200)
    assert (process.returncode, err) == (0, "")
    return out.strip()

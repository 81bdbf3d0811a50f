"""Times the operators that a thread calls, as `torch.profiler` does."""

from __future__ import annotations

import contextlib
import enum
import os
import threading
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from . import _C

__all__ = ["Average", "Averages", "ProfilerActivity", "profile", "record_function"]
__dir__ = __all__.copy

# By thread. The native side only points at a running profiler, so this keeps it alive.
_running = threading.local()


def _stop_in_child() -> None:
    """A forked worker would record for ever, and for nobody."""
    if getattr(_running, "profiler", None) is not None:
        _running.profiler.stop()
        _running.profiler = None


os.register_at_fork(after_in_child=_stop_in_child)


class ProfilerActivity(enum.Enum):
    """What `profile` times. There is only the CPU."""

    CPU = 0


class Average(NamedTuple):
    """The calls of one name. Times are in microseconds, and "self" leaves out inner calls."""

    key: str
    count: int  # type: ignore[assignment]
    cpu_time_total: float
    self_cpu_time_total: float
    input_shapes: list[list[int]]

    @property
    def cpu_time(self) -> float:
        """The mean time of a call."""
        return self.cpu_time_total / self.count


class Averages(list[Average]):
    """A row for each name, in the order of their first calls."""

    def table(self, sort_by: str | None = None, row_limit: int = 100) -> str:
        """As text, from the largest `sort_by` down. A negative `row_limit` shows every row."""
        keys = ("count", "cpu_time", "cpu_time_total", "self_cpu_time_total")
        if sort_by is not None and sort_by not in keys:
            raise ValueError(f"sort_by must be one of {', '.join(keys)}, not {sort_by!r}")
        rows = sorted(self, key=lambda row: -getattr(row, sort_by) if sort_by else 0)
        return _C.profile_table(rows, row_limit if row_limit >= 0 else len(rows))


class profile:  # noqa: N801
    """Records this thread's operators, backward nodes and `record_function` ranges in a `with`."""

    def __init__(
        self, *, activities: Iterable[ProfilerActivity] | None = None, record_shapes: bool = False
    ) -> None:
        self._native = _C.Profiler(record_shapes)

    def start(self) -> None:
        """Starts to record this thread, as entering the `with` does."""
        self._native.start()
        _running.profiler = self._native

    def stop(self) -> None:
        """Stops recording, as leaving the `with` does. Only the thread that started it can."""
        self._native.stop()
        _running.profiler = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def key_averages(self, group_by_input_shape: bool = False) -> Averages:
        """The calls summed by name, and by their tensors' shapes if those were recorded."""
        return Averages(Average(*row) for row in self._native.averages(group_by_input_shape))

    def export_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        """Writes every call to a JSON file for chrome://tracing or Perfetto."""
        trace = self._native.chrome_trace()
        with open(path, "w", encoding="utf-8") as file:
            file.write(trace)


@contextlib.contextmanager
def record_function(name: str) -> Iterator[None]:
    """Names a `with` block, or a function that it decorates, in the running profile."""
    profiler = getattr(_running, "profiler", None)
    if profiler is not None:
        profiler.begin(name)
    try:
        yield
    finally:
        if profiler is not None and profiler is _running.profiler:
            profiler.end()

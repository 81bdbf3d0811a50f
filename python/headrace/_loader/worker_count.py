"""What `num_workers="auto"` stands for."""

from __future__ import annotations

from typing import Any

from .. import _C
from .._dataset import is_iterable_dataset
from .._stateful import is_stateful
from ..datapipes._pipe import DataPipe

# Where the limits on cores and memory are read.
CGROUP = "/sys/fs/cgroup"


class Auto(int):
    """The most workers that tuning may choose. A number, since trainers compare and copy it."""


def count_of(given: Any, dataset: Any) -> int:
    if not isinstance(given, str):
        return given  # type: ignore[no-any-return]
    if given != "auto":
        raise ValueError(f"num_workers must be a number or 'auto', not {given!r}")
    # Each worker has a copy of such a dataset, so the batches or the state depend on their number.
    copied = is_iterable_dataset(dataset) or is_stateful(dataset)
    return Auto(1 if copied and not isinstance(dataset, DataPipe) else _C.usable_cpu_count(CGROUP))

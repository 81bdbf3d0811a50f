"""Recognises PyTorch's objects without importing it: a program that has one has done so."""

from __future__ import annotations

import sys
from typing import Any

from . import _C


def torch_data(name: str) -> Any:
    """A name of torch.utils.data, or None if that has not been imported."""
    return getattr(sys.modules.get("torch.utils.data"), name, None)


def is_torch_instance(thing: object, name: str) -> bool:
    kind = torch_data(name)
    return kind is not None and isinstance(thing, kind)


def is_torch_generator(thing: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(thing, torch.Generator)


def process_group() -> Any:
    """headrace.distributed or torch.distributed, if this process has joined a group of it."""
    for name in ("headrace.distributed", "torch.distributed"):
        group = sys.modules.get(name)
        if group is not None and group.is_available() and group.is_initialized():
            return group
    return None


def number_of_rank_zero(number: int) -> int:
    """Each rank of the group, if there is one, must call it."""
    group, numbers = process_group(), [number]
    if group is not None and group.__name__ == "headrace.distributed":
        shared = sys.modules["headrace"].tensor(numbers)
        group.broadcast(shared, 0)
        return int(shared.item())
    if group is not None:
        group.broadcast_object_list(numbers, src=0)
    return numbers[0]


def rank_and_world() -> tuple[int, int] | None:
    """This process's place in a job of several: by its process group, torchrun, Slurm or MPI."""
    if (group := process_group()) is not None:
        return group.get_rank(), group.get_world_size()
    try:
        return _C.place_in_job()
    except ValueError:
        # Other programs give the variables other meanings, such as RANK=-1 for no job.
        return None

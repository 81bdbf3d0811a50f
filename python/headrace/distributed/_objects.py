"""Collective calls on what a checkpoint can hold. Nothing is pickled, so no code can arrive."""

from __future__ import annotations

import io
from typing import Any

from .._C import Tensor, dtype
from .._creation import as_tensor, tensor
from .._operators import zeros
from .._saving import load, save
from ._calls import all_gather_into_tensor, broadcast, for_members
from ._groups import ProcessGroup, get_rank, get_world_size


def _packed(value: Any) -> Tensor:
    file = io.BytesIO()
    save(value, file)
    return as_tensor(file.getbuffer())


def _unpacked(data: Tensor) -> Any:
    return load(io.BytesIO(memoryview(data)))


@for_members
def all_gather_object(object_list: list[Any], obj: Any, group: ProcessGroup | None = None) -> None:
    """Fills `object_list` with a copy of each rank's `obj`, which `headrace.save` must take."""
    count = get_world_size(group)
    if len(object_list) != count:
        raise ValueError(
            f"object_list needs a place for each of {count} ranks, and has {len(object_list)}"
        )
    own, sizes = _packed(obj), zeros(count, dtype=dtype.int64)
    all_gather_into_tensor(sizes, tensor([len(own)]), group)
    padded = own.new_zeros(int(sizes.max()))
    padded[: len(own)] = own
    rows = own.new_empty(count, len(padded))
    all_gather_into_tensor(rows.view(-1), padded, group)
    object_list[:] = [_unpacked(row[:size]) for row, size in zip(rows, sizes.tolist(), strict=True)]


@for_members
def broadcast_object_list(
    object_list: list[Any], src: int = 0, group: ProcessGroup | None = None
) -> None:
    """Gives `object_list` copies of its items on rank `src`, which `headrace.save` must take."""
    own = _packed(list(object_list)) if get_rank() == src else None
    size = tensor([0 if own is None else len(own)])
    broadcast(size, src, group)
    data = zeros(int(size), dtype=dtype.uint8) if own is None else own
    broadcast(data, src, group)
    if own is None:
        object_list[:] = _unpacked(data)

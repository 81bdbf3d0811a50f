"""A list that forked workers can read without each coming to own a copy."""

from __future__ import annotations

import array
import operator
import pickle
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")


class SharedList(Sequence[T]):
    """An immutable list of picklable records, packed into one block of memory.

    Reading an item of a Python list writes its reference count, so each worker ends up copying
    every page of it. Reading this writes nothing, and gives a new copy of the record each time.
    """

    def __init__(self, items: Iterable[T] = ()) -> None:
        self._records = bytearray()
        self._bounds = array.array("Q", [0])
        for item in items:
            self._records += pickle.dumps(item, protocol=5)
            self._bounds.append(len(self._records))

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[i] for i in range(*index.indices(len(self)))]
        at, size = operator.index(index), len(self)
        if not -size <= at < size:
            raise IndexError(f"index {at} is out of range for {size} records")
        at %= size
        return pickle.loads(self._records[self._bounds[at] : self._bounds[at + 1]])

    def __repr__(self) -> str:
        return f"SharedList({len(self):,} records, {len(self._records):,} bytes)"

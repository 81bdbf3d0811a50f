"""Where a tensor's memory is, and in which order. The native module imports this as it loads."""

from __future__ import annotations

import enum
from typing import Any, TypeAlias


class device:  # noqa: N801
    """A place for memory: "cpu", or "cuda" with an index, as in "cuda:1". A number is a GPU."""

    __slots__ = ("_index", "_type")
    __module__ = "headrace"

    def __init__(self, type: str | int | device, index: int | None = None) -> None:
        if isinstance(type, int) and not isinstance(type, bool) and index is None:
            index = type
            type = "cuda"
        if not isinstance(type, (str, device)) or not isinstance(index, int | None):
            raise TypeError(f"expected a device's name and an index, found {type!r} and {index!r}")
        kind, colon, number = str(type).partition(":")
        if kind not in ("cpu", "cuda") or (colon and not (number.isascii() and number.isdigit())):
            raise RuntimeError(f"expected a device such as 'cpu' or 'cuda:0', found {type!r}")
        if index is not None and (colon or index < 0):
            raise RuntimeError(f"the device {type!r} cannot have the index {index}")
        self._type = kind
        self._index = int(number) if colon else index
        if (self._index or 0) >= 2**31:
            raise RuntimeError(f"the device {kind!r} cannot have the index {self._index}")

    @property
    def type(self) -> str:
        """Either "cpu" or "cuda"."""
        return self._type

    @property
    def index(self) -> int | None:
        """Which of its type, or None for the current one."""
        return self._index

    def __eq__(self, other: object) -> bool:
        return isinstance(other, device) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        index = "" if self.index is None else f", index={self.index}"
        return f"device(type={self.type!r}{index})"

    def __reduce__(self) -> tuple[Any, ...]:
        return device, (str(self),)


Gpu: TypeAlias = device | str | int | None


def gpu_index(given: Gpu) -> int:
    """The index of a GPU, which is -1 for the current one."""
    if given is None or (isinstance(given, int) and given < 0):
        return -1
    place = device(given)
    if place.type != "cuda":
        raise ValueError(f"expected a CUDA device, found {given!r}")
    return -1 if place.index is None else place.index


class layout(enum.Enum):  # noqa: N801
    """Whether a tensor stores all its elements, or those at some coordinates."""

    __module__ = "headrace"

    strided = 0
    sparse_coo = 1

    def __repr__(self) -> str:
        return f"headrace.{self.name}"

    __str__ = __repr__


class memory_format(enum.Enum):  # noqa: N801
    """An order of a tensor's dimensions in memory."""

    __module__ = "headrace"

    # The numbers are those of the native MemoryFormat.
    contiguous_format = 0
    preserve_format = 1
    channels_last = 2
    channels_last_3d = 3

    def __repr__(self) -> str:
        return f"headrace.{self.name}"

    __str__ = __repr__

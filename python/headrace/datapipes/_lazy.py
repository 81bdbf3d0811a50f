"""The samples that a filter is given: each file is read, and each image decoded, when it is taken.

They are a real dict and a real tuple, whose lazy fields hold an `Unread`. No method lets one out.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from .. import _C


def _read(field: Any) -> Any:
    return field.read() if type(field) is _C.Unread else field


class LazyDict(dict[str, Any]):
    __slots__ = ()

    def __getitem__(self, name: str) -> Any:
        self[name] = field = _read(super().__getitem__(name))
        return field

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def __iter__(self) -> Iterator[str]:
        # Overriding this is what makes `dict(sample)` and `**sample` go through `__getitem__`.
        return super().__iter__()

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def _whole(self) -> LazyDict:
        for name in self:
            self[name]
        return self


class LazyTuple(tuple[Any, ...]):
    __slots__ = ()

    def __getitem__(self, index: Any) -> Any:
        found = super().__getitem__(index)
        return tuple(map(_read, found)) if isinstance(index, slice) else _read(found)

    def __iter__(self) -> Iterator[Any]:
        return map(_read, super().__iter__())

    def __radd__(self, other: tuple[Any, ...]) -> tuple[Any, ...]:
        return other + self._whole()

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return tuple, (self._whole(),)

    def _whole(self) -> tuple[Any, ...]:
        return tuple(self)


def _on_whole(method: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *arguments: method(self._whole(), *arguments)


for _name in "items values copy pop popitem setdefault __eq__ __ne__ __repr__".split():  # noqa: SIM905
    setattr(LazyDict, _name, _on_whole(getattr(dict, _name)))
for _name in "count index __contains__ __add__ __mul__ __eq__ __ne__ __hash__ __repr__".split():  # noqa: SIM905
    setattr(LazyTuple, _name, _on_whole(getattr(tuple, _name)))

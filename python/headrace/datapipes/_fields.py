"""The stages that pick and rename fields. Of alternatives, "jpg;png", the first there is taken."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .. import _C
from ._stages import _Stage


def names_in(fields: Iterable[str | Iterable[str]]) -> list[str]:
    """Names, or lists of them, as one list."""
    names: list[Any] = []
    for field in fields:
        names += [field] if isinstance(field, str) or not isinstance(field, Iterable) else field
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"a field is named by a str, not by {name!r}")
    return [str(name) for name in names]


class _Picker(_Stage):
    def __init__(self, datapipe: Any, *fields: str | Iterable[str]) -> None:
        self.fields = names_in(fields)
        super().__init__(datapipe)


class Selector(_Picker):
    """A dict of these fields alone."""

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        return pipe.select(self.fields)


class ToTuple(_Picker):
    """A tuple of these fields. As in WebDataset, one string may name several: "jpg;png cls"."""

    def __init__(self, datapipe: Any, *fields: str | Iterable[str]) -> None:
        spaced = fields[0].split() if len(fields) == 1 and isinstance(fields[0], str) else None
        super().__init__(datapipe, *(spaced or fields))

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        return pipe.to_tuple(self.fields)


class AsStream(_Picker):
    """Leaves these fields as seekable files, which would otherwise be read whole."""

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        return pipe.as_stream(self.fields)


class Renamer(_Stage):
    """Gives fields new names, as in `image="jpg;png"`. The other fields stay."""

    def __init__(self, datapipe: Any, /, **names: str) -> None:
        self.names = {name: ";".join(names_in([field])) for name, field in names.items()}
        super().__init__(datapipe)

    def _add_to(self, pipe: _C.Pipe) -> _C.Pipe:
        return pipe.rename(list(self.names), list(self.names.values()))

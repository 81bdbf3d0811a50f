"""The operators of extensions: `ops.space.name` is the one whose schema starts "space.name"."""

from types import SimpleNamespace as _Space
from typing import Any as _Any

from . import _C

__all__: list[str] = []

_spaces: dict[str, _Space] = {}


def _bind_new() -> None:
    for name, function in _C.bind_new_operators().items():
        space, _, bare = name.partition(".")
        setattr(_spaces.setdefault(space, _Space()), bare, function)


def __getattr__(name: str) -> _Any:
    if not name.startswith("__"):
        _bind_new()
    if name not in _spaces:
        raise AttributeError(f"no extension that is loaded defines an operator '{name}.…'")
    return _spaces[name]

"""Values inside tuples, lists and dicts."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any


def map_nested(value: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    """`value` with each `kind` in it changed. A container in which none changes is kept."""
    if isinstance(value, kind):
        return change(value)
    if not isinstance(value, (tuple, list, dict)):
        return value
    before = list(value.values() if isinstance(value, dict) else value)
    items = [map_nested(item, kind, change) for item in before]
    if all(new is old for new, old in zip(items, before, strict=True)):
        return value
    if isinstance(value, dict):
        changed = copy.copy(value)
        changed.update(zip(value, items, strict=True))
        return changed
    return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)


def find_nested(value: Any, kind: type) -> Iterator[Any]:
    """Each `kind` in `value`, also in the fields of a dataclass."""
    if isinstance(value, kind):
        yield value
    elif isinstance(value, (tuple, list, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from find_nested(item, kind)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        for field in dataclasses.fields(value):
            yield from find_nested(getattr(value, field.name, None), kind)

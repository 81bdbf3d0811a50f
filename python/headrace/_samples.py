"""How native code sees Python's own objects: what each is, holds, and is rebuilt as."""

from __future__ import annotations

import copy
import dataclasses
import sys
from collections.abc import Callable, Mapping, MutableMapping, MutableSequence, Sequence
from typing import Any

from . import _C

Collator = Callable[[list[Any]], Any]

registered: dict[type, Collator] = {}


def _is_torch(thing: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(thing, torch.Tensor)


def _is_numpy(thing: object) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(thing, (numpy.ndarray, numpy.generic))


def _is_record(thing: object) -> bool:
    return dataclasses.is_dataclass(thing) and not isinstance(thing, type)


def _plain_text(text: str) -> str:
    """Half a surrogate pair has no UTF-8, so native code sees it escaped."""
    plain = str.__str__(text)
    return _safe(plain) if not plain.isascii() and _C.is_opaque(plain) else plain


def _label(key: object) -> str:
    """A key as part of a field's path. The brackets keep 1 apart from "1"."""
    return _plain_text(key) if isinstance(key, str) else f"[{key!r}]"


def _safe(text: str) -> str:
    return text if text.isprintable() else ascii(text)[1:-1]


def function_name(function: object) -> str:
    return _safe(getattr(function, "__name__", None) or type(function).__name__)


def text(key: object) -> str:
    return _safe(str(key)[:200])


def describe(thing: Any) -> str:
    kind = type(thing)
    if kind is int:
        return "an int that does not fit in 64 bits"
    if kind in (list, tuple, dict) and _C.is_opaque(lower(thing)):
        return f"a {kind.__name__} that holds itself or is nested too deeply"
    name = kind.__name__ if kind.__module__ == "builtins" else f"{kind.__module__}.{kind.__name__}"
    if _is_torch(thing) or _is_numpy(thing) or isinstance(thing, _C.Tensor):
        name += f" of dtype {thing.dtype} and shape {list(thing.shape)}"
        name += " that requires grad" if getattr(thing, "requires_grad", False) else ""
    return _safe(f"an object of type {name}")


def _lower_numpy(array: Any) -> Any:
    import numpy as np

    # Lowering a masked array would drop its mask.
    if array.dtype.kind not in "biufc" or hasattr(array, "mask"):
        return None
    return _C.plain_array(np.require(array, array.dtype.newbyteorder("="), ["ALIGNED", "E", "C"]))


def lower(thing: Any) -> Any:
    """One level of `thing` in plain types, or None if it has no such form."""
    if isinstance(thing, str):
        return _plain_text(thing)
    if isinstance(thing, (bytes, bytearray)):
        return bytes(thing)
    if _is_numpy(thing):
        return _lower_numpy(thing)
    if _is_torch(thing):
        return _C.plain_array(thing.as_subclass(sys.modules["torch"].Tensor))
    if isinstance(thing, _C.Tensor):
        return None if thing.requires_grad or thing.is_cuda else thing.data
    if isinstance(thing, float):
        return float(thing)
    if isinstance(thing, int):
        return int(thing)
    if isinstance(thing, Mapping):
        fields = {_label(key): thing[key] for key in thing}
        # Two keys with one label would lose a field.
        return fields if len(fields) == len(thing) else None
    if _is_record(thing):
        return {field.name: getattr(thing, field.name) for field in dataclasses.fields(thing)}
    return list(thing) if isinstance(thing, Sequence) else None


def item_names(thing: object) -> Sequence[str]:
    """A named tuple's fields."""
    return getattr(thing, "_fields", ()) if isinstance(thing, tuple) else ()


def rebuild(model: Any, parts: Any) -> Any:
    """`parts`, which is shaped like `lower(model)`, in the type that PyTorch would give it."""
    if isinstance(model, Mapping):
        keys = {_label(key): key for key in model}
        parts = {keys.get(label, label): part for label, part in parts.items()}
    elif _is_record(model):
        record = copy.copy(model)
        for name, part in parts.items():
            object.__setattr__(record, name, part)
        return record
    elif isinstance(model, tuple):
        return type(model)(*parts) if hasattr(model, "_fields") else parts
    try:
        if isinstance(model, (MutableMapping, MutableSequence)):
            # A copy keeps the attributes that a constructor would not.
            clone: Any = copy.copy(model)
            for key, part in parts.items() if isinstance(parts, dict) else enumerate(parts):
                clone[key] = part
            return clone
        return type(model)(parts)
    except TypeError:
        return parts


def registered_for(thing: object) -> Collator | None:
    return next((registered[kind] for kind in type(thing).__mro__ if kind in registered), None)


def _stack_torch(column: list[Any]) -> Any:
    return sys.modules["torch"].stack([_C.convert_array(row, "torch") for row in column])


def _stack_own(column: list[Any]) -> Any:
    return _C.functions["stack"]([_C.convert_array(row, "headrace") for row in column])


def collator_of(thing: object) -> Collator | None:
    """What batches `thing` in Python. A tensor gets here only if it is not a plain one."""
    own = _stack_own if isinstance(thing, _C.Tensor) else None
    return registered_for(thing) or (_stack_torch if _is_torch(thing) else own)


def collates_with(first: Any, other: Any) -> bool:
    stack = collator_of(first)
    if stack not in (_stack_torch, _stack_own) or registered_for(other) is not None:
        return stack is collator_of(other)
    other = _C.convert_array(other, "torch" if stack is _stack_torch else "headrace")
    same_kind = _is_torch(other) if stack is _stack_torch else isinstance(other, _C.Tensor)
    return same_kind and (first.shape, first.dtype) == (other.shape, other.dtype)

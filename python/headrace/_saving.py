"""`save` and `load`. The format is native; this only takes Python's own types apart, and back."""

from __future__ import annotations

import itertools
import operator
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import IO, Any

from . import _C, _paths, _places
from ._C import Size, Tensor
from ._creation import plain
from ._errors import DataError

__all__ = ["load", "save"]

_Place = _places.device | str

# As kDeepestNesting in base/limits.h.
_DEEPEST = 100
# A list that is in a value twice is written twice, so a small value can spell a vast one.
_MOST_ITEMS = 10_000_000
# These give the value itself of a subclass, such as an enum, whatever that has overridden.
_BASES: dict[type, Callable[[Any], Any]] = {
    int: int.__int__,
    float: float.__float__,
    str: str.__str__,
    bytes: bytes.__bytes__,
}
# No dates, whose unit would be lost, and no long doubles.
_NUMPY_NUMBERS = "?bBhHiIlLqQefdFD"


def _place(path: tuple[Any, ...]) -> str:
    return "obj" + "".join(f"[{key!r}]" for key in path[:8]) + "..." * (len(path) > 8)


class _Lowering:
    """Makes of an object what the native code takes."""

    def __init__(self) -> None:
        self._count = itertools.count()

    def __call__(self, it: Any, path: tuple[Any, ...] = ()) -> Any:
        if next(self._count) > _MOST_ITEMS:
            raise ValueError(f"obj has more than {_MOST_ITEMS:,} items. Put long lists in tensors.")
        if it is None or type(it) in (bool, float, str, bytes):
            return it
        if type(it) is int:
            return it if -(2**63) <= it < 2**63 else _C.saved_parts("int", [hex(it)])
        if isinstance(it, Tensor):
            return _C.saved_tensor(it)
        if isinstance(it, Mapping):
            keys = self._items(((key, key) for key in it), path)
            pairs = zip(keys, self._items(it.items(), path), strict=True)
            if all(type(key) is str for key in keys):
                return dict(pairs)
            return _C.saved_parts("dict", [part for pair in pairs for part in pair])
        if isinstance(it, (list, tuple, set, frozenset)):
            items = self._items(enumerate(it), path)
            for kind in (Size, set, frozenset):
                if isinstance(it, kind):
                    return _C.saved_parts(kind.__name__.lower(), items)
            return items if isinstance(it, list) else tuple(items)
        return self._other(it, path)

    def _items(self, pairs: Iterable[tuple[Any, Any]], path: tuple[Any, ...]) -> list[Any]:
        if len(path) >= _DEEPEST:
            raise ValueError(f"{_place(path)} holds itself, or is nested more than {_DEEPEST} deep")
        return [self(item, (*path, key)) for key, item in pairs]

    def _other(self, it: Any, path: tuple[Any, ...]) -> Any:
        numpy, torch = sys.modules.get("numpy"), sys.modules.get("torch")
        for kind, base in _BASES.items():
            if isinstance(it, kind):
                return self(base(it), path)
        if isinstance(it, complex):
            return _C.saved_parts("complex", [float(it.real), float(it.imag)])
        if isinstance(it, _C.dtype):
            return _C.saved_parts("dtype", [it.name])
        if numpy and isinstance(it, numpy.generic) and it.dtype.char in _NUMPY_NUMBERS:
            return self(it.item(), path)
        if numpy and type(it) is numpy.ndarray and it.dtype.char in _NUMPY_NUMBERS:
            return _C.saved_parts("ndarray", [plain(it)])
        if torch and isinstance(it, torch.dtype) and (name := str(it).split(".")[1]) in _DTYPES:
            return _C.saved_parts("dtype", [name])
        if torch and isinstance(it, torch.Tensor):
            dense = plain(it.detach().cpu().to_dense().resolve_conj().resolve_neg())
            return _C.saved_tensor(dense.requires_grad_(it.requires_grad))
        ways = [way for way in ("state_dict", "get_state") if hasattr(it, way)]
        raise TypeError(
            f"{_place(path)} is a {type(it).__name__}, which cannot be saved without pickle. "
            + (f"Save its {ways[0]}()." if ways else "Save tensors, numbers and strings instead.")
        )


_DTYPES = {name: it for name, it in vars(_C.dtype).items() if isinstance(it, _C.dtype)}
_REVIVERS: dict[str, Callable[..., Any]] = {
    "complex": lambda real, imag: complex(real, imag),
    "dict": lambda *parts: dict(zip(parts[::2], parts[1::2], strict=True)),
    "dtype": lambda name: _DTYPES[name],
    "frozenset": lambda *items: frozenset(items),
    "int": lambda digits: int(digits, 16),
    "ndarray": lambda tensor: Tensor.numpy(tensor),
    "set": lambda *items: set(items),
    "size": lambda *sizes: Size(map(operator.index, sizes)),
}


class _MisfitError(Exception):
    """Only `load` knows the file's name."""


def revive(tag: str, parts: list[Any]) -> Any:
    if tag not in _REVIVERS:
        raise _MisfitError(f"it has the unknown tag {tag!r}")
    try:
        return _REVIVERS[tag](*parts)
    except (TypeError, ValueError, KeyError, RuntimeError, BufferError) as error:
        raise _MisfitError(f"the parts of a {tag!r} do not fit ({error})") from None


def is_path(f: object, method: str) -> bool:
    if isinstance(f, (str, bytes, os.PathLike)):
        return True
    if not hasattr(f, method):
        raise TypeError(f"f must be a path or a binary file, not a {type(f).__name__}")
    return False


def name_of_file(f: Any) -> str:
    return (
        os.fsdecode(f) if is_path(f, "read") else str(getattr(f, "name", f"<{type(f).__name__}>"))
    )


def bytes_in(file: IO[bytes]) -> bytes:
    content = file.read()
    if not isinstance(content, bytes):
        raise TypeError(f"{name_of_file(file)!r} must be opened in binary mode")
    return content


def whole_writer(file: IO[bytes]) -> Callable[[bytes], None]:
    def write(piece: bytes) -> None:
        # An unbuffered file may take only a part.
        while (count := file.write(piece)) is not None and count < len(piece):
            piece = piece[count:]

    return write


def save(obj: Any, f: _paths.Path | IO[bytes]) -> None:
    """Writes tensors, numbers, strings and bytes, in dicts, lists and tuples, as safetensors.

    A file at a path appears whole or not at all. A `state_dict` alone keeps its names, so any
    reader of safetensors can load it.
    """
    file: Any = f
    if is_path(f, "write"):
        _C.save_file(_Lowering()(obj), _paths.encode_all(file)[0])
    else:
        _C.save_pieces(_Lowering()(obj), whole_writer(file))


def _placer(map_location: Any) -> Callable[[Tensor, str], Tensor]:
    def name_of(place: Any) -> str:
        try:
            return str(_places.device(str(place)))
        except RuntimeError:
            raise ValueError(f"map_location must name devices, not {place!r}") from None

    def by_function(tensor: Tensor, saved_on: str) -> Tensor:
        placed = map_location(tensor, saved_on)
        if not isinstance(placed, Tensor | None):
            raise TypeError(f"map_location returned a {type(placed).__name__}, and not a tensor")
        return tensor.to(saved_on) if placed is None else placed

    if callable(map_location):
        return by_function
    if isinstance(map_location, Mapping):
        moves = {str(old): name_of(new) for old, new in map_location.items()}
        return lambda tensor, saved_on: tensor.to(moves.get(saved_on, saved_on))
    everywhere = name_of(map_location)
    return lambda tensor, _: tensor.to(everywhere)


def load(
    f: _paths.Path | IO[bytes],
    map_location: _Place | Mapping[Any, _Place] | Callable[..., Any] | None = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
) -> Any:
    """What `save` wrote, or a dict of tensors from any other safetensors file.

    It never runs code and always copies, whatever `weights_only` and `mmap` say. Tensors go back to
    their devices, unless `map_location` is another device, a dict such as {"cuda:1": "cuda:0"}, or
    a function of a tensor on the CPU and its device's name that returns the tensor or None.
    """
    place = None if map_location is None else _placer(map_location)
    file: Any = f
    name = name_of_file(f)
    try:
        if is_path(f, "read"):
            return _C.load_file(_paths.encode_all(file)[0], place)
        return _C.load_bytes(bytes_in(file), os.fsencode(name), place)
    except _MisfitError as error:
        raise DataError(f"{name!r} is damaged: {error}.") from None

"""Strict collation, and the ways out of it."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

from . import _C, _samples

Field = str | int
Fields = Field | Iterable[Field]


@dataclasses.dataclass(frozen=True)
class Pad:
    """How `Collate` pads one field.

    The `side` of the sample's `axis` is filled with `value`, up to the longest sample rounded up
    to a `multiple`. With `mask`, the result also marks the real elements.
    """

    value: float = 0
    side: Literal["left", "right"] = "right"
    axis: int = 0
    multiple: int = 1
    mask: bool = False

    def __post_init__(self) -> None:
        if self.side not in ("left", "right"):
            raise ValueError(f"side must be 'left' or 'right', not {self.side!r}")
        if self.multiple < 1:
            raise ValueError(f"multiple must be at least 1, not {self.multiple}")
        if isinstance(self.value, int) and float(self.value) != self.value:
            raise ValueError(f"the padding value {self.value} is not exact as a float64")


class Padded(tuple[Any, Any]):
    """A padded field: the pair `(data, lengths)`, and a `mask` if one was asked for."""

    mask: Any

    def __new__(cls, data: Any, lengths: Any, mask: Any = None) -> Padded:
        self = super().__new__(cls, (data, lengths))
        self.mask = mask
        return self

    def __getnewargs__(self) -> tuple[Any, Any]:
        return self.data, self.lengths

    @property
    def data(self) -> Any:
        """The samples, stacked."""
        return self[0]

    @property
    def lengths(self) -> Any:
        """Each sample's length before padding."""
        return self[1]

    def __repr__(self) -> str:
        return f"Padded(data={self.data!r}, lengths={self.lengths!r}, mask={self.mask!r})"


def _paths(fields: Fields) -> list[str]:
    return [str(fields)] if isinstance(fields, (str, int)) else [str(field) for field in fields]


class Collate:
    """A `collate_fn` that is strict, but for the fields named here.

    A field's name is its path: "tokens", "meta.boxes", 1 for a tuple's second item, or "" for
    the sample itself. Fields in `pad` become a `Padded`; map each to a `Pad` to say how. Fields in
    `keep` stay a list. Fields in `optional` may be None or absent, and become a list with None.
    """

    _output = "headrace"

    def __init__(
        self,
        pad: Fields | Mapping[Field, Pad | Mapping[str, Any]] = (),
        keep: Fields = (),
        optional: Fields = (),
    ) -> None:
        given = pad if isinstance(pad, Mapping) else dict.fromkeys(_paths(pad), Pad())
        self.pad = {str(k): how if isinstance(how, Pad) else Pad(**how) for k, how in given.items()}
        self.keep = _paths(keep)
        self.optional = _paths(optional)
        if both := self.pad.keys() & {*self.keep, *self.optional}:
            raise ValueError(f"field {min(both)!r} cannot be both padded and left as a list")

    def _native(self) -> _C.Collate:
        _adopt_torch_registrations()
        pads = [
            _C.Pad(field, how.value, how.side == "left", how.axis, how.multiple, how.mask)
            for field, how in self.pad.items()
        ]
        return _C.Collate(pads, self.keep, self.optional)

    def __call__(self, batch: Sequence[Any]) -> Any:
        """The batch of these samples."""
        return _C.collate(batch, self._native(), self._output)

    def __repr__(self) -> str:
        return f"Collate(pad={self.pad}, keep={self.keep}, optional={self.optional})"


def default_collate(batch: Sequence[Any]) -> Any:
    """Stacks samples as PyTorch does. Samples that do not fit together raise `CollateError`."""
    return Collate()(batch)


def convert(data: Any, output: str) -> Any:
    """`data` with its arrays as tensors of `output`, and its tuples as lists."""
    if isinstance(data, (str, bytes, bytearray, int, float)) and not hasattr(data, "dtype"):
        return data
    if isinstance(data, _C.Tensor) or hasattr(data, "__array__"):
        return _C.convert_array(data, output)
    parts = _samples.lower(data)
    if isinstance(parts, dict):
        converted: Any = {label: convert(part, output) for label, part in parts.items()}
    elif isinstance(parts, list):
        converted = [convert(part, output) for part in parts]
    else:
        return data
    return _samples.rebuild(data, converted)


def default_convert(data: Any) -> Any:
    """Turns the arrays in one sample into tensors, as PyTorch does when it makes no batches."""
    return convert(data, "headrace")


def register_collate(kind: type, collate: Callable[[list[Any]], Any]) -> None:
    """Has fields of type `kind`, or a subclass, batched by calling `collate` on a list of them."""
    if kind in (type(None), bool, int, float, str, bytes, list, tuple, dict, _C.Tensor):
        raise ValueError(
            f"how {kind.__name__} collates is fixed; use Collate(keep=...) for a field"
        )
    _samples.registered[kind] = collate
    _C.set_custom_collation(True)


def _adopt_torch_registrations() -> None:
    """Honours the types that a program has added to PyTorch's own table."""
    module = sys.modules.get("torch.utils.data._utils.collate")
    table = getattr(module, "default_collate_fn_map", {})
    for kind, function in table.items():
        theirs = getattr(function, "__module__", None) == getattr(module, "__name__", "")
        theirs = theirs or kind is _C.Tensor
        if isinstance(kind, type) and not theirs and kind not in _samples.registered:
            _samples.registered[kind] = _TorchCollator(function, table)
            _C.set_custom_collation(True)


@dataclasses.dataclass
class _TorchCollator:
    function: Callable[..., Any]
    table: dict[Any, Any]

    def __call__(self, column: list[Any]) -> Any:
        return self.function(column, collate_fn_map=self.table)


for _public in (Pad, Padded, Collate):
    _public.__module__ = "headrace"

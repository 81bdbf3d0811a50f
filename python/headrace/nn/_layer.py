"""What the layers share."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, TypeAlias, TypeVar, dataclass_transform

from .. import _C, _places
from .._operators import empty
from . import init
from ._module import Module
from .parameter import Parameter

Device: TypeAlias = _places.device | str | None
DType: TypeAlias = _C.dtype | None
Sizes: TypeAlias = int | Sequence[int]

_T = TypeVar("_T")


class Configured(Module):
    """A layer that has only settings. They are the fields of a class marked `settings`."""

    # How `repr` shows them, if not each by its name. `inplace` is added if it is true.
    _shown: ClassVar[str | None] = None

    def __post_init__(self) -> None:
        Module.__init__(self)

    def extra_repr(self) -> str:
        values = {name: getattr(self, name) for name in getattr(self, "__match_args__", ())}
        inplace = ["inplace=True"] if values.pop("inplace", False) else []
        if self._shown is not None:
            return self._shown.format_map(vars(self))
        return ", ".join([f"{name}={value}" for name, value in values.items()] + inplace)


@dataclass_transform(eq_default=False, field_specifiers=(dataclasses.field,))
def settings(cls: type[_T]) -> type[_T]:
    """Writes the `__init__` that takes and keeps a class's fields."""
    return dataclasses.dataclass(cls, eq=False, repr=False)


def add_parameter(
    module: Module, name: str, shape: Sizes, device: Device, dtype: DType, wanted: bool = True
) -> None:
    """Its elements are not set. If it is not `wanted`, it is None."""
    made = Parameter(empty(shape, device=device, dtype=dtype)) if wanted else None
    module.register_parameter(name, made)


def draw_around_zero(parameters: Iterable[Parameter | None], fan: int) -> None:
    """Uniformly, within 1 / sqrt(fan)."""
    bound = fan**-0.5 if fan > 0 else 0.0
    for parameter in parameters:
        if parameter is not None:
            init.uniform_(parameter, -bound, bound)


def as_tuple(value: Any) -> tuple[int, ...]:
    """Sizes, from one or from any collection of them."""
    return tuple(value) if isinstance(value, Iterable) else (value,)


def repeated(layer: object, name: str, value: Any, count: int) -> tuple[int, ...]:
    """`count` numbers, from one or from as many."""
    values = as_tuple(value)
    if len(values) not in (1, count):
        raise ValueError(f"{type(layer).__name__}: {name} needs 1 or {count} numbers, not {value}")
    return values * (count // len(values))


def require(layer: object, condition: object, message: str) -> None:
    if not condition:
        raise ValueError(f"{type(layer).__name__}: {message}")


def changed_settings(layer: object, **defaults: Any) -> str:
    """For `repr`: those that differ from their defaults, each after a comma."""
    values = ((name, getattr(layer, name)) for name in defaults)
    return "".join(f", {name}={value}" for name, value in values if value != defaults[name])

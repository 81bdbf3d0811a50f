"""What there is to know about a dtype."""

from __future__ import annotations

import enum

from . import _C
from ._C import dtype

# The bits of the fraction, the largest exponent, and the decimal digits that are always right.
_FLOATS = {
    dtype.float16: (10, 15, 3),
    dtype.bfloat16: (7, 127, 2),
    dtype.float32: (23, 127, 6),
    dtype.float64: (52, 1023, 15),
}
_PARTS = {dtype.complex64: dtype.float32, dtype.complex128: dtype.float64}


def _to_real(self: dtype) -> dtype:
    """The dtype of a complex number's parts. A real one is its own."""
    return _PARTS.get(self, self)


def _to_complex(self: dtype) -> dtype:
    """The narrowest complex dtype that holds this floating one."""
    if self not in _FLOATS and self not in _PARTS:
        raise RuntimeError(f"{self} has no complex dtype")
    return dtype.complex128 if self in (dtype.float64, dtype.complex128) else dtype.complex64


for _name, _attribute in {
    "__module__": "headrace",
    "__repr__": lambda self: f"headrace.{self.name}",
    "__str__": lambda self: f"headrace.{self.name}",
    "is_floating_point": property(lambda self: self in _FLOATS, doc="Whether it is a real float."),
    "is_complex": property(lambda self: self in _PARTS, doc="Whether it has two floating parts."),
    "is_signed": property(
        lambda self: not self.name.startswith(("uint", "bool")),
        doc="Whether it has negative numbers.",
    ),
    "itemsize": property(vars(dtype)["itemsize"].fget, doc="The bytes of one element."),
    "to_real": _to_real,
    "to_complex": _to_complex,
}.items():
    setattr(dtype, _name, _attribute)


class qscheme(enum.Enum):  # noqa: N801
    """Whether a quantized tensor has a scale for each channel, and whether 0 is in the middle."""

    __module__ = "headrace"

    per_tensor_affine = 0
    per_channel_affine = 1
    per_tensor_symmetric = 2
    per_channel_symmetric = 3

    def __repr__(self) -> str:
        return f"headrace.{self.name}"

    __str__ = __repr__


class finfo:  # noqa: N801
    """The limits of a floating dtype, or of the parts of a complex one."""

    def __init__(self, type: dtype | None = None) -> None:
        kind = get_default_dtype() if type is None else _PARTS.get(type, type)
        if kind not in _FLOATS:
            raise TypeError(f"finfo needs a floating dtype, not {type!r}; use iinfo for integers")
        fraction, exponent, digits = _FLOATS[kind]
        self.bits = 8 * kind.itemsize
        self.eps = 2.0**-fraction
        self.max = (2 - self.eps) * 2.0**exponent
        self.min = -self.max
        self.tiny = self.smallest_normal = 2.0 ** (1 - exponent)
        self.resolution = 10.0**-digits
        self.dtype = kind.name

    def __repr__(self) -> str:
        names = ("resolution", "min", "max", "eps", "smallest_normal", "tiny")
        numbers = ", ".join(f"{name}={getattr(self, name):g}" for name in names)
        return f"finfo({numbers}, dtype={self.dtype})"


class iinfo:  # noqa: N801
    """The limits of an integer dtype."""

    def __init__(self, type: dtype) -> None:
        if not isinstance(type, dtype) or "int" not in type.name:
            raise TypeError(f"iinfo needs an integer dtype, not {type!r}; use finfo for floats")
        self.bits = 8 * type.itemsize
        self.min = -(1 << self.bits - 1) if type.is_signed else 0
        self.max = self.min + (1 << self.bits) - 1
        self.dtype = type.name

    def __repr__(self) -> str:
        return f"iinfo(min={self.min:g}, max={self.max:g}, dtype={self.dtype})"


def get_default_dtype() -> dtype:
    """What a Python float becomes."""
    return _C.get_default_dtype()


def set_default_dtype(d: dtype) -> None:
    """Has Python floats, and the results of `zeros` and its kin, be of the floating dtype `d`."""
    if not isinstance(d, dtype) or not d.is_floating_point:
        raise TypeError(f"the default dtype must be a floating one, not {d!r}")
    _C.set_default_dtype(d)

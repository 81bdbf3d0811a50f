"""PyTorch's older way to name a dtype: `LongTensor([1, 2])` and `x.type(FloatTensor)`."""

from __future__ import annotations

from typing import Any, ClassVar

from . import _C
from ._C import Tensor
from ._creation import alias_of, of_data_or_sizes


class TensorType(type):
    dtype: _C.dtype

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor) and instance.is_cpu and instance.dtype == cls.dtype


class _Typed(metaclass=TensorType):
    dtype: ClassVar[_C.dtype]

    def __new__(cls, *data_or_sizes: Any) -> Tensor:  # type: ignore[misc]
        if len(data_or_sizes) != 1 or not isinstance(given := data_or_sizes[0], Tensor):
            return of_data_or_sizes(data_or_sizes, cls.dtype)
        if not given.is_cpu or given.dtype != cls.dtype:
            raise TypeError(
                f"{cls.__name__} cannot convert a tensor of {given.dtype} on {given.device}. "
                f"Use its type({cls.__name__})."
            )
        return alias_of(given)


class BoolTensor(_Typed):
    """Makes a plain bool tensor on the CPU: of some data, or of some sizes and not filled."""

    dtype = _C.dtype.bool


class ByteTensor(_Typed):
    """Makes a plain uint8 tensor on the CPU: of some data, or of some sizes and not filled."""

    dtype = _C.dtype.uint8


class IntTensor(_Typed):
    """Makes a plain int32 tensor on the CPU: of some data, or of some sizes and not filled."""

    dtype = _C.dtype.int32


class LongTensor(_Typed):
    """Makes a plain int64 tensor on the CPU: of some data, or of some sizes and not filled."""

    dtype = _C.dtype.int64


class HalfTensor(_Typed):
    """Makes a plain float16 tensor on the CPU: of some data, or of some sizes and not filled."""

    dtype = _C.dtype.float16


class FloatTensor(_Typed):
    """Makes a plain float32 tensor on the CPU: of some data, or of some sizes and not filled."""

    dtype = _C.dtype.float32


class DoubleTensor(_Typed):
    """Makes a plain float64 tensor on the CPU: of some data, or of some sizes and not filled."""

    dtype = _C.dtype.float64

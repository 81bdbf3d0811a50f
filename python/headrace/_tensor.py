"""Making tensors, and the parts of `Tensor` that speak Python's protocols."""

from __future__ import annotations

import pickle
from collections.abc import Iterator
from typing import Any

from . import _C
from ._C import Tensor


def from_dlpack(ext_tensor: Any) -> Tensor:
    """A tensor on the memory of a DLPack capsule, or of anything with `__dlpack__`."""
    if not hasattr(ext_tensor, "__dlpack__"):
        return _C.from_dlpack(ext_tensor)
    try:
        capsule = ext_tensor.__dlpack__(max_version=(1, 0))
    except TypeError:
        capsule = ext_tensor.__dlpack__()
    return _C.from_dlpack(capsule)


def from_numpy(ndarray: Any) -> Tensor:
    """A tensor on the memory of a NumPy array."""
    return _C.from_buffer(ndarray)


def _has_dtype(data: Any) -> bool:
    if isinstance(data, (list, tuple)):
        return any(map(_has_dtype, data))
    return hasattr(data, "dtype")


def as_tensor(data: Any) -> Tensor:
    """`data` as a tensor: on its own memory if it offers DLPack or a buffer, else on a copy.

    As in PyTorch, Python floats become float32.
    """
    if isinstance(data, Tensor):
        return data
    if isinstance(data, (bool, int, float, complex, list, tuple, range)):
        import numpy as np

        array = np.array(data)
        if not _has_dtype(data):
            narrower = {"float64": "float32", "complex128": "complex64"}
            array = array.astype(narrower.get(array.dtype.name, array.dtype))
        return _C.from_buffer(array)
    return from_dlpack(data) if hasattr(data, "__dlpack__") else _C.from_buffer(data)


def _readable(tensor: Tensor) -> Any:
    """An array of the same numbers. bfloat16 is the upper half of a float32."""
    if tensor.dtype != _C.dtype.bfloat16:
        return tensor.numpy()
    halves = tensor._reinterpreted(_C.dtype.uint16).numpy()
    return (halves.astype("uint32") << 16).view("float32")


def tolist(self: Tensor) -> Any:
    """The elements as nested lists of Python numbers."""
    return _readable(self).tolist()


def item(self: Tensor) -> Any:
    """The only element, as a Python number."""
    if self.numel() != 1:
        raise RuntimeError(f"a tensor with {self.numel()} elements cannot become one number")
    return _readable(self).item()


def _length(self: Tensor) -> int:
    if self.ndim == 0:
        raise TypeError("a tensor of no dimensions has no length")
    return self.shape[0]


def _rows(self: Tensor) -> Iterator[Tensor]:
    return (self[i] for i in range(_length(self)))


def _index(self: Tensor) -> int:
    number = item(self) if self.numel() == 1 else None
    if not isinstance(number, int):
        raise TypeError("only an integer tensor of one element can be an index")
    return int(number)


def _repr(self: Tensor) -> str:
    import numpy as np

    numbers = np.array2string(np.asarray(_readable(self)), separator=", ", prefix="tensor(")
    return f"tensor({numbers}, dtype={self.dtype})"


def _array(self: Tensor, dtype: Any = None, copy: bool | None = None) -> Any:
    return self.numpy().__array__(dtype, copy=copy)


def _from_bytes(data: Any, dtype: str, shape: tuple[int, ...], strides: tuple[int, ...]) -> Tensor:
    return _C.from_bytes(data, getattr(_C.dtype, dtype), shape, strides)


def _reduce(self: Tensor, protocol: int) -> tuple[Any, ...]:
    raw, strides = self._to_bytes()
    data = pickle.PickleBuffer(raw) if protocol >= 5 else memoryview(raw).tobytes()
    return _from_bytes, (data, self.dtype.name, self.shape, strides)


for _name, _function in {
    "tolist": tolist,
    "item": item,
    "__len__": _length,
    "__iter__": _rows,
    "__index__": _index,
    "__int__": lambda self: int(item(self)),
    "__float__": lambda self: float(item(self)),
    "__bool__": lambda self: bool(item(self)),
    "__repr__": _repr,
    "__array__": _array,
    "__reduce_ex__": _reduce,
}.items():
    setattr(Tensor, _name, _function)

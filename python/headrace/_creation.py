"""Tensors from Python's data, and from other libraries' arrays."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any, TypeGuard

from . import _C, _places
from ._C import Tensor

_DLPACK_CUDA = 2


def is_tensor(obj: object) -> TypeGuard[Tensor]:
    """Whether `obj` is a headrace tensor."""
    return isinstance(obj, Tensor)


def from_dlpack(ext_tensor: Any) -> Tensor:
    """A tensor on the memory of a DLPack capsule, or of anything with `__dlpack__`."""
    if not hasattr(ext_tensor, "__dlpack__"):
        return _C.from_dlpack(ext_tensor)
    kind, index = getattr(ext_tensor, "__dlpack_device__", lambda: (None, 0))()
    # The producer has this stream wait for its own. To DLPack, 1 is the default stream.
    order = {"stream": _C.cuda_current_stream(index).handle or 1} if kind == _DLPACK_CUDA else {}
    try:
        capsule = ext_tensor.__dlpack__(max_version=(1, 0), **order)
    except TypeError:
        capsule = ext_tensor.__dlpack__(**order)
    return _C.from_dlpack(capsule)


def from_numpy(ndarray: Any) -> Tensor:
    """A tensor on the memory of a NumPy array."""
    return _C.from_buffer(ndarray)


def plain(data: Any) -> Any:
    """What is not yet a Python number, a list, a tuple or a tensor, as one of them."""
    numpy = sys.modules.get("numpy")
    if numpy is not None and isinstance(data, (numpy.ndarray, numpy.generic)):
        return _C.from_buffer(numpy.require(data, data.dtype.newbyteorder("="), ["ALIGNED"]))
    if hasattr(data, "__dlpack__"):
        return from_dlpack(data.detach() if hasattr(data, "detach") else data)
    if isinstance(data, Sequence) and not isinstance(data, str):
        return list(data)
    for method, kind in (("__index__", int), ("__float__", float), ("__complex__", complex)):
        if hasattr(data, method):
            return kind(data)
    raise TypeError(f"a tensor cannot hold a {type(data).__name__}")


def tensor(
    data: Any,
    *,
    dtype: _C.dtype | None = None,
    device: _places.device | str | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
    names: Sequence[str | None] | None = None,
) -> Tensor:
    """A copy of a number, of nested sequences of numbers, or of an array. It has no history.

    Without a `dtype`, Python floats become the default dtype, and arrays keep their own.
    """
    if isinstance(data, (list, float, int)) or not hasattr(data, "__dlpack__"):
        made = _C.from_nested(data, dtype)
    else:
        array = data.data if isinstance(data, Tensor) else plain(data)
        made = array.to(dtype or array.dtype, copy=True)
    if device is not None:
        made = made.to(device)
    if pin_memory:
        made = made.pin_memory()
    if names is not None:
        made.names = names
    return made.requires_grad_() if requires_grad else made


def as_tensor(
    data: Any, dtype: _C.dtype | None = None, device: _places.device | str | None = None
) -> Tensor:
    """`data` as a tensor: on its own memory if it offers DLPack or a buffer, else on a copy."""
    if isinstance(data, Tensor):
        shared = data
    elif hasattr(data, "__dlpack__"):
        shared = from_dlpack(data)
    elif isinstance(data, (int, float, complex, list, tuple, range)) or hasattr(data, "item"):
        return tensor(data, dtype=dtype, device=device)
    else:
        try:
            shared = _C.from_buffer(data)
        except TypeError:
            return tensor(data, dtype=dtype, device=device)
    return shared if dtype is None and device is None else shared.to(device, dtype)


def construct(*args: Any, device: _places.device | str | None = None) -> Tensor:
    """What `Tensor(...)` holds. Nothing else refers to it."""
    if len(args) == 1 and isinstance(args[0], Tensor):
        return alias_of(args[0])
    return of_data_or_sizes(args, _C.get_default_dtype(), device)


def of_data_or_sizes(
    args: tuple[Any, ...], dtype: _C.dtype, device: _places.device | str | None = None
) -> Tensor:
    if len(args) == 1 and not isinstance(args[0], _C.Size) and hasattr(args[0], "__len__"):
        return tensor(args[0], dtype=dtype, device=device)
    empty: Tensor = _C.functions["empty"](*args or [0], dtype=dtype, device=device)
    return empty


def as_index(item: Any) -> Tensor:
    """A list or an array between a tensor's brackets."""
    if isinstance(item, (str, float)) or not hasattr(item, "__len__"):
        raise IndexError(
            "a tensor is indexed by integers, slices, ..., None, and tensors or lists of integers "
            f"or bools, not by a {type(item).__name__}"
        )
    index = tensor(item)
    return index.long() if index.numel() == 0 and index.is_floating_point() else index


def alias_of(source: Tensor) -> Tensor:
    """A plain view of the whole of `source`, with its history and its names."""
    alias: Tensor = _C.call_plainly(Tensor.__getitem__, (source, ...), {})
    return alias

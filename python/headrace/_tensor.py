"""The methods of `Tensor` that are other spellings of an operator, or speak Python's protocols."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from . import _C, _copying, _dtypes, _printing, _spellings, overrides  # noqa: F401
from ._C import Tensor
from ._creation import alias_of, tensor
from ._places import Gpu, layout, memory_format
from ._places import device as _device
from ._typed import TensorType

_CPU, _CUDA = 1, 2  # DLPack's numbers


def _cpu(self: Tensor, *, memory_format: memory_format | None = None) -> Tensor:
    """The tensor in host memory: itself, if it is there already."""
    return self.to("cpu", memory_format=memory_format)


def _cuda(
    self: Tensor,
    device: Gpu = None,
    non_blocking: bool = False,
    *,
    memory_format: memory_format | None = None,
) -> Tensor:
    """The tensor on a GPU, by default the current one: itself, if it is there already."""
    if device is not None and _device(device).type != "cuda":
        raise RuntimeError(f"cuda() needs a CUDA device, not {device!r}")
    place = "cuda" if device is None else _device(device)
    return self.to(place, non_blocking=non_blocking, memory_format=memory_format)


def _is_pinned(self: Tensor) -> bool:
    """Whether it is in host memory from which a copy to a GPU need not be waited for."""
    return _C.is_pinned(self)


def _pin_memory(self: Tensor) -> Tensor:
    """The tensor in pinned host memory: itself, if it is there already."""
    pinned: Tensor = self if self.is_pinned() else _C.private_functions["_pinned"](self)
    return pinned


def _record_stream(self: Tensor, stream: Any) -> None:
    """Says that `stream` uses the tensor too, so that its memory is not reused before then."""
    from .cuda._streams import native_stream

    for part in _stored(self) if self.is_sparse else [self]:
        _C.cuda_record_stream(part, native_stream(stream))


def _get_device(self: Tensor) -> int:
    """The index of its GPU, or -1 on the CPU."""
    return -1 if self.is_cpu else self.device.index or 0


def _type(self: Tensor, dtype: _C.dtype | TensorType, non_blocking: bool = False) -> Tensor:
    """`to(dtype)`. A class such as `FloatTensor` stands for its dtype, and for the CPU."""
    if isinstance(dtype, TensorType):
        return self.to("cpu", dtype.dtype, non_blocking)
    return self.to(dtype=dtype, non_blocking=non_blocking)


def _new_tensor(
    self: Tensor,
    data: Any,
    *,
    dtype: _C.dtype | None = None,
    device: _device | str | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """`headrace.tensor`, by default with this tensor's dtype and device."""
    place = self.device if device is None else device
    return tensor(
        data,
        dtype=dtype or self.dtype,
        device=place,
        requires_grad=requires_grad,
        pin_memory=pin_memory,
    )


def _as_subclass(self: Tensor, cls: type[Tensor]) -> Tensor:
    """A view of the whole tensor, which is an instance of `cls`."""
    return _C.with_type(alias_of(self), cls)


def _make_subclass(cls: type[Tensor], data: Tensor, require_grad: bool = False) -> Tensor:
    """A leaf of the class `cls` on the memory of `data`."""
    leaf = _C.laid_out_like(data, data)
    return _C.with_type(leaf.requires_grad_() if require_grad else leaf, cls)


def _transposed(self: Tensor) -> Tensor:
    """A view with the last two dimensions swapped."""
    if self.ndim == 1:
        raise RuntimeError("mT and mH need a matrix or a batch of them, not a vector")
    return self.transpose(-2, -1) if self.ndim else self


def _adjoint(self: Tensor) -> Tensor:
    """The conjugate of a matrix's transpose."""
    if self.ndim not in (0, 2):
        raise RuntimeError(f"H needs a matrix, not {self.ndim} dimensions; use mH for a batch")
    return _transposed(self).conj()


def _part(name: str) -> property:
    def assign(self: Tensor, value: Any) -> None:
        _C.functions[name](self)[...] = value

    return property(_C.functions[name], assign, doc=f"A view of the {name} parts.")


def _rows(self: Tensor) -> Iterator[Tensor]:
    if self.ndim == 0:
        raise TypeError("a tensor of no dimensions cannot be iterated over")
    return iter(self.unbind())


def _contains(self: Tensor, element: Any) -> bool:
    equal: Any = self == element
    if not isinstance(equal, Tensor):
        raise RuntimeError(f"`in` needs a tensor or a number, not a {type(element).__name__}")
    return bool(equal.any())


def _complex(self: Tensor) -> complex:
    if self.numel() != 1:
        raise ValueError(f"a tensor with {self.numel()} elements cannot become one number")
    return complex(self.item())


def _format(self: Tensor, spec: str) -> str:
    return format(self.item(), spec) if self.ndim == 0 else object.__format__(self, spec)


def _array(self: Tensor, dtype: Any = None, copy: bool | None = None) -> Any:
    return self.numpy().__array__(dtype, copy=copy)


def _dlpack(
    self: Tensor,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    if self.requires_grad:
        raise BufferError("a tensor that requires grad cannot be exported; detach() it first")
    if dl_device is not None and dl_device[0] == _CPU and self.is_cuda and copy is not False:
        self, copy, stream = self.cpu(), False, None
    if dl_device is not None and tuple(dl_device) != _dlpack_device(self):
        raise BufferError("a tensor cannot be exported to another device")
    _C.note_value_read(self)
    exported = self.clone() if copy else self
    if self.is_cuda and stream != -1:
        _hand_over(exported, stream)
    return _C.to_dlpack(exported, bool(max_version and max_version[0] >= 1))


def _hand_over(self: Tensor, stream: Any) -> None:
    """Has the consumer's stream wait for ours. To DLPack, None and 1 are the default stream."""
    if stream is not None and type(stream) is not int:
        raise TypeError(f"stream must be an integer or None, not a {type(stream).__name__}")
    if stream is not None and (stream in (0, 2) or stream < 0):
        raise BufferError(f"stream must be None, -1, 1 or a stream's address, not {stream}")
    theirs = _C.cuda_stream_at(self.get_device(), 0 if stream in (None, 1) else stream)
    theirs.wait_stream(_C.cuda_current_stream(self.get_device()))


def _dlpack_device(self: Tensor) -> tuple[int, int]:
    return (_CPU, 0) if self.is_cpu else (_CUDA, self.get_device())


def _stored(self: Tensor) -> tuple[Tensor, Tensor]:
    parts: tuple[Tensor, Tensor] = _C.private_functions["_stored"](self)
    return parts


def _sparse_dim(self: Tensor) -> int:
    """How many leading dimensions are given by coordinates."""
    return len(_stored(self)[0]) if self.is_sparse else 0


def _dense_dim(self: Tensor) -> int:
    """How many dimensions follow those that are given by coordinates."""
    return self.ndim - _sparse_dim(self)


def _indices(self: Tensor) -> Tensor:
    """The places that a sparse tensor stores, as columns, whether or not it is coalesced."""
    return _stored(self)[0]


def _values(self: Tensor) -> Tensor:
    """The values that a sparse tensor stores, without a history."""
    return _stored(self)[1]


def _nnz(self: Tensor) -> int:
    """How many entries a sparse tensor stores."""
    return len(_values(self))


for _name, _attribute in {
    "layout": property(lambda self: layout(self.is_sparse), doc="Strided, or sparse."),
    "sparse_dim": _sparse_dim,
    "dense_dim": _dense_dim,
    "_indices": _indices,
    "_values": _values,
    "_nnz": _nnz,
    "cpu": _cpu,
    "cuda": _cuda,
    "is_pinned": _is_pinned,
    "pin_memory": _pin_memory,
    "record_stream": _record_stream,
    "get_device": _get_device,
    "type": _type,
    "new_tensor": _new_tensor,
    "ndimension": Tensor.dim,
    "nelement": Tensor.numel,
    "as_subclass": _as_subclass,
    "_make_subclass": staticmethod(_make_subclass),
    "mT": property(_transposed),
    "H": property(_adjoint),
    "mH": property(lambda self: _transposed(self).conj(), doc="The conjugate of `mT`."),
    "real": _part("real"),
    "imag": _part("imag"),
    "__headrace_function__": classmethod(overrides._keep_subclass),
    "__iter__": _rows,
    "__reversed__": lambda self: self.flip(0) if self.ndim else self,
    "__contains__": _contains,
    "__complex__": _complex,
    "__format__": _format,
    "__repr__": _printing.text_of,
    "__array__": _array,
    # NumPy's numbers then leave `number * tensor` to the tensor.
    "__array_priority__": 1000,
    "__dlpack__": _dlpack,
    "__dlpack_device__": _dlpack_device,
    "__reduce_ex__": _copying.reduce,
    "__copy__": _copying.shallow_copy,
    "__deepcopy__": _copying.deep_copy,
}.items():
    setattr(Tensor, _name, _attribute)

# C++ has these methods. PyTorch's tensors lack them, or mean something else by them.
UNLISTED = {
    name: vars(Tensor)[name] for name in ("fill", "index", "rsub", "slice", "std_mean", "var_mean")
}
for _name in UNLISTED:
    delattr(Tensor, _name)

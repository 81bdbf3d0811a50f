"""Pickles and copies of tensors."""

from __future__ import annotations

import copy
import pickle
from typing import Any

from . import _C
from ._C import Tensor

_FORMAT = 1


def _dressed(fresh: Tensor, kind: type[Tensor], names: Any, requires_grad: bool) -> Tensor:
    if names is not None:
        fresh.names = names
    if requires_grad:
        fresh.requires_grad_()
    return fresh if kind is Tensor else _C.with_type(fresh, kind)


def _traits(tensor: Tensor) -> tuple[type[Tensor], Any, bool]:
    return type(tensor), tensor.names if any(tensor.names) else None, tensor.requires_grad


def _check(version: int) -> None:
    if version > _FORMAT:
        raise pickle.UnpicklingError(f"the tensor has format {version}; it needs a newer headrace")


def _load(version: int, data: Any, dtype: str, *rest: Any) -> Tensor:
    _check(version)
    shape, strides, *traits = rest
    return _dressed(_C.from_bytes(data, getattr(_C.dtype, dtype), shape, strides), *traits)


def _load_sparse(version: int, parts: Any, shape: Any, coalesced: bool, *traits: Any) -> Tensor:
    _check(version)
    made = _C.functions["sparse_coo_tensor"](*parts, shape, is_coalesced=coalesced)
    return _dressed(made, *traits)


def _load_on(version: int, elements: Tensor, device: str, *traits: Any) -> Tensor:
    _check(version)
    return _dressed(elements.to(device), *traits)


def reduce(self: Tensor, protocol: int) -> tuple[Any, ...]:
    """A pickle holds the elements of a view and not the rest of its memory, and no history."""
    if self.is_sparse:
        entries = (self._indices(), self._values()), tuple(self.shape), self.is_coalesced()
        return _load_sparse, (_FORMAT, *entries, *_traits(self)), self.__getstate__()
    if self.is_cuda:
        moved = _C.laid_out_like(self, self).cpu(), str(self.device)
        return _load_on, (_FORMAT, *moved, *_traits(self)), self.__getstate__()
    raw, strides = self._to_bytes()
    data = pickle.PickleBuffer(raw) if protocol >= 5 else memoryview(raw).tobytes()
    parts = (_FORMAT, data, self.dtype.name, tuple(self.shape), strides, *_traits(self))
    return _load, parts, self.__getstate__()


def _set_state(tensor: Tensor, state: Any) -> None:
    if state is not None and hasattr(tensor, "__setstate__"):
        tensor.__setstate__(state)
    elif state is not None:
        for attributes in state if isinstance(state, tuple) else [state]:
            for name, value in (attributes or {}).items():
                object.__setattr__(tensor, name, value)


def shallow_copy(self: Tensor) -> Tensor:
    """Another tensor on the same memory."""
    made = _dressed(_C.laid_out_like(self, self), *_traits(self))
    _set_state(made, self.__getstate__())
    return made


def _on_copied_memory(self: Tensor, memo: dict[Any, Any]) -> Tensor:
    memory = _C.storage_bytes(self)
    key = "headrace.storage", memory.data_ptr(), memory.nbytes
    if key not in memo or memory.nbytes == 0:
        # The original is kept too, so that no other memory takes its address meanwhile.
        memo[key] = memory.clone(), memory
    return _C.laid_out_like(memo[key][0], self)


def deep_copy(self: Tensor, memo: dict[Any, Any]) -> Tensor:
    """Tensors that share memory and are copied together still share it, as in PyTorch."""
    if not self.is_leaf:
        raise RuntimeError("only a leaf can be deep-copied, not the result of a recorded operator")
    fresh = self.detach().clone() if self.is_sparse else _on_copied_memory(self, memo)
    made = memo[id(self)] = _dressed(fresh, *_traits(self))
    if self.grad is not None:
        made.grad = copy.deepcopy(self.grad, memo)
    _set_state(made, copy.deepcopy(self.__getstate__(), memo))
    return made

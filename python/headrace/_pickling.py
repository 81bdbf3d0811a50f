"""Pickles that carry results between processes, with the memory of arrays kept out of band."""

from __future__ import annotations

import io
import pickle
import sys
from collections.abc import Callable, Sequence
from typing import Any

from . import _C

# Smaller buffers are cheaper inside the pickle.
_OUT_OF_BAND_BYTES = 4096


def _to_torch(tensor: _C.Tensor) -> Any:
    return tensor._to_torch()


def _view(tensor: Any, dtype: Any) -> Any:
    return tensor.view(dtype)


def _reduce_torch(thing: Any) -> Any:
    """PyTorch's own pickle copies a view's whole storage, and does so twice."""
    torch = sys.modules.get("torch")
    if torch is None or type(thing) is not torch.Tensor or thing.__dict__:
        return NotImplemented
    tensor = _C.plain_array(thing)
    if tensor is not None:
        return _to_torch, (tensor,)
    if str(thing.dtype).startswith("torch.float8") and thing.layout == torch.strided:
        # PyTorch pickles these, and then cannot load them.
        return _view, (thing.detach().view(torch.uint8), thing.dtype)
    return NotImplemented


class _Pickler(pickle.Pickler):
    reducer_override = staticmethod(_reduce_torch)


def by_value_pickler(failure: Exception) -> Any:
    """cloudpickle's Pickler class, for what plain pickle refused with `failure`."""
    try:
        import cloudpickle
    except ImportError:
        raise pickle.PicklingError(
            f"{failure}. To send a lambda, a local class or a notebook's code to another process, "
            "run: pip install 'headrace[cloudpickle]'"
        ) from failure
    return cloudpickle.Pickler


def _dumps(thing: object, keep: Callable[[pickle.PickleBuffer], bool] | None, reset: Any) -> bytes:
    file = io.BytesIO()
    try:
        _Pickler(file, protocol=5, buffer_callback=keep).dump(thing)
    except (pickle.PicklingError, AttributeError) as failure:
        # A lambda, or a class defined inside a function, cannot be pickled by name.
        reset()
        file = io.BytesIO()
        by_value_pickler(failure)(file, protocol=5, buffer_callback=keep).dump(thing)
    return file.getvalue()


def dumps(thing: object) -> tuple[bytes, list[_C.Tensor]]:
    buffers: list[_C.Tensor] = []

    def keep_in_band(buffer: pickle.PickleBuffer) -> bool:
        raw = buffer.raw()
        if raw.nbytes >= _OUT_OF_BAND_BYTES:
            buffers.append(_C.from_buffer(raw))
        return raw.nbytes < _OUT_OF_BAND_BYTES

    return _dumps(thing, keep_in_band, buffers.clear), buffers


def dumps_whole(thing: object) -> bytes:
    return _dumps(thing, None, lambda: None)


def loads(data: bytes, buffers: Sequence[Any]) -> Any:
    return pickle.loads(data, buffers=buffers)

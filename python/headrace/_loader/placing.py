"""Where a loader's batches arrive: in pinned memory, or on a GPU."""

from __future__ import annotations

import dataclasses
import functools
import sys
from collections.abc import Callable, Mapping
from typing import Any

from .. import _C, _errors, _places, _samples
from .._collate import Padded

Move = Callable[[_C.Tensor], _C.Tensor]
Then = Callable[[Any], Any]


def gpu_of(device: Any) -> int | None:
    """A GPU's index, -1 for the current one, or None for the CPU. It may be PyTorch's device."""
    if device is None:
        return None
    try:
        place = _places.device(device if isinstance(device, int) else str(device))
    except (RuntimeError, TypeError):
        raise ValueError(f"device must be the CPU or a CUDA device, not {device!r}") from None
    return None if place.type == "cpu" else _places.gpu_index(place)


def _pinned_by_torch(torch: Any, tensor: Any) -> Any:
    """Always a copy: PyTorch waits for a `non_blocking` copy only from memory of its own."""
    plain = tensor.is_cpu and tensor.layout == torch.strided
    if not (plain and torch.accelerator.is_available()):
        return tensor
    return torch.empty_like(tensor, pin_memory=True).copy_(tensor)


def _moved_torch(torch: Any, tensor: Any, move: Move | None, device: str | None) -> Any:
    if device is None:
        return _pinned_by_torch(torch, tensor)
    if move is None:
        return _pinned_by_torch(torch, tensor).to(device, non_blocking=True)
    plain = _C.plain_array(tensor)
    return tensor.to(device) if plain is None else move(plain)._to_torch()


def moved(thing: Any, move: Move | None, device: str | None) -> Any:
    """`thing` with its tensors on `device`, or else pinned. Without `move`, PyTorch does that."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(thing, torch.Tensor):
        return _moved_torch(torch, thing, move, device)
    if type(thing) is _C.Tensor and move is not None and not _C.is_opaque(thing):
        return move(thing)
    if isinstance(thing, Padded):
        return Padded(*moved([*thing, thing.mask], move, device))
    own = getattr(type(thing), "pin_memory" if device is None else "to", None)
    if callable(own) and not isinstance(thing, Mapping):
        return own(thing) if device is None else own(thing, device)
    if not (isinstance(thing, (list, tuple, Mapping)) or dataclasses.is_dataclass(type(thing))):
        return thing
    parts = _samples.lower(thing)
    if parts is None:
        raise TypeError(f"the keys of a {type(thing).__name__} cannot be told apart by their repr")
    changed = False
    for key, part in parts.items() if isinstance(parts, dict) else enumerate(parts):
        parts[key] = moved(part, move, device)
        changed |= parts[key] is not part
    if not changed:
        return thing
    return tuple(parts) if type(thing) is tuple else _samples.rebuild(thing, parts)


def stream_of_torch(gpu: int) -> int | None:
    """The `cudaStream_t` on which PyTorch would now use a batch."""
    torch = sys.modules.get("torch")
    if torch is None:
        return None
    return torch.cuda.current_stream(gpu).cuda_stream if torch.cuda.is_initialized() else 0


def _for_torch(options: dict[str, Any]) -> Then | None:
    import torch

    pins, options["pin_memory"] = options["pin_memory"], False
    if options["gpu"] is None:
        if pins and torch.accelerator.is_available():
            pin: Then = torch.utils.data._utils.pin_memory.pin_memory
            return pin
        if pins:
            _errors.warn("pin_memory has no effect: PyTorch has no accelerator")
        return None
    if not torch.cuda.is_available():
        raise _errors.Error("torch tensors cannot be delivered on a GPU: PyTorch finds none")
    gpu = torch.cuda.current_device() if options["gpu"] < 0 else options["gpu"]
    if _C.cuda_device_count() > 0:
        options["gpu"] = gpu
        return None
    options["gpu"] = None
    return functools.partial(moved, move=None, device=f"cuda:{gpu}")


def settle(options: dict[str, Any], output: str) -> Then | None:
    """Leaves in a job's `options` what native code does, and returns what is left for Python."""
    if options["gpu"] is None and not options["pin_memory"]:
        return None
    if output == "torch":
        return _for_torch(options)
    if output == "numpy":
        if options["gpu"] is not None:
            raise ValueError("NumPy arrays cannot be delivered on a GPU; choose another output")
        options["pin_memory"] = False
        _errors.warn("pin_memory has no effect on NumPy arrays")
    elif options["gpu"] is not None:
        options["gpu"] = _C.cuda_checked_device(options["gpu"])
    return None

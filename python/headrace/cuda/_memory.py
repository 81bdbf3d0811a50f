"""The caching allocators."""

from __future__ import annotations

from typing import Any

from .. import _C
from .._places import Gpu, gpu_index

# In the order of the native BlockState.
_STATES = "inactive", "active_allocated", "active_awaiting_free"


def empty_cache() -> None:
    """Gives CUDA the cached memory that no tensor uses: that of every GPU, and the pinned."""
    _C.cuda_empty_cache()


def set_per_process_memory_fraction(fraction: float, device: Gpu = None) -> None:
    """Has the allocator hold at most this share of a GPU's memory."""
    if not isinstance(fraction, (int, float)):
        raise TypeError(f"fraction must be a float, not a {type(fraction).__name__}")
    _C.cuda_set_memory_fraction(fraction, gpu_index(device))


def get_per_process_memory_fraction(device: Gpu = None) -> float:
    """What `set_per_process_memory_fraction` has set, and at first 1."""
    return _C.cuda_memory_fraction(gpu_index(device))


def memory_stats(device: Gpu = None) -> dict[str, int]:
    """The allocator's counts, such as "allocated_bytes.all.peak". Empty before CUDA has started."""
    return _C.cuda_memory_stats(gpu_index(device)) if _C.cuda_is_initialized() else {}


def host_memory_stats() -> dict[str, int]:
    """The counts of pinned memory, such as "allocated_bytes.current" and "active_bytes.current"."""
    return _C.cuda_host_memory_stats() if _C.cuda_is_initialized() else {}


def memory_allocated(device: Gpu = None) -> int:
    """The bytes that tensors take."""
    return memory_stats(device).get("allocated_bytes.all.current", 0)


def max_memory_allocated(device: Gpu = None) -> int:
    """The peak of `memory_allocated`."""
    return memory_stats(device).get("allocated_bytes.all.peak", 0)


def memory_reserved(device: Gpu = None) -> int:
    """The bytes that the allocator has from CUDA."""
    return memory_stats(device).get("reserved_bytes.all.current", 0)


def max_memory_reserved(device: Gpu = None) -> int:
    """The peak of `memory_reserved`."""
    return memory_stats(device).get("reserved_bytes.all.peak", 0)


def reset_peak_memory_stats(device: Gpu = None) -> None:
    """Has each peak start again from the present amount."""
    _C.cuda_reset_peaks(gpu_index(device))


def reset_accumulated_memory_stats(device: Gpu = None) -> None:
    """Sets the totals to 0: each "allocated" and "freed", and each count of "num_"."""
    _C.cuda_reset_totals(gpu_index(device))


def mem_get_info(device: Gpu = None) -> tuple[int, int]:
    """The free and the total bytes of a GPU, as CUDA sees them."""
    return _C.cuda_memory_info(gpu_index(device))


def _segment(device: int, stream: int, small: bool, parts: list[Any]) -> dict[str, Any]:
    blocks = [
        {"address": address, "size": size, "requested_size": requested, "state": _STATES[state]}
        for address, size, requested, state in parts
    ]
    return {
        "device": device,
        "address": blocks[0]["address"],
        "stream": stream,
        "segment_type": "small" if small else "large",
        "total_size": sum(it["size"] for it in blocks),
        "allocated_size": sum(it["size"] for it in blocks if it["state"] == "active_allocated"),
        "active_size": sum(it["size"] for it in blocks if it["state"] != "inactive"),
        "requested_size": sum(it["requested_size"] for it in blocks),
        "blocks": blocks,
    }


def memory_snapshot() -> list[dict[str, Any]]:
    """Each segment that the allocator has from CUDA, with its "blocks"."""
    return [_segment(*each) for each in _C.cuda_memory_snapshot()]

"""The GPU without naming its maker, under the names of `torch.accelerator`."""

from ._places import device
from .cuda import current_device as current_device_index
from .cuda import device_count, is_available, synchronize
from .cuda import set_device as set_device_index

__all__ = [
    "current_accelerator",
    "current_device_index",
    "device_count",
    "is_available",
    "set_device_index",
    "synchronize",
]
__dir__ = __all__.copy


def current_accelerator(check_available: bool = False) -> device | None:
    """`device("cuda")` if there is a GPU, and else None, whatever `check_available` says."""
    return device("cuda") if is_available() else None

"""Which GPUs there are, and which is the current one."""

from __future__ import annotations

import dataclasses
from typing import Any

from .. import _C, _places
from .._places import Gpu, gpu_index


def device_count() -> int:
    """How many GPUs there are: 0 without a driver, or without headrace's CUDA library."""
    return _C.cuda_device_count()


def is_available() -> bool:
    """Whether there is a GPU. If there is none, `init()` or `tensor.cuda()` says why."""
    return device_count() > 0


def init() -> None:
    """Starts CUDA now and not on first use, or raises an error that says why it cannot."""
    _C.cuda_checked_device(-1)


def is_initialized() -> bool:
    """Whether this process has started to use CUDA."""
    return _C.cuda_is_initialized()


def current_device() -> int:
    """The index of the GPU that "cuda" means in this thread."""
    return _C.cuda_checked_device(-1)


def set_device(device: Gpu) -> None:
    """Chooses this thread's GPU. A negative index changes nothing."""
    if (index := gpu_index(device)) >= 0:
        _C.cuda_set_device(index)


class device:  # noqa: N801
    """Chooses this thread's GPU inside a `with`. None or a negative index changes nothing."""

    def __init__(self, device: Gpu) -> None:
        self.idx = gpu_index(device)
        self._before: list[int] = []

    def __enter__(self) -> None:
        if self.idx >= 0:
            self._before.append(_C.cuda_exchange_device(self.idx))

    def __exit__(self, *exception: object) -> None:
        if self.idx >= 0:
            _C.cuda_exchange_device(self._before.pop())


class device_of(device):  # noqa: N801
    """`device` for the GPU of a tensor. One on the CPU changes nothing."""

    def __init__(self, obj: Any) -> None:
        super().__init__(obj.get_device())


def synchronize(device: Gpu = None) -> None:
    """Waits for the work of all streams of a GPU."""
    _C.cuda_synchronize(gpu_index(device))


@dataclasses.dataclass(frozen=True)
class _Properties:
    """What a GPU is. `total_memory` is in bytes."""

    name: str
    major: int
    minor: int
    total_memory: int
    multi_processor_count: int
    max_threads_per_multi_processor: int


def get_device_properties(device: Gpu = None) -> _Properties:
    """A GPU's `name`, `major`, `minor`, `total_memory` and `multi_processor_count`."""
    return _Properties(*_C.cuda_properties(gpu_index(device)))


def get_device_name(device: Gpu = None) -> str:
    """The name of a GPU's model."""
    return get_device_properties(device).name


def get_device_capability(device: Gpu = None) -> tuple[int, int]:
    """A GPU's compute capability, such as (8, 0)."""
    properties = get_device_properties(device)
    return properties.major, properties.minor


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Whether the current GPU multiplies matrices in bfloat16."""
    return is_available() and get_device_capability() >= (8, 0)


def place_of(index: int) -> _places.device:
    return _places.device("cuda", index)

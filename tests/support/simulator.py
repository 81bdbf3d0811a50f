"""Steers the simulated GPUs. tests/cuda/simulator/control.h says what each function does."""

import ctypes
import os
from ctypes import c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from pathlib import Path

BUILD = Path(os.environ.get("HEADRACE_TEST_BUILD", Path(__file__).resolve().parents[2] / "build"))
LIBRARY = BUILD / "tests/cuda/simulator/libcuda_simulator.so"
ON_REAL_DEVICE = os.environ.get("HEADRACE_TEST_DEVICE") == "cuda"

# Some values of cudaError_t.
INVALID_VALUE, OUT_OF_MEMORY, ILLEGAL_ADDRESS, LAUNCH_FAILURE = 1, 2, 700, 719

_SIGNATURES = {
    "reset": (None,),
    "set_delay": (None, c_int),
    "set_jitter": (None, c_uint64),
    "hold": (None, c_int, c_void_p, c_bool),
    "hold_all": (None, c_bool),
    "step": (None, c_int, c_void_p, c_int),
    "drain": (None,),
    "queued": (c_int64, c_int, c_void_p),
    "blocked_threads": (c_int,),
    "leave_pending": (None, c_int),
    "set_memory_limit": (None, c_int, c_size_t),
    "allocated_bytes": (c_size_t, c_int),
    "pinned_bytes": (c_size_t,),
    "registered_bytes": (c_size_t,),
    "_fail": (None, c_char_p, c_int, c_int, c_int),
    "_calls": (c_int64, c_char_p),
    "_loaded_kernel": (c_char_p, c_size_t),
}


class Simulator:
    """Each `hr_sim_NAME` is the method NAME. A stream is its `cuda_stream`."""

    def __init__(self):
        library = ctypes.CDLL(str(LIBRARY))
        for name, (result, *parameters) in _SIGNATURES.items():
            function = getattr(library, "hr_sim_" + name.lstrip("_"))
            function.restype, function.argtypes = result, parameters
            setattr(self, name, function)

    def fail(self, function, code, *, skip=0, times=1):
        self._fail(function.encode(), code, skip, times)

    def calls(self, function):
        return self._calls(function.encode())

    def loaded_kernels(self, start=0):
        while line := self._loaded_kernel(start):
            yield line.decode()
            start += 1

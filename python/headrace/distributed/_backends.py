"""Which libraries can carry a job's calls."""

import enum
from pathlib import Path

from .. import _C


class Backend(enum.StrEnum):
    """The names that `init_process_group` takes. Each is equal to its string."""

    GLOO = "gloo"
    NCCL = "nccl"


def _is_installed(backend: Backend) -> bool:
    return Path(_C.__file__).with_name("lib").joinpath(f"{backend}.so").exists()


def is_gloo_available() -> bool:
    """Whether this installation has the plugin for Gloo."""
    return _is_installed(Backend.GLOO)


def is_nccl_available() -> bool:
    """Whether this installation has the plugin for NCCL, with or without a GPU to run it on."""
    return _is_installed(Backend.NCCL)


def is_mpi_available() -> bool:
    """Always false. `mpirun` can start a job, but its calls go through Gloo or NCCL."""
    return False

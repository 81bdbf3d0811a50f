"""Builds C++ and CUDA extensions: on first use with `load`, or ahead of time from setuptools."""

import typing as _typing

from ... import _late
from ._loading import get_default_build_root, load, load_inline
from ._toolchain import CUDA_HOME, include_paths, is_ninja_available

if _typing.TYPE_CHECKING:
    from ._setuptools import BuildExtension, CppExtension, CUDAExtension
else:
    # `load` works without setuptools.
    __getattr__ = _late.importer(
        __name__, _setuptools=("BuildExtension", "CppExtension", "CUDAExtension")
    )

__all__ = [
    "CUDA_HOME",
    "BuildExtension",
    "CUDAExtension",
    "CppExtension",
    "get_default_build_root",
    "include_paths",
    "is_ninja_available",
    "load",
    "load_inline",
]

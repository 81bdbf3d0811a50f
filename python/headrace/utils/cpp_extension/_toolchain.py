"""The compilers, and the flags that an extension needs."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import sysconfig
from pathlib import Path

from ... import _C
from ..._errors import Error

_PACKAGE = Path(_C.__file__).parent
_INSTALL = "Install what extensions need with: pip install 'headrace[extensions]'"


def _find_cuda() -> str | None:
    if home := os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH"):
        return home
    nvcc = shutil.which("nvcc") or shutil.which("nvcc", path="/usr/local/cuda/bin")
    return nvcc and str(Path(nvcc).resolve().parents[1])


CUDA_HOME = _find_cuda()


def _cuda_home() -> Path:
    if CUDA_HOME is None or not Path(CUDA_HOME, "bin/nvcc").exists():
        raise Error("a CUDA extension needs nvcc. Set CUDA_HOME to the toolkit's folder.")
    return Path(CUDA_HOME)


def _find_ninja() -> str | None:
    # An environment's programs are not on the path unless it was activated.
    return shutil.which("ninja") or shutil.which("ninja", path=sysconfig.get_path("scripts"))


def is_ninja_available() -> bool:
    """Whether ninja, which runs the compilers, is installed."""
    return _find_ninja() is not None


def ninja() -> str:
    found = _find_ninja()
    if found is None:
        raise Error(f"ninja was not found. {_INSTALL}")
    return found


def include_paths(device_type: str = "cpu") -> list[str]:
    """The folders of headrace's, pybind11's and Python's headers, and for "cuda" the toolkit's."""
    try:
        import pybind11
    except ImportError:
        raise Error(f"pybind11 was not found. {_INSTALL}") from None
    paths = [str(_PACKAGE / "include"), pybind11.get_include(), sysconfig.get_path("include")]
    return [*paths, str(_cuda_home() / "include")] if device_type == "cuda" else paths


def linker() -> list[str]:
    return shlex.split(os.environ.get("CXX") or "c++")


def compiler(for_cuda: bool) -> list[str]:
    command = [str(_cuda_home() / "bin/nvcc")] if for_cuda else linker()
    cache = shutil.which("ccache")
    if cache is not None and Path(command[0]).name != "ccache":
        command.insert(0, cache)
    pic = ["-Xcompiler", "-fPIC", "--expt-relaxed-constexpr"] if for_cuda else ["-fPIC"]
    return [*command, "-std=c++20", "-O2", *pic]


def architectures() -> list[str]:
    """nvcc's flags for HEADRACE_CUDA_ARCH_LIST, such as "8.0;9.0+PTX"."""
    flags = []
    listed = os.environ.get("HEADRACE_CUDA_ARCH_LIST") or "8.0;9.0+PTX"
    for entry in listed.replace(";", " ").split():
        match = re.fullmatch(r"(\d+)\.(\d[af]?)(\+PTX)?", entry)
        if match is None:
            raise ValueError(f"HEADRACE_CUDA_ARCH_LIST has {entry!r}; write it as 8.0 or 9.0+PTX")
        number = match[1] + match[2]
        kinds = ["sm", "compute"] if match[3] else ["sm"]
        flags += [f"-gencode=arch=compute_{number},code={kind}_{number}" for kind in kinds]
    return flags


def libraries(with_cuda: bool) -> list[str]:
    """Importing headrace loads the first, and so an extension needs no path to it when it runs."""
    if not with_cuda:
        return [_C.__file__]
    return [_C.__file__, f"-L{_cuda_home() / 'lib64'}", "-lcudart_static", "-ldl", "-lrt"]

"""Extensions in a setup.py."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import setuptools
from setuptools.command.build_ext import build_ext

from . import _ninja


class CppExtension(setuptools.Extension):  # type: ignore[misc]
    """A setuptools Extension that uses headrace. `BuildExtension` must build it.

    `extra_compile_args` may be a dict, with a list for "cxx" and one for "nvcc".
    """

    _with_cuda = False

    def __init__(self, name: str, sources: Sequence[str], *arguments: Any, **options: Any) -> None:
        flags = options.pop("extra_compile_args", None) or []
        by_tool = flags if isinstance(flags, Mapping) else {"cxx": flags, "nvcc": flags}
        self._nvcc_args = list(by_tool.get("nvcc", ()))
        options["extra_compile_args"] = list(by_tool.get("cxx", ()))
        super().__init__(name, sources, *arguments, **options)


class CUDAExtension(CppExtension):
    """A `CppExtension` that has `.cu` files or calls the CUDA runtime."""

    _with_cuda = True


def _recipe(extension: CppExtension) -> _ninja.Recipe:
    name = extension.name.rpartition(".")[2]
    _ninja.check_name(name)
    macros = [f"-D{key}" if v is None else f"-D{key}={v}" for key, v in extension.define_macros]
    macros += [f"-U{key}" for key in extension.undef_macros]
    link = [os.path.abspath(path) for path in extension.extra_objects]
    link += [f"-L{os.path.abspath(path)}" for path in extension.library_dirs]
    link += [f"-Wl,-rpath,{path}" for path in extension.runtime_library_dirs]
    link += [f"-l{library}" for library in extension.libraries]
    return _ninja.Recipe(
        name,
        extension.sources,
        extension.include_dirs,
        [*macros, *extension.extra_compile_args],
        [*macros, *extension._nvcc_args],
        [*link, *extension.extra_link_args],
        extension._with_cuda or any(map(_ninja.is_cuda, extension.sources)),
    )


class BuildExtension(build_ext):  # type: ignore[misc]
    """The `build_ext` command for `CppExtension` and `CUDAExtension`, which builds as `load` does.

    Other extensions are left to setuptools.
    """

    _no_python_abi_suffix = False

    @classmethod
    def with_options(
        cls, *, no_python_abi_suffix: bool = False, use_ninja: bool = True
    ) -> type[BuildExtension]:
        """This command with options, to be given to `cmdclass`.

        `no_python_abi_suffix` names a module's file `NAME.so`. `use_ninja` is taken so that a
        setup.py for PyTorch runs, and changes nothing: ninja always does the building.
        """
        return type(cls.__name__, (cls,), {"_no_python_abi_suffix": no_python_abi_suffix})

    def get_ext_filename(self, fullname: str) -> str:
        """The path of a module's file, from the root of its package."""
        if self._no_python_abi_suffix:
            return os.path.join(*fullname.split(".")) + ".so"
        return str(super().get_ext_filename(fullname))

    def build_extension(self, ext: setuptools.Extension) -> None:
        """Compiles and links one extension, and copies it to where setuptools expects it."""
        if not isinstance(ext, CppExtension):
            super().build_extension(ext)
            return
        folder = Path(self.build_temp, ext.name).absolute()
        target = Path(self.get_ext_fullpath(ext.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        with _ninja.locked(folder):
            library = _ninja.build(_recipe(ext), folder, bool(self.verbose))
            # A running program may have the old file mapped.
            target.unlink(missing_ok=True)
            shutil.copy(library, target)

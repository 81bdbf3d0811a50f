"""Builds an extension when a program asks for it, and loads it."""

from __future__ import annotations

import ctypes
import importlib.util
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from ... import _C, ops
from . import _ninja

Paths = Sequence[str | os.PathLike[str]]

_loaded: dict[Path, ModuleType | str] = {}


def get_default_build_root() -> str:
    """HEADRACE_EXTENSIONS_DIR, or else the folder "extensions" in headrace's cache."""
    cache: str | Path = os.environ.get("HEADRACE_CACHE", "")
    if not cache or "://" in str(cache):
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "headrace")
    return os.environ.get("HEADRACE_EXTENSIONS_DIR") or str(Path(cache, "extensions"))


def _folder(name: str, given: str | os.PathLike[str] | None) -> Path:
    _ninja.check_name(name)
    flavor = f"{sys.implementation.cache_tag}-{_C.version}"
    return Path(given or Path(get_default_build_root(), flavor, name)).absolute()


def _list(items: Any) -> list[Any]:
    return [items] if isinstance(items, (str, os.PathLike)) else list(items or ())


def _copy_of(library: Path) -> Path:
    """A name for each build, since a process opens a path only once."""
    copy = library.with_suffix(f".{library.stat().st_mtime_ns}.so")
    if not copy.exists():
        for older in library.parent.glob(f"{library.stem}.[0-9]*.so"):
            older.unlink()
        shutil.copy(library, part := library.with_suffix(".part"))
        part.rename(copy)
    return copy


def _open(name: str, library: Path, is_python_module: bool) -> ModuleType | str:
    if not is_python_module:
        ctypes.PyDLL(str(library))
        return str(library)
    # pybind11 makes a module of one name only once.
    spec = importlib.util.spec_from_file_location(f"_extension_{len(_loaded)}.{name}", library)
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _load(
    recipe: _ninja.Recipe, folder: Path, texts: Mapping[Path, str], verbose: bool, as_module: bool
) -> Any:
    with _ninja.locked(folder):
        for path, text in texts.items():
            _ninja.write_if_changed(path, text)
        library = _copy_of(_ninja.build(recipe, folder, verbose))
        if library not in _loaded:
            _loaded[library] = _open(recipe.name, library, as_module)
    ops._bind_new()
    return _loaded[library]


def _recipe(name: str, sources: Paths, with_cuda: bool | None, *lists: Any) -> _ninja.Recipe:
    cflags, cuda_cflags, ldflags, includes = map(_list, lists)
    cuda = bool(with_cuda) or any(map(_ninja.is_cuda, sources))
    return _ninja.Recipe(name, sources, includes, cflags, cuda_cflags, ldflags, cuda)


def load(
    name: str,
    sources: str | os.PathLike[str] | Paths,
    extra_cflags: Sequence[str] | None = None,
    extra_cuda_cflags: Sequence[str] | None = None,
    *,
    extra_ldflags: Sequence[str] | None = None,
    extra_include_paths: Paths | None = None,
    build_directory: str | os.PathLike[str] | None = None,
    verbose: bool = False,
    with_cuda: bool | None = None,
    is_python_module: bool = True,
) -> Any:
    """Builds `.cpp` and `.cu` files, if they or their headers changed, and imports the module.

    A library that only defines operators needs no module: without `is_python_module` it is just
    opened, and its path is returned. Operators appear in `headrace.ops`.
    """
    lists = extra_cflags, extra_cuda_cflags, extra_ldflags, extra_include_paths
    recipe = _recipe(name, _list(sources), with_cuda, *lists)
    return _load(recipe, _folder(name, build_directory), {}, verbose, is_python_module)


def _literal(text: str) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in text.encode()) + '"'


def _module_of(functions: str | Sequence[str] | Mapping[str, str]) -> list[str]:
    named = functions if isinstance(functions, Mapping) else {f: f for f in _list(functions)}
    for function in named:
        if not function.isidentifier():
            raise ValueError(f"functions has {function!r}, which is not the name of a function")
    lines = [f'  m.def("{name}", {name}, {_literal(doc)});' for name, doc in named.items()]
    return ["PYBIND11_MODULE(HEADRACE_EXTENSION_NAME, m) {", *lines, "}"]


def load_inline(
    name: str,
    cpp_sources: str | Sequence[str],
    cuda_sources: str | Sequence[str] | None = None,
    *,
    functions: str | Sequence[str] | Mapping[str, str] | None = None,
    extra_cflags: Sequence[str] | None = None,
    extra_cuda_cflags: Sequence[str] | None = None,
    extra_ldflags: Sequence[str] | None = None,
    extra_include_paths: Paths | None = None,
    build_directory: str | os.PathLike[str] | None = None,
    verbose: bool = False,
    with_cuda: bool | None = None,
    is_python_module: bool = True,
    no_implicit_headers: bool = False,
) -> Any:
    """`load`, from text. `functions` are bound by their names, with docstrings if it is a dict.

    The C++ text follows `<headrace/extension.h>`, and the CUDA text follows `<cuda_runtime.h>`
    and `<headrace/cuda.h>`, unless `no_implicit_headers`.
    """
    folder = _folder(name, build_directory)

    def text(headers: list[str], parts: list[str]) -> str:
        includes = [] if no_implicit_headers else [f"#include <{header}>" for header in headers]
        return "\n".join([*includes, *parts, ""])

    module = [] if functions is None else _module_of(functions)
    texts = {folder / "main.cpp": text(["headrace/extension.h"], [*_list(cpp_sources), *module])}
    if cuda_sources:
        headers = ["cuda_runtime.h", "headrace/cuda.h"]
        texts[folder / "cuda.cu"] = text(headers, _list(cuda_sources))
    lists = extra_cflags, extra_cuda_cflags, extra_ldflags, extra_include_paths
    recipe = _recipe(name, list(texts), with_cuda, *lists)
    return _load(recipe, folder, texts, verbose, is_python_module)

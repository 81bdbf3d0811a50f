"""Compiles and links one library through ninja, which knows what is out of date."""

from __future__ import annotations

import contextlib
import dataclasses
import fcntl
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..._errors import Error
from . import _toolchain

_NAMES_A_GPU = re.compile("-arch|-gencode|--gpu-architecture|--generate-code")


@dataclasses.dataclass(frozen=True)
class Recipe:
    name: str
    sources: Sequence[str | os.PathLike[str]]
    include_paths: Sequence[str | os.PathLike[str]]
    cflags: Sequence[str]
    cuda_cflags: Sequence[str]
    ldflags: Sequence[str]
    with_cuda: bool


def is_cuda(source: str | os.PathLike[str]) -> bool:
    return Path(source).suffix == ".cu"


def check_name(name: str) -> None:
    if not (isinstance(name, str) and name.isascii() and name.isidentifier()):
        raise ValueError(f"an extension's name must be an ASCII identifier, and {name!r} is not")


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Waits for other builders. The kernel frees the lock of one that is killed."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            yield
        finally:
            # Closing is not enough, if another thread has forked.
            fcntl.flock(lock, fcntl.LOCK_UN)


def write_if_changed(path: Path, text: str) -> None:
    content = os.fsencode(text)
    if not path.exists() or path.read_bytes() != content:
        path.write_bytes(content)


def _escaped(text: str, special: str) -> str:
    if "\n" in text or "\r" in text or ("|" in text and " " in special):
        raise ValueError(f"ninja cannot take {text!r}")
    return re.sub(f"([{special}])", r"$\1", text)


def _command(words: Iterable[str]) -> str:
    return _escaped(shlex.join(words), "$")


def _compile_rule(recipe: Recipe, for_cuda: bool) -> str:
    words = [*_toolchain.compiler(for_cuda), f"-DHEADRACE_EXTENSION_NAME={recipe.name}"]
    words += [f"-I{Path(path).absolute()}" for path in recipe.include_paths]
    for path in _toolchain.include_paths("cuda" if recipe.with_cuda else "cpu"):
        words += ["-isystem", path]
    if for_cuda and not any(map(_NAMES_A_GPU.match, recipe.cuda_cflags)):
        words += _toolchain.architectures()
    words += recipe.cuda_cflags if for_cuda else recipe.cflags
    return (
        f"rule {'cuda' if for_cuda else 'cpp'}\n"
        f"  command = {_command(words)} -MD -MF $out.d -c $in -o $out\n"
        "  depfile = $out.d\n  deps = gcc\n  description = Compiling $in\n"
    )


def _script(recipe: Recipe, library: str) -> str:
    sources = [Path(source).absolute() for source in recipe.sources]
    if not sources:
        raise ValueError(f"the extension '{recipe.name}' has no sources")
    lines = [_compile_rule(recipe, kind) for kind in sorted(set(map(is_cuda, sources)))]
    objects = []
    for number, source in enumerate(sources):
        source.stat()
        objects.append(f"{number}_{re.sub(r'[^A-Za-z0-9]', '_', source.stem)}.o")
        rule = "cuda" if is_cuda(source) else "cpp"
        lines.append(f"build {objects[-1]}: {rule} {_escaped(str(source), '$ :')}")
    libraries = _toolchain.libraries(recipe.with_cuda)
    lines += [
        "rule link",
        f"  command = {_command(_toolchain.linker())} -shared $in "
        f"{_command([*recipe.ldflags, *libraries])} -o $out.new && mv $out.new $out",
        "  description = Linking $out",
        f"build {library}: link {' '.join(objects)} | {_escaped(libraries[0], '$ :')}\n",
    ]
    return "\n".join(lines)


def build(recipe: Recipe, folder: Path, verbose: bool) -> Path:
    """The library, brought up to date. The caller holds the folder's lock."""
    library = f"{recipe.name}.so"
    write_if_changed(folder / "build.ninja", _script(recipe, library))
    command = [_toolchain.ninja(), *(["-v"] if verbose else [])]
    if jobs := os.environ.get("MAX_JOBS"):
        command += ["-j", jobs]
    done = subprocess.run(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False
    )
    output = done.stdout.decode(errors="replace")
    if done.returncode != 0:
        raise Error(f"the extension '{recipe.name}' failed to build in {folder}:\n{output}")
    if verbose:
        sys.stdout.write(output)
    return folder / library

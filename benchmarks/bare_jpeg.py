"""libjpeg-turbo alone, reading files and decoding a recipe's crops, with no resize and no batch."""

from __future__ import annotations

import atexit
import functools
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path


@functools.cache
def _program(prefix: Path | None) -> Path:
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    if prefix is None:
        found = subprocess.check_output(["pkg-config", "--cflags", "--libs", "libjpeg"], text=True)
        flags = found.split()
    else:
        flags = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-ljpeg"]
    program, source = Path(folder, "bare_jpeg"), Path(__file__).with_suffix(".cpp")
    compiler = ["c++", "-std=c++20", "-O2", "-pthread"]
    subprocess.run([*compiler, str(source), "-o", str(program), *flags], check=True)
    return program


def bare_libjpeg(
    paths: Sequence[str | Path], recipe: str, threads: int, images: int, prefix: Path | None = None
) -> dict[str, float]:
    """Its "rate" in images a second, "cpu_ms" for each, "peak_mb", and the library's "version".

    `recipe` is "train" or "val". `prefix` is where another libjpeg-turbo is installed.
    """
    done = subprocess.run(
        [_program(prefix), recipe, str(threads), str(max(images, 1))],
        input=b"\n".join(map(os.fsencode, paths)),
        stdout=subprocess.PIPE,
        check=True,
    )
    return dict(json.loads(done.stdout))

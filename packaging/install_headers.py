#!/usr/bin/env python3
"""Copies the public headers, and those that they reach.

Usage: install_headers.py ROOT INCLUDEDIR    as a script of `meson install`
       install_headers.py ROOT BUILD TARGET  for the Python package, with extension.h

In the tree they include each other as "base/error.h". The copies say "headrace/base/error.h",
so that a user needs one include path, and no folder of ours can shadow one of theirs.
"""

import os
import re
import sys
from pathlib import Path

INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)


def install(root: Path, build: Path, target: Path, more: list[Path]) -> None:
    pending = {path.name: path for path in [*root.glob("include/headrace/*.h"), *more]}
    done = set()
    while pending:
        name, source = pending.popitem()
        done.add(name)
        text = source.read_text(encoding="utf-8")
        for other in set(INCLUDE.findall(text)) - done:
            pending[other] = root / other if (root / other).exists() else build / other
        copy, content = target / name, INCLUDE.sub(r'#include "headrace/\1"', text).encode()
        # A header that keeps its date rebuilds nothing.
        if not copy.exists() or copy.read_bytes() != content:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)


if __name__ == "__main__":
    root = Path(sys.argv[1])
    if len(sys.argv) == 4:
        extension = root / "python/extension/extension.h"
        install(root, Path(sys.argv[2]), Path(sys.argv[3], "headrace"), [extension])
    else:
        folder = Path(os.environ["MESON_INSTALL_PREFIX"], sys.argv[2], "headrace")
        target = Path(os.environ.get("DESTDIR", "") + str(folder))
        install(root, Path(os.environ["MESON_BUILD_ROOT"]), target, [])

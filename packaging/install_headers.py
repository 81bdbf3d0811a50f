#!/usr/bin/env python3
"""Copies the headers of include/headrace, and under detail/ those that they reach.

Usage: install_headers.py ROOT INCLUDEDIR    as a script of `meson install`
       install_headers.py ROOT BUILD TARGET  for the Python package, with extension.h

In the tree they include each other as "base/error.h". The copies say
<headrace/detail/base/error.h>, so that no folder of ours and none of a user's can shadow the other.
"""

import os
import re
import sys
from pathlib import Path

INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)


def install(root: Path, build: Path, target: Path, more: list[Path]) -> set[Path]:
    pending = {target / path.name: path for path in [*root.glob("include/headrace/*.h"), *more]}
    done = set()
    while pending:
        copy, source = pending.popitem()
        done.add(copy)
        text = source.read_text(encoding="utf-8")
        for name in INCLUDE.findall(text):
            if (reached := target / "detail" / name) not in done:
                pending[reached] = root / name if (root / name).exists() else build / name
        content = INCLUDE.sub(r"#include <headrace/detail/\1>", text).encode()
        # A header that keeps its date rebuilds nothing.
        if not copy.exists() or copy.read_bytes() != content:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
    return done


if __name__ == "__main__":
    root = Path(sys.argv[1])
    if len(sys.argv) == 4:
        extension, target = root / "python/extension/extension.h", Path(sys.argv[3], "headrace")
        wanted = install(root, Path(sys.argv[2]), target, [extension])
        # All of this folder goes into the wheel, and an earlier build may have filled it.
        for stale in set(target.rglob("*.h")) - wanted:
            stale.unlink()
    else:
        folder = Path(os.environ["MESON_INSTALL_PREFIX"], sys.argv[2], "headrace")
        target = Path(os.environ.get("DESTDIR", "") + str(folder))
        install(root, Path(os.environ["MESON_BUILD_ROOT"]), target, [])

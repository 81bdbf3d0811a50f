#!/usr/bin/env python3
"""Installs the headers that headrace.h reaches. `meson install` runs it.

In the tree they include each other as "base/error.h". The copies say "headrace/base/error.h",
so that a user needs one include path, and no folder of ours can shadow one of theirs.
"""

import os
import re
import sys
from pathlib import Path

INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)


def install(root: Path, build: Path, target: Path) -> None:
    pending = {"headrace.h": root / "include/headrace/headrace.h"}
    done = set()
    while pending:
        name, source = pending.popitem()
        done.add(name)
        text = source.read_text(encoding="utf-8")
        for other in set(INCLUDE.findall(text)) - done:
            pending[other] = root / other if (root / other).exists() else build / other
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (target / name).write_text(INCLUDE.sub(r'#include "headrace/\1"', text), encoding="utf-8")


if __name__ == "__main__":
    folder = Path(os.environ["MESON_INSTALL_PREFIX"], sys.argv[2], "headrace")
    target = Path(os.environ.get("DESTDIR", "") + str(folder))
    install(Path(sys.argv[1]), Path(os.environ["MESON_BUILD_ROOT"]), target)

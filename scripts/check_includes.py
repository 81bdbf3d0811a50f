#!/usr/bin/env python3
"""Checks that includes run only in the directions that the layout allows, and never in a circle.

Usage: scripts/check_includes.py [ROOT]
"""

import graphlib
import itertools
import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# A folder may use itself, the folders beside it here, and what those use. A subfolder without a
# row follows its parent's.
USES = {
    "base": [],
    "tensor_engine": ["base"],
    "tensor_engine/core": ["base"],
    "tensor_engine/graph": ["tensor_engine", "value"],
    "tensor_engine/distributed": ["tensor_engine", "value"],
    "tensor_engine/saving": ["tensor_engine", "value"],
    "value": ["base", "tensor_engine/core"],
    "sampler": ["base"],
    "collate": ["value"],
    "datapipes": ["sampler", "collate"],
    "workers": ["value"],
    "loader": ["datapipes", "workers"],
    "plugins": ["datapipes", "tensor_engine"],
    "cli": ["loader"],
    "lite": ["tensor_engine/graph"],
    "include": ["loader", "tensor_engine"],
    "python": ["cli", "tensor_engine"],
}
# These may use anything, and nothing may use them.
USERS = {"benchmarks", "examples", "tests"}
GENERATED = "tensor_engine/api/*operators.h"
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)[">]')


def row_of(path: PurePosixPath) -> str | None:
    return next((str(folder) for folder in path.parents if str(folder) in USES), None)


def reach(row: str) -> set[str]:
    return {row}.union(*map(reach, USES[row]))


def sources(root: Path) -> Iterator[PurePosixPath]:
    for top in sorted(root.iterdir()):
        generated = top.name.startswith(".") or top.name.split("-")[0] in ("build", "dist")
        if not generated and top.name not in USERS and not (top / "pyvenv.cfg").exists():
            for path in sorted(top.rglob("*")):
                if path.suffix in (".h", ".cpp", ".cu", ".cuh"):
                    yield PurePosixPath(path.relative_to(root))


def includes(path: Path) -> Iterator[tuple[int, PurePosixPath]]:
    """The line and target of each include that is not a library's."""
    ours = USERS | USES.keys() | {".."}
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        match = INCLUDE.match(line)
        if match and (match[1] == '"' or match[2].split("/")[0] in ours):
            yield number, PurePosixPath(match[2])


def problems(root: Path) -> Iterator[str]:
    # For each folder, the folders that it uses and one place where it does.
    edges: dict[PurePosixPath, dict[PurePosixPath, str]] = {}
    for source in sources(root):
        row = row_of(source)
        if row is None:
            yield f"{source}: its folder has no row in scripts/check_includes.py"
            continue
        for number, target in includes(root / source):
            place = f"{source}:{number}"
            if ".." in target.parts or not (target.match(GENERATED) or (root / target).is_file()):
                yield f"{place}: {target} is not a file's path from the root"
            elif not any(target.is_relative_to(allowed) for allowed in reach(row)):
                yield f"{place}: {row}/ may not use {target}"
            elif target.parent != source.parent:
                edges.setdefault(source.parent, {}).setdefault(target.parent, place)
    try:
        graphlib.TopologicalSorter(edges).prepare()
    except graphlib.CycleError as error:
        pairs = itertools.pairwise(reversed(error.args[1]))
        yield "folders use each other: " + ", ".join(f"{edges[a][b]} uses {b}/" for a, b in pairs)


if __name__ == "__main__":
    found = list(problems(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent.parent))
    sys.exit("\n".join(found) or 0)

#!/usr/bin/env python3
"""Writes the kernels' headers, and all that they include, as string literals. The build runs it.

Usage: embed_sources.py SOURCE DEPFILE [HEADER...]
"""

import json
import re
import sys
from pathlib import Path

KERNELS = Path(__file__).resolve().parent / "kernels"
ROOT = KERNELS.parents[2]
INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)
SOURCE = """#include "tensor_engine/cuda/sources.h"

std::span<const hr::cuda::SourceFile> hr::cuda::embedded_sources() {{
  static constexpr SourceFile kFiles[] = {{
{rows}
  }};
  return kFiles;
}}
"""


def read_with_includes(waiting: list[Path]) -> dict[Path, str]:
    texts: dict[Path, str] = {}
    while waiting:
        path = waiting.pop()
        if path not in texts and path.is_file():
            texts[path] = path.read_text(encoding="utf-8")
            waiting += [ROOT / name for name in INCLUDE.findall(texts[path])]
    return texts


def literal(text: object) -> str:
    return json.dumps(str(text), ensure_ascii=False)


if __name__ == "__main__":
    source, depfile, *listed = map(Path, sys.argv[1:])
    found = read_with_includes([*KERNELS.glob("*.h"), *(path.resolve() for path in listed)])
    rows = (f"{{{literal(p.relative_to(ROOT))}, {literal(found[p])}}}," for p in sorted(found))
    source.write_text(SOURCE.format(rows="\n".join(rows)), encoding="utf-8")
    # The folder is named too, so that a new header is noticed.
    needs = " ".join(str(path).replace(" ", "\\ ") for path in [KERNELS, *found])
    depfile.write_text(f"{source}: {needs}\n", encoding="utf-8")

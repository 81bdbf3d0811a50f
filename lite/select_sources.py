#!/usr/bin/env python3
"""Prints the numbers of the files that define the operators of a list, which has a name a line.

Usage: select_sources.py LIST DEFINITIONS...
"""

import re
import runpy
import sys
from pathlib import Path

GENERATE = runpy.run_path(str(Path(__file__).parents[1] / "tensor_engine/api/generate.py"))


def names_in(source: Path) -> set[str]:
    found = GENERATE["DEFINITION"].findall(source.read_text(encoding="utf-8"))
    schemas = [GENERATE["text_of"](schema) for schema, _ in found]
    return {re.sub(r"^Tensor\.|(\[_\]|_)?\(.*", "", schema) for schema in schemas}


def main(listing: Path, *sources: Path) -> None:
    try:
        content = listing.read_bytes()
        wide = content.startswith((b"\xff\xfe", b"\xfe\xff"))
        text = content.decode("utf-16" if wide else "utf-8-sig")
    except (OSError, UnicodeError) as error:
        sys.exit(f"cannot read the list of operators {str(listing)!r}: {error}")
    wanted = {word for line in text.splitlines() for word in line.partition("#")[0].split()}
    defined = [names_in(source) for source in sources]
    if unknown := sorted(wanted.difference(*defined)):
        sys.exit(f"{str(listing)!r} lists operators that headrace lacks: {unknown}")
    if not wanted:
        sys.exit(f"{str(listing)!r} lists no operator")
    print(*(number for number, names in enumerate(defined) if names & wanted))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

#!/usr/bin/env python3
"""Writes BUILD/tidy/compile_commands.json, in which files have a header that clang precompiled.

clang-tidy cannot read g++'s, and would spend most of its time on the same library headers.

Usage: scripts/tidy_database.py BUILD
"""

import json
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
WORTHWHILE = 5
PER_FILE = re.compile(r" -MD -MQ .*| -fpch-preprocess| -include \w+\.h")

# Those of .clang-tidy, since a precompiled header must have the options of its users.
OPTIONS = ["-w", "-fdelayed-template-parsing", "-fpch-instantiate-templates"]

# libstdc++ uses this keyword of clang's as a name, which clang forgets in a precompiled header.
RENAMING = " -D__is_signed=__is_a_signed"


def main(build: Path) -> None:
    folder = build.resolve() / "tidy"
    folder.mkdir(exist_ok=True)
    entries = json.loads((build / "compile_commands.json").read_text())
    entries = list({e["file"]: e for e in entries if e["file"].endswith(".cpp")}.values())
    targets = defaultdict(list)
    for entry in entries:
        targets["-I" + PER_FILE.sub("", entry["command"]).partition(" -I")[2]].append(entry)
    for number, (flags, members) in enumerate(targets.items()):
        if len(members) >= WORTHWHILE:
            flags += RENAMING
            binds = "bindings.h" in members[0]["command"]
            header = ROOT / ("python/pch/bindings.h" if binds else "base/pch/common.h")
            compiled = folder / f"{number}.pch"
            command = ["clang++-22", *shlex.split(flags), *OPTIONS, "-xc++-header", str(header)]
            subprocess.run([*command, "-o", compiled], cwd=build, check=True)
            flags += f" -include-pch {shlex.quote(str(compiled))}"
        for entry in members:
            entry["command"] = f"c++ {flags} -c {shlex.quote(entry['file'])}"
    (folder / "compile_commands.json").write_text(json.dumps(entries))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

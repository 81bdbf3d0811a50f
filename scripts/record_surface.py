#!/usr/bin/env python3
"""Records the installed headrace's public names and arguments, which are then a promise.

It refuses to record a change that would break a program, unless it is given --force.
"""

import argparse
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from public_names import Name, public_names, split

SNAPSHOT = Path(__file__).parent.parent / "tests/surface/python.txt"
HEADER = """\
# The public names of the Python package. scripts/record_surface.py writes this file.
# `a(...)` is one way to call a, `a = b` another name of b, and `f.return` what f returns.
# A class lists only the members that its bases lack. A base in <> is another package's.
"""
# Changes of kind that no program can tell from an addition.
HARMLESS = {("property", "attribute"), ("function", "class")}


def text_of(names: Iterable[Name]) -> str:
    lines = []
    for name in names:
        if name.kind == "alias":
            lines.append(f"{name.path} = {name.links[0]}")
        elif name.kind != "function":
            bases = f" of {', '.join(name.links)}" if name.links else ""
            lines.append(f"{name.path}: {name.kind}{bases}")
        lines += [f"{name.path}({call})" for call in name.calls]
    return HEADER + "".join(f"{line}\n" for line in lines)


class Surface:
    """The names of a snapshot."""

    def __init__(self, text: str) -> None:
        self.names: dict[str, Name] = {}
        for path, mark, rest in re.findall(r"^([\w.]+)(\(|: | = )(.*)$", text, re.MULTILINE):
            name = self.names.setdefault(path, Name(path, "function"))
            if mark == "(":
                name.calls += (rest.removesuffix(")"),)
            elif mark == " = ":
                name.kind, name.links = "alias", (rest,)
            else:
                name.kind, _, bases = rest.partition(" of ")
                name.links = tuple(split(bases))
        self._children: dict[str, dict[str, Name]] = defaultdict(dict)
        for path, name in self.names.items():
            parent, _, last = path.rpartition(".")
            self._children[parent][last] = name

    def home(self, path: str) -> str:
        name = self.names.get(path)
        return name.links[0] if name and name.kind == "alias" else path

    def lineage(self, path: str) -> list[str]:
        """The path itself, and then all the bases of a class."""
        bases = self.names[path].links if path in self.names else ()
        return [path, *(it for base in bases for it in self.lineage(base))]

    def members(self, path: str) -> dict[str, Name]:
        """With the inherited ones."""
        owners = reversed(self.lineage(path))
        return {key: name for owner in owners for key, name in self._children[owner].items()}


class Call:
    """The parameters of one overload."""

    def __init__(self, text: str) -> None:
        self.defaults: dict[str, str] = {}  # "" for one that is required
        self.positions: list[str] = []
        self.keywords: set[str] = set()
        self.stars: set[str] = set()
        by_position = True
        for part in split(text):
            name, _, default = part.partition("=")
            if name == "/":
                self.keywords.clear()
            elif name.startswith("*"):
                by_position = False
                self.stars |= {"*" * name.count("*")} if name != "*" else set()
            else:
                self.defaults[name] = default
                self.keywords.add(name)
                self.positions += [name] * by_position

    def breaks(self, new: "Call") -> Iterator[str]:
        """Why a call that fitted this one would fail with `new`, or mean something else."""
        kept = set()
        for name, default in self.defaults.items():
            place = self.positions.index(name) if name in self.positions else None
            there = new.positions[place : place + 1] if place is not None else []
            now = name if name in self.keywords or not there else there[0]
            kept.add(now)
            if now not in new.defaults:
                yield f"the argument {name} is gone"
            elif place is not None and there != [now]:
                yield f"the argument {name} has moved"
            elif name in self.keywords and name not in new.keywords:
                yield f"the argument {name} can no longer be given by name"
            elif default and not new.defaults[now]:
                yield f"the argument {name} has become required"
            elif default and default != new.defaults[now]:
                yield f"the default of {name} has changed from {default} to {new.defaults[now]}"
        for name in [name for name in new.defaults if name not in kept]:
            if not new.defaults[name]:
                yield f"the new argument {name} is required"
            elif "*" in self.stars and name in new.positions:
                yield f"the new argument {name} takes the first of *args"
        for stars in sorted(self.stars - new.stars):
            yield f"{stars}{'args' if stars == '*' else 'kwargs'} is gone"


def _changes(was: Name, now: Name) -> Iterator[str]:
    if was.kind != now.kind and (was.kind, now.kind) not in HARMLESS:
        yield f"it was a {was.kind} and is a {now.kind}"
    for call in was.calls:
        # One overload that takes all its calls is enough. Else the nearest says what is wrong.
        reasons = [list(Call(call).breaks(Call(other))) for other in now.calls]
        yield from min(reasons, key=len, default=["it cannot be called as before"])


def broken_promises(recorded: str, current: str) -> list[str]:
    """What a program that kept to the first snapshot would trip over in the second."""
    old, new = Surface(recorded), Surface(current)
    found: set[str] = set()
    seen: set[tuple[str, str]] = set()
    waiting = [("", "")]
    while waiting:
        if (pair := waiting.pop()) in seen:
            continue
        seen.add(pair)
        was, now = pair
        if was:
            found |= {f"{was}: {it}" for it in _changes(old.names[was], new.names[now])}
            lost = [it for it in old.lineage(was)[1:] if new.home(it) not in new.lineage(now)]
            found |= {f"{was}: it no longer derives from {it}" for it in lost}
        members = new.members(now)
        for key, member in old.members(was).items():
            if key in members:
                waiting.append((old.home(member.path), new.home(members[key].path)))
            else:
                # What a base has lost is reported once, and not for each of its subclasses.
                path = f"{was}.{key}" if member.path in new.names else member.path
                found.add(f"{path}: it is gone")
    return sorted(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--force", action="store_true", help="record broken promises too")
    parser.add_argument("--package", default="headrace")
    parser.add_argument("--snapshot", type=Path, default=SNAPSHOT)
    options = parser.parse_args()
    current = text_of(public_names(options.package))
    if not options.force:
        if not options.snapshot.exists():
            sys.exit(f"{options.snapshot} is missing. Restore it, or start anew with --force.")
        if broken := broken_promises(options.snapshot.read_text(encoding="utf-8"), current):
            sys.exit("\n".join([*broken, "Nothing was recorded, since that would break programs."]))
    options.snapshot.write_text(current, encoding="utf-8")


if __name__ == "__main__":
    main()

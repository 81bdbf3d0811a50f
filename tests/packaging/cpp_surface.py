#!/usr/bin/env python3
"""Reads the declarations of the installed C++ headers from clang, as lines of include/promised.txt.

Usage: tests/packaging/cpp_surface.py BUILD

That adds to the file all that is new and not in cpp_internals.txt. It never removes a promise.
"""

import fnmatch
import functools
import json
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROMISED = ROOT / "include/promised.txt"
PREAMBLE = """\
# What headrace's C++ headers promise; docs/cpp.md says what that means. A line in brackets names
# the smallest headers that give the lines below it. <headrace/extension.h> gives them all, and
# <headrace/headrace.h> all but those of [extension.h]. A parameter that ends in = is optional.
# tests/packaging/cpp_surface.py adds lines. None is ever changed or removed.
"""
ENTRIES = ["data.h", "engine.h", "distributed.h", "cuda.h", "lite.h"]
# extension.h itself would bring in pybind11. tests/python/test_cpp_extension.py covers the rest.
FOR_EXTENSIONS = "detail/tensor_engine/dispatch/define.h"
FUNCTIONS = {"FunctionDecl", "CXXMethodDecl", "CXXConstructorDecl", "CXXConversionDecl"}
TEMPLATES = {"ClassTemplateDecl", "FunctionTemplateDecl", "VarTemplateDecl"}


def _internals():
    lines = Path(__file__).with_name("cpp_internals.txt").read_text().splitlines()
    words = " ".join(line.partition("#")[0] for line in lines).split()
    patterns = []
    for word in words:
        stem, _, choices = word.removesuffix("}").partition("{")
        patterns += [fnmatch.translate(stem + choice) for choice in choices.split(",")]
    return re.compile("|".join(patterns))


INTERNAL = _internals()


@dataclass
class Declaration:
    name: str
    line: str
    # The lines that this one keeps true: its own, and those that an earlier release may have had.
    keeps: set[str] = field(default_factory=set)
    # What a library has to define for it, if anything.
    symbol: str | None = None
    header: Path = Path()
    offset: int = 0
    is_member: bool = False

    def __post_init__(self):
        self.keeps.add(self.line)


def _inner(node, *kinds):
    return [child for child in node.get("inner", []) if child.get("kind") in kinds]


def _type(node):
    return re.sub(r" (?=[&*])", "", node["type"]["qualType"])


def _function(node, name, prefix):
    parameters = _inner(node, "ParmVarDecl")
    texts = [f"{_type(one)} {one.get('name', '')}".strip() for one in parameters]
    needed = sum("init" not in one for one in parameters)
    listed = "(" + ", ".join(map(_type, parameters)) + ")"
    result, _, qualifiers = _type(node).rpartition(listed)
    tail = " const" * qualifiers.startswith(" const")
    if node["kind"] in ("FunctionDecl", "CXXMethodDecl"):
        tail += " -> " + result.strip()
    prefix += "static " * (node.get("storageClass") == "static") + "virtual " * ("virtual" in node)

    def line(required, count):
        shown = [text + "=" * (i >= required) for i, text in enumerate(texts[:count])]
        return f"{prefix}{name}({', '.join(shown)}){tail}"

    keeps = {line(r, n) for n in range(needed, len(texts) + 1) for r in range(needed, n + 1)}
    needs_no_symbol = _inner(node, "CompoundStmt") or {"pure", "explicitlyDefaulted"} & node.keys()
    symbol = None if needs_no_symbol else node.get("mangledName")
    # An override has to match exactly.
    exact = line(needed, len(texts))
    return Declaration(name, exact, set() if "virtual" in node else keeps, symbol)


def _ordered(name, prefix, items):
    """Fields and enumerators, to which a later release may only append."""
    lines = [f"{prefix}{name} {{{', '.join(items[:n])}}}" for n in range(1, len(items) + 1)]
    return Declaration(name, lines[-1], set(lines))


def _class(node, name, prefix):
    yield Declaration(name, f"{prefix}class {name}")
    for base in node.get("bases", []):
        if base["access"] == "public":
            yield Declaration(name, f"class {name} : {_type(base)}")
    access = "private" if node["tagUsed"] == "class" else "public"
    fields, abstract = [], []
    for member in node.get("inner", []):
        if member["kind"] == "AccessSpecDecl":
            access = member["access"]
        elif access != "private":
            for found in _declarations(member, name, "protected " * (access == "protected")):
                found.is_member = True
                yield found
                if member["kind"] == "FieldDecl":
                    fields.append(member["name"])
        if "pure" in member:
            abstract.append(member["name"])
    if fields and node["definitionData"].get("isAggregate"):
        yield _ordered(name, "fields ", fields)
    if abstract:
        # One more would break every subclass.
        yield Declaration(name, f"pure virtual {name} {{{', '.join(abstract)}}}")


def _parts(node, name, prefix):
    kind = node["kind"]
    if kind in FUNCTIONS:
        if not _inner(node, "OverrideAttr", "FinalAttr") and not node.get("explicitlyDeleted"):
            yield _function(node, name, prefix)
    elif kind == "CXXRecordDecl" and node.get("completeDefinition"):
        yield from _class(node, name, prefix)
    elif kind == "EnumDecl":
        yield _ordered(name, "enum ", [one["name"] for one in _inner(node, "EnumConstantDecl")])
    elif kind in ("FieldDecl", "VarDecl"):
        yield Declaration(name, f"{prefix}{name}: {_type(node)}")
    elif kind == "TypeAliasDecl":
        yield Declaration(name, f"{prefix}using {name} = {_type(node)}")
    elif kind == "UsingDecl":
        yield Declaration(name, f"{prefix}using {name}")


def _declarations(node, scope, prefix=""):
    kind, place = node["kind"], node.get("range", {}).get("begin", {})
    own = node.get("name", "").rpartition("::")[2]
    name = f"{scope}::{own}"
    if node.get("isImplicit") or own.startswith("_") or INTERNAL.match(name):
        return
    if kind in ("NamespaceDecl", "FriendDecl"):
        for child in node.get("inner", []):
            if kind == "NamespaceDecl":
                yield from _declarations(child, name)
            elif child["kind"] == "FunctionDecl":
                yield from _declarations(child, scope, "friend ")
        return
    if kind in TEMPLATES:
        prefix += "template "
        node = _inner(node, *FUNCTIONS, "CXXRecordDecl", "VarDecl")[0]
    for found in _parts(node, name, prefix):
        if not INTERNAL.match(found.line.replace(" ", "")):
            if not found.offset:
                found.header, found.offset = Path(place["file"]), place["offset"]
            yield found


def declarations_in(headers, include_dir):
    """Those of namespace hr whose names are not internal."""
    program = "".join(f"#include <{name}>\n" for name in headers)
    command = ["clang++-19", "-std=c++20", "-fsyntax-only", "-xc++", "-", f"-I{include_dir}"]
    command += ["-Xclang", "-ast-dump=json", "-Xclang", "-ast-dump-filter=hr::"]
    text = subprocess.check_output(command, input=program, text=True)
    latest = None

    def with_file(node):
        # Clang names a file only where it changes.
        nonlocal latest
        if "offset" in node:
            latest = node.setdefault("file", latest)
        return node

    decoder, end = json.JSONDecoder(object_hook=with_file), 0
    while (start := text.find("{", end)) >= 0:
        node, end = decoder.raw_decode(text, start)
        yield from _declarations(node, "hr")


def _reach(folder, name, found):
    if folder / name not in found:
        found.add(folder / name)
        for other in re.findall(r"^#include <headrace/(.*)>", (folder / name).read_text(), re.M):
            _reach(folder, other, found)
    return found


def _exports(library):
    listing = subprocess.check_output(["nm", "-Dj", "--defined-only", library], text=True)
    return {None, *listing.split()}


def copy_headers(build, target):
    """Those of the wheel, which are those of `meson install` and those for extensions."""
    script = ROOT / "packaging/install_headers.py"
    subprocess.run([sys.executable, script, ROOT, build, target], check=True)
    return Path(target, "headrace")


def surface(folder, build):
    """Each public declaration, with the headers through which a program can use and link it."""
    reach = {name: _reach(folder, name, set()) for name in ENTRIES}
    whole = _exports(build / "packaging/libheadrace.so")
    lite = _exports(build / "lite/libheadrace_lite.so")
    found = []
    entries = [f"headrace/{name}" for name in [*ENTRIES, FOR_EXTENSIONS]]
    for one in declarations_in(entries, folder.parent):
        headers = {name for name in ENTRIES if one.header in reach[name]}
        if one.symbol not in lite:
            headers.discard("lite.h")
        is_internal = INTERNAL.match(str(one.header.relative_to(folder / "detail")))
        if one.symbol in whole and not is_internal:
            found.append((one, frozenset(headers or {"extension.h"})))
    return found


@functools.cache
def _bytes_of(header):
    return header.read_bytes()


def is_documented(declaration):
    """Whether a comment leads its paragraph, or it is the first of its header, which has one."""
    before = _bytes_of(declaration.header)[: declaration.offset].decode()
    earlier, _, paragraph = before.rpartition("\n\n")
    is_first = not re.search(r"^(class|struct|enum|using) .*[{=]|^\w.*\(", earlier, re.M)
    return bool(re.search(r"^///", paragraph, re.M)) or (is_first and before.startswith("///"))


def read_promises(text):
    promises, headers = {}, frozenset()
    for line in text.splitlines():
        if line.startswith("["):
            headers = frozenset(line.strip("[]").split())
        elif line and not line.startswith("#"):
            promises[line] = headers
    return promises


def broken(promises, found):
    """The lines that `found` no longer keeps, in all their headers."""
    kept = {}
    for declaration, headers in found:
        for line in declaration.keeps:
            kept[line] = kept.get(line, frozenset()) | headers | {"extension.h"}
    return [line for line, headers in promises.items() if not headers <= kept.get(line, set())]


def record(build):
    promises = read_promises(PROMISED.read_text()) if PROMISED.exists() else {}
    with tempfile.TemporaryDirectory() as scratch:
        for declaration, headers in surface(copy_headers(build, scratch), build):
            promises[declaration.line] = promises.get(declaration.line, frozenset()) | headers
    sections = {}
    for line, headers in promises.items():
        sections.setdefault(f"\n[{' '.join(sorted(headers))}]\n", []).append(line + "\n")
    PROMISED.write_text(PREAMBLE + "".join(k + "".join(v) for k, v in sorted(sections.items())))


if __name__ == "__main__":
    record(Path(sys.argv[1]).resolve())

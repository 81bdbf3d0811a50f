"""What include/promised.txt promises is still there, and is described."""

import dataclasses
import re

import pytest
from cpp_surface import (
    PROMISED,
    ROOT,
    broken,
    copy_headers,
    declarations_in,
    is_documented,
    read_promises,
    surface,
)

BUILD = ROOT / "build"
PROMISES = read_promises(PROMISED.read_text())


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    return surface(copy_headers(BUILD, tmp_path_factory.mktemp("include")), BUILD)


def test_each_promised_declaration_is_in_its_headers_and_in_the_library(found):
    assert len(PROMISES) > 3000
    assert broken(PROMISES, found) == []


def test_a_promise_breaks_if_its_declaration_leaves_one_of_its_headers(found):
    moved = [(one, headers - {"lite.h"}) for one, headers in found]
    assert "hr::graph::load(const std::string& path) -> Graph" in broken(PROMISES, moved)


def test_each_promised_class_and_function_has_a_comment_or_is_in_the_manual(found):
    manual = (ROOT / "docs/cpp.md").read_text()
    promised = {one.name: one for one, _ in reversed(found) if one.keeps & PROMISES.keys()}

    def is_described_with_another(one):
        is_second_name = one.line == f"using {one.name}"
        return one.is_member or is_second_name or re.search("Options$|^hr::operator", one.name)

    own = [one for one in promised.values() if not is_described_with_another(one)]
    assert [one.name for one in own if not (is_documented(one) or one.name in manual)] == []


SMALL = """
namespace hr {
enum class Mode { fast, slow };
struct CutOptions { int width = 1; int height = 1; };
struct Base {};
class Source : public Base {
 public:
  virtual int size() const = 0;
  int cut(int edge, CutOptions options = {}) const;
};
}
"""
HARMLESS = {
    "slow }": "slow, exact }",
    "height = 1;": "height = 1; int depth = 1;",
    "int edge, CutOptions options = {}": "int edge = 0, CutOptions options = {}, bool more = false",
    "struct Base {};": "struct Base { int added(); };",
}
HARMFUL = {
    "fast, slow": "slow, fast",
    "int width = 1; int height = 1;": "int height = 1; int width = 1;",
    "int height = 1;": "",
    "int width": "double width",
    ", CutOptions options = {}": "",
    "options = {}": "options",
    "int edge,": "int edge, int more,",
    "int cut(": "int crop(",
    "{}) const;": "{});",
    ": public Base": "",
    " public:": " private:",
    "= 0;": "= 0; virtual int more() = 0;",
}


def test_additions_keep_a_promise_and_other_changes_break_it(tmp_path):
    # Each version has a namespace of its own, so that clang runs once.
    changes = [("", ""), *HARMLESS.items(), *HARMFUL.items()]
    texts = [SMALL.replace(*c).replace("hr {", f"hr::v{i} {{") for i, c in enumerate(changes)]
    (tmp_path / "small.h").write_text("".join(texts))
    versions = [[] for _ in changes]
    for one in declarations_in(["small.h"], tmp_path):
        space = one.name.split("::")[1]
        keeps = {line.replace(f"::{space}::", "::") for line in one.keeps}
        line = one.line.replace(f"::{space}::", "::")
        versions[int(space[1:])].append((dataclasses.replace(one, line=line, keeps=keeps), set()))
    promises = {one.line: {"extension.h"} for one, _ in versions[0]}
    breaking = [old for (old, _), now in zip(changes, versions) if broken(promises, now)]
    assert breaking == list(HARMFUL)

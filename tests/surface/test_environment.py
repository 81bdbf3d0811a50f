"""The variables that headrace reads are public names too."""

import re
from pathlib import Path

from headrace.utils import cpp_extension

ROOT = Path(__file__).parents[2]
PRODUCT = (
    "base cli collate datapipes lite loader plugins python sampler tensor_engine value workers"
)


def test_the_manual_lists_just_the_variables_that_the_code_names():
    files = [it for folder in PRODUCT.split() for it in (ROOT / folder).rglob("*")]
    code = "".join(it.read_text("utf-8") for it in files if it.suffix in (".cpp", ".h", ".py"))
    read = set(re.findall(r'"(HEADRACE_[A-Z_{}]+)"', code))
    read = {"HEADRACE_<NAME>_PLUGIN" if it.endswith("_PLUGIN") else it for it in read}
    page = (ROOT / "docs/reference/environment.md").read_text("utf-8")
    assert read == set(re.findall(r"^\| `(HEADRACE_\S+)`", page, re.MULTILINE))


def test_extensions_are_built_in_the_cache_unless_they_have_a_folder(monkeypatch):
    monkeypatch.setenv("HEADRACE_EXTENSIONS_DIR", "/own")
    monkeypatch.setenv("HEADRACE_CACHE", "/cache")
    monkeypatch.setenv("XDG_CACHE_HOME", "/xdg")
    assert cpp_extension.get_default_build_root() == "/own"
    monkeypatch.setenv("HEADRACE_EXTENSIONS_DIR", "")
    assert cpp_extension.get_default_build_root() == "/cache/extensions"
    monkeypatch.setenv("HEADRACE_CACHE", "")
    assert cpp_extension.get_default_build_root() == "/xdg/headrace/extensions"

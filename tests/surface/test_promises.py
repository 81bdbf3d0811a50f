"""The snapshot's check, on a small package that is changed in one way at a time."""

import importlib
import subprocess
import sys

import pytest
import record_surface
from public_names import public_names
from record_surface import broken_promises, text_of

SOURCE = """
from __future__ import annotations
import enum

__all__ = ["Base", "Mode", "Reader", "fetch", "read", "tools"]

class Mode(enum.Enum):
    FAST = 1
    EXACT = 2

class _Report:
    def total(self): ...

class _Closing:
    def close(self, wait=True): ...

class Base(RuntimeError):
    def reset(self): ...

class Reader(_Closing, Base):
    def __init__(self, path, /, size=8, **options):
        self.path = path
    def __len__(self): ...
    @property
    def name(self): ...
    @classmethod
    def open(cls, *paths): ...
    def report(self) -> _Report: ...

def read(source, count=1, mode=Mode.FAST, *, names=("a, b", ")")): ...

fetch = read
from . import tools

def __dir__():
    return __all__
"""
SNAPSHOT = """\
small: module
small.Base: class of <RuntimeError>
small.Base.reset()
small.Mode: class of <Enum>
small.Mode.EXACT: value
small.Mode.FAST: value
small.Reader: class of small.Base
small.Reader(path, /, size=8, **options)
small.Reader.__len__: special
small.Reader.close(wait=True)
small.Reader.name: property
small.Reader.open: static
small.Reader.open(*paths)
small.Reader.path: attribute
small.Reader.report()
small.Reader.report.return: class
small.Reader.report.return.total()
small.fetch = small.read
small.read(source, count=1, mode=FAST, *, names=('a, b', ')'))
small.tools: module
small.tools.LIMIT: value
"""


def write_package(folder, *changes):
    source = SOURCE
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert source.count(old) == 1
        source = source.replace(old, new)
    (folder / "small").mkdir(exist_ok=True)
    (folder / "small/__init__.py").write_text(source)
    (folder / "small/tools.py").write_text("__all__ = ['LIMIT']\nLIMIT = 3\n")


@pytest.fixture
def snapshot_after(tmp_path, monkeypatch):
    def snapshot(*changes):
        write_package(tmp_path, *changes)
        importlib.invalidate_caches()
        return text_of(public_names("small"))

    monkeypatch.syspath_prepend(tmp_path)
    yield snapshot
    del sys.modules["small"], sys.modules["small.tools"]


def test_the_snapshot_has_each_name_once(snapshot_after):
    assert snapshot_after() == record_surface.HEADER + SNAPSHOT


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ('"fetch", ', "", "small.fetch: it is gone"),
        ("    EXACT = 2\n", "", "small.Mode.EXACT: it is gone"),
        ("def reset", "def _reset", "small.Base.reset: it is gone"),
        ("def close", "def shut", "small.Reader.close: it is gone"),
        ("def __len__", "def _length", "small.Reader.__len__: it is gone"),
        ("def name", "def title", "small.Reader.name: it is gone"),
        ("self.path =", "self._path =", "small.Reader.path: it is gone"),
        ("def total", "def sum", "small.Reader.report.return.total: it is gone"),
        ("    @property\n", "", "small.Reader.name: it was a property and is a function"),
        ("    @classmethod\n", "", "small.Reader.open: it was a static and is a function"),
        ("(RuntimeError)", "", "small.Base: it no longer derives from <RuntimeError>"),
        ("(_Closing, Base)", "(_Closing)", "small.Reader.reset: it is gone"),
        ("count=1, ", "", "small.read: the argument count is gone"),
        ("count=1", "number=1", "small.read: the argument count is gone"),
        ("count=1", "start=0, count=1", "small.read: the argument count has moved"),
        ("mode=Mode.FAST, *", "*, mode=Mode.FAST", "small.read: the argument mode has moved"),
        ("/, size=8", "size=8, /", "the argument size can no longer be given by name"),
        ("count=1", "count", "small.read: the argument count has become required"),
        ("count=1", "count=2", "small.read: the default of count has changed from 1 to 2"),
        ("=Mode.FAST", "=Mode.EXACT", "the default of mode has changed from FAST to EXACT"),
        ('"a, b"', '"a, c"', "small.read: the default of names has changed"),
        ("wait=True", "wait=True, *, force", "the new argument force is required"),
        ("cls, *paths", "cls, root='', *paths", "the new argument root takes the first of *args"),
        ("cls, *paths", "cls", "small.Reader.open: *args is gone"),
        (", **options", "", "small.Reader: **kwargs is gone"),
        ("fetch = read", "def fetch(source): ...", "the argument count is gone"),
        ("    def __len__", "    def reset(self, hard): ...\n    def __len__", "hard is required"),
    ],
)
def test_a_change_that_breaks_programs_is_named(snapshot_after, old, new, reason):
    assert reason in "\n".join(broken_promises(SNAPSHOT, snapshot_after(old, new)))


@pytest.mark.parametrize(
    "changes",
    [
        ("    EXACT = 2\n", "    EXACT = 2\n    LAZY = 3\n"),
        ("wait=True", "wait=True, force=False"),
        ("*, names", "names"),
        ("(source,", "(source=None,"),
        ("self, path, /", "self, path"),
        ("self, path, /", "self, file, /"),
        (
            "class Base(RuntimeError)",
            "class Base(_Closing, RuntimeError)",
            "_Closing, Base",
            "Base",
        ),
        ("def read(", "def fetch(", "fetch = read", "read = fetch"),
    ],
)
def test_an_addition_changes_the_snapshot_and_breaks_nothing(snapshot_after, changes):
    current = snapshot_after(*changes)
    assert current != record_surface.HEADER + SNAPSHOT
    assert broken_promises(SNAPSHOT, current) == []


def test_a_docstring_is_a_things_own_or_that_of_the_method_it_overrides(snapshot_after):
    snapshot_after(
        *("    def reset(self): ...", '    "Base."\n    def reset(self): "Starts anew."'),
        *("    def __len__", "    def reset(self, hard=False): ...\n    def __len__"),
        *("def total(self): ...", 'def total(self): "total(self) -> int"'),
    )
    assert {it.path: it.doc for it in public_names("small") if it.doc} == {
        "small.Base": "Base.",
        "small.Base.reset": "Starts anew.",
        "small.Reader.reset": "Starts anew.",
    }


def test_each_overload_is_a_promise():
    both = "p: module\np.max(input)\np.max(input, dim, keepdim=False)\n"
    assert broken_promises(both, "p: module\np.max(input, dim=None, keepdim=False)\n") == []
    assert broken_promises(both, "p: module\np.max(input, dim, keepdim=False)\n") == [
        "p.max: the new argument dim is required"
    ]


def test_the_command_records_an_addition_but_drops_a_name_only_by_force(tmp_path):
    snapshot = tmp_path / "snapshot.txt"
    snapshot.write_text(SNAPSHOT)

    def record(*more):
        command = [sys.executable, "-B", record_surface.__file__, "--package", "small"]
        command += ["--snapshot", snapshot, *more]
        return subprocess.run(command, env={"PYTHONPATH": tmp_path}, capture_output=True, text=True)

    write_package(tmp_path, "wait=True", "wait=True, force=False")
    assert record().returncode == 0
    assert "close(wait=True, force=False)" in snapshot.read_text()

    write_package(tmp_path)
    refused = record()
    assert refused.returncode == 1
    assert "small.Reader.close: the argument force is gone" in refused.stderr
    assert "force=False" in snapshot.read_text()

    assert record("--force").returncode == 0
    assert snapshot.read_text() == record_surface.HEADER + SNAPSHOT

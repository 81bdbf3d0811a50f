"""What must hold for every public name of the package."""

import builtins
import difflib

import pytest
from public_names import public_modules, public_names, shown_by
from record_surface import SNAPSHOT, broken_promises, text_of


@pytest.fixture(scope="module")
def names():
    return public_names("headrace")


def test_no_name_or_argument_has_gone_or_changed(names):
    broken = broken_promises(SNAPSHOT.read_text(encoding="utf-8"), text_of(names))
    if broken:
        pytest.fail("\n".join(["These changes would break users' programs:", *broken]), False)


def test_every_name_and_argument_is_recorded(names):
    recorded, current = SNAPSHOT.read_text(encoding="utf-8"), text_of(names)
    if recorded != current:
        changes = difflib.unified_diff(recorded.splitlines(), current.splitlines(), n=0)
        advice = "If this is to be public for good, run scripts/record_surface.py:"
        pytest.fail("\n".join([advice, *(it for it in changes if it[1] == "h")]), False)


def test_every_name_has_a_docstring(names):
    # A constant or a plain attribute cannot have one, and a special method has Python's meaning.
    able = [it for it in names if it.kind not in ("alias", "value") and it.thing is not None]
    assert len(able) > 2500
    lacking = [it.path for it in able if not it.doc and not it.path.endswith("__")]
    assert not lacking, " ".join(lacking)


def test_every_module_lists_its_names_and_shows_no_others():
    modules = public_modules("headrace")
    assert [it.__name__ for it in modules if not hasattr(it, "__all__")] == []
    # `import *` must not hide Python's own names, nor import an optional partner.
    allowed = {f"{it.__name__}.{name}" for it in modules for name in (*it.__all__, *dir(builtins))}
    allowed |= {it.__name__ for it in modules}
    shown = {f"{it.__name__}.{name}" for it in modules for name in shown_by(it)}
    strays = " ".join(sorted(shown - allowed))
    assert not strays, f"Give their modules `__dir__ = __all__.copy`: {strays}"

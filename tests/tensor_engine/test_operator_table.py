"""What must hold for the whole table: every operator is tested, typed and documented."""

import builtins
import importlib
import pickle
import runpy
import sys
from pathlib import Path

import pytest

import headrace as hr

HERE = Path(__file__).parent
ROOT = HERE.parent.parent


def native_callables():
    methods = [it for it in vars(hr.Tensor).values() if isinstance(it, type(hr.Tensor.add))]
    return [*hr._C.functions.values(), *methods]


def test_every_public_operator_has_a_case(monkeypatch):
    monkeypatch.syspath_prepend(HERE)
    tested = set()
    for path in [*HERE.glob("test_ops_*.py"), HERE / "test_named_dimensions.py"]:
        module = importlib.import_module(path.stem)
        tested |= {c.name for c in getattr(module, "CASES", ())}
        tested |= {*getattr(module, "TESTED_BY_HAND", ())}
    operators = {it._operator for it in native_callables()} - {None}
    assert len(operators) >= 250
    assert sorted(operators - {name.removesuffix("_") for name in tested}) == []


def test_every_callable_has_a_docstring_and_pickles_by_name():
    for it in native_callables():
        assert it.__doc__.startswith(it.__name__ + "(")
        assert it.__doc__.rstrip().endswith(".")
        assert pickle.loads(pickle.dumps(it)) is it


def test_importing_everything_hides_no_builtin():
    names = {}
    exec("from headrace import *; from headrace.special import *", names)
    assert {"zeros", "Tensor", "matmul", "expit"} <= names.keys()
    assert names.keys() & vars(builtins).keys() == set()
    assert hr.sum(hr.abs(hr.tensor([-1, 2]))).item() == 3


def test_the_stubs_and_the_manual_are_current(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["describe_operators.py", "--check"])
    runpy.run_path(str(ROOT / "scripts/describe_operators.py"), run_name="__main__")


RIGHT = """
import headrace as hr
x = hr.zeros(2, 3, dtype=hr.float64) + 1
values, indices = x.max(dim=1)
y: hr.Tensor = hr.cat([x, 2 * x]).sum((0, 1), keepdim=True).float()[0, ..., None]
rows: int = x.shape[0] + x.size(1) + hr.sort(x).values.numel()
same: bool = hr.equal(x, hr.special.expit(x.T @ x))
z: hr.Tensor = hr.max(x, x).requires_grad_()
"""
WRONG = [
    'hr.zeros("two")',
    "hr.add(x)",
    "x.sum(dimension=0)",
    "x.no_such_method()",
    "text: str = x.view(-1)",
    "hr.sort(x).largest",
    'x + "one"',
]


def test_mypy_accepts_a_right_program_and_rejects_each_wrong_line(tmp_path, monkeypatch):
    from mypy import api

    program = tmp_path / "program.py"
    program.write_text(RIGHT + "\n".join(WRONG))
    monkeypatch.chdir(ROOT)
    report, _, _ = api.run([str(program), "--cache-dir", str(tmp_path / "cache")])
    errors = [line.split(":") for line in report.splitlines() if ": error:" in line]
    first = RIGHT.count("\n") + 1
    expected = {("program.py", first + i) for i in range(len(WRONG))}
    assert {(Path(error[0]).name, int(error[1])) for error in errors} == expected, report


def test_the_harness_notices_a_wrong_value_dtype_error_or_gradient():
    import torch

    from support.operators import agree, t

    for wrong in (
        lambda lib, x: x + (0 if lib is torch else 1e-6),
        lambda lib, x: x if lib is torch else x.float(),
        lambda lib, x: x[9 if lib is torch else 0],
        lambda lib, x: x * (x if lib is torch else x.detach()),
        lambda lib, x: x * x if lib is torch else 2 * x * x.detach() - x.detach() ** 2,
    ):
        with pytest.raises(pytest.fail.Exception, match="1 failures"):
            agree(wrong, t(3))


def test_an_open_dtype_is_that_of_out():
    large = hr.full((4,), 60_000, dtype=hr.float16)
    assert hr.sum(large, 0, out=hr.empty(())).item() == 240_000
    assert hr.cumsum(large, 0, out=hr.empty(4)).tolist() == [60_000, 120_000, 180_000, 240_000]
    assert hr.full((1,), 0.1, out=hr.empty(1, dtype=hr.float64)).item() == 0.1
    assert hr.ones(2, out=hr.empty(2, dtype=hr.int8)).tolist() == [1, 1]


def test_an_empty_view_that_is_out_grows_from_its_own_place():
    x = hr.zeros(6)
    hr.neg(hr.ones(2), out=x[3:3])
    assert x.tolist() == [0, 0, 0, -1, -1, 0]

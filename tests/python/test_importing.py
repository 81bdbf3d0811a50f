"""What importing headrace brings into a process, and what it shows to the others there."""

import re
import subprocess
import sys

import pytest

import headrace as hr


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_importing_and_collating_load_neither_torch_nor_numpy_nor_pillow():
    program = """
import sys, headrace as hr
assert hr.default_collate([{"a": 1, "b": "x"}] * 2)["a"].shape == (2,)
print(sorted({"torch", "numpy", "PIL"} & sys.modules.keys()))
"""
    assert output_of(sys.executable, "-c", program) == "[]\n"


@pytest.mark.parametrize("order", ["headrace, torch", "torch, headrace"])
def test_headrace_and_torch_work_and_exit_in_either_import_order(order):
    program = f"""
import {order}
batch = headrace.default_collate([torch.ones(64)] * 64)
kept = torch.from_dlpack(batch), headrace.from_dlpack(torch.ones(3))
print((kept[0] @ kept[0]).sum().item())
"""
    assert float(output_of(sys.executable, "-c", program)) == 64**3


def test_the_extension_exports_only_its_entry_point_and_its_own_namespace():
    symbols = output_of("nm", "--dynamic", "--defined-only", "--just-symbols", hr._C.__file__)
    ours = re.compile(r"_Z(T[ISV]|Z|GVZ)?NK?2hr")
    assert [name for name in symbols.split() if not ours.match(name)] == ["PyInit__C"]

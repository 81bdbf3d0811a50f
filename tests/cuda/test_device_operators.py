"""The operator tests of tests/tensor_engine, on the device. See `support.on_device`.

`-k "test_operator and sorting"` picks a family, and `-k sorting-topk` one operator.
"""

import functools
import importlib
import sys
import types
from pathlib import Path

import pytest
import torch

import headrace as hr
from support import on_device
from support.operators import t

ENGINE_TESTS = Path(__file__).parent.parent / "tensor_engine"
sys.path.append(str(ENGINE_TESTS))
FAMILIES = {
    path.stem.removeprefix("test_ops_"): importlib.import_module(path.stem)
    for path in sorted(ENGINE_TESTS.glob("test_ops_*.py"))
}

# Few kernels serve all the cases of these, so that CI can afford them.
EVERY_CASE = {"indexing", "losses", "norms", "reductions", "sorting", "sparse"}

# Otherwise any of the writes to one element may be the one that stays.
ORDERED = {"index_copy", "index_put", "put", "scatter"}

# It switches autocast on for the CPU alone.
HOST_ONLY = {"test_autocast_computes_losses_in_float32"}


def is_for_the_host(c):
    """As in PyTorch, the places to split at must be on the CPU."""
    return c.name == "tensor_split" and isinstance(c.args[1], torch.Tensor)


def usual_depth(family):
    return "cases" if family in EVERY_CASE else "sample"


@pytest.mark.parametrize(
    ("family", "name"),
    [
        (family, name)
        for family, module in FAMILIES.items()
        for name in dict.fromkeys(c.name for c in getattr(module, "CASES", ()))
    ],
)
def test_operator(family, name):
    cases = [c for c in FAMILIES[family].CASES if c.name == name and not is_for_the_host(c)]
    with on_device.deterministic(name.removesuffix("_") in ORDERED):
        on_device.check_operator(cases, on_device.depth_for(usual_depth(family)))


def rerun(test, family):
    """A copy of a test that calls `agree`, for which that compares the device with the CPU."""
    depth = "cases" if family == "sparse" else "all"
    names = test.__globals__ | {"agree": functools.partial(on_device.agree, depth=depth)}
    copy = types.FunctionType(test.__code__, names, None, test.__defaults__, test.__closure__)
    copy.pytestmark = list(getattr(test, "pytestmark", ()))
    return copy if family == "sparse" else pytest.mark.long(copy)


globals().update(
    (f"test_{family}_{name.removeprefix('test_')}", rerun(test, family))
    for family, module in FAMILIES.items()
    for name, test in vars(module).items()
    if name.startswith("test_") and "agree" in test.__code__.co_names and name not in HOST_ONLY
)


def test_the_harness_notices_a_wrong_value_device_error_or_gradient():
    for wrong in (
        lambda lib, x: x + (1e-3 if x.is_cuda else 0),
        lambda lib, x: x.cpu(),
        lambda lib, x: x[0 if x.is_cuda else 9],
        lambda lib, x: x * (x.detach() if x.is_cuda else x),
    ):
        with pytest.raises(pytest.fail.Exception, match="1 failures"):
            on_device.agree(wrong, t(3), depth="cases")
    assert hr.ones(1).device.type == "cpu"

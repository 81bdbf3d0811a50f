"""A tensor's text against PyTorch's."""

import math
import random

import pytest
import torch

import headrace as hr
from support.operators import ALL, to_headrace

OPTIONS = [
    {"profile": "default"},
    {"profile": "short", "threshold": 10},
    {"profile": "default", "precision": 1, "linewidth": 30, "sci_mode": True},
    {"profile": "default", "threshold": 5, "edgeitems": 1, "sci_mode": False},
]


@pytest.fixture(autouse=True)
def default_options():
    yield
    for lib in (hr, torch):
        lib.set_printoptions(profile="default")


def assert_same_text(ours, theirs):
    assert repr(ours) == repr(theirs).replace("torch.", "headrace.")


def test_random_tensors_print_as_in_torch():
    draw, generator = random.Random(0), torch.Generator().manual_seed(0)
    for _ in range(400):
        options = draw.choice(OPTIONS)
        shape = draw.choice(
            [(), (1,), (30,), (2, 7), (7, 1, 3), (2, 2, 2, 2), (0,), (2, 0), (1001,)]
        )
        dtype = getattr(torch, draw.choice(ALL))
        wide = torch.complex128 if dtype.is_complex else torch.float64
        x = torch.randn(shape, dtype=wide, generator=generator) * 10 ** draw.choice([-6, 0, 2, 9])
        if not dtype.is_complex and draw.random() < 0.3:
            x = x.round()
        if x.numel() and draw.random() < 0.3:
            x.view(-1)[0] = draw.choice([math.nan, math.inf, -math.inf, -0.0])
        for lib in (hr, torch):
            lib.set_printoptions(**options)
        # The longer name of the library could move the dtype to the next line.
        ours, theirs = repr(to_headrace(x.to(dtype))), repr(x.to(dtype))
        assert ours.split("dtype")[0].rstrip() == theirs.split("dtype")[0].rstrip()
        assert ours.replace("headrace", "torch").split() == theirs.split()


def test_the_text_says_what_the_numbers_do_not():
    for make in (
        lambda lib: lib.ones(2, requires_grad=True),
        lambda lib: lib.ones(13, requires_grad=True),
        lambda lib: lib.zeros(0, 3, dtype=lib.int64),
        lambda lib: type("Own", (lib.Tensor,), {})([[1, 2], [3, 4]]),
    ):
        assert_same_text(make(hr), make(torch))
    assert repr(hr.ones(1, requires_grad=True) * 2).startswith("tensor([2.], grad_fn=<MulBackward")
    assert str(hr.ones(1, names=["N"])) == "tensor([1.], names=('N',))"
    assert f"{hr.tensor(0.5):.2f} {hr.tensor([1])}" == "0.50 tensor([1])"

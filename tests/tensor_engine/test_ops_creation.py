"""New tensors, against PyTorch's."""

import itertools

import pytest
import torch

import headrace as hr
from support.operators import ALL, KINDS, agree, assert_same, case, t, table

ONE = ("float32",)
DTYPES = [getattr(torch, name) for name in ALL]
NUMBERS = DTYPES[1:-2]
LAYOUTS = ("contiguous", "transposed", "gaps", "expanded", "channels_last")


def made(name, /, *args, **kwargs):
    return case(name, *args, dtypes=ONE, **kwargs)


def likes(name, *args):
    return [
        case(name, t(2, 3), *args),
        made(name, t(), *args, dtype=torch.int16),
        *(made(name, t(2, 3, 4, 5, layout=layout), *args, strides=True) for layout in LAYOUTS),
        made(name, t(2, 3, 4, 5), *args, memory_format=torch.channels_last, strides=True),
        made(name, t(2, 3), *args, memory_format=torch.channels_last, error=RuntimeError),
    ]


CASES = [
    *(made(name, (2, 3), dtype=dtype) for name in ("zeros", "ones") for dtype in DTYPES),
    *(made("zeros", size) for size in [(), (0, 3), (70_000,), (1,) * 9]),
    made("zeros", 2, 3),
    made("zeros", (2, -1), error=RuntimeError),
    made("zeros", (2**40, 2**40), error=RuntimeError),
    *(made("full", (2, 3), value) for value in (True, 7, 1.5, 2j, float("nan"))),
    *(made("full", (5,), 3, dtype=dtype) for dtype in DTYPES),
    made("full", (2,), 300, dtype=torch.uint8, error=RuntimeError),
    made("scalar_tensor", 3),
    made("scalar_tensor", 2**60 + 1, dtype=torch.int64),
    *likes("zeros_like"),
    *likes("ones_like"),
    *likes("full_like", 3),
    case("new_zeros", t(2), (3, 1)),
    case("new_ones", t(2), (3,)),
    made("new_ones", t(2), (), dtype=torch.int8),
    case("new_full", t(2), (2, 2), 5),
    *(made("arange", 7, dtype=dtype) for dtype in NUMBERS),
    *(
        made("arange", *args)
        for args in [(0,), (2.5,), (2, 9), (9, 2, -3), (0, 1, 0.1), (1, -1, -0.3), (70_001,)]
    ),
    made("arange", 2**62, 2**62 + 5, 2),
    made("arange", 0, 5, 0, error=RuntimeError),
    made("arange", 5, 0, error=RuntimeError),
    made("arange", 0, float("inf"), error=RuntimeError),
    made("arange", 0, 1e30, error=RuntimeError),
    *(made("linspace", 0, 12, 5, dtype=dtype) for dtype in DTYPES[1:]),
    *(made("linspace", -1.5, 2, steps) for steps in (0, 1, 2, 7, 1000)),
    made("linspace", 1j, 2, 4),
    made("linspace", 0, 1, -1, error=RuntimeError),
    made("logspace", -2, 2, 9),
    made("logspace", 0, 5, 6, 2.0, dtype=torch.int64),
    made("logspace", 0, 1j, 3),
    *(made("eye", 3, dtype=dtype) for dtype in DTYPES),
    *(made("eye", n, m) for n, m in [(2, 4), (4, 2), (0, 3), (1, 1)]),
    made("eye", -1, error=RuntimeError),
    *(
        made(name, rows, columns, offset)
        for name in ("tril_indices", "triu_indices")
        for rows, columns, offset in itertools.product((0, 1, 3, 6), (0, 1, 4), range(-7, 6, 1))
    ),
    made("tril_indices", 3, 3, dtype=torch.int32),
    made("triu_indices", -1, 3, error=RuntimeError),
    case("meshgrid", [t(2), t(), t(3)], indexing="ij", dtypes=KINDS),
    case("meshgrid", t(2), t(3), t(4), indexing="xy", dtypes=KINDS, forms=("function",)),
    made("meshgrid", [t(2, 2)], indexing="ij", error=RuntimeError),
    made("meshgrid", [t(2)], indexing="ji", error=RuntimeError),
    case("cartesian_prod", t(2), t(3), t(2), dtypes=KINDS),
    made("cartesian_prod", t(2)),
    made("cartesian_prod", t(2), t(0)),
]
test_operator = table(CASES)
TESTED_BY_HAND = ["empty", "empty_strided", "empty_like", "new_empty", "new_empty_strided"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_unset_tensors_have_pytorchs_layout(layout):
    def unset(lib, x):
        tensors = [
            lib.empty(2, 0, 3),
            lib.empty((2, 3, 4, 5), dtype=lib.int8, memory_format=lib.channels_last),
            lib.empty_strided((2, 3), (1, 5)),
            lib.empty_like(x),
            x.new_empty((3, 2)),
            x.new_empty_strided((3, 2), (7, 2)),
        ]
        return [tensor.zero_() for tensor in tensors]

    agree(unset, t(2, 3, 4, 5, layout=layout), strides=True, gradients=0)


def test_out_gives_the_dtype():
    out = hr.zeros(0, dtype=hr.int16)
    assert_same(hr.ones(3, out=out), torch.ones(3, dtype=torch.int16))


def test_a_new_tensor_can_be_a_leaf():
    for x in hr.zeros(2, requires_grad=True), hr.eye(2, requires_grad=True):
        assert x.requires_grad
        assert x.is_leaf
        assert not hr.ones_like(x).requires_grad

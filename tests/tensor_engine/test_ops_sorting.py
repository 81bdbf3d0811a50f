"""Sorting, order statistics, searches and counts, against PyTorch."""

import math

import numpy as np
import torch

import headrace as hr
from support.operators import FLOATS, INTS, REAL, assert_same, case, t, table, to_headrace

DOUBLE = ("float64",)
FEW = ("int64", "float32", "float64")
WIDE = ("float32", "float64")
NUMBERS = INTS + FLOATS
NAN = math.nan

# PyTorch leaves the choice among equal elements open, so these have none.
DISTINCT = t(values=[[5.0, 1, 9, 3, 7, 0], [2, 8, 4, 6, 11, 10], [17, 12, 15, 13, 16, 14]])
HOLES = t(values=[[5.0, NAN, 9, 3], [2, 8, 4, 6], [NAN, 1, 7, -math.inf]])
REPEATS = t(values=[[3.0, 1, 1], [0, 2, 2], [3, 1, 1], [3, 1, 1], [0, 2, 1]])
STEPS = t(values=[1.0, 3, 3, 5, 9])

CASES = [
    *(
        c
        for name in ("sort", "argsort")
        for c in [
            case(name, t(3, 40), stable=True, dtypes=REAL),
            case(name, t(40, 3, special=True), dim=0, descending=True, stable=True, dtypes=REAL),
            case(name, t(300, special=True), stable=True, dtypes=FLOATS, gradients=0),
            case(name, t(3, 4, 5, layout="transposed"), 1, True, dtypes=DOUBLE),
            case(name, t(), dtypes=FEW),
            case(name, t(3, 0), dtypes=FEW),
            case(name, t(3), 1, dtypes=DOUBLE, error=IndexError),
        ]
    ),
    case("msort", t(5, 3), dtypes=REAL),
    case("topk", DISTINCT, 2, dtypes=NUMBERS),
    case("topk", DISTINCT, 2, 0, False, dtypes=FEW),
    case("topk", DISTINCT, 0, dtypes=FEW),
    case("topk", HOLES, 2, dtypes=FLOATS),
    case("topk", t(2, 700), 5, dtypes=WIDE),
    case("topk", t(), 1, dtypes=FEW),
    case("topk", DISTINCT, 7, dtypes=DOUBLE, error=RuntimeError),
    case("kthvalue", DISTINCT, 2, dtypes=NUMBERS),
    case("kthvalue", HOLES, 3, 0, True, dtypes=FLOATS),
    case("kthvalue", t(5000), 3000, dtypes=DOUBLE),
    case("kthvalue", t(), 1, dtypes=FEW),
    case("kthvalue", DISTINCT, 0, dtypes=DOUBLE, error=RuntimeError),
    *(
        c
        for name in ("median", "nanmedian")
        for c in [
            case(name, t(4, 5), dtypes=NUMBERS),
            case(name, REPEATS, dtypes=DOUBLE),
            case(name, HOLES, dtypes=FLOATS),
            case(name, t(0), dtypes=WIDE, gradients=0),
            case(name, t(3, 6), 1, dtypes=NUMBERS),
            case(name, HOLES, 0, True, dtypes=FLOATS),
            case(name, t(values=[NAN, NAN]), 0, dtypes=DOUBLE),
            case(name, t(), 0, dtypes=FEW),
            case(name, t(3, 0), 1, dtypes=DOUBLE, error=IndexError),
        ]
    ),
    case("mode", REPEATS, dtypes=REAL),
    case("mode", REPEATS, 0, True, dtypes=FEW),
    case("mode", DISTINCT, dtypes=FEW),
    case("mode", t(), dtypes=FEW),
    *(
        c
        for name in ("quantile", "nanquantile")
        for c in [
            case(name, t(4, 5), 0.3, dtypes=WIDE),
            case(name, t(4, 5), t(3, low=0, high=1), keepdim=True, dtypes=WIDE),
            case(name, t(2, 5, 3), t(4, low=0, high=1), 1, dtypes=WIDE),
            case(name, t(), 0.5, 0, dtypes=WIDE),
            case(name, HOLES, 0.8, 1, True, dtypes=WIDE, gradients=0),
            *(
                case(name, t(3, 6), 0.5, 1, interpolation=how, dtypes=WIDE)
                for how in ("lower", "higher", "midpoint", "nearest")
            ),
            case(name, t(3), 1.5, dtypes=DOUBLE, error=RuntimeError),
            case(name, t(3), 0.5, interpolation="cubic", dtypes=DOUBLE, error=RuntimeError),
            case(name, t(0), 0.5, dtypes=DOUBLE, error=RuntimeError),
        ]
    ),
    *(
        case(name, x, gradients=0, **options)
        for name in ("unique", "unique_consecutive")
        for everything in [{"return_inverse": True, "return_counts": True}]
        for x, options in [
            (REPEATS, {"dtypes": REAL}),
            (REPEATS, {"return_counts": True, "dtypes": FEW}),
            (t(7, 9, low=0, high=4), {**everything, "dtypes": REAL}),
            (REPEATS, {**everything, "dim": 0, "dtypes": REAL}),
            (t(2, 9, 1, low=0, high=1), {**everything, "dim": -2, "dtypes": FEW}),
            (t(), {**everything, "dtypes": FEW}),
            (t(0), {**everything, "dtypes": FEW}),
        ]
    ),
    *(
        case("searchsorted", STEPS, t(3, 9, low=0, high=10), dtypes=NUMBERS, **options)
        for options in ({}, {"right": True}, {"side": "right", "out_int32": True})
    ),
    case("searchsorted", STEPS, 3, dtypes=FEW),
    case("searchsorted", STEPS, 3.5, dtypes=FEW),
    case("searchsorted", STEPS, t(30, special=True), dtypes=WIDE),
    case("searchsorted", t(0), t(3), dtypes=FEW),
    case("searchsorted", t(values=[[1, 2, 3], [0, 5, 6]]), t(2, 4, low=0, high=7), dtypes=FEW),
    case("searchsorted", t(values=[2, 0, 1]), t(9), sorter=torch.tensor([1, 2, 0]), dtypes=FEW),
    case("searchsorted", t(2, 3), t(3, 3), dtypes=DOUBLE, error=RuntimeError),
    case("searchsorted", STEPS, t(3), side="left", right=True, dtypes=DOUBLE, error=RuntimeError),
    case("bucketize", t(3, 9, low=0, high=10), STEPS, dtypes=NUMBERS),
    case("bucketize", 3, STEPS, right=True, dtypes=FEW),
    case("bucketize", t(3), t(2, 2), dtypes=DOUBLE, error=RuntimeError),
    case("isin", REPEATS, STEPS, dtypes=NUMBERS),
    case("isin", HOLES, t(values=[NAN, 4.0, 9]), invert=True, dtypes=WIDE),
    case("isin", REPEATS, 3, dtypes=FEW),
    case("isin", 3, STEPS, dtypes=FEW),
    case("isin", REPEATS, t(0), dtypes=FEW),
    case("bincount", t(30, low=0), dtypes=INTS),
    case("bincount", t(30, low=0, dtype="int32"), t(30), 20, dtypes=FEW),
    case("bincount", t(0), minlength=3, dtypes=("int64",)),
    case("bincount", t(values=[1, -1]), dtypes=("int64",), error=RuntimeError),
    case("histc", t(200), 7, dtypes=WIDE),
    case("histc", t(20, 10, special=True), 8, -1, 1, dtypes=WIDE),
    case("histc", t(values=[2.0, 2]), 4, dtypes=WIDE),
    case("histc", t(0), 4, dtypes=WIDE),
    case("histc", HOLES, dtypes=DOUBLE, error=RuntimeError),
    case("histc", t(3), 0, dtypes=DOUBLE, error=RuntimeError),
]
test_operator = table(CASES)


def test_long_lines_sort_stably_with_nan_last():
    numbers = np.random.default_rng(0)
    for dtype in "int8", "int32", "int64", "float32", "float64":
        array = numbers.integers(-100, 100, (3, 20_000)).astype(dtype)
        if dtype.startswith("float"):
            array[:, ::97] = [[NAN], [-NAN], [-0.0]]
        elif dtype != "int8":
            array[:, ::97] = [[np.iinfo(dtype).min], [np.iinfo(dtype).max], [0]]
        x = hr.from_numpy(array)
        assert np.array_equal(x.argsort().numpy(), array.argsort(kind="stable"))
        theirs = torch.from_numpy(array)
        assert_same(x.sort(descending=True), theirs.sort(descending=True, stable=True))
        assert_same(x.nanmedian(1).values, theirs.nanmedian(1).values)


def test_topk_takes_the_first_of_equal_elements():
    x = torch.randint(5, (4, 900), generator=torch.Generator().manual_seed(0))
    for k in 3, 400:
        order = x.argsort(descending=True, stable=True)[:, :k]
        assert_same(to_headrace(x).topk(k).indices, order)

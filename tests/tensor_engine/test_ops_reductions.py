"""Reductions and scans, against PyTorch."""

import itertools
import math
import random

import numpy as np
import pytest
import torch

import headrace as hr
from support.operators import (
    ALL,
    COMPLEX,
    FLOATS,
    INTS,
    KINDS,
    REAL,
    agree,
    assert_same,
    case,
    t,
    table,
    to_headrace,
)

DOUBLE = ("float64",)
SINGLE = ("float32",)
INEXACT = FLOATS + COMPLEX
NAN = math.nan


def along(name, *, dtypes=ALL, **options):
    """The usual cases of an operator of a tensor and one dimension."""
    few = {**options, "dtypes": tuple(d for d in dtypes if d in KINDS)}
    brief = {**options, "dtypes": SINGLE, "gradients": 0}
    return [
        case(name, t(3, 5, 4), 1, dtypes=dtypes, **options),
        case(name, t(2, 7), -1, **few),
        case(name, t(), 0, **few),
        case(name, t(0, 3), 1, **few),
        case(name, t(3, 4, 5, layout="transposed"), 0, **brief),
        case(name, t(3, 4, layout="gaps"), 1, **brief),
        case(name, t(3, 4, layout="expanded"), 1, **brief),
        case(name, t(19, 21, special=True), 0, **brief),
        case(name, t(21, 19, special=True), 1, **brief),
        case(name, t(2, 3), 2, error=IndexError, **brief),
    ]


def reducing(name, *, dtypes=ALL, several=True, **options):
    few = {**options, "dtypes": tuple(d for d in dtypes if d in KINDS)}
    cases = [
        *along(name, dtypes=dtypes, **options),
        case(name, t(3, 7), **few),
        case(name, t(3, 4, 2), 1, keepdim=True, **few),
    ]
    if several:
        cases += [
            case(name, t(2, 3, 4, 3, layout="channels_last"), (0, -1), **few),
            case(name, t(2, 3), (1, -1), dtypes=SINGLE, error=RuntimeError),
        ]
    return cases


TIES = t(values=[[1.0, 3, 3, 0], [2, 2, 0, 0], [1, 3, 0, 2]])
ZEROS = t(values=[[2.0, 0, 3, 4, 5], [0, 2, 0, 3, 1], [1, 2, 3, 4, 0], [1, 2, 3, 4, 5]])
HOLES = t(values=[[1.0, NAN, 3], [4, 5, NAN]])

CASES = [
    *reducing("sum"),
    case("sum", t(3, 0), 1),
    case("sum", t(3, 4), (), dtypes=DOUBLE),
    *(case("sum", t(3, 4, low=0), 0, dtype=d) for d in (torch.float64, torch.int8, torch.bool)),
    *reducing("nansum", dtypes=REAL, gradients=1),
    case("nansum", HOLES, 1, dtypes=FLOATS, gradients=1),
    *reducing("mean"),
    case("mean", t(3, 0), 1, dtypes=FLOATS),
    case("mean", t(0), dtypes=FLOATS),
    case("mean", t(3, 4), dtype=torch.float64, dtypes=INTS + FLOATS),
    *reducing("nanmean", dtypes=FLOATS, gradients=1),
    case("nanmean", HOLES, 0, dtypes=FLOATS, gradients=1),
    *reducing("prod", several=False),
    case("prod", t(3, 0), 1),
    case("prod", ZEROS, 1, dtypes=KINDS),
    case("prod", t(values=[[2.0, 0], [3, 4]]), dtypes=KINDS),
    *(c for name in ("all", "any") for c in reducing(name)),
    *(case(name, ZEROS, dim) for name in ("all", "any") for dim in (0, 1, ())),
    *(case(name, t(3, 0), 1) for name in ("all", "any")),
    *along("count_nonzero"),
    case("count_nonzero", ZEROS),
    case("trace", t(3, 4), dtypes=INTS + INEXACT),
    case("trace", t(3), dtypes=SINGLE, error=RuntimeError),
    *(
        c
        for name in ("max", "min", "amax", "amin", "argmax", "argmin")
        for c in [
            *reducing(name, dtypes=REAL, several=name in ("amax", "amin")),
            case(name, TIES, dtypes=DOUBLE),
            case(name, TIES, 0, dtypes=DOUBLE),
            case(name, TIES, 1, dtypes=DOUBLE),
            case(name, t(40, special=True), dtypes=FLOATS, gradients=0),
            case(name, t(3, 0), 1, dtypes=SINGLE, error=IndexError),
            case(name, t(3), dtypes=("float32", *COMPLEX)),
        ]
    ),
    *(case(name, t(0), dtypes=SINGLE, error=RuntimeError) for name in ("max", "min", "amax")),
    case("argmax", t(0), dtypes=SINGLE, error=IndexError),
    case("argmax", t(2, 3), keepdim=True, dtypes=SINGLE),
    *(case(name, t(3, 4), t(4), dtypes=REAL) for name in ("max", "min")),
    case("aminmax", t(3, 4), dtypes=REAL),
    case("aminmax", t(3, 4), dim=1, keepdim=True, dtypes=REAL),
    *(
        c
        for name in ("var", "std", "var_mean", "std_mean")
        for c in [
            # Beside an infinity, PyTorch's running mean is NaN where its own `mean` is not.
            *(
                c
                for c in reducing(name, dtypes=INEXACT)
                if c.args[0] != t() and not (c.args[0].special and name.endswith("mean"))
            ),
            case(name, t(), 0, dtypes=DOUBLE, gradients=1),
            case(name, t(3, 4), unbiased=False, dtypes=DOUBLE),
            case(name, t(3, 4), False, dtypes=DOUBLE),
            case(name, t(3, 4), 1, False, True, dtypes=DOUBLE),
            case(name, t(3, 4), 1, correction=1.5, dtypes=DOUBLE),
            case(name, t(3, 4), 1, correction=5, dtypes=SINGLE),
            case(name, HOLES, 0, dtypes=SINGLE),
            case(name, t(3, 0), 1, dtypes=SINGLE),
            case(name, t(3), dtypes=("int64",), error=RuntimeError),
        ]
    ),
    case("std", t(values=[[1.0, 1], [1, 2]]), 1, dtypes=DOUBLE, gradients=1),
    case("var", t(500, low=1e4, high=1e4 + 1), dtypes=SINGLE),
    *(
        c
        for p in (2, 1, 0, 3, 0.5, -1, math.inf, -math.inf, "fro")
        for c in [
            case("norm", t(3, 4), p, dtypes=INEXACT),
            case("norm", t(3, 4, 2), p, (0, 2), True, dtypes=DOUBLE),
            case("norm", ZEROS, p, 1, dtypes=DOUBLE, gradients=1 if p != -1 else 0),
        ]
    ),
    case("norm", t(values=[0.0, 0]), dtypes=DOUBLE, gradients=1),
    case("norm", t(3, 4), dim=1, dtype=torch.float64, dtypes=SINGLE),
    case("norm", t(3), dtypes=("int64",), error=RuntimeError),
    *(case("dist", t(3, 4), t(4), p, dtypes=INEXACT) for p in (2, 1, 3.5)),
    *(
        c
        for name in ("softmax", "log_softmax")
        for c in [
            *along(name, dtypes=FLOATS),
            case(name, t(2, 5000, low=-90, high=90), 1, dtypes=("float32", "float64")),
            case(name, t(values=[[-math.inf, 1, 2], [-math.inf] * 3]), 1, dtypes=SINGLE),
            case(name, t(3, 4), 1, dtype=torch.float64, dtypes=("int64", "float32")),
        ]
    ),
    *along("logsumexp"),
    case("logsumexp", t(3, 4, 2, low=500, high=900), (0, 2), True, dtypes=DOUBLE),
    case("logsumexp", t(3, 0), 1, dtypes=DOUBLE),
    *(
        c
        for name in ("cumsum", "cumprod")
        for c in along(name, forms=("function", "method", "out"))
    ),
    *(case(name, t(3, 4), 0, dtypes=("int32", "float64")) for name in ("cumsum", "cumprod")),
    *(case(name, t(3, 0), 1, dtypes=DOUBLE) for name in ("cumsum", "cumprod")),
    case("cumsum", t(3, 4), 1, dtype=torch.float64, dtypes=("int8", "float32")),
    *(case("cumprod", ZEROS, dim, dtypes=("float64", "complex128")) for dim in (0, 1)),
    *(c for name in ("cummax", "cummin") for c in along(name, dtypes=REAL)),
    *(case(name, TIES, 1, dtypes=DOUBLE) for name in ("cummax", "cummin")),
    *along("logcumsumexp", dtypes=INEXACT, gradients=1),
    case("logcumsumexp", t(9, low=-800, high=800), 0, dtypes=DOUBLE, gradients=1),
    case("diff", t(3, 5)),
    *(case("diff", t(3, 4), n, 0, dtypes=KINDS) for n in (0, 2, 7)),
    case("diff", t(3, 4), prepend=t(3, 1), append=t(3, 2), dtypes=KINDS),
    case("diff", t(), dtypes=SINGLE, error=RuntimeError),
    case("trapezoid", t(3, 5), dtypes=KINDS),
    case("trapezoid", t(3, 5), dx=0.25, dim=0, dtypes=KINDS),
    case("trapezoid", t(values=[1, 200, 200, 3]), dtypes=("uint8",)),
    case("trapezoid", t(3, 0), dtypes=DOUBLE),
    case("trapezoid", t(3, 5), t(3), dim=0, dtypes=KINDS),
    case("trapezoid", t(2, 3, 5), t(3, 5), dtypes=KINDS),
    case("trapezoid", t(3, 5), t(4), dtypes=SINGLE, error=RuntimeError),
]
test_operator = table(CASES)


def test_cumsum_backward_on_zero_elements_is_an_empty_gradient():
    for shape, dim in ((0,), 0), ((3, 0), 1), ((3, 0), 0):
        x = hr.zeros(shape, requires_grad=True)
        x.cumsum(dim).sum().backward()
        assert tuple(x.grad.shape) == shape


def test_the_second_derivative_of_logcumsumexp_is_that_of_its_definition():
    def running(lib, x):
        return x.logcumsumexp(1) if lib is hr else x.exp().cumsum(1).log()

    agree(running, t(2, 7))


def random_layouts(count):
    """Arrays whose sizes straddle the lengths of pieces, chunks and vectors."""
    chooser, numbers = random.Random(0), np.random.default_rng(0)
    sizes = [1, 2, 3, 7, 16, 17, 65, 128, 129, 300, 1025, 2049, 4500]
    while count:
        shape = chooser.choices(sizes, k=chooser.randint(1, 4))
        if math.prod(shape) < 200_000:
            count -= 1
            dtype = chooser.choice(["uint8", "int16", "int32", "int64", "float32", "float64"])
            array = numbers.integers(0, 50, shape).astype(dtype)
            array = array[tuple(slice(None, None, chooser.choice([1, 1, 2, -1])) for _ in shape)]
            array = array.transpose(chooser.sample(range(len(shape)), len(shape)))
            yield array, tuple(chooser.sample(range(len(shape)), chooser.randint(1, len(shape))))


def test_any_dimensions_of_any_layout_reduce_as_in_numpy():
    for array, dims in random_layouts(300):
        x, where = hr.from_numpy(array), f"{array.dtype} {array.shape} {array.strides} {dims}"
        assert np.array_equal(x.sum(dims).numpy(), array.sum(dims)), where
        assert np.array_equal(x.amin(dims).numpy(), array.min(dims)), where
        assert np.array_equal(x.all(dims).numpy(), array.all(dims)), where
        assert np.array_equal(x.argmax(dims[0]).numpy(), array.argmax(dims[0])), where
        assert np.array_equal(x.cumsum(dims[0]).numpy(), array.cumsum(dims[0])), where


def test_sums_are_pairwise():
    # Added one by one in float32, these would be wrong by several percent.
    tenths = hr.full((1 << 22,), 0.1)
    for x in tenths, tenths.view(-1, 2), tenths.view(-1, 64), tenths[::2]:
        exact = x.shape[0] * float(np.float32(0.1))
        assert x.sum(0).numpy() == pytest.approx(exact, rel=1e-6)
    assert hr.ones(5000, dtype=hr.bfloat16).mean().item() == 1


def test_sums_do_not_depend_on_the_threads():
    x = to_headrace(torch.randn(300, 70, 50, generator=torch.Generator().manual_seed(0)))
    before, results = hr.get_num_threads(), []
    try:
        for threads in 1, 2, 5:
            hr.set_num_threads(threads)
            subsets = (dims for n in (1, 2, 3) for dims in itertools.combinations(range(3), n))
            results.append([x.sum(dims).numpy().tobytes() for dims in subsets])
    finally:
        hr.set_num_threads(before)
    assert results[0] == results[1] == results[2]


def test_a_nan_is_found_at_every_place_of_a_row():
    x = torch.eye(150).masked_fill(torch.eye(150, dtype=torch.bool), NAN)
    for dim in 0, 1:
        assert_same(to_headrace(x).max(dim), x.max(dim))
        assert_same(to_headrace(x).min(dim), x.min(dim))

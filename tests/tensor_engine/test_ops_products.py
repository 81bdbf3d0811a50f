"""Products of matrices and tensors, against PyTorch, and the library that makes them."""

import ctypes
import itertools
import math
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import headrace as hr
from support.operators import ALL, COMPLEX, FLOATS, INTS, agree, case, t, table

NUMBERS = INTS + FLOATS + COMPLEX
FEW = ("int64", "float32", "float64", "complex128")
DOUBLE = ("float64",)

ADDED = {
    "addmm": (t(3, 4), t(3, 5), t(5, 4)),
    "baddbmm": (t(2, 3, 4), t(2, 3, 5), t(2, 5, 4)),
    "addbmm": (t(3, 4), t(2, 3, 5), t(2, 5, 4)),
    "addmv": (t(3), t(3, 5), t(5)),
    "addr": (t(3, 4), t(3), t(4)),
}
EQUATIONS = [
    ("ij,jk->ik", (3, 4), (4, 2)),
    ("ij , jk", (3, 4), (4, 2)),
    ("bA", (2, 3)),
    ("ii", (3, 3)),
    ("iji->ji", (3, 2, 3)),
    ("ij->", (3, 4)),
    ("i,j->ji", (3,), (2,)),
    (",i", (), (3,)),
    ("...ij,...jk->...ik", (2, 1, 3, 4), (5, 4, 2)),
    ("i...,i...", (3, 2), (3, 4, 1)),
    ("...i->i", (2, 3, 4)),
    ("ij,jk->ik", (3, 1), (4, 2)),
    ("ij,jk->ik", (3, 0), (0, 2)),
    ("bn,anm,bm->ba", (2, 5), (3, 5, 4), (2, 4)),
    ("ab,cd,bc,dx->a", (2, 3), (4, 5), (3, 4), (5, 2)),
    ("i,i,i->", (3,), (3,), (3,)),
]
BAD_EQUATIONS = [
    "ij",
    "ij,j1",
    "i,jk",
    "ij,jk->ii",
    "ij,jk->z",
    "ij,kj",
    "ii,jk",
    "i..,jk",
    "ij,jk-",
]

CASES = [
    case("mm", t(3, 5), t(5, 4), dtypes=NUMBERS),
    case("mm", t(9, 20, layout="transposed"), t(20, 17, layout="gaps"), dtypes=NUMBERS),
    case("mm", t(9, 20, layout="expanded"), t(20, 17, layout="transposed"), dtypes=FEW),
    case("mm", t(3, 0), t(0, 4), dtypes=FEW),
    case("mm", t(0, 3), t(3, 4), dtypes=FEW),
    case("mm", t(12, 12, special=True), t(12, 12), dtypes=("float32",)),
    case("mm", t(3, 4), t(3, 4), dtypes=DOUBLE, error=RuntimeError),
    case("mm", t(3, 3), t(3, 3, dtype="float32"), dtypes=DOUBLE, error=RuntimeError),
    case("bmm", t(2, 3, 5), t(2, 5, 4), dtypes=NUMBERS),
    case("bmm", t(3, 9, 11, layout="expanded"), t(3, 11, 8, layout="transposed"), dtypes=FEW),
    case("bmm", t(2, 3, 5), t(1, 5, 4), dtypes=DOUBLE, error=RuntimeError),
    case("mv", t(3, 5), t(5), dtypes=NUMBERS),
    case("mv", t(40, 30, layout="transposed"), t(30, layout="gaps"), dtypes=FEW),
    *(case(name, t(7), t(7, layout="gaps"), dtypes=NUMBERS) for name in ("dot", "vdot")),
    case("dot", t(0), t(0), dtypes=FEW),
    case(
        "dot",
        t(40_001),
        t(40_001, layout="gaps"),
        dtypes=("int64", "float64", "complex128"),
        gradients=0,
    ),
    case("dot", t(3), t(4), dtypes=DOUBLE, error=RuntimeError),
    *(
        case("matmul", t(*a), t(*b), dtypes=FEW)
        for a in [(4,), (3, 4), (2, 3, 4), (5, 1, 3, 4), (1, 0, 4)]
        for b in [(4,), (4, 2), (2, 4, 2)]
    ),
    case("matmul", t(), t(3), dtypes=DOUBLE, error=RuntimeError),
    case("matmul", t(2, 3, 4), t(3, 4, 2), dtypes=DOUBLE, error=RuntimeError),
    *(
        c
        for name, (own, a, b) in ADDED.items()
        for c in [
            case(name, own, a, b, dtypes=NUMBERS, tol=0.05 if name == "addbmm" else None),
            case(name, own, a, b, beta=2, alpha=3, dtypes=FEW),
            case(name, own, a, b, beta=1 - 2j, alpha=0.5j, dtypes=COMPLEX),
            case(name, t(1), a, b, beta=0.5, dtypes=DOUBLE, forms=("function", "method")),
            case(name, t(*own.shape, special=True), a, b, beta=0, dtypes=("float32",)),
            case(name, t(7), a, b, dtypes=DOUBLE, error=RuntimeError),
        ]
    ),
    case("addmm", t(17), t(9, 20), t(20, 17), beta=2, alpha=-1, dtypes=FEW, forms=("function",)),
    case("addmm", t(20, 20, special=True), t(20, 9), t(9, 20), beta=0, dtypes=("float32",)),
    case("addmm", t(3, 4), t(3, 0), t(0, 4), beta=2, dtypes=FEW),
    case("addr", *ADDED["addr"], dtypes=("bool",)),
    case("outer", t(3), t(4), dtypes=ALL),
    case("outer", t(3, 1), t(4), dtypes=DOUBLE, error=RuntimeError),
    case("inner", t(2, 3, 4), t(5, 4), dtypes=NUMBERS),
    case("inner", t(), t(3), dtypes=FEW),
    case("inner", t(3), t(1), dtypes=DOUBLE, error=RuntimeError),
    case("kron", t(2, 3), t(3, 2), dtypes=ALL),
    case("kron", t(2), t(2, 1, 3), dtypes=FEW),
    case("kron", t(), t(), dtypes=FEW),
    case("cross", t(4, 3), t(4, 3), dtypes=NUMBERS),
    case("cross", t(3, 1, 3), t(1, 2, 3), -1, dtypes=FEW),
    case("cross", t(4, 2), t(4, 2), dtypes=DOUBLE, error=RuntimeError),
    case("tensordot", t(2, 3, 4), t(3, 4, 5), dtypes=NUMBERS),
    case("tensordot", t(2, 3), t(4), 0, dtypes=FEW),
    case("tensordot", t(3, 2, 4), t(4, 5, 3), ([0, -1], [2, 0]), dtypes=FEW),
    case("tensordot", t(2, 3), t(4, 2), 1, dtypes=DOUBLE, error=RuntimeError),
    *(case("einsum", text, *(t(*s) for s in shapes), dtypes=FEW) for text, *shapes in EQUATIONS),
    case("einsum", "bij,bjk->bik", [t(2, 3, 4), t(2, 4, 2)], dtypes=NUMBERS),
    *(
        case("einsum", text, t(2, 3), t(3, 4), dtypes=DOUBLE, error=RuntimeError)
        for text in BAD_EQUATIONS
    ),
]
test_operator = table(CASES)


def test_old_orders_of_beta_and_alpha_warn_and_agree():
    for name, specs in ADDED.items():
        own, a, b = (hr.randn(spec.shape) for spec in specs)
        function = getattr(hr, name)
        with pytest.warns(Warning):
            both, one = function(2, own, 3, a, b), getattr(own, name)(2, a, b)
        assert hr.equal(both, function(own, a, b, beta=2, alpha=3))
        assert hr.equal(one, function(own, a, b, beta=2))


def test_a_product_may_overwrite_its_factor():
    def square(lib, x):
        return lib.mm(x, x, out=x) if lib is hr else x @ x

    agree(square, t(40, 40), gradients=0)


def test_einsum_avoids_a_huge_outer_product():
    # From left to right, the first product would take 320 GB.
    a, b = hr.ones(200_000, dtype=hr.float64), hr.ones(200_000, dtype=hr.float64)
    assert hr.einsum("i,j,i,j->", a, b, a, b).item() == 200_000**2


def test_products_of_any_size_and_layout_agree_with_numpy():
    chooser, numbers = random.Random(0), np.random.default_rng(0)

    def matrix(rows, columns, dtype):
        array = numbers.integers(-4, 5, (rows, columns + 3)).astype(dtype)[:, :columns]
        return chooser.choice([array, array.copy(), np.asfortranarray(array), array[::-1]])

    for _ in range(200):
        m, n, k = chooser.choices([1, 2, 5, 16, 37, 130, 530, 1100], k=3)
        dtype = chooser.choice(["float32", "float64", "complex64", "complex128"])
        if m * n * k < 2e7:
            a, b = matrix(m, k, dtype), matrix(k, n, dtype)
            ours = (hr.from_numpy(a) @ hr.from_numpy(b)).numpy()
            assert np.array_equal(ours, a @ b), (m, n, k, dtype, a.strides, b.strides)


@pytest.mark.parametrize("dtype", [hr.float32, hr.float64, hr.complex64], ids=str)
def test_products_do_not_depend_on_the_threads_or_on_other_callers(dtype):
    a, b, c = (hr.randn(shape, dtype=dtype) for shape in [(301, 600), (600, 177), (177,)])

    def products(_):
        return hr.cat([a @ b, c.addmm(a, b), c.addmm(a, b, beta=0.3, alpha=0.7), a[:9] @ b])

    before = hr.get_num_threads()
    try:
        hr.set_num_threads(1)
        alone = products(0)
        for threads in 2, 3, 12:
            hr.set_num_threads(threads)
            with ThreadPoolExecutor(4) as pool:
                assert all(hr.equal(alone, other) for other in pool.map(products, range(4)))
    finally:
        hr.set_num_threads(before)


def test_an_alpha_of_zero_leaves_the_factors_unread():
    nans = hr.full((30, 30), math.nan)
    assert hr.equal(hr.addmm(hr.ones(30, 30), nans, nans, alpha=0), hr.ones(30, 30))


LOADING = """
import os, sys
import numpy as np
import headrace as hr

def is_loaded():
    return any(line.endswith("gemm.so\\n") for line in open("/proc/self/maps"))

list(hr.DataLoader(list(range(8)), batch_size=4))
hr.ones(4, 4) @ hr.ones(4, 4)
assert not is_loaded()
x = hr.ones(300, 300)
os.environ["HEADRACE_GEMM_PLUGIN"] = "absent.so"
try:
    x @ x
    sys.exit("no error")
except hr.Error as error:
    assert "absent.so" in str(error)
del os.environ["HEADRACE_GEMM_PLUGIN"]

hr.set_num_threads(1)
threads = len(os.listdir("/proc/self/task"))
assert ((x @ x).numpy() == 300).all() and is_loaded()
assert len(os.listdir("/proc/self/task")) <= threads

import torch
assert (torch.ones(300, 300) @ torch.ones(300, 300) == 300).all()
assert ((x @ x).numpy() == x.numpy() @ x.numpy()).all()
"""


def test_the_library_is_loaded_on_first_need_and_starts_no_thread():
    """It also loads it before PyTorch. This process has them in the other order."""
    subprocess.run([sys.executable, "-c", LOADING], check=True, timeout=100)


def test_the_library_shows_no_blas_symbol():
    hr.ones(30, 30) @ hr.ones(30, 30)
    with open("/proc/self/maps") as lines:
        plugin = ctypes.CDLL(next(x.split()[-1] for x in lines if x.endswith("gemm.so\n")))
    assert hasattr(plugin, "headrace_gemm_provider_1")
    assert not any(hasattr(plugin, name) for name in ("sgemm_", "cblas_sgemm", "bli_sgemm_ex"))


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
def test_zero_times_nan_is_nan_in_every_part_of_a_product(dtype):
    for m, n in (1, 41), (41, 1), (7, 33), (33, 7), (13, 17), (65, 65):
        for flipped, place in itertools.product(range(4), (0, 42)):
            for poisoned in (0, 1):
                factors = [np.zeros((m, 43), dtype), np.zeros((n, 43), dtype)]
                factors[poisoned][:, place] = math.nan
                a = np.asfortranarray(factors[0]) if flipped & 1 else factors[0]
                b = np.asfortranarray(factors[1]) if flipped & 2 else factors[1]
                found = hr.from_numpy(a) @ hr.from_numpy(b.T)
                assert found.isnan().all(), (m, n, flipped, place, poisoned)

"""The random operators, against PyTorch's shapes, errors and distributions."""

import collections
import math
import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import headrace as hr
from support.operators import ALL, FLOATS, agree, t

N = 60_000

# Each fills or makes `N` numbers, for a library and a dtype.
DRAWS = {
    "rand": lambda lib, d: lib.rand(N, dtype=d),
    "randn": lambda lib, d: lib.randn(N, dtype=d),
    "randint": lambda lib, d: lib.randint(-3, 8, (N,), dtype=d),
    "randint high": lambda lib, d: lib.randint(5, (N,), dtype=d),
    "rand_like": lambda lib, d: lib.rand_like(lib.empty(N // 2, 2, dtype=d).t()),
    "randn_like": lambda lib, d: lib.randn_like(lib.empty(N), dtype=d),
    "randint_like": lambda lib, d: lib.randint_like(lib.empty(N, dtype=d), 2, 9),
    "randint_like high": lambda lib, d: lib.randint_like(lib.empty(N, dtype=d), 9),
    "uniform": lambda lib, d: lib.empty(2 * N, dtype=d)[::2].uniform_(-3, 5),
    "normal": lambda lib, d: lib.empty(N, dtype=d).normal_(2, 3),
    "normal size": lambda lib, d: lib.normal(2.0, 3.0, (N,), dtype=d),
    "normal tensors": lambda lib, d: lib.normal(spread(lib, d) * 9, spread(lib, d)),
    "normal means": lambda lib, d: lib.normal(spread(lib, d), 0.25),
    "log_normal": lambda lib, d: lib.empty(N, dtype=d).log_normal_(0.5, 1.5),
    "exponential": lambda lib, d: lib.empty(N, dtype=d).exponential_(2.5),
    "cauchy": lambda lib, d: lib.empty(N, dtype=d).cauchy_(1, 2),
    "geometric": lambda lib, d: lib.empty(N, dtype=d).geometric_(0.2),
    "random": lambda lib, d: lib.empty(N, dtype=d).random_(),
    "random to": lambda lib, d: lib.empty(N, dtype=d).random_(7),
    "random from": lambda lib, d: lib.empty(N, dtype=d).random_(-5, 5),
    "bernoulli": lambda lib, d: lib.bernoulli(spread(lib, d) ** 3),
    "bernoulli number": lambda lib, d: lib.empty(N, dtype=d).bernoulli_(0.3),
    "bernoulli like": lambda lib, d: lib.empty(N, dtype=d).bernoulli(0.8),
    "poisson": lambda lib, d: lib.poisson(lib.full((N,), 3.5, dtype=d)),
    "poisson 12": lambda lib, d: lib.poisson(lib.full((N,), 12.0, dtype=d)),
    "poisson large": lambda lib, d: lib.poisson(lib.full((N,), 4000.0, dtype=d)),
    "multinomial": lambda lib, d: lib.multinomial(lib.arange(6, dtype=d), N, True),
    "multinomial once": lambda lib, d: lib.arange(6, dtype=d).expand(N, 6).multinomial(3)[:, 2],
}
TESTED_BY_HAND = ["randperm", *{name.split()[0] for name in DRAWS}]


def spread(lib, dtype):
    return lib.linspace(0, 1, N, dtype=dtype)


def distance(a, b):
    """Kolmogorov and Smirnov's, between two samples."""
    a, b = np.sort(a, axis=None), np.sort(b, axis=None)
    points = np.concatenate([a, b])
    below = [np.searchsorted(sample, points, "right") / len(sample) for sample in (a, b)]
    return np.abs(below[0] - below[1]).max()


@pytest.fixture(autouse=True)
def seeded():
    hr.manual_seed(0)
    torch.manual_seed(0)


@pytest.mark.parametrize("name", DRAWS)
def test_the_distribution_is_pytorchs(name):
    for dtype in "float32", "float64":
        ours, theirs = (DRAWS[name](lib, getattr(lib, dtype)).numpy() for lib in (hr, torch))
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        # Two samples of one distribution are further apart once in 10,000 times.
        assert distance(ours, theirs) < 2.23 * math.sqrt(2 / N)


def test_normal_numbers_have_the_right_tails_and_no_correlation():
    z = hr.randn(2_000_000).numpy().astype(np.float64)
    for bound in 0.01, 1, 2, 3, 4:
        expected = len(z) * math.erfc(bound / math.sqrt(2))
        assert abs((abs(z) > bound).sum() - expected) < 4.5 * math.sqrt(expected)
    for lag in 1, 2, 16, 1024:
        for x in z, z * z - 1:
            assert abs(np.mean(x[lag:] * x[:-lag])) < 4.5 * x.var() / math.sqrt(len(z))


def test_every_dtype_is_taken_or_refused_as_by_pytorch():
    def filled(lib, x, name, *args):
        return lib.zeros_like(getattr(x, name)(*args))

    for call in ("uniform_",), ("normal_",), ("random_", 2), ("bernoulli_",), ("geometric_", 0.5):
        agree(filled, t(3, 4), *call, dtypes=ALL, gradients=0)
    for name in "exponential_", "cauchy_", "log_normal_":
        agree(filled, t(3, 4), name, dtypes=FLOATS, gradients=0)


def test_complex_normal_numbers_have_variance_one():
    z = hr.randn(N, dtype=hr.complex64).numpy()
    assert [z.real.var(), z.imag.var()] == pytest.approx([0.5, 0.5], rel=0.03)


def test_uniform_numbers_never_reach_the_end():
    for dtype in hr.float16, hr.bfloat16, hr.float32:
        assert hr.rand(N, dtype=dtype).max().item() < 1
        x = hr.empty(N, dtype=dtype).uniform_(100, 101)
        assert x.min().item() >= 100 and x.max().item() < 101


def test_integers_cover_their_range_without_bias():
    for dtype, last in (hr.bool, 1), (hr.uint8, 255), (hr.int8, 127), (hr.bfloat16, 256):
        x = hr.empty(N, dtype=dtype).random_()
        assert (x.min().item(), x.max().item()) == (0, last)
    # Without rejection, multiples of 3 would come half of the time.
    offsets = hr.randint(-(2**63), 2**62, (N,)).numpy().view(np.uint64) ^ np.uint64(2**63)
    assert np.mean(offsets % np.uint64(3) == 0) == pytest.approx(1 / 3, abs=0.01)
    whole = hr.empty(N, dtype=hr.int64).random_(-(2**63), None).numpy()
    assert np.mean(whole < 0) == pytest.approx(0.5, abs=0.01)


def test_every_permutation_is_equally_likely():
    counts = collections.Counter(tuple(hr.randperm(4).tolist()) for _ in range(12_000))
    assert len(counts) == 24
    assert sum((n - 500) ** 2 / 500 for n in counts.values()) < 57
    assert sorted(hr.randperm(3000, dtype=hr.int16).tolist()) == list(range(3000))
    assert hr.randperm(0).tolist() == []


def test_certain_events_are_certain():
    assert hr.empty(N).bernoulli_(1).all() and not hr.empty(N).bernoulli_(0).any()
    assert hr.bernoulli(hr.ones(N)).all() and not hr.bernoulli(hr.zeros(N)).any()
    assert not hr.poisson(hr.zeros(100)).any()
    weights = hr.tensor([0.0, 1e-30, 0, 3e-30, -0.0])
    assert set(weights.multinomial(N, True).tolist()) == {1, 3}
    assert set(weights.multinomial(2).tolist()) == {1, 3}


def test_like_keeps_the_order_of_strides():
    x = hr.empty(2, 3, 4, 5).contiguous(memory_format=hr.channels_last)
    for y in hr.rand_like(x), hr.randn_like(x), hr.randint_like(x, 3):
        assert y.stride() == x.stride()
    assert hr.rand_like(x, memory_format=hr.contiguous_format).is_contiguous()
    assert hr.randn_like(x, requires_grad=True).requires_grad


def test_a_draw_overwrites_the_gradient():
    def overwritten(lib, x):
        y = x * 2
        y[0].uniform_(1, 1)
        return y * x

    agree(overwritten, t(2, 3))


@pytest.mark.parametrize(
    "call",
    [
        lambda lib: lib.rand(-1),
        lambda lib: lib.rand(3, dtype=lib.int64),
        lambda lib: lib.randint(3, 3, (2,)),
        lambda lib: lib.randint(300, (2,), dtype=lib.uint8),
        lambda lib: lib.randperm(-1),
        lambda lib: lib.randperm(3000, dtype=lib.float16),
        lambda lib: lib.empty(3).uniform_(2, 1),
        lambda lib: lib.empty(3).uniform_(0, math.inf),
        lambda lib: lib.empty(3).normal_(0, -1),
        lambda lib: lib.normal(lib.ones(3), -lib.ones(3)),
        lambda lib: lib.empty(3).exponential_(0),
        lambda lib: lib.empty(3).geometric_(0),
        lambda lib: lib.empty(3).bernoulli_(1.5),
        lambda lib: lib.bernoulli(lib.full((3,), 2.0)),
        lambda lib: lib.poisson(-lib.ones(3)),
        lambda lib: lib.ones(3).multinomial(4),
        lambda lib: lib.zeros(3).multinomial(1),
        lambda lib: lib.tensor([1, math.nan]).multinomial(1),
    ],
)
def test_bad_parameters_are_refused(call):
    for lib in torch, hr:
        with pytest.raises(RuntimeError):
            call(lib)


def test_an_element_depends_on_the_seed_and_its_index_alone():
    before = hr.get_num_threads()
    try:
        for draw in hr.rand, hr.randn, lambda size, **kw: hr.randint(1000, size, **kw):
            results = []
            for threads, count in (1, 200_001), (3, 200_001), (1, 777):
                hr.set_num_threads(threads)
                results.append(draw((count,), generator=hr.Generator().manual_seed(5)))
            assert hr.equal(results[0], results[1]) and hr.equal(results[0][:777], results[2])
            assert not hr.equal(draw((777,)), draw((777,)))
    finally:
        hr.set_num_threads(before)


DIGEST = """
import hashlib
import headrace as hr

hr.manual_seed(1)
x = hr.randn(301, 2500)
results = [x, hr.rand(999), hr.randperm(999), hr.empty(999).bernoulli_(0.3), x.argsort()]
for y in x, x.double(), x[:, :37], (x * 40).to(hr.uint8):
    results += [y.sum(), y.sum(0), y.sum(1), y.amax(0), y.argmin(0), y.argmax(1)]
assert abs(x.softmax(1) - x.exp() / x.exp().sum(1, keepdim=True)).max() < 1e-7
print(hashlib.sha256(b"".join(y.numpy().tobytes() for y in results)).hexdigest())
"""


def test_draws_sums_and_orders_are_the_same_at_every_simd_level():
    digests = {
        subprocess.check_output(
            [sys.executable, "-c", DIGEST], env=os.environ | {"HEADRACE_SIMD": level}, timeout=100
        )
        for level in ("baseline", "avx2", "avx512")
    }
    assert len(digests) == 1

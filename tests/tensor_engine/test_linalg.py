"""Linear algebra at sizes that LAPACK blocks, on bad input, and as a plugin."""

import contextlib
import ctypes
import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
import scipy.linalg

import headrace as hr
from headrace import linalg

DTYPES = ["float32", "float64", "complex64", "complex128"]
ITERATIVE = {
    "linalg.eig": linalg.eig,
    "linalg.eigvals": linalg.eigvals,
    "linalg.eigh": linalg.eigh,
    "linalg.eigvalsh": linalg.eigvalsh,
    "linalg.svd": linalg.svd,
    "linalg.svdvals": linalg.svdvals,
    "linalg.pinv": linalg.pinv,
    "linalg.matrix_rank": linalg.matrix_rank,
    "linalg.cond": linalg.cond,
    "linalg.lstsq": lambda a: linalg.lstsq(a, a),
}
DIRECT = {
    "linalg.cholesky_ex": linalg.cholesky_ex,
    "linalg.det": linalg.det,
    "linalg.inv_ex": linalg.inv_ex,
    "linalg.lu_factor_ex": linalg.lu_factor_ex,
    "linalg.qr": linalg.qr,
    "linalg.slogdet": linalg.slogdet,
    "linalg.solve_triangular": lambda a: linalg.solve_triangular(a, a, upper=False),
}


def draw(dtype, *shape):
    random = np.random.default_rng(sum(shape))
    numbers = random.normal(size=shape) + 1j * random.normal(size=shape)
    return (numbers if "complex" in dtype else numbers.real).astype(dtype)


def assert_near(ours, expected):
    found = ours.numpy()
    assert found.shape == np.shape(expected)
    bound = 2000 * np.finfo(found.dtype).eps * np.abs(expected).max()
    assert np.abs(found - expected).max() <= bound


def parts(result):
    return result if isinstance(result, tuple) else [result]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("n", [2, 12, 40, 130])
def test_square_matrices_agree_with_scipy(n, dtype):
    general = draw(dtype, n, n) + np.roll(np.eye(n, dtype=dtype), 1, 0) * n
    positive = general @ general.conj().T
    sides = draw(dtype, n, 7)
    a, p, b = map(hr.from_numpy, (general, positive, sides))
    doubled = np.kron(np.array([[2, 1], [1, 2]], dtype), positive)
    assert_near(linalg.cholesky(hr.from_numpy(doubled), upper=True), scipy.linalg.cholesky(doubled))
    assert_near(linalg.solve(a, b), scipy.linalg.solve(general, sides))
    assert_near(linalg.solve(a, b.T, left=False), scipy.linalg.solve(general.T, sides).T)
    assert_near(linalg.inv(a), scipy.linalg.inv(general))
    assert_near(linalg.lu_factor(a).LU, scipy.linalg.lu_factor(general)[0])
    for ours, expected in zip(linalg.slogdet(a), np.linalg.slogdet(general), strict=True):
        assert_near(ours, expected)
    values, vectors = linalg.eigh(p)
    assert_near(values, scipy.linalg.eigvalsh(positive))
    assert_near(vectors * values @ vectors.mH, positive)
    values, vectors = linalg.eig(a)
    assert_near(values.imag.sort().values, np.sort(scipy.linalg.eigvals(general).imag))
    assert_near(vectors * values, general @ vectors.numpy())
    assert_near(vectors.norm(dim=0), np.ones(n))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(1, 9), (9, 1), (170, 130), (30, 300), (60, 45)], ids=str)
def test_oblong_matrices_agree_with_scipy(shape, dtype):
    numbers, sides = draw(dtype, *shape), draw(dtype, shape[0], 3)
    a, k = hr.from_numpy(numbers), min(shape)
    for ours, expected in zip(linalg.qr(a, "complete"), scipy.linalg.qr(numbers), strict=True):
        assert_near(ours, expected)
    reflectors, tau = hr.geqrf(a)
    assert_near(hr.orgqr(reflectors[:, :k], tau), np.linalg.qr(numbers).Q)
    for full in (False, True):
        u, s, vh = linalg.svd(a, full)
        assert_near(s, scipy.linalg.svdvals(numbers))
        assert_near(u[:, :k] * s @ vh[:k], numbers)
        assert_near(vh @ vh.mH, np.eye(len(vh)))
    assert_near(linalg.pinv(a), scipy.linalg.pinv(numbers))
    assert_near(linalg.lstsq(a, hr.from_numpy(sides))[0], scipy.linalg.lstsq(numbers, sides)[0])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("power", [-0.8, 0.8])
def test_numbers_whose_squares_do_not_fit_are_factored(dtype, power):
    numbers = draw(dtype, 20, 12)
    scale = float(np.finfo(dtype).max) ** power
    a = hr.from_numpy(numbers * scale)
    assert_near(linalg.qr(a).Q, np.linalg.qr(numbers).Q)
    assert_near(linalg.svdvals(a) / scale, scipy.linalg.svdvals(numbers))
    assert_near(linalg.inv(a[:12]) * scale, np.linalg.inv(numbers[:12]))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("n", [3, 40])
def test_a_subnormal_diagonal_does_not_overflow(n, dtype):
    a = hr.from_numpy(np.eye(n, dtype=dtype) * (np.finfo(dtype).tiny / 64))
    assert_near(linalg.solve_triangular(a, a, upper=True), np.eye(n))


@pytest.mark.parametrize("dtype", DTYPES)
def test_each_exponential_of_a_batch_is_scaled_by_its_own_norm(dtype):
    numbers = draw(dtype, 4, 9, 9) * np.array([1e-3, 0.1, 1, 4], dtype)[:, None, None]
    found = linalg.matrix_exp(hr.from_numpy(numbers))
    for ours, matrix in zip(found, numbers, strict=True):
        assert_near(ours, scipy.linalg.expm(matrix.astype("complex128")))
        assert hr.equal(ours, hr.from_numpy(matrix).matrix_exp())


def test_an_exponential_takes_extreme_numbers():
    found = linalg.matrix_exp(hr.tensor([[[0, x], [0, 0]] for x in (2.0**127, math.inf, math.nan)]))
    assert found[0].tolist() == [[1, 2.0**127], [0, 1]]
    assert found[1:].isnan().all()
    assert linalg.matrix_exp(hr.eye(2, dtype=hr.bfloat16)).tolist() == [[2.71875, 0], [0, 2.71875]]


@pytest.mark.parametrize("order", [1, 130, 151, 300])
def test_a_large_matrix_names_the_first_minor_that_is_not_positive(order):
    a = hr.eye(300)
    a[order - 1, order - 1] = a[-1, -1] = -1
    assert linalg.cholesky_ex(a).info == order


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_the_gradient_of_a_singular_determinant_is_its_cofactors(dtype):
    numbers = draw(dtype, 4, 3, 3)
    numbers[0] = np.eye(3)
    numbers[1, :, 1] = 0
    numbers[2, 1:] = 0
    a = hr.tensor(numbers, requires_grad=True)
    linalg.det(a).real.sum().backward()
    assert_near(a.grad, np.cross(np.roll(numbers, -1, 1), np.roll(numbers, -2, 1)).conj())


def test_least_squares_takes_empty_sides_and_differentiates_at_a_low_rank():
    assert linalg.lstsq(hr.ones(0, 3), hr.ones(0, 2)).solution.tolist() == [[0, 0]] * 3
    found = linalg.lstsq(hr.ones(4, 3), hr.ones(4, 0))
    assert (found.solution.shape, found.rank.item()) == ((3, 0), 1)
    shapes = [(5, 2), (2, 4), (5, 3)]
    inputs = [hr.tensor(draw("complex128", *shape), requires_grad=True) for shape in shapes]
    assert hr.autograd.gradcheck(lambda x, y, b: linalg.lstsq(x @ y, b, 1e-9).solution, inputs)
    assert hr.autograd.gradcheck(
        lambda x, b: linalg.lstsq(x, b, driver="gelsd").residuals, inputs[::2]
    )
    assert hr.autograd.gradcheck(lambda x: linalg.qr(x, "r").R, inputs[:1])


def test_least_squares_with_no_tolerance_keeps_every_singular_value():
    values = hr.tensor([1, 1e-50], dtype=hr.float64)
    assert linalg.lstsq(hr.diag(values), values, 0).solution.tolist() == pytest.approx([1, 1])


@pytest.mark.parametrize("p", [1, -math.inf, "fro", "nuc"])
def test_the_condition_of_a_singular_matrix_is_infinite(p):
    found = linalg.cond(hr.stack([hr.ones(2, 2), hr.zeros(2, 2), hr.eye(2)]), p)
    assert found.tolist() == pytest.approx([math.inf, math.inf, np.linalg.cond(np.eye(2), p)])


def test_a_failure_names_its_batch_entry():
    a = hr.eye(3).repeat(2, 4, 1, 1)
    a[1, 2, 1, 1] = 0
    for call in (
        linalg.inv,
        linalg.cholesky,
        linalg.lu_factor,
        hr.cholesky_inverse,
        lambda a: linalg.solve(a, hr.ones(3)),
        lambda a: linalg.matrix_power(a, -1),
        lambda a: linalg.lstsq(a, hr.ones(3), driver="gels"),
    ):
        for given, text in (a, r"entry \[1, 2\] "), (a[1], "entry 2 "), (a[1, 2], ": the matrix "):
            with pytest.raises(linalg.LinAlgError, match=text) as caught:
                call(given)
    assert isinstance(caught.value, RuntimeError)
    assert type(pickle.loads(pickle.dumps(caught.value))) is linalg.LinAlgError
    for call in (linalg.inv_ex, linalg.cholesky_ex):
        assert call(a[1]).info.tolist() == [0, 0, 2, 0]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("bad", [math.nan, math.inf])
@pytest.mark.parametrize("n", [3, 40])
def test_nan_and_infinity_are_refused_or_kept_to_their_matrix(n, bad, dtype, capfd):
    a = hr.from_numpy(draw(dtype, 2, n, n)) / n / 4 + hr.eye(n)
    a[1, 1:, 1] = bad
    for name, call in ITERATIVE.items():
        with pytest.raises(linalg.LinAlgError, match=f"^{name}: batch entry 1 holds NaN or inf"):
            call(a)
    for name, call in DIRECT.items():
        results = parts(call(a))
        assert all(x[0].isfinite().all() for x in results), name
        assert bad == math.inf or any(x[1].isnan().any() for x in results), name
    assert capfd.readouterr() == ("", "")


def test_the_half_that_is_not_read_may_hold_nan():
    a = hr.tensor([[4.0, math.nan], [0, 9]])
    assert linalg.eigvalsh(a).tolist() == linalg.eigvalsh(a.T, "U").tolist() == [4, 9]
    assert linalg.cholesky(a).tolist() == [[2, 0], [0, 3]]
    assert linalg.solve_triangular(a, hr.full((2, 1), 36.0), upper=False).tolist() == [[9], [4]]


def test_a_complaint_of_lapack_neither_prints_nor_ends_the_process(capfd):
    """The elements are finite, but their magnitudes are not."""
    a = hr.full((40, 40), complex(3e38, 3e38))
    for call in ITERATIVE.values():
        with contextlib.suppress(linalg.LinAlgError):
            call(a)
    assert capfd.readouterr() == ("", "")


def test_sizes_past_32_bits_are_refused_before_anything_is_allocated():
    one = hr.ones(1, 1)
    for name, call in (ITERATIVE | DIRECT).items():
        with pytest.raises(hr.Error, match=f"{name}: a matrix of 46341 by 46341 is too large"):
            call(one.expand(46341, 46341))
    for call, shape in [
        (linalg.eigh, (33000, 33000)),
        (linalg.pinv, (21000, 21000)),
        (linalg.svd, (50000, 1)),
        (linalg.qr, (1, 2**26)),
        (lambda a: linalg.qr(a, "complete"), (50000, 1)),
        (lambda b: linalg.solve(one, b), (1, 2**31)),
        (lambda b: linalg.lstsq(one, b), (1, 2**26)),
    ]:
        with pytest.raises(hr.Error, match="32-bit"):
            call(one.expand(shape))


@pytest.mark.parametrize("pivot", [0, 3, -1])
def test_a_pivot_outside_the_matrix_is_refused(pivot):
    with pytest.raises(hr.Error, match=f"pivots must be from 1 to 2, not {pivot}"):
        linalg.lu_solve(hr.eye(2), hr.tensor([1, pivot], dtype=hr.int32), hr.ones(2, 1))


@pytest.mark.parametrize("call", [linalg.eig, linalg.eigh, linalg.svd])
def test_a_loss_that_depends_on_a_phase_has_no_gradient(call):
    a = hr.tensor(draw("complex128", 3, 3), requires_grad=True)
    with pytest.raises(hr.Error, match="only up to a phase"):
        call(a)[-1].imag.sum().backward()


def test_results_do_not_depend_on_the_threads_or_the_batch():
    a = hr.from_numpy(draw("float32", 12, 35, 35)) + 35 * hr.eye(35)
    before = hr.get_num_threads()
    hr.set_num_threads(4)
    try:
        for name, call in (ITERATIVE | DIRECT).items():
            alone = zip(*(parts(call(matrix)) for matrix in a), strict=True)
            for whole, pieces in zip(parts(call(a)), alone, strict=True):
                assert whole.numel() == 0 or hr.equal(whole, hr.stack(pieces)), name
    finally:
        hr.set_num_threads(before)


def test_autocast_factors_in_float32():
    with hr.amp.autocast("cpu"):
        square = hr.eye(3) @ hr.eye(3)
        assert square.dtype == hr.bfloat16
        assert linalg.inv(square).dtype == linalg.pinv(square).dtype == hr.float32


LOADING = """
import os, sys
import headrace as hr

def libraries():
    return open("/proc/self/maps").read()

hr.set_num_threads(1)
before = libraries()
threads = len(os.listdir("/proc/self/task"))
assert "/lib/lapack.so" not in before
os.environ["HEADRACE_LAPACK_PLUGIN"] = "absent.so"
try:
    hr.det(hr.eye(2))
    sys.exit("no error")
except hr.Error as error:
    assert "absent.so" in str(error)
del os.environ["HEADRACE_LAPACK_PLUGIN"]

assert hr.linalg.svdvals(hr.eye(300)).sum() == 300
assert "/lib/lapack.so" in libraries() or "libheadrace_lapack.so" in libraries()
assert libraries().count("gfortran") == before.count("gfortran")
assert len(os.listdir("/proc/self/task")) <= threads

import torch
assert torch.linalg.svdvals(torch.eye(300)).sum() == 300
assert hr.linalg.inv(hr.eye(300)).sum() == 300
"""


def test_the_library_is_loaded_on_first_need_and_starts_no_thread():
    """It also loads it before PyTorch. The other tests have them in the other order."""
    subprocess.run([sys.executable, "-c", LOADING], check=True, timeout=100)


FORKING = """
import os, signal, sys, threading
import headrace as hr

hr.set_num_threads(1)
size, work = {"inv": (14, hr.linalg.inv), "matmul": (70, lambda a: a @ a)}[sys.argv[1]]
a = hr.randn(size, size, dtype=hr.complex128)
batch = a.expand(100_000 // size**2, size, size)
expected, expected_batch = work(a), work(batch)
done = threading.Event()

def repeat():
    while not done.is_set():
        if not (work(batch) == expected_batch).all():
            os._exit(2)

threads = [threading.Thread(target=repeat) for _ in range(2)]
for thread in threads:
    thread.start()
for _ in range(100):
    if (child := os.fork()) == 0:
        signal.alarm(20)
        os._exit(not hr.equal(work(a), expected))
    if os.waitpid(child, 0)[1] != 0:
        os._exit(1)
done.set()
"""


@pytest.mark.parametrize("work", ["inv", "matmul"])
def test_threads_share_the_library_and_a_child_forked_among_them_can_use_it(work):
    subprocess.run([sys.executable, "-c", FORKING, work], check=True, timeout=100)


def test_the_library_shows_no_lapack_symbol():
    hr.det(hr.eye(2))
    with open("/proc/self/maps") as lines:
        ours = ("/lib/lapack.so\n", "/libheadrace_lapack.so\n")
        plugin = ctypes.CDLL(next(line.split()[-1] for line in lines if line.endswith(ours)))
    assert hasattr(plugin, "headrace_lapack_provider_1")
    hidden = ("dgesdd_", "dgemm_", "xerbla_", "bli_init", "_gfortran_concat_string")
    assert not any(hasattr(plugin, name) for name in hidden)

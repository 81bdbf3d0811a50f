"""Fourier transforms and windows, against PyTorch, NumPy and SciPy."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import headrace as hr
from support.operators import COMPLEX, agree, assert_same, case, t, table, to_headrace

WIDE = ("float64", "complex128")
USUAL = ("bool", "int64", "float32", "float64", *COMPLEX)
NORMS = (None, "backward", "forward", "ortho")
KINDS = ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
WINDOWS = ("hann", "hamming", "blackman", "bartlett", "kaiser")


def transforms(kind):
    own = ("float64",) if kind in ("rfft", "ihfft") else WIDE

    def of(suffix, *args, dtypes=own, **kwargs):
        return case(f"fft.{kind}{suffix}", *args, dtypes=dtypes, **kwargs)

    return [
        of("", t(3, 8), dtypes=USUAL),
        *(of("", t(2, 7), norm=norm) for norm in NORMS),
        *(of("", t(6, 3), n, 0) for n in (1, 2, 5, 9, 37)),
        *(of("", t(4, 5, layout=layout)) for layout in ("transposed", "gaps", "expanded")),
        of("", t(2, 0), 4),
        of("", t(4), 0, error=RuntimeError),
        of("", t(4), -1, error=RuntimeError),
        of("", t(2, 0), error=RuntimeError),
        of("", t(4), norm="unit", error=RuntimeError),
        of("", t(4), dim=1, error=IndexError),
        of("", t(), error=IndexError),
        of("2", t(2, 4, 5), dtypes=USUAL),
        of("2", t(3, 4, 5), (6, 3), (2, 0), "ortho"),
        of("2", t(3, 4, layout="transposed"), (-1, 7), norm="forward"),
        of("2", t(4), error=IndexError),
        of("n", t(2, 3, 4), dtypes=USUAL),
        of("n", t(2, 3, 4), (5, 3)),
        of("n", t(2, 3, 2, 3, layout="gaps"), dim=(3, 0, 1), norm="ortho"),
        of("n", t(3, 4), dim=0),
        of("n", t(3, 4), dim=(0, -2), error=RuntimeError),
        of("n", t(3, 4), (2, 2, 2), error=RuntimeError),
        of("n", t(3, 4), (2, 2), (0,), error=RuntimeError),
    ]


def stft(*args, dtypes=WIDE, **kwargs):
    return case("stft", *args, dtypes=dtypes, **{"return_complex": True, **kwargs})


def istft(*args, dtypes=("complex128",), **kwargs):
    return case("istft", *args, dtypes=dtypes, **kwargs)


def window(length, **options):
    return t(length, **{"dtype": "float64", "low": 0.5, **options})


CASES = [
    *(c for kind in KINDS for c in transforms(kind)),
    *(
        case(f"fft.{name}", *args)
        for name in ("fftshift", "ifftshift")
        for args in [(t(4, 5),), (t(3, 4, 5), (0, -1)), (t(5, 2), 0), (t(0, 3),)]
    ),
    *(
        case(f"fft.{name}", *args, dtypes=("float32",), **kwargs)
        for name in ("fftfreq", "rfftfreq")
        for args, kwargs in [((1,), {}), ((8,), {}), ((7, 0.25), {"dtype": torch.float64})]
    ),
    stft(t(2, 40), 16, dtypes=("float32", "float64", *COMPLEX)),
    stft(t(40), 15, 3, 10, window(10), normalized=True),
    stft(t(30), 8, 11, window=window(8), center=False, onesided=False),
    stft(t(30), 8, window=window(8, dtype="complex128")),
    stft(t(30), 9, 2, 4, return_complex=False),
    stft(t(2, 30), 8, 3, 4, window(4), center=False, align_to_window=True),
    *(stft(t(2, 20), 8, pad_mode=mode) for mode in ("constant", "replicate", "circular")),
    stft(t(30), 8, return_complex=None, dtypes=("float64",), error=RuntimeError),
    stft(t(30), 8, onesided=True, dtypes=("complex128",), error=RuntimeError),
    stft(t(30), 8, dtypes=("int64",), error=RuntimeError),
    stft(t(2, 2, 30), 8, error=RuntimeError),
    stft(t(30), 8, 0, error=RuntimeError),
    stft(t(30), 8, 2, 9, error=RuntimeError),
    stft(t(30), 8, window=window(7), error=RuntimeError),
    stft(t(4), 8, error=RuntimeError),
    stft(t(7), 8, center=False, error=RuntimeError),
    istft(t(2, 9, 6), 16, dtypes=COMPLEX),
    istft(t(8, 6), 15, 3, 10, window(10), normalized=True),
    istft(t(8, 5), 8, 3, window=window(8), center=False),
    istft(t(8, 5), 8, 3, window=window(8), return_complex=True),
    istft(t(8, 5), 8, 3, window=window(8, dtype="complex128"), return_complex=True),
    *(istft(t(5, 6), 8, window=window(8), length=length) for length in (3, 13, 30)),
    istft(t(5, 6), 8, dtypes=("float64",), error=TypeError),
    istft(t(6, 6), 8, error=RuntimeError),
    istft(t(5, 0), 8, error=RuntimeError),
    istft(t(5, 6), 8, 5, 4, error=RuntimeError),
    istft(t(5, 6), 8, return_complex=True, error=RuntimeError),
    istft(t(5, 6), 8, window=torch.hann_window(8).double(), center=False, error=RuntimeError),
    *(
        c
        for name in (f"{name}_window" for name in WINDOWS)
        for c in [
            *(case(name, length, dtypes=("float32",)) for length in (0, 1, 2, 9, 64)),
            case(name, 10, False, dtype=torch.float64, dtypes=("float64",)),
            case(name, -1, dtypes=("float32",), error=RuntimeError),
            case(name, 4, dtype=torch.int64, dtypes=("float32",), error=RuntimeError),
        ]
    ),
    case("hamming_window", 9, True, 0.6, 0.3, dtypes=("float32",)),
    case("kaiser_window", 9, False, 3.5, dtypes=("float32",)),
]
test_operator = table(CASES)


def noise(*shape, real=False, seed=0):
    parts = np.random.default_rng(seed).standard_normal((2, *shape))
    return parts[0] if real else parts[0] + 1j * parts[1]


def assert_near(ours, theirs, bound=1e-14):
    assert ours.shape == theirs.shape
    assert np.linalg.norm(ours.numpy() - theirs) <= bound * np.linalg.norm(theirs)


@pytest.mark.parametrize("kind", KINDS)
def test_every_short_length_agrees_with_numpy(kind):
    for n in [*range(1, 200), 961, 1001, 1024, 2 * 1009]:
        x = noise(2, n, real=kind in ("rfft", "ihfft"))
        assert_near(getattr(hr.fft, kind)(hr.tensor(x), n), getattr(np.fft, kind)(x, n))


def test_a_large_prime_length_is_accurate():
    import scipy.fft

    # By the definition it would take 10**12 products, and pass the time limit of any test.
    x = noise(1_000_003)
    assert_near(hr.fft.fft(hr.tensor(x)), scipy.fft.fft(x))


def test_float32_is_rounded_only_once():
    import scipy.fft

    x = noise(44_100, real=True).astype(np.float32)
    assert_near(hr.fft.rfft(hr.tensor(x)), scipy.fft.rfft(x.astype(np.float64)), 2**-24)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.data(), st.lists(st.integers(1, 12), min_size=1, max_size=4), st.sampled_from(KINDS))
def test_any_dimensions_sizes_and_norm_agree_with_scipy(data, shape, kind):
    import scipy.fft

    dims = data.draw(st.lists(st.integers(0, len(shape) - 1), min_size=1, unique=True))
    sizes = [data.draw(st.integers(1, 14)) for _ in dims]
    norm = data.draw(st.sampled_from(NORMS))
    x = noise(*shape, real=kind in ("rfft", "ihfft"))[::-1]
    ours = getattr(hr.fft, kind + "n")(hr.from_numpy(x), sizes, dims, norm)
    assert_near(ours, getattr(scipy.fft, kind + "n")(x, sizes, dims, norm))


def test_the_number_of_threads_changes_no_bit():
    x, before, results = hr.tensor(noise(300, 211)), hr.get_num_threads(), []
    try:
        for count in (1, 3):
            hr.set_num_threads(count)
            results.append(hr.fft.irfft2(x))
    finally:
        hr.set_num_threads(before)
    assert hr.equal(*results)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("count", [3, 11, 270])
def test_a_line_has_the_same_bits_alone_and_beside_any_others(kind, count):
    transform = getattr(hr.fft, kind)
    for n in (1, 2, 15, 28, 37, 120, 2 * 41):
        x = noise(count, n, real=kind in ("rfft", "ihfft"))
        x[1] = np.nan
        for lines in (hr.tensor(x), hr.tensor(x.T.copy()).T):
            together = transform(lines, n).numpy()
            for i in (0, 2, count - 2, count - 1):
                np.testing.assert_array_equal(together[i], transform(lines[i], n).numpy())


DIGEST = """
import hashlib, headrace as hr
x = hr.arange(74 * 105.0).view(74, 105) % 17
results = (f(y) for f in (hr.fft.rfft2, hr.fft.irfft2) for y in (x, x.T.double()))
print(hashlib.sha256(b"".join(y.numpy().tobytes() for y in results)).hexdigest())
"""


def test_the_simd_level_changes_no_bit():
    digests = {
        subprocess.check_output(
            [sys.executable, "-c", DIGEST], env=os.environ | {"HEADRACE_SIMD": level}, timeout=100
        )
        for level in ("baseline", "avx2", "avx512")
    }
    assert len(digests) == 1


def test_an_empty_batch_and_16_bit_numbers_are_transformed():
    assert hr.fft.rfft(hr.zeros(0, 8)).shape == (0, 5)
    assert hr.stft(hr.zeros(0, 32), 8, center=False, return_complex=True).shape == (0, 5, 13)
    x = torch.linspace(-1, 2, 12).bfloat16()
    assert_same(hr.fft.fft(to_headrace(x)), torch.fft.fft(x.float()))


@pytest.mark.parametrize("size", [2**50, 2**62, 2**63 - 1])
def test_a_huge_size_is_an_error(size):
    x = hr.ones(16)
    for call in (
        lambda: hr.fft.fft(x, size),
        lambda: hr.fft.irfft(x, size),
        lambda: hr.fft.rfft2(x.view(4, 4), (size, size)),
        lambda: hr.fft.rfft(x[:1].expand(size)),
        lambda: hr.fft.fftfreq(size),
        lambda: hr.hann_window(size),
        lambda: hr.stft(x, size, 1, 4, return_complex=True),
        lambda: hr.istft(hr.ones(5, 4, dtype=hr.complex64), 8, length=size),
    ):
        with pytest.raises((RuntimeError, MemoryError, ValueError)):
            call()


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.data(), st.integers(4, 40), st.booleans(), st.booleans())
def test_istft_undoes_stft(data, n_fft, normalized, real):
    width = data.draw(st.integers(4, n_fft))
    hop = data.draw(st.integers(1, width // 2))
    x = noise(2, data.draw(st.integers(n_fft, 99)), real=real)
    framing = (n_fft, hop, width, hr.hamming_window(width, dtype=hr.float64))
    spectra = hr.stft(hr.tensor(x), *framing, normalized=normalized, return_complex=True)
    back = hr.istft(
        spectra, *framing, normalized=normalized, length=x.shape[1], return_complex=not real
    )
    assert_near(back, x, 1e-12)


def test_stft_agrees_with_scipy():
    import scipy.signal

    x, weights = noise(500, real=True), scipy.signal.get_window("hann", 64)
    theirs = scipy.signal.stft(x, window=weights, nperseg=64, noverlap=48, padded=False)[2]
    ours = hr.stft(
        hr.tensor(x), 64, window=hr.tensor(weights), pad_mode="constant", return_complex=True
    )
    assert_near(ours, theirs * weights.sum())


@pytest.mark.parametrize("name", WINDOWS)
@pytest.mark.parametrize("periodic", [False, True])
def test_windows_agree_with_scipy(name, periodic):
    import scipy.signal

    theirs = scipy.signal.get_window((name, 12.0) if name == "kaiser" else name, 33, periodic)
    assert_near(getattr(hr, f"{name}_window")(33, periodic, dtype=hr.float64), theirs)


def test_a_spectral_loss_has_the_gradients_of_pytorch():
    def loss(lib, x, gains):
        hann = lib.hann_window(16, dtype=lib.float64)
        spectra = lib.stft(x, 16, window=hann, return_complex=True)
        cleaned = lib.istft(spectra * gains, 16, window=hann)
        return lib.fft.fftshift(lib.fft.fft2(cleaned)).abs().log1p().sum()

    agree(loss, t(2, 48), t(9, 1))

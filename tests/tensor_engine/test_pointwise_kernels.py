"""What lies under the pointwise operators: tiles, SIMD levels, accuracy, threads and memory."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import headrace as hr

DTYPES = ["bool", "uint8", "int16", "float16", "int32", "float32", "float64", "complex128"]
FUNCTIONS = [
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sqrt", "sin", "cos", "tan"),
    *("arcsin", "arccos", "arctan", "sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh"),
]


def run(code, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture
def restore_threads():
    before = hr.get_num_threads()
    yield
    hr.set_num_threads(before)


def scrambled(random, shape, dtype):
    """An array of this shape with its dimensions in any order, with gaps, and maybe reversed."""
    order = random.permutation(len(shape))
    steps = random.choice([1, 1, 1, 1, 2, 3, -1], len(shape))
    spare = random.integers(0, 2, len(shape))
    sizes = [shape[i] * abs(steps[i]) + spare[i] for i in order]
    whole = random.integers(0, 9, sizes, dtype=np.uint8).astype(dtype).transpose(np.argsort(order))
    return whole[tuple(slice(None, None, step) for step in steps)][tuple(map(slice, shape))]


def test_any_layouts_and_dtypes_give_what_numpy_does(restore_threads):
    random = np.random.default_rng(0)
    for _ in range(400):
        shape = random.choice([1, 2, 3, 3, 5, 17, 40, 131, 700, 5000], random.integers(1, 5))
        if shape.prod() > 400_000:
            continue
        hr.set_num_threads(int(random.integers(1, 4)))
        dtypes = random.choice(DTYPES, 1 if random.random() < 0.5 else 3).tolist() * 3
        target, a = (scrambled(random, shape, dtype) for dtype in dtypes[:2])
        b = scrambled(random, np.where(random.random(len(shape)) < 0.3, 1, shape), dtypes[2])
        x, y = hr.from_numpy(a), hr.from_numpy(b)
        note = [(each.dtype, each.shape, each.strides) for each in (target, a, b)]
        assert np.array_equal((x * y).numpy(), a * b), note
        assert np.array_equal((x == y).numpy(), a == b), note
        hr.from_numpy(target).copy_(y)
        assert np.array_equal(target, np.broadcast_to(b.real.astype(target.dtype), shape)), note
        wanted = target * a.real.astype(target.dtype)
        hr.from_numpy(target).mul_(x.to(getattr(hr, dtypes[0])))
        assert np.array_equal(target, wanted), note


def test_results_have_pytorchs_strides():
    random = np.random.default_rng(1)
    for _ in range(300):
        shape = random.integers(2, 5, random.integers(1, 5))
        shapes = (np.where(random.random(len(shape)) < 0.3, 1, shape) for _ in range(2))
        a, b = (scrambled(random, each, "float32") for each in shapes)
        if min(a.strides + b.strides) > 0:
            ours = hr.from_numpy(a) + hr.from_numpy(b)
            theirs = torch.from_numpy(a) + torch.from_numpy(b)
            assert ours.squeeze().stride() == theirs.squeeze().stride(), (a.strides, b.strides)


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_every_16_bit_float_and_every_tie_between_two_converts_as_in_pytorch(name):
    halves = torch.arange(-(2**15), 2**15).to(torch.int16).view(getattr(torch, name))
    floats = halves.float()
    np.testing.assert_array_equal(hr.from_dlpack(halves).to(hr.float32).numpy(), floats.numpy())
    ties = (floats[1:] / 2 + floats[:-1] / 2).view(torch.int32)
    near = torch.cat([floats.view(torch.int32), ties - 1, ties, ties + 1]).view(torch.float32)
    ours = hr.from_dlpack(near).to(getattr(hr, name)).to(hr.float32)
    np.testing.assert_array_equal(ours.numpy(), near.to(halves.dtype).float().numpy())


def any_floats(dtype, count=6000):
    """Of every magnitude, with denormals, infinities and NaN, and many of ordinary size."""
    random = np.random.default_rng(2)
    bits = np.frombuffer(random.bytes(count * np.dtype(dtype).itemsize), dtype)
    tiny = np.finfo(dtype).smallest_subnormal
    edges = [0.0, -0.0, 1, -1, np.inf, -np.inf, np.nan, tiny, -tiny, 999 * tiny, 88.7, -103, -740]
    usual = random.standard_normal(count) * random.choice([0.3, 3, 40], count)
    return np.concatenate([bits[~np.isnan(bits)], np.array(edges, dtype), usual.astype(dtype)])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_transcendentals_are_within_four_ulp_everywhere(dtype):
    x = any_floats(dtype)
    y = np.random.default_rng(3).permutation(x)
    calls = [(name, name, [x]) for name in FUNCTIONS]
    calls += [("pow", "power", [x, y]), ("atan2", "arctan2", [x, y]), ("hypot", "hypot", [x, y])]
    with np.errstate(all="ignore"):
        for name, theirs, inputs in calls:
            exact = getattr(np, theirs)(*(each.astype(np.longdouble) for each in inputs))
            wanted = exact.astype(dtype)
            found = getattr(hr, name)(*map(hr.from_numpy, inputs)).numpy()
            finite = np.isfinite(wanted)
            np.testing.assert_array_equal(found[~finite], wanted[~finite], name)
            ulps = np.abs(found - exact)[finite] / np.spacing(np.abs(wanted[finite]))
            assert ulps.max() <= 4, name
            assert (np.signbit(found) == np.signbit(wanted))[finite].all(), name


def test_erfinv_in_float32_is_within_four_ulp():
    x = torch.cat([torch.linspace(-1, 1, 9001), 1 - torch.logspace(-8, 0, 999), torch.ones(1) * 2])
    wanted = x.double().erfinv().numpy()
    np.testing.assert_allclose(hr.from_dlpack(x).erfinv().numpy(), wanted, rtol=2.4e-7)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_remainders_of_any_floats_are_exact(dtype):
    x = any_floats(dtype)
    y = np.random.default_rng(3).permutation(x)
    with np.errstate(all="ignore"):
        for name in ("fmod", "remainder"):
            found = getattr(hr, name)(hr.from_numpy(x), hr.from_numpy(y)).numpy()
            np.testing.assert_array_equal(found, getattr(np, name)(x, y))


def test_powers_and_logarithms_that_are_whole_numbers_come_out_whole():
    for dtype in (hr.float32, hr.float64):
        n = hr.arange(10, dtype=dtype)
        assert hr.exp2(n).tolist() == (2**n).tolist() == [2**i for i in range(10)]
        assert (10**n).tolist() == [10**i for i in range(10)]
        assert hr.log2(2**n).tolist() == hr.log10(10**n).tolist() == n.tolist()
        wide = hr.arange(-120, 120, dtype=dtype)
        assert hr.exp2(wide).tolist() == [2.0**i for i in range(-120, 120)]
        assert hr.exp2(wide).log2().tolist() == wide.tolist()
        assert hr.hypot(3 * n, 4 * n).tolist() == (5 * n).tolist()


def test_a_result_does_not_depend_on_the_place_of_its_element():
    x = hr.from_numpy(any_floats(np.float32, 150))
    for name in [*FUNCTIONS, "sigmoid", "erf", "rsqrt", "round", "relu", "half"]:
        whole = getattr(x, name)().numpy()
        np.testing.assert_array_equal(whole, [getattr(one, name)().numpy() for one in x], name)


LEVEL = """
import hashlib, json, math
import headrace as hr

def digest(x):
    x = x.nan_to_num(12345.0).contiguous().view(hr.uint8)
    return hashlib.sha256(bytes(x.flatten().tolist())).hexdigest()

edges = [math.nan, math.inf, -math.inf, 0.0, -0.0, 0.5, -1.5, 2.5, 1e-40, 6e-8, 65520, 3e9, -1e30]
numbers = hr.tensor(edges + [(i * 7919 % 1009 - 500) / 7 for i in range(19 * 21 - len(edges))])
dtypes = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64".split()
unary = "neg abs sign signbit floor ceil trunc round frac sqrt rsqrt reciprocal relu isnan isinf"
binary = "add sub mul div maximum minimum fmax lt ge eq copysign bitwise_xor bitwise_left_shift"
exact, close = {}, {}
for dtype in dtypes:
    x = numbers.to(getattr(hr, dtype)).view(19, 21)
    y = x.view(21, 19).t()
    calls = {name: [x] for name in unary.split()} | {name: [x, y] for name in binary.split()}
    calls |= {"clamp": [x, y, x.flip(0)], "where": [x > y, x, y], "addcmul": [x, y, y]}
    calls |= {name: [x, 7] for name in ("fmod", "remainder", "floor_divide")}
    for name, inputs in calls.items():
        try:
            exact[f"{name} {dtype}"] = digest(getattr(hr, name)(*inputs))
        except RuntimeError as error:
            assert "does not support" in str(error)
    for other in dtypes:
        exact[f"{dtype} to {other}"] = digest(y.to(getattr(hr, other)).contiguous())
for name in "exp log tanh sigmoid sin erf".split():
    close[name] = getattr(numbers, name)().tolist()
print(json.dumps([exact, close]))
"""


def test_every_simd_level_gives_the_same_results():
    exact, close = run(LEVEL, HEADRACE_SIMD="baseline")
    assert len(exact) > 350
    for level in ("avx2", "avx512"):
        other_exact, other_close = run(LEVEL, HEADRACE_SIMD=level)
        assert other_exact == exact
        for name, values in close.items():
            np.testing.assert_allclose(other_close[name], values, 6e-7, 1e-44, err_msg=name)


def test_an_unknown_simd_level_is_refused():
    code = """
try:
    import headrace as hr
    hr.ones(3) + 1
except Exception as error:
    print(__import__("json").dumps(str(error)))
"""
    assert "must be baseline, avx2 or avx512, not 'fast'" in run(code, HEADRACE_SIMD="fast")


THREADS = """
import json, os, time
import headrace as hr

def threads():
    return len(os.listdir("/proc/self/task"))

def work():
    return hr.equal(hr.arange(1_000_000).to(hr.float64) * 2, hr.arange(0, 2_000_000, 2))

seen = {"default": hr.get_num_threads()}
(hr.ones(1000) + 1).exp()
seen["after small work"] = threads()
wanted = os.cpu_count() + 2
hr.set_num_threads(wanted)
deadline = time.monotonic() + 60
while threads() < wanted and time.monotonic() < deadline:
    hr.ones(wanted * 50_000).lgamma()
seen["missing"] = max(wanted - threads(), 0)
seen["right"] = work()
if (child := os.fork()) == 0:
    first = hr.get_num_threads()
    hr.set_num_threads(4)
    os._exit(0 if first == 1 and work() and threads() == 1 else 1)
seen["child"] = os.waitpid(child, 0)[1]
print(json.dumps(seen))
"""


def test_threads_start_late_may_outnumber_the_cores_and_stay_out_of_a_forked_child():
    assert run(THREADS, OMP_NUM_THREADS="3") == {
        "default": 3,
        "after small work": 1,
        "missing": 0,
        "right": True,
        "child": 0,
    }


def test_raising_the_thread_count_again_prints_no_warning():
    code = (
        "import os, headrace as hr\n"
        "for more in (1, 5):\n"
        "    hr.set_num_threads(os.cpu_count() + more)\n"
        "    hr.ones(hr.get_num_threads() * 20_000).lgamma()"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stderr == ""


def test_a_thread_count_below_one_is_refused():
    with pytest.raises(RuntimeError, match="set_num_threads"):
        hr.set_num_threads(0)


def test_running_out_of_memory_is_an_error():
    with pytest.raises(RuntimeError, match="not enough memory"):
        hr.ones(1).expand(2**56) + 1

"""The elementwise kernels' ways through memory, and the kernels that make and join tensors."""

import itertools
import math

import numpy as np
import pytest
import torch

import headrace as hr
from support.on_device import to_device
from support.operators import ALL, assert_same, to_torch


def on_gpu(array):
    return hr.from_numpy(np.ascontiguousarray(array)).cuda()


def placed(shape, rng):
    """Random integers in a random layout inside a larger tensor."""
    order = rng.permutation(len(shape)) if rng.random() < 0.3 else np.arange(len(shape))
    steps = rng.choice([1, 1, 1, 2], len(shape))
    margins = rng.choice([0, 0, 1, 4], len(shape))
    room = np.array(shape, int) * steps + margins
    whole = torch.from_numpy(rng.integers(-99, 99, room[order]).astype(np.float32))
    cut = tuple(slice(margin, None, step) for margin, step in zip(margins, steps, strict=True))
    return whole.permute(np.argsort(order).tolist())[cut]


def memory_of(x):
    count = x.storage_offset() + sum((n - 1) * s for n, s in zip(x.shape, x.stride(), strict=True))
    return x.as_strided((count + 1,), (1,), 0)


@pytest.mark.parametrize("seed", range(4))
def test_any_layouts_give_the_right_elements_and_leave_the_gaps_alone(seed):
    rng = np.random.default_rng(seed)
    for _ in range(25):
        shape = [*rng.integers(1, 9, rng.integers(0, 4)), rng.choice([1, 3, 8, 67, 512])]
        inputs = [
            placed([n if rng.random() < 0.8 else 1 for n in shape][rng.integers(2) :] or [1], rng)
            for _ in range(2)
        ]
        target = placed(shape, rng)
        found = to_device(target).addcmul_(*map(to_device, inputs), value=2)
        assert_same(memory_of(found).cpu(), memory_of(target.addcmul_(*inputs, value=2)), tol=0)


def test_rows_that_broadcast_are_loaded_in_packs(simulator):
    x, bias = np.arange(4 * 8 * 256).reshape(4, 8, 256), np.arange(8).reshape(8, 1)
    assert np.array_equal((on_gpu(x) ^ on_gpu(bias)).cpu().numpy(), x ^ bias)
    names = [line for line in simulator.loaded_kernels() if "::Xor, 2, long" in line]
    assert any(name.startswith("map_strided<int") for name in names)


@pytest.mark.parametrize("count", [1, 15, 16, 17, 4099])
@pytest.mark.parametrize("start", [0, 1])
def test_the_ends_of_a_contiguous_run_are_exact(count, start):
    x = hr.zeros(count + 40, dtype=hr.uint8, device="cuda")
    x[start : start + count].fill_(7)
    assert x.tolist() == [0] * start + [7] * count + [0] * (40 - start)


def test_many_dimensions_that_do_not_merge():
    x = np.arange(2**7 * 15, dtype=np.int32).reshape(3, *[2] * 7, 5)
    found = on_gpu(x).permute(*reversed(range(9))).flip(0, 3).contiguous()
    assert np.array_equal(found.cpu().numpy(), np.flip(x.T, (0, 3)))


def test_offsets_past_32_bits():
    step = 2**30 + 3
    far = hr.empty(4 * step + 2, dtype=hr.uint8, device="cuda")
    spread = far.as_strided((5, 2), (step, 1)).copy_(hr.arange(10, device="cuda").view(5, 2))
    assert [far[4 * step + 1].item(), far[2 * step].item()] == [9, 4]
    assert spread.flip(0).tolist() == [[8, 9], [6, 7], [4, 5], [2, 3], [0, 1]]
    del far, spread
    hr.cuda.empty_cache()


COMMON = [("uint8", "float32"), ("float32", "float16"), ("float32", "bfloat16")]
COMMON += [("float16", "int64"), ("complex64", "bool"), ("float64", "int8")]
RARE = [pair for pair in itertools.permutations(ALL, 2) if pair not in COMMON]


@pytest.mark.filterwarnings("ignore:Casting complex")
@pytest.mark.parametrize(
    ("source", "target"), [*COMMON, *(pytest.param(*it, marks=pytest.mark.long) for it in RARE)]
)
def test_conversions_are_those_of_pytorch(source, target):
    x = (torch.arange(41, dtype=torch.float64) ** 1.3).to(getattr(torch, source))
    assert_same(to_device(x).to(getattr(hr, target)).cpu(), x.to(getattr(torch, target)), tol=0)


def test_16_bit_floats_round_a_number_only_where_pytorch_does():
    x = torch.linspace(-3, 3, 50).half()
    assert_same((to_device(x) * 0.1234567).cpu(), x * 0.1234567, tol=0)
    assert_same((to_device(x) + to_device(x * 3)).cpu(), x + x * 3, tol=0)


def test_a_scalar_on_the_cpu_is_read_at_the_call(simulator):
    x, number = hr.ones(3, device="cuda"), hr.tensor(2.0)
    simulator.hold_all(True)
    y = number - x * number
    number.fill_(5)
    simulator.hold_all(False)
    assert y.tolist() == [0, 0, 0]


def test_a_copy_may_overlap_its_source():
    x = hr.arange(600.0, device="cuda")
    x[1:].copy_(x[:-1])
    assert x.tolist() == [0, *range(599)]


def test_an_integer_division_by_zero_is_refused():
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        hr.tensor([4, 4]).cuda() // hr.tensor([2, 0]).cuda()


@pytest.mark.parametrize("name", ["igamma", "igammac"])
def test_the_incomplete_gamma_functions_agree_with_those_of_boost(name):
    a = hr.tensor([1e-9, 1e-3, 0.3, 0.5, 1, 2.5, 29, 31, 400, 9e5, 3e6], dtype=hr.float64)[:, None]
    spread = hr.linspace(-6, 6, 25, dtype=hr.float64)
    x = hr.cat([(a + spread * a.sqrt()).abs(), a * spread.exp(), a + spread.exp()], 1)
    found = getattr(hr, name)(a.cuda(), x.cuda()).cpu()
    torch.testing.assert_close(
        to_torch(found), to_torch(getattr(hr, name)(a, x)), rtol=1e-9, atol=1e-300
    )


COMPLEX_FUNCTIONS = ["sqrt", "exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh"]
COMPLEX_FUNCTIONS += ["arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh"]


@pytest.mark.parametrize("name", COMPLEX_FUNCTIONS)
def test_complex_functions_keep_the_side_of_their_cuts(name):
    parts = [sign * size for sign in (1, -1) for size in (0.0, 1e-9, 0.6, 1.5, 30.0)]
    z = np.array([complex(re, im) for re in parts for im in parts])[1:]
    found = getattr(hr, name)(on_gpu(z)).cpu().numpy()
    with np.errstate(divide="ignore"):
        np.testing.assert_allclose(found, getattr(np, name)(z), rtol=1e-14)


@pytest.mark.parametrize(("dtype", "unit"), [(np.uint8, 1), (np.float32, 1), (np.float32, 4)])
def test_more_tensors_are_joined_than_one_launch_holds(dtype, unit):
    rng = np.random.default_rng(0)
    parts = [rng.integers(0, 99, (3, unit * n)).astype(dtype) for n in rng.integers(0, 9, 150)]
    found = hr.cat([on_gpu(part) for part in parts], 1)
    assert np.array_equal(found.cpu().numpy(), np.concatenate(parts, 1))


@pytest.mark.parametrize("name", ["tril_indices", "triu_indices"])
def test_the_indices_of_every_small_triangle(name):
    for arguments in itertools.product((0, 1, 3, 6), (0, 1, 4), range(-7, 6)):
        found = getattr(hr, name)(*arguments, device="cuda")
        assert found.tolist() == getattr(torch, name)(*arguments).tolist(), arguments


def test_resizing_keeps_the_elements_from_the_tensors_place_on():
    assert hr.arange(6.0, device="cuda")[2:4].resize_(9)[:4].tolist() == [2, 3, 4, 5]


def test_unwritten_memory_is_marked_in_deterministic_mode():
    hr.use_deterministic_algorithms(True)
    try:
        assert math.isnan(hr.empty(2, device="cuda")[1].item())
    finally:
        hr.use_deterministic_algorithms(False)

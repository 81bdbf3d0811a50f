"""Reductions, scans and the fused rows, at sizes that reach each way of sharing out the work."""

import functools
import math

import pytest
import torch
from torch.nn import functional as torch_functional

import headrace as hr
from headrace.nn import functional
from support import on_device
from support.on_device import to_device
from support.operators import assert_same, indices, t, to_headrace

agree = functools.partial(on_device.agree, depth="cases", dtypes=("float32",))

# A shape, a layout and the dimensions to reduce.
FOLDS = {
    "one block": ((3001,), "contiguous", (0,)),
    "pieces of packs": ((2, 20_000), "contiguous", (1,)),
    "pieces with gaps": ((70, 90), "gaps", (0, 1)),
    "warps of packs": ((11, 128), "contiguous", (1,)),
    "short rows": ((300, 9), "contiguous", (1,)),
    "columns in pieces": ((2500, 37), "contiguous", (0,)),
    "few columns": ((5000, 3), "contiguous", (0,)),
    "channels": ((6, 5, 8, 4), "contiguous", (0, 2, 3)),
    "transposed": ((40, 7, 33), "transposed", (2,)),
    "expanded": ((50, 20), "expanded", (0,)),
    "64-bit offsets": ((2,) * 8, "gaps", (0, 1, 2, 3, 4, 5, 6)),
}


@pytest.mark.parametrize("name", FOLDS)
def test_sums_however_the_work_is_shared(name):
    shape, layout, dims = FOLDS[name]
    x = t(*shape, layout=layout, low=1, high=2)
    agree(lambda lib, x: (x.sum(dims), x.mean(dims, True)), x, gradients=0)


@pytest.mark.parametrize(("shape", "dim"), [((2, 20_000), 1), ((2500, 37), 0)])
def test_the_first_extreme_and_the_variance_survive_being_joined(shape, dim):
    def found(lib, x, spoilt):
        return x.round().max(dim), spoilt.argmax(dim), (x + 1000).var(dim)

    agree(found, t(*shape), t(*shape, special=True), gradients=0, tol=2e-4)


def test_a_view_that_is_not_aligned_is_not_read_in_packs():
    def shifted(lib, x):
        rows = x[1:].view(4, 128)
        return rows.sum(1), rows.softmax(1), functional.layer_norm(rows, [128])

    agree(shifted, t(513), gradients=0)


def test_halves_are_summed_in_float32():
    ones = hr.ones(5000, dtype=hr.bfloat16, device="cuda")
    assert ones.sum().item() == torch.tensor(5000.0).bfloat16().item()


@pytest.mark.parametrize(
    ("shape", "dim"), [((5000,), 0), ((3, 700), 1), ((900, 3), 0), ((2, 130, 5), 1)]
)
def test_scans_carry_across_tiles_and_pieces(shape, dim):
    def running(lib, x, spoilt):
        return x.round().cumsum(dim), x.round().cummax(dim), spoilt.cummax(dim)

    agree(running, t(*shape), t(*shape, special=True), gradients=0, tol=0)


@pytest.mark.parametrize(
    ("shape", "dim"), [((5, 128), 1), ((3, 1001), 1), ((2, 3, 100), 1), ((70, 3), 0)]
)
def test_softmax_along_any_line(shape, dim):
    agree(lambda lib, x: (x.softmax(dim), x.log_softmax(dim)), t(*shape, low=-30, high=30))


def test_softmax_of_infinities():
    rows = [[-math.inf, 0.0, 1.0], [-math.inf] * 3, [math.inf, 0.0, 1.0], [0.0, math.nan, 1.0]]
    x = torch.tensor(rows)
    assert_same(to_device(x).softmax(1).cpu(), x.softmax(1))
    assert_same(to_device(x).log_softmax(1).cpu(), x.log_softmax(1))


@pytest.mark.parametrize("shape", [(5, 128), (2, 1001), (1100, 40)])
def test_layer_and_rms_norm(shape):
    def normalized(lib, x, weight, bias):
        row = shape[1:]
        return functional.layer_norm(x + 10, row, weight, bias), functional.rms_norm(x, row)

    agree(normalized, t(*shape), t(shape[1]), t(shape[1]), tol=1e-4)


@pytest.mark.parametrize("shape", [(3, 4, 8, 8), (2, 6, 51)])
def test_group_norm(shape):
    def normalized(lib, x, weight, bias):
        return functional.group_norm(x, 2, weight, bias)

    agree(normalized, t(*shape), t(shape[1]), t(shape[1]), tol=1e-4)


def test_a_large_mean_costs_layer_norm_no_digits():
    x = torch.randn(3, 1000, generator=torch.Generator().manual_seed(0)) + 1e5
    wanted = torch_functional.layer_norm(x.double(), [1000]).float()
    assert_same(functional.layer_norm(to_device(x), [1000]).cpu(), wanted)


def test_fused_rows_read_and_write_halves():
    def rows(lib, x):
        return x.softmax(1), functional.layer_norm(x, [128])

    agree(rows, t(3, 128), dtypes=("float16",), gradients=0)


@pytest.mark.parametrize("shape", [(2500, 3), (4, 256), (3, 4, 900)])
def test_cross_entropy_of_many_targets_or_classes(shape):
    def losses(lib, x, target, weight):
        return functional.cross_entropy(x, target, weight, ignore_index=1) * 100

    target = indices(shape[1], shape[0], *shape[2:])
    agree(losses, t(*shape), target, t(shape[1], low=0.5, grad=False))


def test_ctc_takes_its_lengths_and_targets_from_the_host():
    random = torch.Generator().manual_seed(0)
    logs = torch.randn(50, 2, 5, generator=random).log_softmax(2).requires_grad_()
    rest = torch.randint(1, 5, (2, 20), generator=random), *torch.tensor([[50, 31], [20, 7]])
    ours = to_device(logs).requires_grad_()
    found = functional.ctc_loss(ours, *to_headrace(rest))
    wanted = torch_functional.ctc_loss(logs, *rest)
    found.backward()
    wanted.backward()
    assert_same([found.detach().cpu(), ours.grad.cpu()], [wanted, logs.grad])

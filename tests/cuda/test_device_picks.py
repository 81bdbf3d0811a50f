"""Indexing, masks and sorts: their paths for large inputs, their order and their errors."""

import functools

import pytest

import headrace as hr
from headrace.nn import functional
from support import on_device
from support.on_device import assert_as_on_cpu
from support.operators import indices, mask, t

agree = functools.partial(on_device.agree, depth="cases", dtypes=("float32",))


@pytest.mark.parametrize("shape", [(5, 300), (2, 2048), (2049,), (3, 2100)])
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_sorts_are_stable_on_both_sides_of_the_longest_short_line(shape, dtype):
    def orders(lib, x):
        x = x.round()
        return x.argsort(), x.transpose(0, -1).topk(5, 0)

    agree(orders, t(*shape, special=True), dtypes=(dtype,), gradients=0)


def test_masks_of_many_pieces():
    def picked(lib, x, flags):
        return x[flags], flags.nonzero(), x.masked_scatter(flags, -x)

    agree(picked, t(7, 30, 25), mask(7, 30, 25))


@pytest.mark.parametrize("bins", [10, 9000])
def test_histograms_in_shared_and_in_global_memory(bins):
    agree(lambda lib, x: x.histc(bins, -1, 1), t(9000), gradients=0, tol=0)


@pytest.mark.parametrize(("start", "width"), [(0, 8), (0, 6), (1, 8)])
def test_rows_move_in_the_widest_pieces_that_are_aligned(start, width):
    def moved(lib, x, index):
        table = x[:, start : start + width]
        return table[index], table.index_copy(0, lib.tensor([4, 0, 7]), -table[:3])

    agree(moved, t(9, 12), indices(9, 4, 5))


def test_more_dimensions_than_32_bit_offsets_hold():
    shape = (2,) * 7
    agree(
        lambda lib, x, i: x.gather(3, i), t(*shape), indices(2, *shape, layout="gaps"), gradients=0
    )


def test_deterministic_writes_land_in_the_order_of_the_cpu():
    def writes(lib, x, index, values):
        return (
            x.index_add(0, index, values),
            x.flip(0).index_copy(0, index, values),
            x.scatter_add(0, index[:, None].expand(-1, 3), values),
            x.put(index, values[:, 0], accumulate=True),
        )

    with on_device.deterministic():
        agree(writes, t(5, 6), indices(5, 700), t(700, 6), gradients=0, tol=0)


def test_indices_may_be_on_the_host_but_not_the_tensor():
    def use(x):
        x[[0, 2], [1, 1]] = 7
        x[hr.tensor([True, False, True])] += 1
        x[:, [3]] = x[1, 1]
        x[x > 7] = x[1, 0]
        return x[[2, 0]], x[True]

    x = hr.arange(12.0).view(3, 4)
    assert_as_on_cpu(use(x.cuda()), use(x))
    with pytest.raises(hr.Error, match="index: the tensor is on cpu, but an index is on cuda:0"):
        x[hr.tensor([1]).cuda()]
    with pytest.raises(hr.Error, match="the values are on cpu"):
        x.cuda().index_put_((hr.tensor([1]),), x[0])
    with pytest.raises(hr.Error, match="scatter: expected all tensors on cuda:0, but 'self'"):
        hr.zeros(()).scatter_(0, hr.tensor(0).cuda(), 1.0)


WRONG = {
    "gather": lambda x, i: x[0].gather(0, i),
    "index_select": lambda x, i: x.index_select(0, i),
    "index": lambda x, i: x[i, i],
    "index_put": lambda x, i: x.index_put_((i, i), x[0, :2].clone()),
    "index_add": lambda x, i: x.index_add_(0, i, x[:2].clone()),
    "take": lambda x, i: x.take(i),
    "one_hot": lambda x, i: functional.one_hot(i, 3),
    "embedding": lambda x, i: functional.embedding(i, x),
    "nll_loss": lambda x, i: functional.nll_loss(x[:2], i),
    "ctc_loss": lambda x, i: functional.ctc_loss(x, i, hr.tensor(3), hr.tensor(2)),
}


@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_index_names_its_operator_and_leaves_the_device_usable(name, deterministic):
    x, index = hr.ones(3, 3, device="cuda"), hr.tensor([1, 1 << 40], device="cuda")
    with (
        on_device.deterministic(deterministic),
        pytest.raises((IndexError, RuntimeError), match=rf"{name}: .* {1 << 40}\b"),
    ):
        WRONG[name](x, index).cpu()
    assert x[0].tolist() == [1, 1, 1]


def test_the_gradients_of_overlapping_windows_add_up():
    agree(lambda lib, x: (x.unfold(0, 4, 1), x.as_strided((5, 3), (2, 1))), t(12))


def test_work_stays_on_its_device_when_another_is_current():
    def results(x):
        order = x.argsort()
        return x.gather(1, order).tril(), x[x > 3], x.cumsum(1).softmax(1), hr.cat([x, x]).sum(0)

    x, last = hr.arange(12.0).flip(0).view(3, 4), hr.cuda.device_count() - 1
    found = results(x.cuda(last))
    assert {each.device.index for each in found} == {last}
    assert_as_on_cpu(found, results(x))


def test_dropout_keeps_the_elements_that_the_cpu_keeps():
    agree(lambda lib, x: (functional.dropout(x, 0.3), functional.dropout(x[1:], 0.3)), t(1003))


def test_sparse_tensors_move_and_are_gradients():
    def gradient(lib, weight, index):
        weight.requires_grad_()
        functional.embedding(index, weight, 1, sparse=True).square().sum().backward()
        weight.requires_grad_(False)
        return weight.grad.coalesce().cpu().to(weight.device)

    agree(gradient, t(6, 4), indices(6, 9), gradients=0)

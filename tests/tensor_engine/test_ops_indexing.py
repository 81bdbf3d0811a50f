"""Reads and writes through indices and masks, against PyTorch's."""

import random

import numpy as np
import pytest
import torch

import headrace as hr
from support.operators import (
    ALL,
    agree,
    assert_same,
    case,
    indices,
    mask,
    t,
    table,
    to_headrace,
    to_torch,
)

FEW = ("int16", "float64")
BLOCK = t(3, 4, 5)
ODD = [t(3, 4, 5, layout=layout) for layout in ("transposed", "gaps")]
ORDER = t(dtype="int64", values=[2, 0, 3])
ROWS = t(dtype="int64", values=[[[2, 0], [1, 3]], [[3, 1], [0, 2]]])
PICKS = indices(4, 2, 6, 3)


def few(name, /, *args, **kwargs):
    return case(name, *args, **{"dtypes": FEW, **kwargs})


def each(name, /, *args, **kwargs):
    """In every dtype, and in each layout."""
    return [case(name, BLOCK, *args, **kwargs), *(few(name, x, *args, **kwargs) for x in ODD)]


def bad(name, error, /, *args, **kwargs):
    return case(name, *args, dtypes=("float32",), error=error, **kwargs)


def at(*values):
    return torch.tensor(values)


def subscript(x, given):
    return x[tuple(slice(None) if index is None else index for index in given)]


TIES = {"values": [[1, 0, 2, 2], [0, 2, 0, 1], [2, 1, 0, 2]]}
CASES = [
    *each("gather", 1, PICKS),
    few("gather", BLOCK, -1, indices(5, 3, 4, 2, layout="gaps", dtype="int32")),
    few("gather", t(), 0, indices(1)),
    few("gather", t(3), 0, indices(3)),
    few("gather", BLOCK, 0, indices(3, 0, 4, 5)),
    bad("gather", RuntimeError, t(3), 0, at(3)),
    bad("gather", RuntimeError, t(3), 0, at(-1)),
    bad("gather", RuntimeError, t(0), 0, at(0)),
    bad("gather", RuntimeError, BLOCK, 0, indices(3, 1, 5, 1)),
    bad("gather", RuntimeError, t(3), 0, at(0.0)),
    few("take_along_dim", BLOCK, indices(4, 1, 2, 5), 1),
    few("take_along_dim", t(1, 4), indices(4, 3, 2, low=-4), 1),
    few("take_along_dim", BLOCK, indices(60, 2, 2)),
    *each("scatter", 1, ROWS, t(2, 2, 2)),
    *each("scatter", 1, PICKS, 1),
    few("scatter", t(), 0, indices(1), t()),
    few("scatter", t(3), 0, at(1, 1, 1), t(4)),
    *(
        few("scatter", BLOCK, 1, PICKS, value, reduce=how)
        for how in ("add", "multiply")
        for value in (2, t(2, 6, 3))
    ),
    bad("scatter", RuntimeError, t(3), 0, at(0, 1), t(1)),
    bad("scatter", RuntimeError, t(3), 0, at(0), t(1, dtype="int8")),
    *each("scatter_add", 1, PICKS, t(2, 6, 3)),
    few("scatter_add", t(3, 4), 0, indices(3, 5, 4, layout="expanded"), t(5, 4)),
    bad("scatter_add", RuntimeError, t(3), 0, at(3), t(1)),
    *(
        case("scatter_reduce", BLOCK, 1, PICKS, t(2, 6, 3), how, include_self=own, dtypes=dtypes)
        for how, dtypes in {
            "sum": FEW,
            "prod": ALL,
            "mean": ALL[1:],
            "amax": ALL[:-2],
            "amin": ALL[:-2],
        }.items()
        for own in (True, False)
    ),
    *(
        few(
            "scatter_reduce",
            t(2, 4, values=[[0, 1, 2, 2]] * 2),
            0,
            indices(2, 3, 4),
            t(**TIES),
            how,
        )
        for how in ("prod", "amax", "amin")
    ),
    few("scatter_reduce", t(5), 0, indices(5, 20), t(20, special=True), "amax", gradients=0),
    bad("scatter_reduce", RuntimeError, t(3), 0, at(0), t(1), "median"),
    *(case("one_hot", indices(4, 2, 3), *n, dtypes=("int64",)) for n in [(), (6,)]),
    case("one_hot", indices(4, 0), 3, dtypes=("int64",)),
    bad("one_hot", RuntimeError, at(0, 3), 3),
    bad("one_hot", RuntimeError, at(-1)),
    *each("index_select", 1, indices(4, 6)),
    *(few("index_select", BLOCK, dim, indices(3, 7, dtype="int32")) for dim in (0, -1)),
    # The result has no dimensions exactly when the input has none.
    *(few("index_select", x, 0, i) for x in (t(), t(1)) for i in (indices(1), indices(1, 1))),
    few("index_select", BLOCK, 2, indices(5, 0)),
    few("index_select", t(0, 3), 1, indices(3, 2)),
    bad("index_select", IndexError, t(3), 0, at(3)),
    bad("index_select", IndexError, t(0), 0, at(0)),
    bad("index_select", IndexError, BLOCK, 0, at(-1)),
    bad("index_select", RuntimeError, BLOCK, 1, at(4)),
    bad("index_select", IndexError, BLOCK, 0, indices(3, 1, 1)),
    *each("index_add", 1, indices(4, 6), t(3, 6, 5)),
    few("index_add", t(3), 0, indices(3, 5), t(5), alpha=-2),
    case("index_add", t(3), 0, indices(3, 5), t(5), alpha=2j, dtypes=("complex64",)),
    few("index_add", t(), 0, indices(1, 1), t()),
    bad("index_add", IndexError, t(3), 0, at(3), t(1)),
    bad("index_add", RuntimeError, t(3, 2), 0, at(3), t(1, 2)),
    bad("index_add", IndexError, BLOCK, 1, at(4), t(3, 1, 5)),
    bad("index_add", RuntimeError, t(3), 0, at(0), t(2)),
    *each("index_copy", 1, ORDER, t(3, 3, 5)),
    bad("index_copy", IndexError, t(3), 0, at(3), t(1)),
    bad("index_copy", IndexError, t(3), 0, at(0), t(2)),
    *each("index_fill", 2, indices(5, 4, low=-5), 1),
    few("index_fill", BLOCK, 0, at(1, 1), t()),
    bad("index_fill", IndexError, t(3), 0, at(-4), 1),
    *each("take", indices(60, 2, 3, low=-60)),
    few("take", t(), indices(1)),
    few("take", t(5, 6, 7, layout="transposed"), indices(210, 3, 2, low=-210)),
    few("take", t(9, 11, layout="gaps"), indices(99)),
    few("take", t(9, 11, layout="expanded"), indices(99, 0)),
    bad("take", IndexError, t(9, 11, layout="gaps"), at(99)),
    bad("take", IndexError, t(3), at(3)),
    bad("take", IndexError, t(0), at(0)),
    *each("put", at(59, -60, 7), t(3)),
    *each("put", indices(4, 2, 3), t(6), True),
    bad("put", IndexError, t(3), at(3), t(1)),
    bad("put", IndexError, t(3), at(0), t(2)),
    *each("index", [None, indices(4, 2, 1, low=-4), indices(5, 3)], reference=subscript),
    few("index", BLOCK, [indices(3, 2), None, indices(5, 2)], reference=subscript),
    few("index", BLOCK, [mask(3, 4)], reference=subscript),
    few("index", BLOCK, [mask(3, 4, 5)], reference=subscript),
    *each("index_put", (at(2, 0), at(-1, 1)), t(5)),
    *each("index_put", (indices(3, 2, 4), indices(4, 4)), t(4, 1), True),
    few("index_put", BLOCK, (mask(3, 4),), t()),
    bad("index_put", IndexError, BLOCK, (at(0, 1), at(0, 1, 2)), t()),
    bad("index_put", IndexError, BLOCK, (mask(4),), t()),
    bad("index_put", RuntimeError, BLOCK, (at(0),), t(4)),
    *each("masked_select", mask(4, 1)),
    few("masked_select", t(5), mask(3, 5, layout="transposed")),
    few("masked_select", t(), mask()),
    few("masked_select", t(0, 2), mask(2)),
    bad("masked_select", RuntimeError, t(2), at(1, 0)),
    *each("masked_scatter", mask(4, 5), t(8, 8, layout="transposed")),
    few("masked_scatter", t(3), mask(2, 3), t(6), forms=("function",)),
    bad("masked_scatter", RuntimeError, t(2), at(True, True), t(1)),
    case("nonzero", t(3, 4, 15, special=True)),
    *(few("nonzero", x) for x in (t(), t(values=0), t(0, 2), t(70), *ODD)),
    few("nonzero", BLOCK, as_tuple=True, forms=("function", "method")),
    few("argwhere", BLOCK),
]
test_operator = table(CASES)


def random_key(rng, shape):
    """Mostly one that fits."""
    key, dim = [], 0
    for _ in range(rng.randint(0, len(shape) + 1)):
        size = shape[dim] if dim < len(shape) else 1
        kind = rng.choice("iisssttmmlnzbe")
        bound = [None, *range(-size - 1, size + 2)]
        picks = [rng.randint(-size, max(size - 1, 0)) for _ in range(2)]
        if kind == "m":
            covered = shape[dim : dim + rng.randint(0, 2)]
            key.append(torch.tensor(np.random.default_rng(rng.randrange(99)).random(covered) < 0.5))
            dim += len(covered)
        elif kind == "e" and not any(item is ... for item in key):
            key.append(...)
            dim = max(dim, len(shape) - rng.randint(0, 2))
        else:
            options = {
                "i": rng.randint(-size, size),
                "s": slice(rng.choice(bound), rng.choice(bound), rng.choice((None, 1, 2))),
                "t": torch.tensor(picks).reshape(rng.choice([(2,), (2, 1), (1, 2)])),
                "l": picks,
                "z": torch.tensor(picks[0]),
                "b": rng.random() < 0.8,
            }
            key.append(options.get(kind))
            dim += kind in "istlz"
    return tuple(key)


@pytest.mark.parametrize("gradients", [False, True])
def test_random_keys_read_and_write_as_pytorchs_do(gradients):
    rng = random.Random(gradients)
    accepted = 0
    for _ in range(1200):
        shape = [rng.randint(1, 4) for _ in range(rng.randint(0, 4))]
        key = random_key(rng, shape)
        theirs = torch.arange(np.prod(shape), dtype=torch.float64).reshape(shape)
        ours, our_key = to_headrace(theirs).requires_grad_(gradients), to_headrace(key)
        try:
            picked = theirs.requires_grad_(gradients)[key]
        except IndexError:
            with pytest.raises(IndexError):
                ours[our_key]
            continue
        try:
            got = ours[our_key]
        except IndexError:
            # PyTorch does not look at its indices if they pick nothing.
            assert picked.numel() == 0, (shape, key)
            continue
        accepted += 1
        assert_same(got, picked)
        if picked.numel() > 0:
            shared = picked.untyped_storage().data_ptr() == theirs.data_ptr()
            assert np.shares_memory(got.detach().numpy(), ours.detach().numpy()) == shared, key
        results = []
        for lib, x, where in (hr, ours, our_key), (torch, theirs, key):
            y = x.clone()
            y[where] = 5
            z = x * 2
            z[where] = (x[where] * x[where])[None]
            results.append([y, z, *(lib.autograd.grad((y * z).sum(), x) if gradients else [])])
        assert_same(*results)
    assert accepted > 600


def test_an_assignment_that_overlaps_its_value_reads_the_old_elements():
    x = hr.arange(5)
    x[1:] = x[:-1]
    assert x.tolist() == [0, 0, 1, 2, 3]
    x = hr.tensor([3, 2, 0, 1])
    x[x] = x.flip(0)
    assert x.tolist() == [2, 3, 0, 1]
    assert x.scatter_(0, x, x).tolist() == [0, 1, 2, 3]
    assert x.index_add_(0, hr.tensor([1, 2, 3, 0]), x).tolist() == [3, 1, 3, 5]
    assert x[1:].masked_scatter_(hr.ones(3, dtype=hr.bool), x).tolist() == [3, 1, 3]


def test_a_bad_index_is_found_before_anything_is_written():
    index = hr.arange(100_000) % 4
    index[-1] = 4
    x, ones = hr.zeros(4), hr.ones(100_000)
    for error, write in [
        (RuntimeError, lambda: x.scatter_(0, index, ones)),
        (RuntimeError, lambda: x.scatter_add_(0, index, ones)),
        (RuntimeError, lambda: x.scatter_reduce_(0, index, ones, "prod", include_self=False)),
        (IndexError, lambda: x.index_add_(0, index, ones)),
        (IndexError, lambda: x.index_copy_(0, index, ones)),
        (IndexError, lambda: x.index_fill_(0, index, 1)),
        (IndexError, lambda: x.put_(index, ones)),
        (IndexError, lambda: x.index_put_((index,), ones, accumulate=True)),
        (IndexError, lambda: x.view(2, 2).index_put_((index // 2, index % 2), ones)),
    ]:
        with pytest.raises(error, match="out of range"):
            write()
        assert x.tolist() == [0] * 4


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_repeated_indices_land_in_order_on_any_number_of_threads(threads):
    """NumPy's `add.at` and its assignments go through the indices in order."""
    rng = np.random.default_rng(0)
    before = hr.get_num_threads()
    hr.set_num_threads(threads)
    try:
        for shape, dim, count in [
            ((500,), 0, 90_000),
            ((700_000,), 0, 90_000),
            ((300, 40), 0, 3000),
            ((300, 3), 0, 30_000),
            ((3, 9000), 0, 10),
            ((50, 70), 1, 2000),
            ((2, 70, 20), 1, 2000),
        ]:
            start = rng.standard_normal(shape, dtype=np.float32)
            index = rng.integers(shape[dim], size=count)
            key = (slice(None),) * dim + (index,)
            values = rng.standard_normal(start[key].shape, dtype=np.float32)
            sums, last = start.copy(), start.copy()
            np.add.at(sums, key, values)
            last[key] = values
            x, i, v = map(hr.from_numpy, (start, index, values))
            spread = i.view(-1, *[1] * (len(shape) - 1 - dim)).expand(v.shape).contiguous()
            for got, wanted in [
                (x.index_add(dim, i, v), sums),
                (x.scatter_add(dim, spread, v), sums),
                (x.index_copy(dim, i, v), last),
                (x.scatter(dim, spread, v), last),
                (x.index_select(dim, i), start[key]),
                (x.gather(dim, spread), start[key]),
                (v[v > 0], values[values > 0]),
                ((v > 1).nonzero(), np.argwhere(values > 1)),
            ]:
                assert np.array_equal(got.numpy(), wanted), shape
    finally:
        hr.set_num_threads(before)


def test_negative_strides_are_followed():
    array = np.arange(24.0).reshape(4, 6)[::-1, ::-2]
    rows, columns = np.array([3, 0, -1]), np.array([1, 2, 0])
    x, i, j = map(hr.from_numpy, (array, rows, columns))
    assert x[i, j].tolist() == array[rows, columns].tolist()
    assert x[:, j].tolist() == array[:, columns].tolist()
    wanted = array.copy()
    wanted[rows, columns] = -1
    x[i, j] = -1
    assert np.array_equal(array, wanted)


def test_halves_are_summed_in_float32():
    index, ones = hr.zeros(1024, dtype=hr.int64), hr.ones(1024, dtype=hr.bfloat16)
    assert to_torch(ones.new_zeros(1).index_add(0, index, ones)).item() == 1024


def test_src_may_be_larger_than_the_index_in_a_gradient_too():
    def larger(lib, x, src):
        part = src if lib is hr else src[:1, :2]
        return x.scatter_reduce(0, lib.tensor([[1, 0]]), part, "prod")

    agree(larger, t(2, 3), t(2, 3))


def test_gradients_where_pytorch_has_none_or_a_wrong_one_match_differences():
    index = hr.tensor([0, 0, 0, 1, 1, 2, 2])
    x = hr.tensor([2.0, 0.0, 3.0], dtype=hr.float64, requires_grad=True)
    src = hr.tensor([0.0, 0.0, 1.5, 2.0, 0.0, 3.0, -1.0], dtype=hr.float64, requires_grad=True)
    for function in [
        lambda x, src: x.scatter_reduce(0, index, src, "prod"),
        lambda x, src: x.scatter_reduce(0, index, src, "prod", include_self=False),
        lambda x, src: (x * 1j).index_add(0, index, src * (1 + 2j), alpha=2j),
    ]:
        assert hr.autograd.gradcheck(function, (x, src))
        assert hr.autograd.gradgradcheck(function, (x, src))


def test_take_does_not_copy_an_expanded_tensor():
    x = hr.arange(3).expand(2**50, 3)
    assert x.take(hr.tensor([-1, 3 * 2**49 + 1, 0])).tolist() == [2, 1, 0]

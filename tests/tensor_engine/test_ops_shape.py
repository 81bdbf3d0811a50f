"""Views and rearranged copies, against PyTorch's."""

import itertools
import random

import numpy as np
import pytest
import torch

import headrace as hr
from support.operators import ALL, COMPLEX, agree, assert_same, case, t, table, to_headrace

FEW = ("uint8", "float64")
BLOCK = t(2, 3, 4)
ODD = [t(2, 3, 4, layout=layout) for layout in ("transposed", "gaps", "expanded")]
EMPTY = t(2, 0, 4)
IMAGES = t(2, 3, 4, 5, layout="channels_last")


def few(name, /, *args, **kwargs):
    return case(name, *args, **{"dtypes": FEW, **kwargs})


def view(name, /, *args, **kwargs):
    """Of a block in each layout, with the strides."""
    return [
        case(name, BLOCK, *args, strides=True, dtypes=("bfloat16", "complex128"), **kwargs),
        *(few(name, x, *args, strides=True, **kwargs) for x in ODD[:2]),
    ]


def copy(name, /, *args, **kwargs):
    return [
        case(name, BLOCK, *args, **kwargs),
        *(few(name, x, *args, forms=("function",), **kwargs) for x in ODD),
    ]


def bad(name, error, /, *args, **kwargs):
    return case(name, *args, dtypes=("float32",), error=error, **kwargs)


UNFOLD = {"reference": torch.Tensor.unfold}
SLICE = {"reference": torch.ops.aten.slice}
VIEWS = [
    *view("detach", forms=("function", "method")),
    *view("select", 1, -1),
    few("select", EMPTY, 0, 1),
    bad("select", IndexError, BLOCK, 1, 3),
    bad("select", IndexError, t(), 0, 0),
    *view("slice", 2, 1, None, 2, **SLICE),
    few("slice", BLOCK, 1, -(2**63), 2**62, 2**40, **SLICE),
    few("slice", BLOCK, 1, 2, 1, **SLICE),
    *view("narrow", -1, -3, 2),
    few("narrow", BLOCK, 1, 3, 0),
    bad("narrow", RuntimeError, BLOCK, 1, 2, 2),
    bad("narrow", IndexError, BLOCK, 1, 4, 0),
    *view("diagonal", 1, 2, 1),
    *(few("diagonal", t(3, 4), offset) for offset in (-5, -2, 0, 3, 4)),
    bad("diagonal", RuntimeError, BLOCK, 0, 1, -2),
    *view("unfold", 2, 2, 1, **UNFOLD),
    few("unfold", t(9), 0, 2, 3, **UNFOLD),
    few("unfold", t(), 0, 1, 1, **UNFOLD),
    few("unfold", t(3), 0, 0, 1, **UNFOLD),
    bad("unfold", RuntimeError, t(3), 0, 4, 1, **UNFOLD),
    bad("unfold", RuntimeError, t(3), 0, 1, 0, **UNFOLD),
    *view("permute", (2, 0, -2)),
    few("permute", t(), ()),
    bad("permute", RuntimeError, BLOCK, (0, 1, 1)),
    bad("permute", RuntimeError, BLOCK, (0, 1)),
    *view("transpose", 0, -1),
    few("transpose", t(), 0, -1),
    bad("transpose", IndexError, BLOCK, 0, 3),
    *view("swapaxes", 1, 2),
    *view("swapdims", 1, 2),
    *(few("t", x) for x in (t(), t(3), t(2, 3))),
    bad("t", RuntimeError, BLOCK),
    *view("movedim", 0, -1),
    *view("moveaxis", (2, 0), (0, 1)),
    few("movedim", t(), 0, 0),
    bad("movedim", RuntimeError, BLOCK, (0, 0), (1, 2)),
    case("adjoint", BLOCK, dtypes=("int64", "float64", "complex128")),
    few("expand", t(3, 1), (2, -1, 4), strides=True),
    few("expand", t(1), (0,)),
    bad("expand", RuntimeError, t(3, 2), (3, 4)),
    bad("expand", RuntimeError, t(3), (-1, 3)),
    bad("expand", RuntimeError, t(1), (2**40, 2**40)),
    few("expand_as", t(3, 1), BLOCK),
    few("broadcast_to", t(), (2, 3)),
    few("broadcast_tensors", t(3, 1), t(2, 1, 4), t()),
    *(few("sum_to_size", BLOCK, size) for size in [(3, 1), (2, 3, 4), (), (1, 1, 4)]),
    bad("sum_to_size", RuntimeError, BLOCK, (2, 4)),
]
SHAPES = [
    few("view", BLOCK, (4, -1)),
    few("view", t(), (1, 1)),
    few("view", EMPTY, (-1, 3)),
    bad("view", RuntimeError, EMPTY, (-1, 0)),
    bad("view", RuntimeError, BLOCK, (-1, -1)),
    bad("view", RuntimeError, BLOCK, (2**62, 4, 2)),
    bad("view", RuntimeError, ODD[0], (-1,)),
    *(case("view", t(3, 4), dtype, dtypes=ALL[2:]) for dtype in (torch.uint8, torch.int32)),
    bad("view", RuntimeError, t(2, 3), torch.int64),
    bad("view", RuntimeError, t(), torch.int8),
    bad("view", RuntimeError, t(4, layout="gaps"), torch.int8),
    few("view_as", BLOCK, t(6, 4)),
    *view("reshape", (6, 2, -1)),
    few("reshape_as", ODD[0], t(24)),
    *view("contiguous"),
    few("contiguous", t(2, 3, 4, 5), memory_format=torch.channels_last, strides=True),
    *view("flatten", 1),
    *(few("flatten", x) for x in (t(), t(3), EMPTY)),
    bad("flatten", RuntimeError, BLOCK, 2, 1),
    *view("unflatten", -1, (2, -1)),
    few("unflatten", EMPTY, 2, (-1, 2)),
    bad("unflatten", RuntimeError, BLOCK, 1, (2, 2)),
    *view("ravel"),
    *(few("squeeze", t(1, 3, 1), *args) for args in [(), (0,), (1,), ((0, -1),), ((),)]),
    few("squeeze", t(), 0),
    bad("squeeze", RuntimeError, t(1, 3), (0, -2)),
    *view("unsqueeze", -2),
    few("unsqueeze", t(), 0),
    bad("unsqueeze", IndexError, t(3), 2),
    *(few(f"atleast_{n}d", x) for n in (1, 2, 3) for x in (t(), t(3), t(2, 3), BLOCK, [t(), t(2)])),
    *(
        case(name, x, dtypes=COMPLEX, strides=True)
        for name in ("view_as_real", "real", "imag")
        for x in (t(), BLOCK, ODD[1])
    ),
    few("real", BLOCK),
    bad("imag", TypeError, BLOCK),
    case("view_as_complex", t(3, 2), dtypes=("float32", "float64")),
    bad("view_as_complex", RuntimeError, t(3, 2, layout="transposed")),
    bad("view_as_complex", RuntimeError, t(2, 3)),
    *view("as_strided", (3, 3), (2, 1)),
    few("as_strided", BLOCK, (2, 3), (1, 4), 5),
    few("as_strided", ODD[2], (2, 2), (0, 3)),
    bad("as_strided", RuntimeError, BLOCK, (5, 5), (5, 1)),
    bad("as_strided", RuntimeError, BLOCK, (3,), (2**62,), forms=("function",)),
    bad("as_strided", RuntimeError, BLOCK, (3,), (1,), -1),
    few("resize_", BLOCK, (3, 2), gradients=0),
    few("resize_as_", BLOCK, t(5), gradients=0),
    few("set_", BLOCK, t(3, 2, layout="gaps"), gradients=0, strides=True),
    few("set_", BLOCK, t(12), 2, (2, 2), (1, 3), gradients=0),
    few("set_", BLOCK, gradients=0),
    bad("set_", RuntimeError, BLOCK, t(2, dtype="int8")),
]
PIECES = [
    *view("unbind", 1),
    few("unbind", EMPTY, 1),
    bad("unbind", IndexError, t()),
    *view("split_with_sizes", (1, 0, 3), 2),
    bad("split_with_sizes", RuntimeError, BLOCK, (1, 2)),
    bad("split_with_sizes", RuntimeError, BLOCK, (3, -1)),
    *(few("split", t(7, 2), size) for size in (1, 3, 9, [2, 5])),
    few("split", EMPTY, 0, 1),
    bad("split", RuntimeError, BLOCK, 0),
    *(few("chunk", t(2, 6), n, -1) for n in (1, 4, 9)),
    few("chunk", EMPTY, 3, 1),
    bad("chunk", RuntimeError, BLOCK, 0),
    *(
        few("tensor_split", t(7, 2), cuts)
        for cuts in (3, 9, (1, 4), (5, 2, -1, 20), torch.tensor(2), torch.tensor([3]))
    ),
    *(few(f"{way}split", t(2, 4, 6), cuts) for way in "hvd" for cuts in (2, (1,))),
    few("hsplit", t(4), 2),
    bad("vsplit", RuntimeError, BLOCK, 3),
    bad("dsplit", RuntimeError, t(2, 2), 1),
]
JOINS = [
    case("cat", [t(2, 3), t(0, 3), t(1, 3)]),
    few("cat", [BLOCK, t(0), *ODD], -1),
    few("cat", [t(0), t(0)], 1),
    few("cat", [t(70, 1), t(70, 2)], 1),
    few("cat", [IMAGES, IMAGES], 1, strides=True),
    few("cat", [IMAGES, t(2, 3, 4, 5)], strides=True),
    few("cat", [t(2, dtype="int8"), t(3), t(1, dtype="float32")]),
    few("cat", [t(301, 257), t(301, 1), t(301, 400)], 1, gradients=0),
    bad("cat", RuntimeError, [t(2, 3), t(2, 4)]),
    bad("cat", RuntimeError, [t()]),
    bad("cat", IndexError, [t(2)], 1),
    bad("cat", ValueError, []),
    few("concat", [t(2), t(1)]),
    few("concatenate", [t(2), t(1)]),
    case("stack", [t(2, 3), t(2, 3)], 1),
    few("stack", [BLOCK, *ODD], -1),
    few("stack", [t(), t(dtype="complex128")]),
    bad("stack", RuntimeError, [t(2), t(3)]),
    *(
        few(name, parts)
        for name in ("hstack", "vstack", "row_stack", "dstack", "column_stack")
        for parts in ([t(), t(1)], [t(3), t(3)], [BLOCK, BLOCK])
    ),
    few("block_diag", t(2, 3), t(), t(2), t(0, 2), t(1, 1, dtype="float32")),
    bad("block_diag", RuntimeError, BLOCK),
    *copy("select_scatter", t(2, 4), 1, -1),
    bad("select_scatter", RuntimeError, BLOCK, t(4), 1, 0),
    *copy("slice_scatter", t(2, 3, 2), 2, 1, None, 2),
    *copy("diagonal_scatter", t(2, 3), 1, 1, 2),
]
COPIES = [
    *copy("repeat", (2, 1, 3, 2)),
    few("repeat", t(), ()),
    few("repeat", t(2), (0, 2)),
    bad("repeat", RuntimeError, BLOCK, (2,)),
    bad("repeat", RuntimeError, t(2), (-1,)),
    *(few("tile", t(2, 3), dims) for dims in [(2,), (2, 1, 2)]),
    *copy("repeat_interleave", 2, 1),
    few("repeat_interleave", BLOCK, 3),
    few("repeat_interleave", BLOCK, torch.tensor([2, 0, 1]), 1, output_size=3),
    few("repeat_interleave", t(2, 2), torch.tensor(2)),
    case("repeat_interleave", t(5, low=0, high=3), dtypes=("int32", "int64"), forms=("function",)),
    bad("repeat_interleave", RuntimeError, t(2), torch.tensor([1, -1])),
    bad("repeat_interleave", RuntimeError, t(2), torch.tensor([1, 2]), output_size=4),
    *copy("flip", (0, -1), strides=True),
    few("flip", t(), (0,)),
    few("flip", EMPTY, (1,)),
    bad("flip", RuntimeError, BLOCK, (0, 0)),
    few("fliplr", BLOCK),
    few("flipud", BLOCK),
    *copy("roll", (1, -5), (0, 2)),
    *(few("roll", x, 3) for x in (BLOCK, t(), EMPTY)),
    bad("roll", RuntimeError, BLOCK, (1, 2), 0),
    *(few("rot90", BLOCK, k, (2, 0)) for k in range(-1, 4)),
    bad("rot90", RuntimeError, BLOCK, 1, (0, -3)),
    *copy("constant_pad_nd", (1, 2, -1, 1), 1),
    few("constant_pad_nd", IMAGES, (1, 0), strides=True),
    few("pad", t(3), (-3, 2)),
    few("pad", t(2, 2), (0, 1, 2, 0), value=7.0),
    *(
        case("pad", x, widths, mode, dtypes=("float64",))
        for mode in ("reflect", "replicate", "circular")
        for x, widths in [
            (t(2, 5), (4, 2)),
            (t(2, 5), (-1, 2)),
            (t(2, 5), (2, -2)),
            (t(0, 2, 5), (1, 1)),
            (IMAGES, (1, 2, 3, 0)),
            (t(1, 2, 3, 4), (1, 1, 2, 0, 0, 1)),
        ]
    ),
    bad("pad", RuntimeError, t(2, 3), (3, 0), "reflect"),
    bad("pad", RuntimeError, t(2, 3), (4, 0), "circular"),
    bad("pad", RuntimeError, t(3), (-2, -2)),
    bad("pad", RuntimeError, t(3), (1,)),
    *(c for name in ("tril", "triu") for c in copy(name, 1)),
    *(few(name, t(4, 3), k) for name in ("tril", "triu") for k in (-9, -2, 0, 9)),
    few("tril", EMPTY),
    bad("triu", RuntimeError, t(3)),
    *copy("diag_embed", -1, 3, 1),
    *(few("diag", x, k) for x in (t(3), t(3, 4), t(0)) for k in (0, -2)),
    few("diagflat", t(2, 2), 1),
]
CASES = VIEWS + SHAPES + PIECES + JOINS + COPIES
test_operator = table(CASES)


def test_view_succeeds_exactly_where_pytorchs_does():
    rng = random.Random(1)
    sizes = (1, 2, 3, 4, 6, 12, 24)
    shapes = [
        shape
        for count in range(1, 5)
        for shape in itertools.product(sizes, repeat=count)
        if np.prod(shape) == 24
    ]
    numbers = torch.arange(2000)
    mirror = to_headrace(numbers)
    for _ in range(1500):
        old, new = rng.choice(shapes), rng.choice(shapes)
        strides = [rng.choice((0, 1, 2, 6))]
        for size in old[:0:-1]:
            strides.insert(0, strides[0] * size if rng.random() < 0.7 else rng.randrange(9))
        ours, theirs = (x.as_strided(old, strides) for x in (mirror, numbers))
        assert_same(ours.reshape(new), theirs.reshape(new))
        try:
            theirs.view(new)
        except RuntimeError:
            with pytest.raises(RuntimeError, match="reshape"):
                ours.view(new)
        else:
            assert_same(ours.view(new), theirs.view(new), strides=True)


def test_as_strided_shares_a_gradient_by_address():
    """Against counting, since PyTorch has no negative strides."""
    rng = random.Random(2)

    def layout():
        shape = [rng.randint(1, 3) for _ in range(rng.randint(0, 3))]
        strides = [rng.randint(-4, 4) for _ in shape]
        offset = rng.randint(24, 28)
        places = offset + sum(map(np.multiply, np.indices(shape), strides), np.zeros(shape, int))
        return (shape, strides, offset), np.asarray(places)

    for _ in range(300):
        (given, inputs), (taken, outputs) = layout(), layout()
        x = hr.zeros(60, dtype=hr.float64).as_strided(*given).detach().requires_grad_()
        weights = torch.arange(1.0, outputs.size + 1, dtype=torch.float64).reshape(outputs.shape)
        (grad,) = hr.autograd.grad(x.as_strided(*taken), x, to_headrace(weights))
        sums = np.bincount(outputs.ravel(), weights.ravel(), 60)
        assert_same(grad, torch.tensor(sums[inputs] / np.bincount(inputs.ravel())[inputs]))


def test_pieces_that_are_not_used_get_zeros_from_one_node():
    def some_pieces(lib, x):
        parts, rows = x.split(2, 1), x.unbind()
        assert parts[0].grad_fn == parts[2].grad_fn
        return parts[1] * 2, rows[0] * rows[2]

    agree(some_pieces, t(3, 5))


def test_a_write_through_one_of_several_views_is_refused():
    x = hr.ones(2, 2, requires_grad=True) * 2
    with pytest.raises(RuntimeError):
        x.unbind()[0].select(0, 0).add_(1)
    x.detach().unbind()[0].select(0, 0).add_(1)
    assert x.tolist() == [[3, 2], [2, 2]]


def test_resizing_keeps_the_elements_and_spares_foreign_memory():
    x = hr.arange(6)[2:]
    assert x.resize_(3, 3).flatten()[:4].tolist() == [2, 3, 4, 5]
    foreign = hr.from_numpy(np.arange(6))
    assert foreign.resize_(2).resize_(2, 3).tolist() == [[0, 1, 2], [3, 4, 5]]
    with pytest.raises(RuntimeError, match="someone else"):
        foreign.resize_(7)
    with pytest.raises(RuntimeError, match="requires grad"):
        hr.zeros(2, requires_grad=True).resize_(3)


def test_joining_into_one_of_the_parts_reads_the_old_values():
    x = hr.arange(6)
    hr.cat([x[3:], x[:3]], out=x)
    assert x.tolist() == [3, 4, 5, 0, 1, 2]


def test_a_view_may_have_more_elements_than_32_bits_count():
    x = hr.arange(3).expand(2**40, 3)
    assert x[2**39 :: 2**38].flip(1).tolist() == [[2, 1, 0]] * 2
    with pytest.raises(RuntimeError, match="pieces"):
        x.unbind()

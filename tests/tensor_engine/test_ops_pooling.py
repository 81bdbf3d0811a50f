"""Pooling, against PyTorch."""

import random

import pytest
import torch

import headrace as hr
from support.operators import FLOATS, INTS, agree, assert_same, case, t, table, to_headrace

F = hr.nn.functional
WIDE = ("float32", "float64")
SIGNAL, IMAGE, VOLUME = SHAPES = (2, 3, 11), (2, 3, 7, 8), (2, 2, 5, 6, 7)


def pool(name, *args, **options):
    return case(f"nn.{name}", *args, **{"dtypes": WIDE, "strides": True, **options})


def wrong(name, *args, error=RuntimeError, **options):
    return case(f"nn.{name}", *args, dtypes=("float32",), error=error, **options)


def places(*values):
    return t(1, 1, len(values), dtype="int64", values=values)


def of_rank(rank, shape):
    x, positive = t(*shape), t(*shape, low=0.1)
    return [
        pool(f"max_pool{rank}d", x, 2, dtypes=FLOATS),
        pool(f"max_pool{rank}d", t(*shape[1:]), 3, 2, 1, 1, True, True),
        pool(f"max_pool{rank}d", t(*shape, layout="gaps"), 2, 1, 1, 2),
        pool(f"max_pool{rank}d", t(0, *shape[1:]), 2),
        pool(f"max_pool{rank}d_with_indices", t(*shape, special=True), 3, 1),
        pool(f"avg_pool{rank}d", x, 2),
        pool(f"avg_pool{rank}d", t(*shape[1:]), 3, 2, 1, True),
        pool(f"avg_pool{rank}d", t(*shape, layout="expanded"), 4, 3, 2, True, False),
        pool(f"avg_pool{rank}d", t(0, *shape[1:]), 2),
        pool(f"adaptive_avg_pool{rank}d", x, 3, dtypes=FLOATS),
        pool(f"adaptive_avg_pool{rank}d", x, 1),
        pool(f"adaptive_avg_pool{rank}d", t(*shape[1:]), 13),
        pool(f"adaptive_max_pool{rank}d", x, 4),
        pool(f"adaptive_max_pool{rank}d_with_indices", t(*shape[1:]), 9),
        pool(f"lp_pool{rank}d", x, 2, 2),
        pool(f"lp_pool{rank}d", positive, 1.5, 3, 2, True),
        pool(f"max_unpool{rank}d", *unpooled(rank, shape), 2),
        pool(f"max_unpool{rank}d", *unpooled(rank, shape), 2, output_size=shape),
        wrong(f"max_pool{rank}d", t(5), 2),
        wrong(f"max_pool{rank}d", x, 12),
        wrong(f"max_pool{rank}d", x, 0),
        wrong(f"max_pool{rank}d", x, 2, 0),
        wrong(f"max_pool{rank}d", x, 3, 1, 2),
        wrong(f"max_pool{rank}d", x, 2, dilation=0),
        wrong(f"max_pool{rank}d", x, (2, 2, 2, 2)),
        wrong(f"max_pool{rank}d", t(2, 0, *shape[2:]), 2),
        wrong(f"avg_pool{rank}d", x, 2, padding=-1),
        wrong(f"avg_pool{rank}d", t(*shape[:-1], 0), 1),
        wrong(f"adaptive_avg_pool{rank}d", x, -1, error=ValueError),
    ]


def unpooled(rank, shape):
    """Values, and places for them that a pooling by 2 to an image without remainder gave."""
    image = torch.rand([*shape[:2], *(size // 2 * 2 for size in shape[2:])], generator=SEEDED)
    where = getattr(torch.nn.functional, f"max_pool{rank}d_with_indices")(image, 2)[1]
    return t(*where.shape), where


SEEDED = torch.Generator().manual_seed(0)
CASES = [
    *(c for rank, shape in enumerate(SHAPES, 1) for c in of_rank(rank, shape)),
    pool("max_pool2d", t(*IMAGE), (3, 2), (1, 2), (1, 0), (2, 1), True, True, dtypes=INTS + WIDE),
    pool(
        "max_pool2d", t(2, 19, 6, 5, layout="channels_last", special=True), 3, 2, 1, 1, False, True
    ),
    pool("max_pool2d", t(1, 1, 2, 2, values=[-float("inf")] * 4), 2, 1, 1, return_indices=True),
    pool("max_pool3d", t(*VOLUME, layout="channels_last_3d"), (1, 2, 3)),
    pool("avg_pool2d", t(*IMAGE), (3, 2), divisor_override=-5, dtypes=("int64", *FLOATS)),
    pool("avg_pool2d", t(9, 17, 5, 4, layout="channels_last"), 3, 1, 1),
    pool("avg_pool3d", t(*VOLUME), 2, (1, 2, 3), divisor_override=3),
    pool("adaptive_avg_pool2d", t(*IMAGE, layout="channels_last"), 1),
    pool("adaptive_avg_pool2d", t(2, 3, 33, 32, layout="channels_last"), 1),
    pool("max_unpool2d", t(2, 3, 3, 4, layout="channels_last"), unpooled(2, IMAGE)[1], 2),
    pool("adaptive_avg_pool2d", t(*IMAGE), (None, 3), forms=("function",)),
    pool("adaptive_avg_pool2d", t(*IMAGE), (0, 3), gradients=0),
    pool("adaptive_avg_pool3d", t(*VOLUME), (2, None, 3), forms=("function",)),
    pool("adaptive_max_pool2d", t(*IMAGE, layout="channels_last"), (3, None), True),
    pool("lp_pool2d", t(1, 1, 2, 2, values=[0.0] * 4), 2, 2, gradients=1),
    pool("lp_pool2d", t(*IMAGE), float("inf"), 2),
    pool("lp_pool2d", t(*IMAGE), -float("inf"), 2),
    wrong("lp_pool2d", t(*IMAGE), 0, 2, error=ValueError),
    wrong("avg_pool2d", t(*IMAGE), 2, divisor_override=0),
    wrong("max_unpool1d", t(1, 1, 2), places(0, 4), 2),
    wrong("max_unpool1d", t(1, 1, 2), places(0, -1), 2),
    wrong("max_unpool1d", t(1, 1, 2), places(0, 1, 2), 2),
    wrong("max_unpool1d", t(1, 1, 2), places(0, 3), 2, output_size=[6], error=ValueError),
    wrong("max_unpool1d", t(1, 1, 2), places(0, 3), 2, output_size=[1, 4], error=ValueError),
]
test_operator = table(CASES)


def random_pooling(draw):
    rank = draw.choice([1, 2, 2, 3])
    kernel = draw.choices([1, 2, 3, 4], k=rank)
    stride, padding = draw.choices([1, 2, 3, 5], k=rank), [draw.randint(0, k // 2) for k in kernel]
    size = [2 * k + draw.randrange(5) for k in kernel]
    ceil = draw.random() < 0.5
    name, *arguments = draw.choice(
        [
            ("max", kernel, stride, padding, draw.choices([1, 2], k=rank), ceil, True),
            ("avg", kernel, stride, padding, ceil, draw.random() < 0.5),
            ("adaptive_max", stride, True),
            ("adaptive_avg", stride),
        ]
    )
    # With many ties, and channels that fill vectors and leave some over.
    x = torch.randint(5, (draw.choice([1, 2, 9]), draw.choice([1, 3, 16, 37]), *size)).float()
    last = draw.random() < 0.5
    return (
        f"{name}_pool{rank}d",
        x.movedim(1, -1).contiguous().movedim(-1, 1) if last else x,
        arguments,
    )


def with_gradient(lib, name, x, arguments):
    x = (to_headrace(x) if lib is hr else x.contiguous()).detach().requires_grad_()
    found = getattr(lib.nn.functional, name)(x, *arguments)
    found = list(found) if isinstance(found, tuple) else [found]
    seed = (lib.arange(found[0].numel()) % 7).float().reshape(found[0].shape)
    return [*found, *lib.autograd.grad(found[0], x, seed)]


def test_random_poolings_and_their_gradients():
    draw = random.Random(0)
    torch.manual_seed(0)
    for _ in range(300):
        call = random_pooling(draw)
        assert_same(with_gradient(hr, *call), with_gradient(torch, *call))


@pytest.mark.parametrize("layout", ["contiguous", "channels_last"])
@pytest.mark.parametrize("name", ["max_pool2d", "avg_pool2d"])
def test_a_batch_that_the_threads_share(name, layout):
    def pooled(lib, x):
        return getattr(lib.nn.functional, name)(x, 3, 2, 1)

    agree(pooled, t(3, 40, 33, 35, layout=layout), dtypes=WIDE)


def test_the_mean_of_a_large_image_keeps_its_digits():
    image = torch.full((1, 2, 500, 500), 0.1).contiguous(memory_format=torch.channels_last)
    ours = F.adaptive_avg_pool2d(to_headrace(image), 1)
    assert ours.flatten().tolist() == pytest.approx([0.1, 0.1], rel=1e-5)


def test_a_window_of_padding_alone_has_no_place_and_no_gradient():
    x = hr.ones(1, 1, 2, requires_grad=True)
    y, where = F.max_pool1d(x, 2, 1, 1, 3, return_indices=True)
    y.backward(hr.ones_like(y))
    assert (y.item(), where.item(), x.grad.tolist()) == (-float("inf"), -1, [[[0, 0]]])


def test_huge_sizes_work_or_are_refused():
    most = 2**31 - 1
    assert F.max_pool3d(hr.ones(1, 1, 1, 1), most, 1, most // 2).item() == 1
    assert F.avg_pool3d(hr.ones(1, 1, 1, 1), most, 1, most // 2).item() == pytest.approx(most**-3)
    with pytest.raises(RuntimeError, match=r"max_pool1d: each channel must have from 1 to 2\^31"):
        F.max_pool1d(hr.ones(1).expand(1, 1, 2**31), 2)
    with pytest.raises(ValueError, match="too large"):
        F.adaptive_avg_pool3d(hr.ones(1, 1, 1, 1), most)

"""Convolutions, windows and resizing, against PyTorch."""

import os
import random
import subprocess
import sys

import pytest
import torch

import headrace as hr
from support.operators import (
    BOOL,
    COMPLEX,
    FLOATS,
    agree,
    assert_same,
    case,
    t,
    table,
    to_headrace,
)

F = hr.nn.functional
WIDE = ("float32", "float64")
LAST = {"layout": "channels_last"}


def conv(name, *args, **options):
    return case(f"nn.{name}", *args, **{"dtypes": WIDE, "tol": 1e-4, **options})


def wrong(name, *args, error=RuntimeError, **options):
    return case(f"nn.{name}", *args, dtypes=("float32",), error=error, **options)


def resized(shape, *args, layout="contiguous", **options):
    options = {"dtypes": WIDE, "strides": True, **options}
    return case("nn.interpolate", t(*shape, layout=layout), *args, **options)


IMAGE = (2, 4, 7, 6)
CASES = [
    conv("conv1d", t(2, 3, 9), t(4, 3, 3), t(4), dtypes=WIDE + COMPLEX, strides=True),
    conv("conv1d", t(4, 11), t(6, 2, 3), None, 2, 1, 2, 2),
    conv("conv1d", t(2, 3, 8), t(4, 3, 4), t(4), padding="same"),
    conv("conv2d", t(*IMAGE), t(5, 4, 3, 2), t(5), dtypes=(*WIDE, *COMPLEX, "int64")),
    conv("conv2d", t(*IMAGE), t(5, 4, 3, 2), t(5), dtypes=("float16", "bfloat16"), tol=2e-2),
    conv("conv1d", t(2, 3, 9), t(4, 3, 3), t(4), dtypes=("bfloat16",), tol=2e-2),
    conv("conv3d", t(2, 2, 4, 5, 3), t(3, 2, 2, 3, 2), dtypes=("bfloat16",), tol=2e-2),
    conv("conv_transpose2d", t(*IMAGE), t(4, 3, 3, 2), t(3), dtypes=("bfloat16",), tol=4e-2),
    conv("conv2d", t(*IMAGE), t(6, 2, 3, 3), t(6), (2, 1), (1, 2), (1, 2), 2),
    conv("conv2d", t(*IMAGE), t(8, 1, 3, 3), t(8), padding=1, groups=4),
    conv("conv2d", t(*IMAGE), t(5, 4, 2, 3), None, 1, "same", (3, 2)),
    conv("conv2d", t(*IMAGE), t(5, 4, 2, 3), stride=2, padding="valid"),
    conv("conv2d", t(*IMAGE), t(5, 4, 1, 1), t(5), stride=3, padding=4),
    conv("conv2d", t(*IMAGE), t(5, 4, 3, 3, grad=False), t(5)),
    conv("conv2d", t(*IMAGE, grad=False), t(5, 4, 3, 3), t(5, grad=False)),
    conv("conv2d", t(*IMAGE, **LAST), t(5, 4, 3, 3), strides=True),
    conv("conv2d", t(*IMAGE), t(5, 4, 3, 3, **LAST), strides=True),
    conv("conv2d", t(*IMAGE, layout="gaps"), t(5, 4, 3, 3, layout="transposed"), t(5)),
    conv("conv2d", t(*IMAGE, layout="expanded"), t(5, 4, 3, 3), t(5, layout="gaps")),
    conv("conv2d", t(4, 7, 6), t(5, 4, 3, 3), t(5), strides=True),
    conv("conv2d", t(0, 4, 7, 6), t(5, 4, 3, 3), t(5)),
    conv("conv3d", t(2, 2, 4, 5, 6), t(3, 2, 2, 3, 2), t(3), (1, 2, 1), 1, (2, 1, 1)),
    conv("conv3d", t(4, 4, 5, 3), t(4, 2, 2, 3, 2), padding="same", groups=2),
    conv("conv_transpose1d", t(2, 4, 5), t(4, 3, 3), t(6), 2, 1, 1, 2, dtypes=WIDE + COMPLEX),
    conv("conv_transpose1d", t(4, 5), t(4, 3, 3), output_padding=2, dilation=3),
    conv("conv_transpose2d", t(*IMAGE), t(4, 3, 3, 2), t(3), (2, 3), (1, 0), (1, 2), 1, (1, 2)),
    conv("conv_transpose2d", t(*IMAGE, **LAST), t(4, 3, 4, 4), t(3), 2, 1, strides=True),
    conv("conv_transpose2d", t(*IMAGE), t(4, 1, 2, 2), padding=2, groups=4),
    conv("conv_transpose2d", t(0, 4, 3, 3), t(4, 3, 2, 2), t(3)),
    conv("conv_transpose3d", t(2, 2, 3, 2, 4), t(2, 3, 2, 3, 2), t(3), 2, (0, 1, 1), (1, 0, 1)),
    wrong("conv1d", t(9), t(4, 3, 3)),
    wrong("conv2d", t(*IMAGE), t(5, 4, 3)),
    wrong("conv2d", t(*IMAGE), t(5, 3, 3, 3)),
    wrong("conv2d", t(*IMAGE), t(5, 4, 8, 3)),
    wrong("conv2d", t(*IMAGE), t(5, 4, 3, 3), t(4)),
    wrong("conv2d", t(*IMAGE), t(5, 4, 3, 3, dtype="float64")),
    wrong("conv2d", t(*IMAGE), t(5, 2, 3, 3), groups=2),
    wrong("conv2d", t(2, 4, 0, 6), t(5, 4, 1, 1), padding=1),
    *(
        wrong("conv2d", t(*IMAGE), t(5, 4, 3, 3), **options)
        for options in (
            {"groups": 0},
            {"stride": 0},
            {"stride": (1, 1, 1)},
            {"padding": -1},
            {"padding": "full"},
            {"padding": "same", "stride": 2},
            {"dilation": 0},
            {"dilation": 2**40},
        )
    ),
    wrong("conv_transpose2d", t(*IMAGE), t(3, 4, 3, 3)),
    wrong("conv_transpose2d", t(*IMAGE), t(4, 3, 3, 3), output_padding=1),
    wrong("conv_transpose2d", t(*IMAGE), t(4, 3, 3, 3), padding=5),
    case("nn.unfold", t(*IMAGE), (2, 3), dtypes=BOOL + FLOATS + COMPLEX),
    case("nn.unfold", t(4, 7, 6, layout="gaps"), 3, (2, 1), (1, 4), (2, 3), dtypes=WIDE),
    case("nn.unfold", t(0, 4, 7, 6), 3, dtypes=WIDE),
    wrong("unfold", t(1, *IMAGE), 2),
    wrong("unfold", t(*IMAGE), 7),
    wrong("unfold", t(*IMAGE), 2, stride=0),
    case("nn.fold", t(2, 12, 9), (4, 5), (2, 3), dtypes=BOOL + FLOATS + COMPLEX),
    case("nn.fold", t(8, 9, layout="transposed"), 5, 2, 2, 1, 2, dtypes=WIDE),
    wrong("fold", t(2, 12, 8), (4, 5), (2, 3)),
    wrong("fold", t(2, 11, 9), (4, 5), (2, 3)),
    case("nn.pixel_shuffle", t(2, 8, 3, 2), 2, strides=True),
    case("nn.pixel_shuffle", t(2, 18, 3, 2, **LAST), 3, dtypes=WIDE, strides=True),
    case("nn.pixel_shuffle", t(2, 1, 3, 2, 2), 1, dtypes=WIDE),
    wrong("pixel_shuffle", t(2, 6, 3, 2), 2),
    wrong("pixel_shuffle", t(4, 4), 2),
    wrong("pixel_shuffle", t(4, 4, 4), 0),
    case("nn.pixel_unshuffle", t(3, 4, 6), 2, strides=True),
    case("nn.pixel_unshuffle", t(2, 2, 3, 6, **LAST), 3, dtypes=WIDE, strides=True),
    wrong("pixel_unshuffle", t(3, 4, 5), 2),
    case("nn.channel_shuffle", t(2, 6, 3), 2, strides=True),
    case("nn.channel_shuffle", t(2, 6, 3, 2, **LAST), 3, dtypes=WIDE, strides=True),
    wrong("channel_shuffle", t(2, 6, 3), 4),
    wrong("channel_shuffle", t(2, 6, 3), 0),
    wrong("channel_shuffle", t(2, 6), 2),
    *(
        resized(shape, mode=mode, **options)
        for mode in ("nearest", "nearest-exact", "area")
        for shape in ((2, 3, 7), IMAGE, (1, 2, 3, 5, 4))
        for options in ({"size": 5}, {"scale_factor": 2}, {"scale_factor": 1.7})
    ),
    *(
        resized(shape, mode=mode, align_corners=corners, antialias=smooth, **options)
        for mode, shape, smooth in (
            ("linear", (2, 3, 7), False),
            ("bilinear", IMAGE, False),
            ("bilinear", IMAGE, True),
            ("bicubic", IMAGE, False),
            ("bicubic", IMAGE, True),
            ("trilinear", (1, 2, 3, 5, 4), False),
        )
        for corners in (False, True)
        for options in (
            {"size": 1},
            {"size": 6},
            {"scale_factor": 0.7},
            {"scale_factor": 2.3, "recompute_scale_factor": True},
        )
    ),
    resized(IMAGE, (3, 11), mode="lanczos", antialias=True),
    # Where the size stays, PyTorch's gradient ignores the scale that its result heeds.
    resized(IMAGE, scale_factor=1.1, mode="bicubic", gradients=0),
    resized(IMAGE, (9, 4), mode="bilinear", layout="channels_last", dtypes=FLOATS),
    resized(IMAGE, (7, 6), layout="channels_last"),
    resized(IMAGE, (9, 4), layout="gaps", dtypes=("uint8", *FLOATS)),
    resized((0, 2, 3), 4),
    wrong("interpolate", t(*IMAGE), error=ValueError),
    wrong("interpolate", t(*IMAGE), 3, 2.0, error=ValueError),
    wrong("interpolate", t(*IMAGE), (3, 3, 3), error=ValueError),
    wrong("interpolate", t(*IMAGE), 3, align_corners=False, error=ValueError),
    wrong("interpolate", t(*IMAGE), 3, antialias=True, error=ValueError),
    wrong("interpolate", t(*IMAGE), 3, recompute_scale_factor=True, error=ValueError),
    wrong("interpolate", t(*IMAGE), 3, mode="linear"),
    wrong("interpolate", t(*IMAGE), 3, mode="best"),
    wrong("interpolate", t(*IMAGE), 0),
    wrong("interpolate", t(*IMAGE), scale_factor=0.01),
    wrong("interpolate", t(3, 3), 3),
]
test_operator = table(CASES)
TESTED_BY_HAND = ["to_mkldnn"]  # in test_mkldnn.py


@pytest.mark.parametrize("mode", ["nearest", "bilinear", "area"])
def test_interpolate_takes_a_scale_factor_for_each_dimension(mode):
    agree(lambda lib, x: lib.nn.functional.interpolate(x, None, (1.5, 0.6), mode), t(*IMAGE))


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_interpolated_bytes_are_within_rounding_of_pytorchs(mode):
    image = torch.randint(256, (1, 3, 20, 17), generator=torch.Generator().manual_seed(0)).byte()
    options = {"size": (9, 30), "mode": mode, "antialias": True}
    ours = F.interpolate(to_headrace(image), **options)._to_torch()
    assert ours.dtype == torch.uint8
    assert (ours.int() - torch.nn.functional.interpolate(image, **options)).abs().max() <= 1


def test_bytes_round_halves_up_as_pytorchs_do():
    image = torch.randint(256, (1, 3, 9, 8), generator=torch.Generator().manual_seed(0)).byte()
    ours = F.interpolate(to_headrace(image), scale_factor=2, mode="bilinear")
    assert_same(ours, torch.nn.functional.interpolate(image, scale_factor=2, mode="bilinear"))


def test_interpolate_needs_no_more_room_than_its_input_or_its_result():
    side = 1 << 19
    ours = F.interpolate(hr.ones(1, 1, side, 1), (1, side), mode="bilinear")
    assert hr.equal(ours, hr.ones(1, 1, 1, side))
    with pytest.raises(RuntimeError, match=r"\[1, 1, 2147483647, 2147483647\] overflows"):
        F.interpolate(hr.ones(1, 1, 2, 2), 2**31 - 1)


def whole_numbers(*shape, last):
    """Their products and sums are exact in float32, in any order."""
    numbers = torch.randint(-2, 3, shape).float()
    return numbers.movedim(1, -1).contiguous().movedim(-1, 1) if last else numbers


def results(lib, name, tensors, options):
    """The convolution and its three gradients. PyTorch's are made in float64, without oneDNN."""
    leaves = [(to_headrace(x) if lib is hr else x.double()).requires_grad_() for x in tensors]
    y = getattr(lib.nn.functional, name)(*leaves, **options)
    seed = (lib.arange(y.numel()) % 7 % 3 - 1).to(y.dtype).reshape(y.shape)
    return [x.detach().float() for x in (y, *lib.autograd.grad(y, leaves, seed))]


def random_convolution(draw):
    rank = draw.choice([1, 2, 2, 2, 3])
    groups = draw.choice([1, 1, 1, 2, 3, 20])
    channels = [1, 1, 2] if groups == 20 else [1, 3, 8, 16, 21]
    inputs, outputs = draw.choices(channels, k=2)
    kernel = draw.choices([1, 2, 3, 3, 5], k=rank)
    dilation = draw.choices([1, 1, 1, 2], k=rank)
    stride = draw.choices([1, 1, 2, 3], k=rank)
    reach = [(k - 1) * d + 1 for k, d in zip(kernel, dilation, strict=True)]
    padding = [draw.randrange(r // 2 + 1 if draw.random() < 0.7 else r + 1) for r in reach]
    size = [r + draw.randrange([3000, 50, 6][rank - 1] // draw.choice([1, 5])) + 2 for r in reach]
    options = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    x = whole_numbers(draw.choice([1, 2, 5]), groups * inputs, *size, last=draw.random() < 0.5)
    name, shape = f"conv{rank}d", (groups * outputs, inputs, *kernel)
    if draw.random() < 0.25:
        name, shape = f"conv_transpose{rank}d", (groups * inputs, outputs, *kernel)
        options["output_padding"] = [draw.randrange(s) for s in stride]
    weight = whole_numbers(*shape, last=draw.random() < 0.5)
    return name, (x, weight, whole_numbers(groups * outputs, last=False)), options


@pytest.mark.parametrize("count", [40, pytest.param(1500, marks=pytest.mark.long)])
def test_random_convolutions_of_whole_numbers_are_exact(count):
    draw = random.Random(count)
    torch.manual_seed(0)
    for _ in range(count):
        call = name, tensors, options = random_convolution(draw)
        for ours, theirs in zip(results(hr, *call), results(torch, *call), strict=True):
            assert torch.equal(ours._to_torch(), theirs), (
                name,
                [x.shape for x in tensors],
                options,
            )


# Cut into slices of channels, slices of groups, bands of rows, and runs of images with a short one.
LARGE = [
    ((3, 136, 6, 7), (150, 136, 3, 3), {"padding": 1}),
    ((2, 192, 5, 5), (288, 64, 3, 3), {"groups": 3}),
    ((1, 16, 131, 90), (24, 16, 3, 3), {"padding": 1, "stride": 2}),
    ((1, 3, 150, 97), (32, 3, 7, 7), {"padding": 3, "stride": 2}),
    ((1, 16, 120, 90), (24, 16, 1, 1), {"stride": 2}),
    ((37, 16, 9, 9), (32, 16, 3, 3), {"padding": "same", "dilation": 2}),
    # By Winograd's method: odd sizes, any padding, and short last slices, blocks and parts.
    ((3, 32, 15, 13), (48, 32, 3, 3), {"padding": 1}),
    ((11, 144, 9, 8), (112, 144, 3, 3), {"padding": (0, 3)}),
    ((1, 64, 70, 67), (32, 64, 3, 3), {"padding": (2, 0)}),
]


@pytest.mark.parametrize("last", [False, True])
def test_convolutions_that_are_cut_into_pieces_are_exact(last):
    torch.manual_seed(0)
    for image, weight, options in LARGE:
        tensors = [whole_numbers(*shape, last=last) for shape in (image, weight)]
        call = "conv2d", (*tensors, whole_numbers(weight[0], last=False)), options
        assert_same(results(hr, *call), results(torch, *call), tol=0)


def test_the_number_of_threads_changes_no_bit():
    torch.manual_seed(0)
    before = hr.get_num_threads()
    try:
        for image, weight, options in LARGE:
            tensors = [torch.randn(shape) for shape in (image, weight, weight[:1])]
            found = []
            for threads in (1, 3):
                hr.set_num_threads(threads)
                found.append(results(hr, "conv2d", tensors, options))
            assert all(map(hr.equal, *found))
    finally:
        hr.set_num_threads(before)


def test_winograds_method_is_as_accurate_as_plain_sums():
    torch.manual_seed(0)
    tensors = [torch.randn(shape) for shape in ((4, 64, 15, 14), (32, 64, 3, 3), (32,))]
    for name in "conv2d", "conv_transpose2d":
        call = name, tensors, {"padding": 1}
        for ours, exact in zip(results(hr, *call), results(torch, *call), strict=True):
            assert (ours._to_torch() - exact).abs().max() < 2e-6 * exact.abs().max()
        tensors[1] = tensors[1].transpose(0, 1)


def test_a_nan_reaches_only_the_windows_that_hold_it():
    image, weight = torch.ones(2, 32, 20, 21), torch.ones(32, 32, 3, 3)
    image[0, 3, 5, 8] = image[1, 0, 19, 0] = torch.nan
    ours = F.conv2d(to_headrace(image), to_headrace(weight), padding=1)
    assert_same(ours, torch.nn.functional.conv2d(image, weight, padding=1))


NARROW = """
import headrace as hr
shapes = (3, 48, 15, 13), (80, 48, 3, 3), (80,)
found = []
for dtype in hr.float32, hr.float64:
    hr.manual_seed(0)
    leaves = [hr.randint(-2, 3, shape).to(dtype).requires_grad_() for shape in shapes]
    y = hr.nn.functional.max_pool2d(hr.nn.functional.conv2d(*leaves, padding=1), 2)
    found.append([x.double() for x in (y, *hr.autograd.grad(y.sum(), leaves))])
assert all(map(hr.equal, *found))
"""


@pytest.mark.parametrize("level", ["baseline", "avx2"])
def test_narrower_vectors_are_exact_too(level):
    onednn = {"baseline": "SSE41", "avx2": "AVX2"}[level]
    environment = os.environ | {"HEADRACE_SIMD": level, "ONEDNN_MAX_CPU_ISA": onednn}
    subprocess.run([sys.executable, "-c", NARROW], check=True, env=environment, timeout=200)


def test_autocast_chooses_pytorchs_dtypes():
    def dtypes(lib):
        f, found = lib.nn.functional, []
        for rank in 1, 2, 3:
            x = lib.ones(2, 2, *[2] * rank)
            with lib.autocast("cpu"):
                low = getattr(f, f"conv{rank}d")(x, x, padding=1)
                found += [low, getattr(f, f"conv_transpose{rank}d")(x, x), f.interpolate(low, 2)]
                for kind in "max", "avg", "adaptive_max", "adaptive_avg":
                    found.append(getattr(f, f"{kind}_pool{rank}d")(low, 2))
                values, places = getattr(f, f"max_pool{rank}d")(low, 2, return_indices=True)
                unpooled = getattr(f, f"max_unpool{rank}d")(values.bfloat16(), places * 0, 2)
                found += [values, unpooled]
                found.append(getattr(f, f"lp_pool{rank}d")(low, 2, 2))
        return [str(x.dtype).split(".")[1] for x in found]

    assert dtypes(hr) == dtypes(torch)


def test_a_weight_of_one_channel_still_chooses_channels_last():
    weight = torch.ones(8, 1, 3, 3).to(memory_format=torch.channels_last)
    image = torch.ones(2, 1, 5, 5)
    ours = F.conv2d(to_headrace(image), to_headrace(weight))
    assert_same(ours, torch.nn.functional.conv2d(image, weight), strides=True)
    assert not ours.is_contiguous()


def test_a_convolution_leaves_pytorchs_threads_as_they_were():
    before = torch.get_num_threads()
    try:
        torch.set_num_threads(3)
        F.conv2d(hr.ones(2, 8, 9, 9), hr.ones(8, 8, 3, 3))
        assert torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(before)


FORKED = """
import os, signal
import headrace as hr

def convolve(lib, side):
    y = lib.nn.functional.conv2d(lib.ones(8, 16, side, side), lib.ones(32, 16, 3, 3))
    assert y.min().item() == y.max().item() == 144

assert "libdnnl" not in open("/proc/self/maps").read()
hr.set_num_threads(1)
threads = os.listdir("/proc/self/task")
convolve(hr, 40)
assert os.listdir("/proc/self/task") == threads
hr.set_num_threads(2)
convolve(hr, 40)
import torch
convolve(torch, 40)
if (child := os.fork()) == 0:
    signal.alarm(60)
    convolve(hr, 40)
    convolve(hr, 41)
    os._exit(0)
assert os.waitpid(child, 0)[1] == 0
convolve(hr, 42)
"""


def test_onednn_starts_no_threads_and_works_before_pytorch_and_after_a_fork():
    environment = os.environ | {"OMP_NUM_THREADS": "4"}
    subprocess.run([sys.executable, "-c", FORKED], check=True, env=environment, timeout=200)

"""The operators of optimised and quantized models, against PyTorch and exact sums of integers."""

import os
import pickle
import random
import subprocess
import sys
import threading

import numpy as np
import psutil
import pytest
import torch
import torch.nn.functional as TF

import headrace as hr
from headrace._ops import private

TESTED_BY_HAND = ("fake_quantize_per_tensor_affine", "fake_quantize_per_channel_affine")


def ours(tensor):
    return None if tensor is None else hr.from_dlpack(tensor.detach())


def theirs(tensor):
    return torch.from_dlpack(tensor)


def grid(scale, zero_point):
    return hr.tensor(np.float32(scale)).reshape(-1), hr.tensor(zero_point).reshape(-1)


def convolutions(count):
    """The shapes of an input and of a weight, and the window."""
    yield (2, 32, 9, 14), (40, 32, 3, 3), ((1, 1), (1, 1), (1, 1), 1)
    yield (1, 48, 23, 8), (136, 48, 3, 3), ((1, 1), (0, 2), (1, 1), 1)
    yield (2, 32, 21, 26), (72, 32, 3, 3), ((1, 1), (1, 0), (1, 1), 1)
    yield (1, 128, 20, 20), (128, 128, 3, 3), ((1, 1), (1, 1), (1, 1), 1)
    yield (1, 3, 30, 30), (64, 3, 7, 7), ((2, 2), (3, 3), (1, 1), 1)
    yield (0, 4, 5), (6, 4, 2), ((1,), (0,), (1,), 1)
    draw = random.Random(0)
    for _ in range(count):
        rank, groups = draw.randint(1, 3), draw.choice([1, 1, 2, 19])
        inner, outer = draw.choice([(1, 1), (3, 5), (4, 17), (8, 70), (1, 2)])
        groups = groups if inner == 1 else min(groups, 2)
        kernel, stride, dilation = ([draw.randint(1, 3) for _ in range(rank)] for _ in range(3))
        padding = [draw.randint(0, 2) for _ in range(rank)]
        size = [(k - 1) * d + draw.randint(1, 6) for k, d in zip(kernel, dilation, strict=True)]
        batch = draw.choice([(), (1,), (3,)])
        window = stride, padding, dilation, groups
        yield (*batch, groups * inner, *size), (groups * outer, inner, *kernel), window


def convolve(input, weight, bias, window):
    """In float64, which is exact for integers."""
    function = getattr(TF, f"conv{weight.ndim - 2}d") if window else TF.linear
    return function(
        input.double(), weight.double(), None if bias is None else bias.double(), *window
    )


def layouts(tensor):
    yield tensor
    yield tensor.movedim(1, -1).contiguous().movedim(-1, 1)
    yield torch.stack([tensor, tensor], -1)[..., 0]


LINEAR = [((*rows, k), (n, k), ()) for rows, k, n in [
    ((), 5, 3), ((1,), 512, 100), ((7,), 33, 64), ((2, 41), 6, 130), ((0,), 4, 4), ((13,), 1, 1),
]]  # fmt: skip


def test_packed_layers_agree_with_pytorch():
    torch.manual_seed(0)
    for number, (shape, weight_shape, window) in enumerate([*convolutions(30), *LINEAR]):
        x, weight = torch.randn(shape), torch.randn(weight_shape)
        bias = torch.randn(len(weight)) if number % 3 else None
        plain = convolve(x, weight, bias, window)
        residual = torch.randn(plain.shape)
        name = "conv" if window else "linear"
        typical = weight[0].numel() ** 0.5
        close = {"atol": 2e-5 * typical, "rtol": 1e-5, "check_dtype": False}
        for given in layouts(x) if x.ndim > 1 else [x]:
            arguments = ours(given), ours(weight), ours(bias), *window
            for layer in (getattr(private, f"_{kind}_{name}") for kind in ("packed", "fused")):
                torch.testing.assert_close(theirs(layer(*arguments)), plain, **close)
                fused = theirs(layer(*arguments, ours(residual), -1.0, 2.0))
                torch.testing.assert_close(fused, (plain + residual).clamp(-1, 2), **close)
        total = getattr(private, f"_packed_{name}")(*arguments)
        place = total.data_ptr()
        getattr(private, f"_add_packed_{name}_")(total, *arguments, 0.0)
        torch.testing.assert_close(theirs(total), 2 * plain.relu(), **close)
        assert total.data_ptr() == place


def exact(input, zero, weight, weight_scale, weight_zero, bias, window):
    """The float32 values before they are rounded, for an input whose scale is 0.5."""
    along = (-1, *[1] * (weight.ndim - 1))
    sums = convolve(input.int() - zero, weight.int() - weight_zero.reshape(along), None, window)
    return sums.float() * (0.5 * weight_scale).reshape(along[:-1]) + bias.reshape(along[:-1])


def test_integer_layers_agree_with_exact_sums_to_the_last_bit():
    torch.manual_seed(0)
    for number, (shape, weight_shape, window) in enumerate([*convolutions(30), *LINEAR]):
        x = torch.randint(256, shape, dtype=torch.uint8)
        weight = torch.randint(-128, 128, weight_shape, dtype=torch.int8)
        if number % 4 == 0:
            # Two such products overflow 16 bits.
            x, weight = x | 0xF0, torch.where(weight < -64, -128, 127).to(torch.int8)
        count = len(weight) if number % 2 else 1
        weight_scale = torch.rand(count) / 100 + 0.001
        weight_zero = torch.randint(-128, 128, (count,)) * (number % 3 == 1)
        bias, zero = torch.randn(len(weight)), number * 37 % 256
        values = exact(x, zero, weight, weight_scale, weight_zero, bias, window)
        scale = 2.0 ** round(np.log2(values.abs().max().item() / 150)) if x.numel() else 1.0
        low = 0.0 if number % 5 == 0 else None
        expected = ((values if low is None else values.relu()) / scale).round() + 99
        layer = private._quantized_conv if window else private._quantized_linear
        parameters = map(ours, (weight, weight_scale, weight_zero, bias))
        arguments = *grid(0.5, zero), *parameters, *grid(scale, 99), *window, low
        for given in layouts(x) if x.ndim > 1 else [x]:
            assert theirs(layer(ours(given), *arguments)).equal(expected.clamp(0, 255).byte())


def test_the_longest_sum_that_is_allowed_does_not_overflow():
    x, weight = hr.full((65537,), 255, dtype=hr.uint8), hr.full((1, 65537), -128, dtype=hr.int8)

    def linear(count):
        layer = x[:count], *grid(1, 0), weight[:, :count], *grid(1, 0), None
        return private._quantized_linear(*layer, *grid(128 * 65536, 255))

    assert linear(65536).item() == 0
    with pytest.raises(hr.Error, match="65537 weights"):
        linear(65537)


REPLAY = """
import pickle, sys
from headrace._ops import private
calls = pickle.load(sys.stdin.buffer)
pickle.dump([getattr(private, name)(*arguments) for name, *arguments in calls], sys.stdout.buffer)
"""


@pytest.mark.parametrize("level", ["avx2", "baseline"])
def test_narrower_vectors_give_the_same_integers_and_nearly_the_same_floats(level):
    hr.manual_seed(0)
    calls = []
    for number, (shape, weight_shape, window) in enumerate([*convolutions(30), *LINEAR]):
        kind, bias = "conv" if window else "linear", hr.randn(weight_shape[0])
        root = np.prod(weight_shape[1:]).item() ** 0.5
        floats = hr.randn(shape), hr.randn(weight_shape) / root, bias
        x = hr.randint(256, shape, dtype=hr.uint8), *grid(0.01, 128)
        weight = hr.randint(-128, 128, weight_shape, dtype=hr.int8), *grid(0.01 / root, number % 2)
        calls.append((f"_packed_{kind}", *floats, *window))
        calls.append((f"_quantized_{kind}", *x, *weight, bias, *grid(0.03, 128), *window))
    done = subprocess.run(
        [sys.executable, "-c", REPLAY],
        input=pickle.dumps(calls),
        stdout=subprocess.PIPE,
        env=os.environ | {"HEADRACE_SIMD": level},
        check=True,
    )
    for (name, *arguments), result in zip(calls, pickle.loads(done.stdout), strict=True):
        expected = getattr(private, name)(*arguments)
        assert hr.allclose(result.float(), expected.float(), rtol=0, atol=4e-5)


def test_a_dynamic_layer_quantizes_its_input_by_its_range():
    torch.manual_seed(0)
    x, weight = torch.randn(3, 5, 40) + 1, torch.randint(-128, 128, (9, 40), dtype=torch.int8)
    scale = (x.max() - x.min()).item() / 255
    rounded = torch.fake_quantize_per_tensor_affine(
        x, scale, round(-x.min().item() / scale), 0, 255
    )
    result = private._dynamic_linear(ours(x), ours(weight), *grid(0.01, 0), hr.ones(9))
    torch.testing.assert_close(theirs(result), rounded @ weight.float().T * 0.01 + 1)
    for zeros in hr.zeros(2, 40), hr.zeros(0, 40):
        assert not private._dynamic_linear(zeros, ours(weight), *grid(0.01, 0), None).any()
    with pytest.raises(hr.Error, match="infinity or a NaN"):
        private._dynamic_linear(hr.full((40,), np.nan), ours(weight), *grid(1, 0), None)


@pytest.mark.parametrize(("dtype", "least"), [(hr.quint8, 0), (hr.qint8, -128)])
def test_quantizing_and_back_is_pytorchs_fake_quantization(dtype, least):
    torch.manual_seed(0)
    x = torch.randn(5, 7, 1100) * 20
    x[0, 0, :6] = torch.tensor([0.125, 0.375, -0.125, 1e9, -1e9, 0.0])
    scales, zeros = torch.rand(7) + 0.01, torch.randint(least, least + 256, (7,), dtype=torch.int32)
    limits = least, least + 255
    for given in layouts(x):
        for parameters, expected in [
            (grid(0.25, 3), torch.fake_quantize_per_tensor_affine(x, 0.25, 3, *limits)),
            (
                (ours(scales), ours(zeros)),
                torch.fake_quantize_per_channel_affine(x, scales, zeros, 1, *limits),
            ),
        ]:
            integers = private._quantize(ours(given), *parameters, dtype, 1)
            assert integers.dtype == dtype
            assert theirs(private._dequantize(integers, *parameters, 1)).equal(expected)


def test_fake_quantization_has_pytorchs_values_and_gradients():
    values = np.random.default_rng(0).normal(size=(4, 3, 50)).astype("float32")

    def results(lib):
        scales, zeros = lib.tensor([0.01, 0.02, 0.3]), lib.tensor([0, 9, -5], dtype=lib.int32)
        for fake in (
            lambda x: lib.fake_quantize_per_tensor_affine(x, 0.01, 20, 0, 127),
            lambda x: lib.fake_quantize_per_tensor_affine(x, scales[:1], zeros[1:2], -8, 100),
            lambda x: lib.fake_quantize_per_channel_affine(x, scales, zeros, 1, -64, 63),
        ):
            x = lib.tensor(values, requires_grad=True)
            y = fake(x)
            (y * lib.tensor(values)).sum().backward()
            yield y.tolist(), x.grad.tolist()

    assert list(results(hr)) == list(results(torch))
    for wrong in (1.0, 0, 5, 4), (1.0, 9, 0, 4):
        with pytest.raises(RuntimeError, match="quant_m"):
            hr.fake_quantize_per_tensor_affine(hr.ones(2), *wrong)


def test_sums_clamps_and_pools_round_what_floating_point_gives():
    torch.manual_seed(0)
    a, b = (torch.randint(256, shape, dtype=torch.uint8) for shape in [(2, 70, 9, 8), (70, 1, 8)])
    x, y = (a.double() - 100) * 0.5, (b.double() - 3) * 0.25

    def check(result, values, scale=0.5, zero=100):
        assert theirs(result).equal(((values / scale).round() + zero).clamp(0, 255).byte())

    for given in map(ours, layouts(a)):
        operands = given, *grid(0.5, 100), ours(b), *grid(0.25, 3)
        check(private._quantized_add(*operands, *grid(0.5, 100)), x + y)
        check(private._quantized_add(*operands, *grid(1, 7), 0.0, 60.0), (x + y).clamp(0, 60), 1, 7)
        check(private._quantized_clamp(given, *grid(0.5, 100), 0.0, 6.0), x.clamp(0, 6))
        zero = hr.tensor(100)
        for rank, part, floats in (
            (1, given[0], x[0]),
            (2, given, x),
            (2, given[1], x[1]),
            (3, given, x),
        ):
            for window in (2,), (3, 2, 1), (3, 2, 1, 2, True):
                largest = getattr(TF, f"max_pool{rank}d")(floats, *window)
                check(private._packed_max_pool(part, rank, *window), largest)
            for window in (2,), (3, 2, 1), (3, 2, 1, True, False):
                means = getattr(TF, f"avg_pool{rank}d")(floats, *window)
                check(private._quantized_avg_pool(part, zero, rank, *window), means)
        for size in (1, 1), (9, 2):
            check(
                private._quantized_adaptive_avg_pool(given, zero, 2, size),
                TF.adaptive_avg_pool2d(x, size),
            )


def test_a_packed_max_pool_agrees_with_pytorch_on_nans_and_infinities():
    torch.manual_seed(0)
    x = torch.randn(2, 19, 9, 8) - 3
    x[0, 3, 4, 4], x[1, :, :3] = torch.nan, -torch.inf
    for given in layouts(x):
        for rank, window in (2, (3, 2, 1)), (2, (2, 2, 0, 2, True)), (3, (2,)):
            expected = getattr(TF, f"max_pool{rank}d")(x, *window)
            result = theirs(private._packed_max_pool(ours(given), rank, *window))
            torch.testing.assert_close(result, expected, rtol=0, atol=0, equal_nan=True)


def test_a_packed_weight_follows_writes_and_views_and_dies_with_its_memory():
    x, weight = hr.randn(3, 8), hr.randn(8, 8)
    for change in lambda w: w, lambda w: w.mul_(2), lambda w: w.T, lambda w: w[4:], lambda w: w[:4]:
        changed = change(weight)
        assert hr.allclose(private._packed_linear(x, changed, None), x @ changed.T, atol=1e-5)
    before = psutil.Process().memory_info().rss
    for _ in range(100):
        private._packed_linear(x, hr.ones(1 << 16, 8), None)
    if "asan" not in os.environ.get("LD_PRELOAD", ""):
        assert psutil.Process().memory_info().rss - before < 100e6


def test_threads_may_pack_one_weight_at_once_and_their_number_changes_nothing():
    x, weight = hr.randn(2, 32, 20, 20), hr.randn(160, 32, 3, 3)
    results = []

    def run():
        results.append(private._packed_conv(x, weight, None, 1, 1, 1, 1))

    threads = [threading.Thread(target=run) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    usual = hr.get_num_threads()
    for count in 1, 3, usual:
        hr.set_num_threads(count)
        run()
    assert len(results) == 7
    assert all(hr.equal(result, results[0]) for result in results)


def test_a_residual_may_broadcast_either_way_and_a_nan_is_not_clamped():
    x, weight = hr.randn(1, 4), hr.randn(5, 4)
    for residual in hr.randn(5), hr.randn(3, 5), hr.full((1, 5), np.nan):
        expected = (x @ weight.T + residual).relu()
        for result in (
            private._packed_linear(x, weight, None, residual, 0.0),
            private._add_packed_linear_(residual.clone(), x, weight, None, 0.0),
        ):
            assert result.shape == expected.shape
            assert hr.allclose(result, expected, atol=1e-5, equal_nan=True)


def test_any_wrong_argument_is_an_error_and_no_crash():
    image, weight = hr.ones(1, 4, 5, 5, dtype=hr.uint8), hr.ones(6, 2, 3, 3, dtype=hr.int8)
    matrix, one, window = hr.ones(6, 5, dtype=hr.int8), grid(1, 0), ([1], [1], [1], 2)
    finish = hr.ones(1), 0.0, 1.0
    calls = [
        (private._packed_conv, image.float(), weight.float(), hr.ones(6), *window, *finish),
        (private._packed_linear, image.float(), matrix.float(), hr.ones(6), *finish),
        (private._quantized_conv, image, *one, weight, *one, hr.ones(6), *one, *window, 0.0, 1.0),
        (private._quantized_linear, image, *one, matrix, *one, hr.ones(6), *one, 0.0, 1.0),
        (private._dynamic_linear, image.float(), matrix, *one, hr.ones(6), 0.0, 1.0),
        (private._quantized_add, image, *one, image, *one, *one, 0.0, 1.0),
        (private._quantized_clamp, image, *one, 0.0, 1.0),
        (private._packed_max_pool, image, 2, [2], [1], [1], [1]),
        (private._quantized_avg_pool, image, one[1], 2, [2], [1], [1]),
        (private._quantized_adaptive_avg_pool, image, one[1], 2, [2]),
        (private._dequantize, image, *one),
    ]
    wrong = {
        hr.Tensor: [
            hr.ones(0),
            hr.ones(7, 0, 3),
            hr.ones(1, dtype=hr.float64),
            hr.ones(3, 11).bool(),
        ],
        list: [[-1], [1 << 40], [1] * 5],
        int: [0, -1, 1 << 62],
        float: [np.nan],
    }
    for function, *arguments in calls:
        function(*arguments)
        for place, argument in enumerate(arguments):
            for value in wrong[type(argument)]:
                with pytest.raises(hr.Error):
                    function(*arguments[:place], value, *arguments[place + 1 :])
    for scale, zero_point in (0, 0), (-1, 0), (np.inf, 0), (np.nan, 0), (1, 256), (1, -1):
        with pytest.raises(hr.Error, match=r"result's (scale|zero point) must be"):
            private._quantize(hr.ones(2), *grid(scale, zero_point), hr.quint8)

"""Normalisation, and distances between vectors."""

import math

import numpy as np
import pytest
import torch

import headrace as hr
import headrace.nn.functional as F
from headrace.utils.checkpoint import checkpoint
from support.operators import agree, assert_same, case, t, table, to_headrace

WIDE = {"dtypes": ("float32", "float64")}
SOME = {"dtypes": ("bfloat16", "float32", "float64")}
DOUBLE = {"dtypes": ("float64",)}
RUNTIME = {"error": RuntimeError, **DOUBLE}
VALUE = {"error": ValueError, **DOUBLE}
MEAN, VAR = t(4, grad=False), t(4, low=0.5, grad=False)
AFFINE = t(4), t(4)
IMAGES = [
    t(3, 4, 5),
    t(2, 4, 6, 7),
    t(2, 4, 3, 3, layout="channels_last"),
    t(2, 4, 2, 3, 2, layout="channels_last_3d"),
    t(2, 4, 3, 3, layout="gaps"),
    t(2, 4, 3, layout="expanded"),
]
ROWS = [t(3, 2, 4), t(2, 4), t(3, 2, 4, layout="transposed"), t(3, 2, 4, layout="expanded")]

CASES = [
    *(
        case("nn.batch_norm", x, *running, *AFFINE, training, strides=True, **SOME)
        for x in [*IMAGES, t(5, 4)]
        for running, training in (((None, None), True), ((MEAN, VAR), False))
    ),
    case("nn.batch_norm", t(5, 4), None, None, training=True, eps=0.5, **WIDE),
    case("nn.batch_norm", t(5, 4), None, None, bias=t(4, layout="gaps"), training=True, **WIDE),
    case("nn.batch_norm", t(1, 4), MEAN, VAR, **WIDE),
    case("nn.batch_norm", t(0, 4, 3), MEAN, VAR, *AFFINE, True, **WIDE),
    case("nn.batch_norm", t(9, 4, special=True), None, None, training=True, gradients=0, **WIDE),
    case("nn.batch_norm", t(1, 4, 1), None, None, training=True, **VALUE),
    case("nn.batch_norm", t(3, 4), None, None, training=True, eps=0.0, **VALUE),
    case("nn.batch_norm", t(3, 4), MEAN, None, training=True, **VALUE),
    case("nn.batch_norm", t(3, 4), None, None, **RUNTIME),
    case("nn.batch_norm", t(3, 5), MEAN, VAR, **RUNTIME),
    case("nn.batch_norm", t(3, 4), MEAN, VAR, t(3), **RUNTIME),
    case("nn.batch_norm", t(3, 4), MEAN, VAR, t(4, dtype="float32"), **RUNTIME),
    case("nn.batch_norm", t(3, 4, dtype="int64"), None, None, training=True, **RUNTIME),
    *(case("nn.instance_norm", x, None, None, *AFFINE, strides=True, **WIDE) for x in IMAGES),
    case("nn.instance_norm", t(2, 4, 5), **SOME),
    case("nn.instance_norm", t(2, 4, 5), MEAN, VAR, *AFFINE, False, **WIDE),
    case("nn.instance_norm", t(2, 4, 1), **VALUE),
    case("nn.instance_norm", t(2, 4, 3), use_input_stats=False, **RUNTIME),
    *(case("nn.group_norm", x, 2, *AFFINE, strides=True, **SOME) for x in IMAGES),
    *(case("nn.group_norm", t(3, 4, 5), groups, eps=0.1, **WIDE) for groups in (1, 4)),
    case("nn.group_norm", t(5, 4), 1, *AFFINE, **WIDE),
    case("nn.group_norm", t(0, 4, 3), 2, *AFFINE, **WIDE),
    case("nn.group_norm", t(2, 4, 3), 3, **RUNTIME),
    case("nn.group_norm", t(2, 4, 3), 2, t(2), **RUNTIME),
    case("nn.group_norm", t(4), 2, **RUNTIME),
    *(case("nn.layer_norm", x, [2, 4], t(2, 4), t(2, 4), strides=True, **SOME) for x in ROWS),
    case("nn.layer_norm", t(3, 37), [37], eps=0.1, **WIDE),
    case("nn.layer_norm", t(3, 4), [4], bias=t(4, layout="gaps"), **WIDE),
    case("nn.layer_norm", t(3, 1), [1], t(1), **DOUBLE),
    case("nn.layer_norm", t(0, 4), [4], *AFFINE, **WIDE),
    case("nn.layer_norm", t(3, 0), [0], **WIDE),
    case("nn.layer_norm", t(20, 4, special=True), [4], gradients=0, **WIDE),
    case("nn.layer_norm", t(3, 4, dtype="bfloat16"), [4], *AFFINE, dtypes=("float32",)),
    *(case("nn.layer_norm", t(3, 4), row, **RUNTIME) for row in ([], [3], [1, 3, 4])),
    case("nn.layer_norm", t(3, 4), [4], t(1, 4), **RUNTIME),
    case("nn.layer_norm", t(3, 4), [4], t(4, dtype="float32"), **RUNTIME),
    *(case("nn.rms_norm", x, [2, 4], t(2, 4), **SOME) for x in ROWS),
    case("nn.rms_norm", t(3, 37), [37], eps=0.1, **WIDE),
    case("nn.rms_norm", t(3, 4, low=-1e-4, high=1e-4), [4], gradients=0, **SOME),
    case("nn.rms_norm", t(20, 4, special=True), [4], gradients=0, **WIDE),
    case("nn.rms_norm", t(3, 4), [3], **RUNTIME),
    case("nn.rms_norm", t(3, 4), [4], t(3), **RUNTIME),
    *(case("nn.normalize", t(3, 4, 2), p, **SOME) for p in (1, 2, 3.5, math.inf)),
    case("nn.normalize", t(3, 4, 2), dim=(0, -1), **WIDE),
    case("nn.normalize", t(3, 2, low=-0.1, high=0.1), eps=0.5, **WIDE),
    case("nn.normalize", t(3), error=IndexError, **DOUBLE),
    *(case("nn.local_response_norm", t(2, 5, 3), n, 0.7, **WIDE) for n in (1, 2, 3, 4, 12)),
    case("nn.local_response_norm", t(2, 5, 3, 2), 3, 0.5, 0.6, 2.0, **WIDE),
    case("nn.local_response_norm", t(0, 5, 3), 3, **WIDE),
    case("nn.local_response_norm", t(2, 5), 3, **VALUE),
    case("nn.cosine_similarity", t(3, 4), t(3, 4), **SOME),
    case("nn.cosine_similarity", t(3, 1, 4), t(2, 1), -1, **WIDE),
    case(
        "nn.cosine_similarity", t(3, 4, low=-0.1, high=0.1), t(3, 4), eps=0.5, gradients=1, **WIDE
    ),
    case("nn.cosine_similarity", t(3, 4, low=0, high=0), t(3, 4), gradients=1, **WIDE),
    case("nn.cosine_similarity", t(3, 4), t(3, 5), **RUNTIME),
    case("nn.pairwise_distance", t(3, 4), t(3, 4), **SOME),
    case("nn.pairwise_distance", t(2, 3, 4), t(4), 3.0, 0.1, True, **WIDE),
]
test_operator = table(CASES)


def batch(lib, x, weight, bias):
    return lib.nn.functional.batch_norm(x, None, None, weight, bias, True)


def frozen(lib, x, weight, bias):
    mean, var = bias.detach() / 2, weight.detach() ** 2 + 1
    return lib.nn.functional.batch_norm(x, mean, var, weight, bias)


def instance(lib, x, weight, bias):
    return lib.nn.functional.instance_norm(x, None, None, weight, bias)


def group(lib, x, weight, bias):
    return lib.nn.functional.group_norm(x, 3, weight, bias)


def layer(lib, x, weight, bias):
    return lib.nn.functional.layer_norm(x, weight.shape, weight, bias)


def rms(lib, x, weight, bias):
    return lib.nn.functional.rms_norm(x, weight.shape, weight) + bias


def inputs_for(norm, shape, layout="contiguous"):
    size = shape[-1] if norm in (layer, rms) else shape[1]
    return t(*shape, layout=layout), t(size), t(size), t(*shape)


def both_passes(lib, norm, x, weight, bias, grad):
    """Without `create_graph`, so that the fused backward kernels run."""
    leaves = [leaf.detach().requires_grad_() for leaf in (x, weight, bias)]
    output = norm(lib, *leaves)
    return [output, *lib.autograd.grad(output, leaves, grad)]


LARGE = [
    *(
        (norm, shape, layout)
        for norm in (batch, frozen, instance, group)
        for shape, layout in [
            ((7, 6, 45, 45), "contiguous"),
            ((151, 39, 5, 3), "contiguous"),
            ((3, 39, 31, 33), "channels_last"),
            ((1, 3, 5, 1), "channels_last"),
        ]
    ),
    (batch, (2001, 39), "contiguous"),
    *((norm, shape, "contiguous") for norm in (layer, rms) for shape in [(9, 99, 83), (35, 2051)]),
]


@pytest.mark.parametrize(("norm", "shape", "layout"), LARGE)
def test_the_kernels_agree_with_pytorch_on_any_number_of_threads(norm, shape, layout):
    def passes(lib, *args):
        if lib is torch:
            wide = both_passes(lib, norm, *(arg.double() for arg in args))
            return [result.to(args[0].dtype) for result in wide]
        results, before = [], hr.get_num_threads()
        try:
            for threads in (1, 3):
                hr.set_num_threads(threads)
                results.append(both_passes(lib, norm, *args))
        finally:
            hr.set_num_threads(before)
        assert all(map(hr.equal, *results))
        return results[0]

    inputs = inputs_for(norm, shape, layout)
    agree(passes, *inputs, gradients=0)
    agree(passes, *inputs, gradients=0, dtypes=("float32",), tol=1e-4)


@pytest.mark.parametrize("norm", [batch, frozen, instance, group, layer, rms])
def test_bfloat16_activations_take_float32_parameters(norm):
    def passes(lib, x, weight, bias, grad):
        x = x.bfloat16() if lib is hr else x.bfloat16().float()
        results = both_passes(lib, norm, x, weight, bias, grad.bfloat16().float())
        assert [it.dtype for it in results[1:]] == [x.dtype, lib.float32, lib.float32]
        return [result.float() for result in results]

    agree(passes, *inputs_for(norm, (4, 6, 5)), gradients=0, dtypes=("float32",), tol=2e-2)


@pytest.mark.parametrize("layout", ["contiguous", "channels_last"])
@pytest.mark.parametrize("norm", [batch, group, layer])
def test_a_large_mean_does_not_swamp_the_variance(norm, layout):
    def deviations(lib, x, weight, bias, _):
        x = x + 1e5
        output = norm(lib, *(it if lib is hr else it.double() for it in (x, weight, bias)))
        return output.float().diff(dim=-1) if norm is not layer else output.float()

    # The mean is rounded as the input is, which shifts a whole set alike.
    tol = 1e-2 if norm is layer else 1e-5
    inputs = inputs_for(norm, (8, 6, 40, 40), layout)
    agree(deviations, *inputs, gradients=0, dtypes=("float32",), tol=tol)


@pytest.mark.parametrize("name", ["batch_norm", "instance_norm"])
@pytest.mark.parametrize("layout", ["contiguous", "gaps"])
@pytest.mark.parametrize("x", IMAGES[:3], ids=repr)
def test_training_updates_the_running_statistics(name, layout, x):
    def two_steps(lib, x, mean, var):
        for step in (x, x * 3 + 1):
            getattr(lib.nn.functional, name)(step, mean, var, None, None, True, 0.3)
        return mean, var

    agree(two_steps, x, t(4, layout=layout), t(4, low=0.5, layout=layout), gradients=0, **SOME)


def test_a_later_update_does_not_change_the_gradient_of_an_evaluation():
    x = hr.randn(5, 4, requires_grad=True)
    mean, var = hr.zeros(4), hr.full((4,), 4.0)
    output = F.batch_norm(x, mean, var, eps=0.0)
    F.batch_norm(hr.randn(5, 4) * 10, mean, var, training=True)
    output.sum().backward()
    assert x.grad.tolist() == [[0.5] * 4] * 5


def test_a_checkpointed_function_may_take_the_running_statistics():
    def block(x, mean, var):
        return F.batch_norm(x, mean, var, training=True).sin()

    x = hr.randn(5, 4, requires_grad=True)
    (plain,) = hr.autograd.grad(block(x, None, None).sum(), x)
    mean = hr.zeros(4)
    checkpoint(block, x, mean, hr.ones(4)).sum().backward()
    assert hr.equal(x.grad, plain)
    assert mean.count_nonzero().item() == 4


def test_running_statistics_that_cannot_be_updated_are_refused():
    fixed = np.zeros(4, np.float32)
    fixed.flags.writeable = False
    for mean in hr.zeros(1).expand(4), hr.from_numpy(fixed), hr.zeros(4, requires_grad=True):
        with pytest.raises(RuntimeError, match="running_mean cannot"):
            F.batch_norm(hr.randn(3, 4), mean, hr.ones(4), training=True)
    assert not fixed.any()


def test_huge_sizes_need_no_memory_where_there_are_no_elements():
    x = hr.empty(2**40, 4, 0, requires_grad=True)
    for output in F.group_norm(x, 2), F.layer_norm(x, [0]), F.instance_norm(x):
        assert hr.autograd.grad(output.sum(), x)[0].shape == x.shape
    x = torch.randn(2, 3, 4)
    assert_same(F.local_response_norm(to_headrace(x), 2**62), x)
    assert F.batch_norm(hr.empty(3, 0), None, None, training=True).shape == (3, 0)

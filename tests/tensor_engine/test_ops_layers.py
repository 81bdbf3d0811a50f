"""Linear layers, activations, dropout and embeddings."""

import math

import pytest
import torch

import headrace as hr
import headrace.nn.functional as F
from support.operators import (
    FLOATS,
    INTS,
    agree,
    assert_same,
    case,
    indices,
    t,
    table,
    to_headrace,
    to_torch,
    unary,
)

WIDE = ("float32", "float64")
SOME = {"dtypes": ("bfloat16", *WIDE)}
DOUBLE = {"dtypes": ("float64",)}
KINKS = t(values=[-6.0, -3.0, -1.0, -0.5, 0.0, 0.5, 1.0, 3.0, 6.0, 25.0])
ROUGH = ("hardsigmoid", "celu")
IN_PLACE = {
    "relu": [()],
    "relu6": [()],
    "hardtanh": [(), (-0.5, 3.0)],
    "threshold": [(0.5, -2.0)],
    "leaky_relu": [(), (0.3,)],
    "rrelu": [(), (0.1, 0.5)],
    "elu": [(), (0.7,)],
    "selu": [()],
    "celu": [(), (0.7,)],
    "silu": [()],
    "mish": [()],
    "hardswish": [()],
    "hardsigmoid": [()],
}
OTHERS = {
    "hardshrink": [(), (1.0,)],
    "softshrink": [(), (1.0,)],
    "softplus": [(), (2.0, 3.0)],
    "gelu": [()],
    "logsigmoid": [()],
    "softsign": [()],
    "tanhshrink": [()],
    "sigmoid": [()],
    "tanh": [()],
}


def activations():
    for name, settings in (IN_PLACE | OTHERS).items():
        # PyTorch's own paths disagree on gelu(inf), and two of its slopes are float32 numbers.
        options = {"special": name != "gelu", "tol": 1e-7 if name in ROUGH else None}
        # These two alone lose the input's layout in PyTorch.
        options |= {"strides": False} if name in ("rrelu", "logsigmoid") else {}
        for args in settings:
            yield from unary(f"nn.{name}", *args, low=-7, high=7, dtypes=FLOATS, **options)
            yield case(f"nn.{name}", KINKS, *args, gradients=1, tol=1e-7, **DOUBLE)


def bags(*args, **kwargs):
    for mode in ("sum", "mean", "max"):
        yield case("nn.embedding_bag", *args, mode=mode, dtypes=WIDE, **kwargs)


def offsets(*values):
    return t(values=list(values), dtype="int64")


CASES = [
    *activations(),
    *unary("nn.gelu", approximate="tanh", low=-7, high=7, special=False, dtypes=FLOATS),
    case("nn.gelu", t(2, 3, 4, 5, layout="channels_last"), strides=True, **SOME),
    case("nn.gelu", t(3), approximate="fast", error=RuntimeError, **DOUBLE),
    case("nn.gelu", t(3), dtypes=("int64",), error=RuntimeError),
    case("nn.celu", t(9), -0.7, tol=1e-7, dtypes=WIDE),
    case("nn.celu", t(3), 0.0, error=RuntimeError, **DOUBLE),
    case("nn.softshrink", t(3), -1.0, error=RuntimeError, **DOUBLE),
    case("nn.rrelu", t(3), 0.5, 0.1, error=RuntimeError, **DOUBLE),
    case("nn.hardtanh", t(3), 1.0, -1.0, error=ValueError, **DOUBLE),
    case("nn.hardtanh", t(20), 1.5, 4.5, dtypes=INTS),
    case("nn.relu6", t(20), dtypes=INTS),
    case("nn.threshold", t(20), 2.5, 7.5, dtypes=INTS),
    case("nn.relu_", t(9), gradients=0, forms=(), dtypes=WIDE),
    case("nn.prelu", t(2, 3, 4), t(3), **SOME),
    case("nn.prelu", t(2, 3, 4, 5, layout="channels_last"), t(1), strides=True, **DOUBLE),
    case("nn.prelu", KINKS, t(1), gradients=1, **DOUBLE),
    case("nn.prelu", t(), t(), **DOUBLE),
    case("nn.prelu", t(2, 3), t(2), error=RuntimeError, **DOUBLE),
    case("nn.glu", t(3, 8), **SOME),
    case("nn.glu", t(4, 3, layout="gaps"), 0, **DOUBLE),
    case("nn.glu", t(3, 5), error=RuntimeError, **DOUBLE),
    *(
        case(f"nn.{name}", x, dim, **SOME)
        for name in ("softmax", "softmin", "log_softmax")
        for x, dim in [(t(3, 37), -1), (t(3, 4, 5), 1), (t(3, 4, 5), None), (t(), 0), (t(0, 3), 1)]
    ),
    case("nn.softmax", t(3, 4), 1, dtype=torch.float64, **SOME),
    case("nn.one_hot", indices(5, 2, 3), 7, **DOUBLE),
    case("nn.pad", t(2, 3, 4), (1, 2), value=1.5, **DOUBLE),
    case("nn.pad", t(2, 3, 4), (1, 2), "reflect", **DOUBLE),
    case("nn.linear", t(5, 7), t(3, 7), t(3), dtypes=(*FLOATS, "int64", "complex128")),
    case("nn.linear", t(2, 19, 33), t(21, 33), t(21), strides=True, dtypes=WIDE),
    case("nn.linear", t(2, 3, 4, layout="gaps"), t(5, 4, layout="transposed"), **DOUBLE),
    case("nn.linear", t(4), t(5, 4), t(5, layout="gaps"), **DOUBLE),
    case("nn.linear", t(2, 3, 4), t(4), t(), **DOUBLE),
    case("nn.linear", t(3, 4), t(5, 4), t(3, 1), **DOUBLE),
    case("nn.linear", t(0, 3, 4), t(5, 4), t(5), **DOUBLE),
    case("nn.linear", t(3, 0), t(5, 0), t(5), **DOUBLE),
    case("nn.linear", t(3, 4), t(5, 3), error=RuntimeError, **DOUBLE),
    case("nn.linear", t(3, 4), t(5, 4), t(4), error=RuntimeError, **DOUBLE),
    case("nn.linear", t(3, 4), t(5, 4, dtype="float32"), error=RuntimeError, **DOUBLE),
    case("nn.bilinear", t(2, 3, 4), t(2, 3, 5), t(6, 4, 5), t(6), dtypes=WIDE),
    case("nn.bilinear", t(4), t(5), t(6, 4, 5), **DOUBLE),
    case("nn.bilinear", t(2, 4), t(3, 5), t(6, 4, 5), error=RuntimeError, **DOUBLE),
    case("nn.embedding", indices(6, 3, 5), t(6, 4), dtypes=FLOATS),
    case("nn.embedding", indices(6, 9, dtype="int32"), t(6, 4, layout="gaps"), -2, **DOUBLE),
    case("nn.embedding", indices(3, 12), t(6, 4), 1, scale_grad_by_freq=True, gradients=1, **SOME),
    case("nn.embedding", indices(6), t(6, 4), **DOUBLE),
    case("nn.embedding", indices(6, 0, 2), t(6, 4), scale_grad_by_freq=True, **DOUBLE),
    case("nn.embedding", offsets(6), t(6, 4), error=IndexError, **DOUBLE),
    case("nn.embedding", offsets(-1), t(6, 4), error=IndexError, **DOUBLE),
    case("nn.embedding", t(2), t(6, 4), error=RuntimeError, **DOUBLE),
    *bags(indices(6, 3, 5), t(6, 4)),
    *bags(indices(6, 11), t(6, 4), offsets(0, 3, 3, 10)),
    *bags(indices(3, 11), t(6, 4), offsets(0, 1, 2, 11), include_last_offset=True, padding_idx=1),
    *bags(offsets(2, 0, 1), t(3, 1, values=[[1.0], [1.0], [1.0]]), offsets(0)),
    *bags(indices(6, 0), t(6, 4), offsets(0, 0)),
    *bags(indices(6, 4), t(6, 4), offsets(1, 2), error=RuntimeError),
    *bags(indices(6, 4), t(6, 4), offsets(0, 5), error=RuntimeError),
    *bags(indices(6, 4), t(6, 4), error=ValueError),
    *bags(offsets(6), t(6, 4), offsets(0), error=RuntimeError),
    case(
        "nn.embedding_bag",
        indices(4, 3, 5),
        t(6, 4),
        mode="sum",
        per_sample_weights=t(3, 5),
        padding_idx=2,
        **SOME,
        tol=1e-5,
    ),
    case("nn.embedding_bag", indices(6, 3, 5), t(6, 4), mode="min", error=ValueError, **DOUBLE),
    *(
        each
        for name in ("dropout", "dropout1d", "dropout2d", "alpha_dropout", "feature_alpha_dropout")
        for each in [
            case(f"nn.{name}", t(2, 3, 4), 0.5, False, **DOUBLE),
            case(f"nn.{name}", t(2, 3, 4), 1.0, True, **DOUBLE),
            case(f"nn.{name}", t(2, 3, 4), 1.5, error=ValueError, **DOUBLE),
        ]
    ),
]
test_operator = table(CASES)
TESTED_BY_HAND = ["nn.dropout3d", "nn.gumbel_softmax"]


def functional(lib):
    return F if lib is hr else torch.nn.functional


def test_activations_in_place_write_to_their_input_and_keep_its_gradient():
    for name, settings in IN_PLACE.items():

        def by_keyword(lib, x, name=name, args=settings[-1]):
            y = x * 1
            assert getattr(functional(lib), name)(y, *args, inplace=True) is y
            return y

        def by_name(lib, x, name=name, args=settings[-1]):
            y = x * 1
            getattr(functional(lib), name + "_")(y[1:], *args)
            return y

        agree(by_keyword, t(3, 9, low=-7, high=7), tol=1e-7)
        if name in ("relu", "hardtanh", "threshold", "leaky_relu", "rrelu", "elu"):
            agree(by_name, t(3, 9))


@pytest.mark.parametrize("name", ["gelu", "silu", "mish", "elu", "softplus", "logsigmoid"])
def test_single_precision_keeps_its_digits_far_into_the_tails(name):
    sizes = torch.logspace(-20, math.log10(12 if name == "gelu" else 80), 40_000)
    x = torch.cat([-sizes, sizes])
    exact = x.double().requires_grad_()
    # PyTorch's gelu cancels in the lower tail.
    wanted = (
        exact * torch.special.log_ndtr(exact).exp()
        if name == "gelu"
        else getattr(torch.nn.functional, name)(exact)
    )
    wanted.sum().backward()
    ours = to_headrace(x).requires_grad_()
    got = getattr(F, name)(ours)
    got.sum().backward()
    relative = 1e-5 if name == "gelu" else 1e-6
    assert torch.allclose(to_torch(got.detach()).double(), wanted, rtol=relative, atol=0)
    assert torch.allclose(to_torch(ours.grad).double(), exact.grad, rtol=0, atol=3e-6)


def test_a_frozen_linear_layer_does_not_keep_its_input():
    def change_the_input(lib, x, weight):
        y = x * 1
        y += functional(lib).linear(y, weight)
        return y

    agree(change_the_input, t(3, 4), t(4, 4, grad=False))


def test_max_norm_shrinks_the_rows_that_are_read():
    def shrink(lib, places, weight):
        rows = functional(lib).embedding(places[:2], weight, max_norm=2.0, norm_type=3.0)
        return rows, functional(lib).embedding_bag(places[2:], weight, max_norm=1.0), weight

    agree(shrink, indices(12, 3, 3), t(12, 4), gradients=1)


def test_sparse_gradients_hold_the_dense_ones():
    places = hr.tensor([[0, 2, 2], [1, 4, 1]])
    for read in (F.embedding, F.embedding_bag):
        found = []
        for sparse in (False, True):
            weight = hr.arange(15.0).view(5, 3).clone().requires_grad_()
            (read(places, weight, padding_idx=1, sparse=sparse) ** 2).sum().backward()
            found.append(weight.grad)
        assert found[1].is_sparse
        assert hr.equal(found[1].to_dense(), found[0])


def test_dropout_keeps_its_share_and_its_gradient_keeps_the_same_elements():
    hr.manual_seed(0)
    for layout in (hr.contiguous_format, hr.channels_last):
        for inplace in (False, True):
            x = hr.ones(7, 11, 33, 41).contiguous(memory_format=layout).requires_grad_()
            y = F.dropout(x * 1, 0.2, inplace=inplace)
            assert y.stride() == x.stride()
            assert y.detach().unique().tolist() == [0, 1.25]
            assert abs((y == 0).float().mean().item() - 0.2) < 0.005
            assert hr.equal(hr.autograd.grad(y, x, hr.ones(x.shape))[0], y)
    assert F.dropout(x, 0.0) is x


def test_dropout_follows_the_seed_and_not_the_threads():
    before, found = hr.get_num_threads(), []
    for threads in (1, 2):
        hr.set_num_threads(threads)
        hr.manual_seed(3)
        found.append(F.dropout(hr.ones(100_003)))
    hr.set_num_threads(before)
    assert hr.equal(*found)
    assert not hr.equal(F.dropout(hr.ones(100_003)), found[0])


def test_channels_are_dropped_whole():
    hr.manual_seed(0)
    for drop, shape, leading in [
        (F.dropout1d, (30, 40, 3), 2),
        (F.dropout1d, (1200, 3), 1),
        (F.dropout2d, (30, 40, 3, 2), 2),
        (F.dropout3d, (30, 40, 2, 2, 2), 2),
        (F.dropout3d, (1200, 2, 2, 2), 1),
        (F.feature_alpha_dropout, (30, 40, 3), 2),
    ]:
        channels = drop(hr.ones(shape), 0.25, True).flatten(leading).view(1200, -1)
        assert hr.equal(channels.amin(1), channels.amax(1))
        assert abs((channels == channels.min()).float().mean().item() - 0.25) < 0.05


def test_alpha_dropout_gives_the_values_that_pytorch_gives():
    ours = F.alpha_dropout(hr.ones(9999, dtype=hr.float64), 0.3, True)
    theirs = torch.nn.functional.alpha_dropout(torch.ones(999, dtype=torch.float64), 0.3, True)
    assert_same(ours.unique(), theirs.unique())
    assert abs((ours < 0).float().mean().item() - 0.3) < 0.02


def test_rrelu_draws_its_slopes_in_training():
    x = hr.tensor([-1.0, 2.0]).repeat(2000).requires_grad_()
    y = F.rrelu(x, 0.1, 0.3, training=True)
    y.sum().backward()
    assert hr.equal(y, x * x.grad)
    assert x.grad[1::2].unique().tolist() == [1]
    assert x.grad[::2].quantile(hr.tensor([0, 0.5, 1])).tolist() == pytest.approx(
        [0.1, 0.2, 0.3], abs=0.01
    )


def test_gumbel_softmax_draws_each_class_by_its_probability():
    logits = hr.tensor([0.1, 0.3, 0.6]).log().repeat(9000, 1).requires_grad_()
    found = []
    for hard in (False, True):
        hr.manual_seed(0)
        drawn = F.gumbel_softmax(logits, 0.5, hard)
        found.append(hr.autograd.grad(drawn[:, 0].sum(), logits)[0])
    assert drawn.detach().unique().tolist() == [0, 1]
    assert drawn.mean(0).tolist() == pytest.approx([0.1, 0.3, 0.6], abs=0.02)
    assert hr.equal(*found)
    assert found[0].abs().sum() > 0


def test_an_infinite_input_of_prelu_leaves_the_slope_a_finite_gradient():
    slope = hr.tensor([0.5], requires_grad=True)
    F.prelu(hr.tensor([math.inf, -2]), slope).sum().backward()
    assert slope.grad.tolist() == [-2]

"""The losses."""

import math

import pytest
import torch

import headrace as hr
import headrace.nn.functional as F
from support.operators import agree, case, indices, t, table

WIDE = {"dtypes": ("float32", "float64")}
SOME = {"dtypes": ("bfloat16", "float32", "float64")}
DOUBLE = {"dtypes": ("float64",)}
RUNTIME = {"error": RuntimeError, **DOUBLE}
VALUE = {"error": ValueError, **DOUBLE}
INDEX = {"error": IndexError, **DOUBLE}
X = t(3, 4)
SHARES = t(3, 4, low=0.05, high=0.95)
WEIGHT = t(4, low=0.5, grad=False)
SIGNS = t(values=[1.0, -1.0, -1.0], grad=False)
ENDS = t(values=[0.0, 1.0, 0.0, 1.0, 1e-30]), t(values=[0.0, 1.0, 1.0, 0.0, 0.5], grad=False)


def longs(*values):
    return t(values=list(values), dtype="int64")


def reduced(name, *args, **kwargs):
    """With each reduction, and with one that does not exist."""
    kinds = [case(name, *args, reduction=it, **WIDE | kwargs) for it in ("none", "sum", "mean")]
    return [*kinds, case(name, *args, reduction="median", **kwargs | VALUE)]


def with_classes(name, **kwargs):
    return [
        *reduced(name, t(6, 4), indices(4, 6), **SOME, **kwargs),
        *reduced(name, t(6, 4), indices(4, 6), WEIGHT, ignore_index=1, **kwargs),
        *reduced(name, t(2, 4, 3, 2), indices(4, 2, 3, 2), WEIGHT, ignore_index=2, **kwargs),
        *reduced(name, t(4), indices(4), WEIGHT, **kwargs),
        *reduced(name, t(0, 4), indices(4, 0), gradients=1, **kwargs),
        *reduced(name, t(2, 4), longs(-100, -100), gradients=0, **kwargs),
        case(name, t(2, 4, 3, layout="transposed"), indices(4, 2, 3), **WIDE, **kwargs),
        case(name, t(6, 4, layout="gaps"), indices(4, 6, layout="gaps"), **WIDE, **kwargs),
        case(name, X, indices(4, 3, dtype="uint8"), **WIDE, **kwargs),
        case(name, X, longs(0, 4, 1), **INDEX, **kwargs),
        case(name, X, longs(0, -1, 1), **INDEX, **kwargs),
        case(name, X, longs(0, 1), **VALUE, **kwargs),
        case(name, X, indices(4, 3, 1), **RUNTIME, **kwargs),
        case(name, X, t(3), **RUNTIME, **kwargs),
        case(name, t(2, 4, 3), indices(4, 2, 2), **RUNTIME, **kwargs),
        case(name, X, indices(4, 3), t(3), **RUNTIME, **kwargs),
        case(name, X, indices(4, 3), t(4, dtype="float32"), **RUNTIME, **kwargs),
    ]


LOGS = t(7, 3, 4, low=-3, high=-0.5)
LABELS = t(values=[[1, 1, 2], [3, 2, 0], [0, 0, 0]], dtype="int64")
STEPS, COUNTS = longs(7, 5, 6), longs(3, 2, 0)

CASES = [
    *with_classes("nn.nll_loss"),
    *with_classes("nn.cross_entropy"),
    *with_classes("nn.cross_entropy", label_smoothing=0.2),
    *reduced("nn.cross_entropy", X, SHARES),
    *reduced("nn.cross_entropy", t(2, 4, 3), t(2, 4, 3), t(4), label_smoothing=0.3),
    case("nn.cross_entropy", t(4), t(4), **WIDE),
    case("nn.cross_entropy", t(5, 40, low=-1e4, high=1e4), indices(40, 5), **WIDE),
    case(
        "nn.cross_entropy",
        t(30, 20, special=True),
        indices(20, 30),
        reduction="none",
        gradients=0,
        **WIDE,
    ),
    case("nn.cross_entropy", t(values=[[0, -math.inf, 1]]), longs(2), **WIDE),
    case("nn.cross_entropy", X, indices(4, 3, 4), **RUNTIME),
    case("nn.cross_entropy", X, SHARES, ignore_index=1, **RUNTIME),
    case("nn.cross_entropy", X, indices(4, 3), label_smoothing=1.5, **RUNTIME),
    *(
        each
        for name in ("nn.mse_loss", "nn.l1_loss", "nn.smooth_l1_loss", "nn.huber_loss")
        for each in [
            *reduced(name, X, X, **SOME),
            case(name, t(3, 1), t(4), **WIDE),
            case(name, t(0, 4), t(0, 4), **WIDE),
            case(name, t(40, special=True), t(40), reduction="none", gradients=0, **WIDE),
            case(name, X, t(3), **RUNTIME),
        ]
    ),
    *(
        each
        for name in ("nn.mse_loss", "nn.l1_loss", "nn.huber_loss")
        for each in [*reduced(name, X, X, weight=SHARES), case(name, X, X, weight=t(4), **VALUE)]
    ),
    case("nn.l1_loss", X, X, dtypes=("complex128",)),
    *(case("nn.smooth_l1_loss", X, X, beta=beta, **WIDE) for beta in (0.0, 0.4)),
    case("nn.smooth_l1_loss", X, X, beta=-1.0, **RUNTIME),
    case("nn.huber_loss", X, X, delta=1.7, **WIDE),
    case("nn.huber_loss", X, X, delta=0.0, **RUNTIME),
    *reduced("nn.binary_cross_entropy", SHARES, SHARES, WEIGHT, **SOME),
    case("nn.binary_cross_entropy", *ENDS, reduction="none", gradients=1, **WIDE),
    case("nn.binary_cross_entropy", X, SHARES, **RUNTIME),
    case("nn.binary_cross_entropy", SHARES, X, **RUNTIME),
    case("nn.binary_cross_entropy", t(values=[0.5, math.nan]), t(values=[1.0, 1.0]), **RUNTIME),
    case("nn.binary_cross_entropy", SHARES, t(4), **VALUE),
    case("nn.binary_cross_entropy", SHARES, SHARES, t(2, 3, 4), **RUNTIME),
    *reduced("nn.binary_cross_entropy_with_logits", X, SHARES, **SOME),
    *reduced("nn.binary_cross_entropy_with_logits", X, SHARES, WEIGHT, pos_weight=WEIGHT),
    case("nn.binary_cross_entropy_with_logits", t(3, 4, low=-200, high=200), SHARES, **WIDE),
    case("nn.binary_cross_entropy_with_logits", t(3, 4, low=0, high=0), SHARES, **WIDE),
    case("nn.binary_cross_entropy_with_logits", X, t(4), **VALUE),
    case("nn.binary_cross_entropy_with_logits", X, indices(2, 3, 4), **RUNTIME),
    *reduced("nn.kl_div", X, SHARES, **SOME),
    case("nn.kl_div", X, X, reduction="batchmean", log_target=True, **WIDE),
    case("nn.kl_div", t(5), ENDS[1], reduction="batchmean", **WIDE),
    *reduced("nn.poisson_nll_loss", X, t(3, 4, low=0.1, high=5)),
    case("nn.poisson_nll_loss", SHARES, t(3, 4, low=0.1, high=5), False, True, eps=0.1, **WIDE),
    case("nn.poisson_nll_loss", X, indices(5, 3, 4), full=True, dtypes=("float32",)),
    *reduced("nn.gaussian_nll_loss", X, X, SHARES),
    case("nn.gaussian_nll_loss", X, X, t(3, low=0.1), True, **WIDE),
    case("nn.gaussian_nll_loss", X, X, t(3, 1, low=0, high=1), eps=0.8, **WIDE),
    case("nn.gaussian_nll_loss", X, X, X, **VALUE),
    case("nn.gaussian_nll_loss", X, X, t(4, low=1), **VALUE),
    *reduced("nn.soft_margin_loss", t(3), SIGNS),
    case("nn.soft_margin_loss", t(3), t(3, dtype="complex128"), **RUNTIME),
    *reduced("nn.multilabel_soft_margin_loss", X, SHARES, t(4)),
    case("nn.multilabel_soft_margin_loss", X, indices(2, 3, 4), **WIDE),
    *reduced("nn.margin_ranking_loss", t(3), t(3), SIGNS, 0.5),
    case("nn.margin_ranking_loss", X, X, t(4), **RUNTIME),
    *reduced("nn.hinge_embedding_loss", t(5, 3), SIGNS, 0.7),
    *reduced("nn.cosine_embedding_loss", X, X, SIGNS, -0.3),
    case("nn.cosine_embedding_loss", t(4), t(4), t(values=1, dtype="int64"), **WIDE),
    case("nn.cosine_embedding_loss", t(3), t(3), SIGNS, **RUNTIME),
    *reduced("nn.triplet_margin_loss", X, X, X),
    case("nn.triplet_margin_loss", t(9, 4), t(9, 4), t(9, 4), 0.5, 3.0, 0.01, True, **WIDE),
    case("nn.triplet_margin_loss", X, X, X, 0.0, **VALUE),
    case("nn.triplet_margin_loss", X, X, t(4), **RUNTIME),
    *reduced("nn.multi_margin_loss", X, indices(4, 3)),
    *reduced("nn.multi_margin_loss", X, indices(4, 3), 2, 0.5, WEIGHT),
    *reduced("nn.multi_margin_loss", t(4), indices(4)),
    case("nn.multi_margin_loss", X, indices(4, 3), 3, **VALUE),
    case("nn.multi_margin_loss", X, longs(0, 4, 1), **RUNTIME),
    case("nn.multi_margin_loss", X, longs(0, 1), **RUNTIME),
    *reduced("nn.multilabel_margin_loss", t(9, 4), indices(4, 9, 4, low=-1)),
    *reduced("nn.multilabel_margin_loss", t(4), longs(3, 0, -1, 1)),
    case("nn.multilabel_margin_loss", t(2), longs(2, 0), **RUNTIME),
    *reduced("nn.ctc_loss", LOGS, LABELS, STEPS, COUNTS),
    case("nn.ctc_loss", LOGS, longs(0, 0, 2, 1, 2), STEPS, COUNTS, 3, **WIDE),
    case("nn.ctc_loss", t(7, 4), longs(1, 3), longs(7), longs(2), reduction="none", **WIDE),
    case(
        "nn.ctc_loss", LOGS, LABELS, longs(3, 0, 0), COUNTS, reduction="none", gradients=0, **WIDE
    ),
    case("nn.ctc_loss", LOGS, LABELS, longs(3, 5, 0), COUNTS, zero_infinity=True, **WIDE),
    case("nn.ctc_loss", LOGS, LABELS, longs(8, 5, 6), COUNTS, **RUNTIME),
    case("nn.ctc_loss", LOGS, LABELS, STEPS, longs(4, 2, 0), **RUNTIME),
    case("nn.ctc_loss", LOGS, LABELS, STEPS, longs(3, -1, 0), **RUNTIME),
    case("nn.ctc_loss", LOGS, longs(1, 2), STEPS, COUNTS, **RUNTIME),
    case("nn.ctc_loss", LOGS, LABELS, longs(7, 5), COUNTS, **RUNTIME),
    case("nn.ctc_loss", LOGS, LABELS, STEPS, COUNTS, 4, **RUNTIME),
]
test_operator = table(CASES)


@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
@pytest.mark.parametrize("shape", [(9, 4), (70, 1003)])
def test_the_fused_gradient_of_cross_entropy_is_that_of_pytorch(shape, reduction):
    def gradient(lib, x, target, weight, grad):
        x = x.detach().requires_grad_()
        target[::4] = -100
        loss = lib.nn.functional.cross_entropy(x, target, weight, reduction=reduction)
        return loss, *lib.autograd.grad(loss, x, grad if loss.ndim else grad[0])

    rows, count = shape
    inputs = t(*shape, low=-9, high=9), indices(count, rows), t(count, low=0.5), t(rows)
    agree(gradient, *inputs, gradients=0, **WIDE)


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize("loss", [F.cross_entropy, F.nll_loss])
def test_a_batch_that_is_all_ignored_has_a_gradient_of_zero(loss, create_graph):
    x = hr.randn(2, 3, requires_grad=True)
    result = loss(x, hr.tensor([-100, -100]))
    assert result.isnan().item()
    assert hr.autograd.grad(result, x, create_graph=create_graph)[0].tolist() == [[0] * 3] * 2


def test_a_target_out_of_range_is_named():
    x = hr.zeros(2, 3)
    for loss in F.cross_entropy, F.nll_loss:
        with pytest.raises(IndexError, match=r"Target 7 .* 3 classes.* element 1 "):
            loss(x, hr.tensor([0, 7]))
    with pytest.raises(RuntimeError, match="target holds 7, but must be from 0 to 2"):
        F.multi_margin_loss(x, hr.tensor([0, 7]))
    with pytest.raises(RuntimeError, match="target holds 255, but must be from 0 to 1"):
        F.binary_cross_entropy(x, x + 255)
    with pytest.raises(RuntimeError, match="sample 0 has the target 7, but there are 3 classes"):
        F.ctc_loss(x, hr.tensor([7]), hr.tensor([2]), hr.tensor([1]))


def test_a_class_weight_that_requires_grad_is_refused():
    with pytest.raises(RuntimeError, match="weight cannot require grad"):
        F.cross_entropy(hr.zeros(1, 2), hr.tensor([0]), hr.ones(2, requires_grad=True))


def test_autocast_computes_losses_in_float32():
    def losses(lib, x, target):
        functional = lib.nn.functional
        with lib.autocast("cpu", dtype=lib.bfloat16):
            return functional.cross_entropy(x, target), functional.mse_loss(x, x.flip(0))

    agree(losses, X, indices(4, 3), dtypes=("bfloat16",))


def test_ctc_loss_is_the_probability_of_every_path_that_spells_the_labels():
    logs = torch.randn(4, 3, dtype=torch.float64).log_softmax(1)
    total = 0.0
    for path in torch.cartesian_prod(*[torch.arange(3)] * 4):
        if [label for label in path.unique_consecutive().tolist() if label] == [2, 2]:
            total += logs[range(4), path].sum().exp().item()
    lengths = hr.tensor([4]), hr.tensor([2])
    loss = F.ctc_loss(hr.from_dlpack(logs), hr.tensor([2, 2]), *lengths, reduction="sum")
    assert loss.item() == pytest.approx(-math.log(total))

"""Exported models pass ONNX's checker, and give eager's outputs in ONNX Runtime."""

import io
import random

import numpy as np
import onnx
import onnxruntime
import pytest

import headrace as hr
from headrace import nn
from headrace.nn import functional as F
from support.deployment import EXAMPLES


def session_of(content):
    onnx.checker.check_model(content, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])


def leaves(value):
    if isinstance(value, (tuple, list, dict)):
        items = value.values() if isinstance(value, dict) else value
        return [leaf for item in items for leaf in leaves(item)]
    return [value] if isinstance(value, hr.Tensor) else []


def check(model, make, tolerance=1e-5):
    """Exports it for a batch of 2, and runs that at other sizes too."""
    names = [f"in{i}" for i in range(len(leaves(make(2))))]
    axes = {name: {0: "batch"} for name in names}
    session = session_of(hr.onnx.export(model, make(2), input_names=names, dynamic_axes=axes))
    for batch in 2, 5, 1:
        given = make(batch)
        feed = {name: x.numpy().copy() for name, x in zip(names, leaves(given))}
        found = session.run(None, {port.name: feed[port.name] for port in session.get_inputs()})
        with hr.no_grad():
            expected = leaves(model(*given) if isinstance(given, tuple) else model(given))
        for ours, theirs in zip(expected, found, strict=True):
            np.testing.assert_allclose(theirs, ours.numpy(), tolerance, tolerance, strict=True)


@pytest.fixture(autouse=True)
def _seed():
    hr.manual_seed(0)


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_models_export(name):
    model, make = EXAMPLES[name]()
    check(model, make, 1e-4)


def whole(x):
    return (x * 4).long()


UNARY = "neg abs sign exp expm1 exp2 erf sin cos tan atan sinh cosh tanh asinh sigmoid relu square"
UNARY += " floor ceil trunc round isnan isinf isfinite logical_not clone detach positive ravel"
POSITIVE = "sqrt rsqrt reciprocal log log2 log10 log1p acosh"
BINARY = "add sub rsub mul div true_divide floor_divide remainder fmod maximum minimum max min"
BINARY += " eq ne lt le gt ge logical_and logical_or logical_xor"
ACTIVATIONS = "relu relu6 hardtanh leaky_relu elu celu selu gelu silu mish softplus softsign"
ACTIVATIONS += " logsigmoid hardswish hardsigmoid sigmoid tanh glu normalize"
REDUCTIONS = "sum mean prod amax amin argmax argmin max min var std any all logsumexp"

# Each takes a tensor of [batch, 4, 6].
PROGRAMS = {
    "unary": lambda x: [getattr(hr, name)(x) for name in UNARY.split()],
    "positive": lambda x: [getattr(hr, name)(x.abs() + 1) for name in POSITIVE.split()],
    "bounded": lambda x: [f(x.tanh() * 0.9) for f in (hr.asin, hr.acos, hr.atanh)],
    "binary": lambda x: [getattr(hr, name)(x, x[0] + 0.37) for name in BINARY.split()],
    "integers": lambda x: [getattr(hr, n)(whole(x), hr.tensor(-3)) for n in BINARY.split()],
    "promotion": lambda x: (whole(x) + 0.5, (x > 0) * x, 2 - whole(x), x.double() * x, 2**x, x**3),
    "rounding": lambda x: [
        hr.div(y, -3, rounding_mode=m) for y in (x * 9, whole(x)) for m in ("floor", "trunc")
    ],
    "bits": lambda x: [(~y, y & y[0], y | y[0], y ^ y[0], y + y, y * y) for y in (x > 0, whole(x))],
    "ternary": lambda x: (
        x.addcmul(x, x, value=2),
        x.addcdiv(x, x.exp()),
        x.lerp(x[0], 0.3),
        x.add(x, alpha=3),
    ),
    "clamps": lambda x: (x.clamp(-0.5, 0.5), x.clamp(max=x[0]), x.clamp_min(0), x.clamp_max(0)),
    "choices": lambda x: (
        hr.where(x > 0, x, 0),
        x.where(x < 0, -x),
        (x > 0).masked_fill(x > 1, False),
    ),
    "activations": lambda x: [getattr(F, name)(x * 3) for name in ACTIVATIONS.split()],
    "settings": lambda x: (
        F.gelu(x, approximate="tanh"),
        F.softplus(x, 2, 1),
        F.threshold(x, 0.1, 7),
        F.prelu(x, hr.rand(4) * 0 + 0.3),
        F.dropout(x, training=False),
    ),
    "casts": lambda x: (x.to(hr.int32), x.half(), x.abs().byte(), whole(x).type_as(x), x.bool()),
    "factories": lambda x: (
        hr.zeros(x.size(0), 2),
        hr.ones_like(x),
        x.new_full((4, x.size(0)), 3),
        hr.arange(x.size(0)),
        hr.arange(0.5, x.size(0), 0.25),
        hr.eye(x.size(0)),
        hr.linspace(-1, 2, x.size(0)),
    ),
    "sizes": lambda x: (
        x.view(x.size(0) * 2, -1) / x.size(0) ** 2 + (x.size(0) - 7) // 2 % 3 + 1 / x.size(0)
    ),
    "reductions": lambda x: [
        getattr(hr, name)(x, 1, keepdim=keep)
        for name in REDUCTIONS.split()
        for keep in (True, False)
    ],
    "extremes of masks": lambda x: ((x > 1).max(1), (x > -1).amin(2), (x > 0).max()),
    "whole reductions": lambda x: [getattr(hr, name)(x) for name in REDUCTIONS.split()[:-1]],
    "norms": lambda x: (
        [x.norm(p, dim=(0, 2)) for p in (1, 2, 3, float("inf"), "fro")]
        + [F.cosine_similarity(x, x + 1), x.var(0, unbiased=False)]
        + [hr.linalg.norm(x), hr.linalg.norm(x, 1, 2), hr.linalg.vector_norm(x, 3, (0, 2), True)]
    ),
    "orders": lambda x: (
        x.cumsum(1),
        x.softmax(0),
        F.log_softmax(x, -1),
        x.topk(2, 1),
        x.sort(2, True),
        x.argsort(0),
    ),
    "products": lambda x: (
        x @ x.mT,
        x.bmm(x.mT),
        x[0].mv(x[0, 0]),
        x[0, 0].dot(x[0, 1]),
        hr.outer(x[:, 0, 0], x[0, 0]),
        hr.addmm(x[0, 0, :4], x[0], x[0].t(), beta=2),
        hr.einsum("bij,bkj->bik", x, x),
    ),
    "views": lambda x: (
        x.flatten(1),
        x.flatten(0, 1),
        x.unflatten(2, (2, -1)),
        x[:, None].squeeze(1),
        x.permute(2, 0, -2),
        x.movedim(0, 2),
        x.transpose(0, -1),
        x[:, :1].expand(-1, 3, -1),
        x[0].expand_as(x),
        x.flatten().view_as(x),
    ),
    "slices": lambda x: (
        x[-1],
        x[:, 1:-1, ::2],
        x[:3],
        x[..., -2:],
        x.narrow(2, -3, 2),
        x[x.size(0) - 1],
        x[: x.size(0) // 2],
    ),
    "pieces": lambda x: (x.split(4, 2), x.split([1, 3], 1), x.chunk(3, 2), x.unbind(1)),
    "joins": lambda x: (
        hr.cat([x, whole(x)]),
        hr.stack([x, x], -1),
        x.repeat(2, 1, 1, 2),
        x.tile(2),
        x.repeat_interleave(2, 0),
        x.flip(0, 2),
        x.roll((1, -2), (0, 2)),
        x.roll(5),
        x.tril(1),
        x.triu(-1),
    ),
    "pads": lambda x: (
        [F.pad(x, (1, 2), mode) for mode in ("reflect", "replicate")]
        + [F.pad(x, (1, -1, 0, 2), value=3)]
    ),
    "picks": lambda x: (
        x[:, [3, 0]],
        x[:, [1, 2], [[0], [5]]],
        x[[0, -1], :, [1, 2]],
        x[x > 0],
        x[x[:, :, 0] > 0],
        x[:, x[0] > 0],
        x.index_select(2, hr.tensor([4, 1])),
        x.gather(1, x.argsort(1)),
        x.take(hr.tensor([3])),
        x.masked_select(x[0] > 0),
        (x > 0).nonzero(),
        F.one_hot(x.argmax(1), 4),
    ),
    "scatters": lambda x: (
        x.scatter(1, x.argsort(1)[:, :2], x),
        x.scatter(2, x.argmax(2, True), 5),
        x.scatter_add(1, x.argsort(1) // 2, x),
        x.index_fill(1, hr.tensor([2]), 0),
        x.index_add(1, hr.tensor([2, 2]), x[:, :2], alpha=2),
        x.index_copy(1, hr.tensor([3, 0]), x[:, :2]),
    ),
    "attention": lambda x: (
        F.scaled_dot_product_attention(x, x, x, is_causal=True),
        F.scaled_dot_product_attention(x, x, x, x[:, :, :4] > 0.5, scale=0.3),
        F.scaled_dot_product_attention(x, x, x, x[0, :, :4]),
        F.scaled_dot_product_attention(
            x[:, :, None], x[:, :2, None], x[:, :2, None], enable_gqa=True
        ),
    ),
    "last windows": lambda x: [
        pool(y, *window, ceil_mode=True)
        for y in (x, x[:, :3, :5])
        for pool in (F.max_pool2d, F.avg_pool2d)
        for window in ((2, 2, 1), (1, 4), (2, 3), (3, 2, 1), (3, 3, 1))
    ],
    "dilated windows": lambda x: F.max_pool2d(x, 2, 3, 1, 2, ceil_mode=True),
    "resizing": lambda x: [
        F.interpolate(x[:, None], **options)
        for options in (
            {"scale_factor": 2},
            {"size": (5, 7)},
            {"size": 9, "mode": "bilinear"},
            {"scale_factor": (2, 1.5), "mode": "bicubic", "align_corners": True},
        )
    ],
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_operators_export(name):
    check(PROGRAMS[name], lambda batch: hr.randn(batch, 4, 6))


LAYERS = {
    "conv1d": (lambda: nn.Conv1d(4, 6, 4, padding="same", dilation=3, groups=2), (4, 9)),
    "conv3d": (lambda: nn.Conv3d(2, 3, 2, (1, 2, 1), 1), (2, 3, 4, 5)),
    "transposed": (lambda: nn.ConvTranspose2d(4, 2, 3, 2, 1, 1, groups=2), (4, 3, 5)),
    "reflected": (lambda: nn.Conv2d(2, 2, 3, padding=1, padding_mode="reflect"), (2, 4, 4)),
    "max pool": (lambda: nn.MaxPool2d(3, 2, 1, ceil_mode=True), (2, 8, 7)),
    "unbatched pool": (lambda: nn.AvgPool2d(3, 2, 1, count_include_pad=False), (8, 7)),
    "adaptive": (lambda: nn.AdaptiveMaxPool2d((2, 3)), (2, 4, 6)),
    "batch norm": (lambda: nn.BatchNorm1d(3, affine=False), (3,)),
    "instance norm": (lambda: nn.InstanceNorm2d(3, affine=True), (3, 4, 4)),
    "group norm": (lambda: nn.GroupNorm(2, 4), (4, 3, 3)),
    "layer norm": (lambda: nn.LayerNorm((3, 4), elementwise_affine=False), (2, 3, 4)),
    "rms norm": (lambda: nn.RMSNorm(4), (3, 4)),
    "shuffle": (lambda: nn.PixelShuffle(2), (8, 2, 3)),
    "channel shuffle": (lambda: nn.ChannelShuffle(2), (6, 2, 3)),
    "lstm cell": (lambda: nn.LSTMCell(3, 4), (3,)),
    "rnn cell": (lambda: nn.RNNCell(3, 4, bias=False), (3,)),
    "lstm": (lambda: nn.LSTM(3, 4, 2, batch_first=True, bidirectional=True), (5, 3)),
    "gru": (lambda: nn.GRU(3, 4, 2), (5, 3)),
    "rnn": (lambda: nn.RNN(3, 4, nonlinearity="relu", bias=False), (3,)),
    "encoder": (lambda: nn.TransformerEncoderLayer(8, 2, 16), (5, 8)),
}


@pytest.mark.parametrize("name", LAYERS)
def test_layers_export(name):
    make, shape = LAYERS[name]
    layer = make().eval()
    for parameter in layer.parameters():
        nn.init.normal_(parameter, std=0.4)
    check(layer, lambda batch: hr.randn(batch, *shape), 1e-4)


def test_attention_with_masks_and_a_recurrent_state_export():
    attention = nn.MultiheadAttention(8, 2, kdim=3, vdim=3, batch_first=True).eval()
    lstm = nn.LSTM(8, 3, batch_first=True)

    def model(x, memory):
        padding = (memory[..., 0] > 0) & (hr.arange(5) > 0)
        mixed, weights = attention(x, memory, memory, padding, attn_mask=x[0, :, :5])
        return weights, lstm(mixed, (memory[None, :, 0], memory[None, :, 1]))

    check(model, lambda batch: (hr.randn(batch, 4, 8), hr.randn(batch, 5, 3)))


def test_recurrent_cells_export_with_a_state():
    lstm, gru = nn.LSTMCell(3, 3), nn.GRUCell(3, 3)
    check(lambda x: (lstm(x, lstm(x)), gru(x, gru(x)), gru(x[0])), lambda n: hr.randn(n, 3))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["expm1", "log1p"])
def test_tiny_inputs_keep_their_digits(name, dtype):
    x = np.array([0, 1e-20, -1e-9, 3e-5, 0.1, -0.49, 0.7, -0.99, 30, np.inf, np.nan], dtype)
    session = session_of(hr.onnx.export(getattr(hr, name), hr.tensor(x), input_names=["x"]))
    np.testing.assert_allclose(session.run(None, {"x": x})[0], getattr(np, name)(x), 1e-6)


@pytest.mark.parametrize("dtype", [hr.float32, hr.float64])
def test_a_nan_comes_through_as_it_does_without_onnx(dtype):
    def make(batch):
        return hr.randn(batch, 21, 20, dtype=dtype).masked_fill(hr.eye(21, 20) > 0, float("nan"))

    check(lambda x: (x.amax(2), x.amin(1), x.max(), x.norm(float("inf"), 2), x.sign()), make)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda x: x.squeeze(), "would drop a dynamic axis"),
        (lambda x: x.squeeze(0), "would drop a dynamic axis"),
        (lambda x: F.interpolate(x, scale_factor=2.1), "not exact in float32"),
        (lambda x: F.interpolate(x, scale_factor=(2, 0.3)), "not exact in float32"),
    ],
)
def test_what_onnx_would_compute_otherwise_is_refused(model, cause):
    with pytest.raises(hr.Error, match=cause):
        hr.onnx.export(model, hr.rand(2, 1, 10, 10), dynamic_axes={"x": [0]})


def test_what_follows_from_a_dynamic_size_is_never_taken_for_a_constant():
    with pytest.raises(hr.Error, match="roll, where its 'shifts' is not a constant"):
        hr.onnx.export(lambda x: x.roll(x.size(0) % 2), hr.rand(2), dynamic_axes={"x": [0]})
    with pytest.raises(ValueError, match="axis 0 of 'x' is dynamic, so its example must not be"):
        hr.onnx.export(lambda x: x.roll(x.size(0)), hr.rand(0), dynamic_axes={"x": [0]})
    check(lambda x: x.roll(x.size(1) // 2, 1), lambda batch: hr.randn(batch, 4))


def test_writes_in_place_are_seen_through_every_alias():
    def model(x):
        y = x.clone()
        row, turned = y[:, 1], y.transpose(0, 2)
        y[:, 1:3, ::2] = x[:, :2, :3] * 2
        before = row.clone()
        y.index_put_((hr.tensor([0, 0]), hr.tensor([1, 1])), hr.tensor(1.5), accumulate=True)
        y[y < -1] = 0
        turned[[1, 4], 2] = x[:, 0, 0]
        y.view(-1)[3].zero_()
        F.relu(y[:, 3], inplace=True)
        left, right = y.chunk(2, 2)
        left.add_(right).unsqueeze_(0)
        copy = y.transpose(1, 2).reshape(y.size(0), -1)
        copy.mul_(0)
        x.gt_(0)
        return y, row, turned, before, left, copy, x

    check(model, lambda batch: hr.randn(batch, 4, 6))


@pytest.mark.parametrize("seed", range(25))
def test_random_programs_of_views_and_writes_export(seed):
    views = [
        lambda x: x[..., 1:],
        lambda x: x[..., ::2],
        lambda x: x.transpose(0, -1),
        lambda x: x[None],
        lambda x: x.detach(),
        lambda x: x.clone(),
        lambda x: x + 1,
    ]
    writes = [
        lambda x: x.mul_(-2),
        lambda x: x.fill_(3),
        lambda x: x.copy_(x.flip(-1)),
        lambda x: x.masked_fill_(x > 0.5, 0),
        lambda x: x.index_put_((x < 0,), hr.tensor(0.25), accumulate=True),
    ]

    def model(x):
        choose, values = random.Random(seed).choice, [x]
        for _ in range(14):
            values.append(choose(choose([views, writes]))(choose(values)))
        return values

    check(model, lambda batch: hr.randn(batch, 5, 16))


class Named(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = nn.Sequential(nn.Linear(3, 2), nn.Dropout())

    def forward(self, batch, scale=1.0, *, shift=None):
        y = self.head(batch["a"] + batch["b"][1]) * scale + shift
        return {"logits": y, "total": y.sum(), "rows": y.repeat(2, 1)}


def ports(listed):
    def sizes(port):
        return [dim.dim_param or dim.dim_value for dim in port.type.tensor_type.shape.dim]

    return {port.name: sizes(port) for port in listed}


def test_inputs_and_outputs_are_named_and_have_dynamic_axes(tmp_path):
    model, x = Named(), hr.randn(4, 3)
    examples = {"a": x, "b": [x + 1, x + 2]}, 2.0
    axes = {"x": {0: "n"}, "batch.b.1": {-2: "n"}, "scores": [0]}
    options = {"input_names": ["x"], "output_names": ["scores"], "dynamic_axes": axes}
    hr.onnx.export(model, examples, tmp_path / "m.onnx", kwargs={"shift": hr.ones(2)}, **options)
    graph = onnx.load(tmp_path / "m.onnx").graph
    inputs = {"x": ["n", 3], "batch.b.0": [4, 3], "batch.b.1": ["n", 3], "shift": [2]}
    assert ports(graph.input) == inputs
    outputs = {"scores": ["scores_0", 2], "output.total": [], "output.rows": ["output.rows_0", 2]}
    assert ports(graph.output) == outputs
    assert {"head.0.weight", "head.0.bias"} <= {tensor.name for tensor in graph.initializer}
    assert model.head[1].training

    file = io.BytesIO()
    hr.onnx.export(model, examples, file, kwargs={"shift": hr.ones(2)}, **options)
    assert file.getvalue() == (tmp_path / "m.onnx").read_bytes()
    y, shift = hr.randn(7, 3), hr.randn(2)
    feed = {"x": y, "batch.b.0": x, "batch.b.1": y, "shift": shift}
    [found] = session_of(file.getvalue()).run(["scores"], {k: v.numpy() for k, v in feed.items()})
    expected = model.eval()({"a": y, "b": [x, y]}, 2.0, shift=shift)["logits"]
    np.testing.assert_allclose(found, expected.detach().numpy(), atol=1e-5)


def test_names_go_to_keyword_inputs_in_the_order_of_the_parameters(capsys):
    given = {"b": hr.ones(1), "a": hr.ones(2)}
    usual = {"export_params": True, "do_constant_folding": True, "verbose": True}
    content = hr.onnx.export(lambda a, b: a - b, kwargs=given, input_names=["A", "B"], **usual)
    assert ports(onnx.load_from_string(content).graph.input) == {"A": [2], "B": [1]}
    assert "sub(%a, %b)" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore:add writes to a tensor")
def test_one_error_lists_all_that_is_unsupported_and_writes_nothing(tmp_path):
    counter = nn.BatchNorm1d(4)

    def model(x):
        return x.erfinv().lgamma().erfinv() + counter(x), F.adaptive_avg_pool1d(x, 3)

    with pytest.raises(hr.Error) as caught:
        hr.onnx.export(model, hr.rand(2, 4), tmp_path / "m.onnx")
    lines = [line.strip() for line in str(caught.value).splitlines()]
    for start in (
        "erfinv: %erfinv and 1 more",
        "lgamma: ",
        "nn.batch_norm, where it is in training mode",
        "nn.adaptive_avg_pool1d, where its 'output_size' does not divide",
    ):
        assert any(line.startswith(start) for line in lines), start
    assert list(tmp_path.iterdir()) == []


def test_a_registered_translation_is_used_until_it_is_unregistered():
    def hypot(g, a, b):
        both = g.op("Concat", *(g.op("Unsqueeze", x, hr.tensor([0])) for x in (a, b)), axis_i=0)
        return g.op("ReduceL2", both, hr.tensor([0]), keepdims_i=0)

    def model(x):
        return x.clone().hypot_(x + 1)

    hr.onnx.register_custom_op_symbolic("aten::hypot", hypot, 9)
    try:
        check(model, lambda batch: hr.randn(batch, 3))
        hr.onnx.register_custom_op_symbolic("hypot", lambda g, a, b: g.op("my::Far", a, by_f=[1]))
        custom = onnx.load_from_string(hr.onnx.export(model, hr.rand(2)))
        assert {entry.domain for entry in custom.opset_import} == {"", "my"}
    finally:
        hr.onnx.unregister_custom_op_symbolic("hypot")
    with pytest.raises(hr.Error, match="hypot"):
        hr.onnx.export(model, hr.rand(2))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"input_names": ["a", "b"]}, ValueError, "input_names has 2 names, but there are 1"),
        ({"input_names": ["a"], "output_names": ["a"]}, ValueError, "a name of its own"),
        ({"dynamic_axes": {"y": [0]}}, ValueError, "dynamic_axes has 'y'"),
        ({"dynamic_axes": {"x": [2]}}, ValueError, "axis 2 of 'x', whose shape is"),
        ({"dynamic_axes": {"x": [1]}}, hr.Error, "does not run with other sizes"),
        ({"dynamic_axes": {"x": [0]}}, hr.Error, "recorded for 2 items"),
        ({"input_names": "x"}, TypeError, "lists of names"),
        ({"export_params": False}, ValueError, "always written"),
        ({"opset_version": 11}, ValueError, "writes opset 18"),
    ],
)
def test_wrong_options_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        hr.onnx.export(lambda x: (x @ hr.ones(3)).split(2), hr.rand(3, 3), **options)

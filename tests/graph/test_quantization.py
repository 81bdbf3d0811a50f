"""Preparing, calibrating and converting models, against floating point and PyTorch's observers."""

import copy
import pickle
import warnings

import numpy as np
import pytest
import torch

import headrace as hr
from headrace import nn
from headrace import quantization as q
from headrace.ao.quantization.quantize_fx import convert_fx, prepare_fx, prepare_qat_fx
from headrace.nn import functional as F
from headrace.utils.mobile_optimizer import optimize_for_mobile
from support.examples import models_in, output_of

MODELS = models_in("headrace")


@pytest.fixture(autouse=True)
def seeded():
    hr.manual_seed(0)


def error_of(ours, expected):
    assert (ours.shape, ours.dtype) == (expected.shape, expected.dtype)
    return float((ours - expected).detach().norm() / expected.detach().norm())


def quantized(model, x, mapping=None):
    prepared = prepare_fx(model, mapping or {"": q.default_per_channel_qconfig}, (x[:1],))
    with hr.no_grad():
        for (batch,) in hr.DataLoader(hr.TensorDataset(x), 4):
            assert error_of(prepared(batch.clone()), model.eval()(batch.clone())) < 1e-5
    return convert_fx(prepared)


def int8_weights(model):
    state = model.state_dict()
    return {
        k.removesuffix(".weight") for k in state if state[k].ndim > 1 and state[k].dtype == hr.int8
    }


def operators(model, x):
    with hr.profiler.profile() as profile:
        model(x)
    return [each.key for each in profile.key_averages() for _ in range(each.count)]


@pytest.mark.parametrize(
    "name",
    [
        "MinMaxObserver",
        "MovingAverageMinMaxObserver",
        "PerChannelMinMaxObserver",
        "MovingAveragePerChannelMinMaxObserver",
    ],
)
def test_observers_choose_what_pytorchs_do(name):
    batches = np.random.default_rng(0).normal(0.7, [[1], [0.1], [9]], (4, 3, 20)).astype("float32")
    extent = "channel" if "Channel" in name else "tensor"

    def chosen(lib, dtype, kind, **options):
        scheme = getattr(lib, f"per_{extent}_{kind}")
        made = getattr(lib.ao.quantization, name).with_args(dtype=getattr(lib, dtype))
        with warnings.catch_warnings(action="ignore"):
            observer = made.with_args(qscheme=scheme, **options)()
        for batch in batches:
            observer(lib.tensor(batch))
        return [np.reshape(it.tolist(), -1) for it in observer.calculate_qparams()]

    for dtype in "quint8", "qint8":
        for kind in "affine", "symmetric":
            for options in (
                {},
                {"quant_min": 0, "quant_max": 15},
                {"reduce_range": kind == "affine"},
            ):
                ours, theirs = (chosen(lib, dtype, kind, **options) for lib in (hr, torch))
                np.testing.assert_allclose(ours, theirs, rtol=1e-5)


def test_a_histogram_clamps_outliers_where_that_lowers_the_error():
    batches = [hr.randn(100_000) * scale for scale in (0.5, 1, 0.7)]
    batches[2][0] = 60
    everything = hr.cat(batches)

    def error(observer):
        for batch in [hr.zeros(3), hr.zeros(0), *batches]:
            observer(batch)
        faked = hr.fake_quantize_per_tensor_affine(everything, *observer.calculate_qparams(), 0, 63)
        return error_of(faked, everything)

    histogram = q.HistogramObserver(quant_min=0, quant_max=63)
    assert error(histogram) < 0.6 * error(q.MinMaxObserver(quant_min=0, quant_max=63))
    assert float(histogram.histogram.sum()) == pytest.approx(300_003)


@pytest.mark.parametrize("qconfig", [q.default_qconfig, q.get_default_qconfig()])
def test_resnet_runs_on_integers_from_end_to_end(qconfig):
    model, x = MODELS.ResNet18(10), hr.randn(4, 3, 40, 40)
    model(x)
    converted = quantized(model, x, {"": qconfig})
    assert error_of(converted(x), model(x)) < 0.06
    assert len(int8_weights(converted)) == 21
    assert converted.conv1.weight_scale.numel() == (1 if qconfig is q.default_qconfig else 64)
    called = operators(converted, x)
    assert (called.count("_quantize"), called.count("_dequantize")) == (1, 1)
    assert (called.count("_quantized_conv"), called.count("_quantized_add")) == (20, 8)
    assert not any("relu" in name or "norm" in name or "clamp" in name for name in called)


def test_a_converted_model_survives_its_state_a_pickle_a_trace_and_a_file(tmp_path):
    model, x = MODELS.small_cnn(), hr.randn(8, 1, 28, 28)
    converted = quantized(model, x)
    expected = converted(x)
    state = converted.state_dict()
    assert {"0.scale", "0.zero_point", "0.weight_scale", "0.weight_zero_point"} <= state.keys()
    hr.save(state, tmp_path / "state")
    with pytest.warns(UserWarning, match="seen no data"):
        blank = convert_fx(prepare_fx(MODELS.small_cnn(), q.get_default_qconfig_mapping(), (x,)))
    assert not hr.equal(blank(x), expected)
    blank.load_state_dict(hr.load(tmp_path / "state"))
    traced = hr.jit.trace(converted, x[:1])
    optimised = optimize_for_mobile(traced)
    copies = [copy.deepcopy(converted), pickle.loads(pickle.dumps(converted))]
    for each in traced, optimised:
        hr.jit.save(each, tmp_path / "graph")
        copies.append(hr.jit.load(tmp_path / "graph"))
    for each in blank, traced, optimised, *copies:
        assert hr.equal(each(x), expected)


class Functional(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(hr.randn(4, 4, 3, 3) / 6)

    def forward(self, x):
        return F.relu(F.conv2d(x, self.weight, padding="same"))


class Mixed(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.bn = nn.Conv2d(4, 4, 1), nn.BatchNorm2d(4)
        self.block = nn.Sequential(Functional(), nn.Conv2d(4, 4, 1))
        self.head = nn.Linear(36, 5)

    def forward(self, x):
        x = F.relu(F.max_pool2d(self.block(self.bn(self.first(x))), 2))
        return self.head(x.view(x.size(0), -1))


EVERY = {"first", "block.0.conv", "block.1", "head"}


@pytest.mark.parametrize(
    ("setting", "in_float"),
    [
        ({}, set()),
        ({"": None}, EVERY),
        ({"module_name": [("block", None)]}, {"block.0.conv", "block.1"}),
        ({"module_name": [("block.0", None)]}, {"block.0.conv"}),
        ({"module_name": [("block", None), ("block.1", q.default_qconfig)]}, {"block.0.conv"}),
        ({"module_name_regex": [("first|head", None)]}, {"first", "head"}),
        ({"object_type": [(nn.Conv2d, None)]}, {"first", "block.1"}),
        ({"object_type": [(Functional, None)]}, {"block.0.conv"}),
        ({"object_type": [(F.conv2d, None)]}, {"block.0.conv"}),
        (
            {"object_type": [(nn.Conv2d, None)], "module_name": [("first", q.default_qconfig)]},
            {"block.1"},
        ),
        ({"": None, "object_type": [(nn.Linear, q.default_qconfig)]}, EVERY - {"head"}),
        ({"": q.per_channel_dynamic_qconfig}, EVERY - {"head"}),
    ],
)
def test_settings_go_by_name_then_type_then_for_all(setting, in_float):
    model, x = Mixed(), hr.randn(8, 4, 6, 6)
    mapping = q.QConfigMapping.from_dict({"": q.default_qconfig} | setting)
    converted = quantized(model, x, q.QConfigMapping.from_dict(mapping.to_dict()))
    assert int8_weights(converted) == EVERY - in_float
    assert error_of(converted(x), model(x)) < 0.03


def test_a_norm_or_a_pool_that_is_told_to_stays_in_float():
    setting = {"module_name": [("bn", None)], "object_type": [(F.max_pool2d, None)]}
    x = hr.randn(8, 4, 6, 6)
    called = operators(quantized(Mixed(), x, {"": q.default_qconfig} | setting), x)
    assert {"nn.batch_norm", "nn.max_pool2d", "_quantized_conv"} <= {*called}


class Program(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function
        self.conv, self.bn = nn.Conv2d(4, 4, 3, padding=1), nn.BatchNorm2d(4)
        self.mirror = nn.Conv2d(4, 4, 3, padding=1, padding_mode="reflect")
        self.linear, self.bn1 = nn.Linear(6, 6), nn.BatchNorm1d(6)
        self.act, self.pool = nn.ReLU(inplace=True), nn.AvgPool2d(3, 2, 1)
        for norm in self.bn, self.bn1:
            norm.running_var.uniform_(0.2, 3)
            norm.running_mean.normal_()

    def forward(self, x):
        return self.function(self, x)


def statement_in_place(m, x):
    y = m.conv(x)
    y.relu_()
    y += x
    return m.conv(y)


def write_through_a_view(m, x):
    y = m.conv(x)
    before = m.linear(y)
    y.transpose(2, 3).mul_(-3)
    return m.conv(y) + before


def activation_in_place_under_a_view(m, x):
    y = m.conv(x)
    view = y.permute(0, 1, 3, 2)
    m.act(y)
    return m.conv(view)


def flag_by_position(m, x):
    y = m.conv(x)
    F.leaky_relu(y, -1.0, True)
    return m.conv(y)


@pytest.mark.parametrize(
    "function",
    [
        statement_in_place,
        write_through_a_view,
        activation_in_place_under_a_view,
        flag_by_position,
        lambda m, x: m.conv(m.bn(m.conv(x))),
        lambda m, x: F.avg_pool2d(m.conv(x).relu(), 3, divisor_override=1),
        lambda m, x: (y := m.conv(x)).clamp(min=10) * y.clamp(max=-9),
        lambda m, x: m.bn(y := m.conv(x)) + y,
        lambda m, x: m.conv(x) * m.conv.weight.abs().sum() + 1,
        lambda m, x: m.bn1(m.linear(x[:, 0])) + m.bn1(m.linear(x[:, 0, 0]))[:, None],
        lambda m, x: m.pool(hr.cat([m.mirror(x), F.relu6(m.conv(x) * 9)], 1)),
        lambda m, x: F.avg_pool2d(y := m.conv(x), y.shape[2:]).flatten(1) + 1,
        lambda m, x: F.linear(m.pool(m.conv(x)).repeat(1, 1, 1, 2), m.linear.weight).sigmoid(),
        lambda m, x: m.conv(x).add(x, alpha=2) + x.argmax(1, keepdim=True),
    ],
)
def test_writes_views_and_shared_layers_keep_their_meaning(function):
    model, x = Program(function), hr.randn(8, 4, 6, 6)
    converted = quantized(model, x)
    assert int8_weights(converted)
    assert error_of(converted(x.clone()), model(x.clone())) < 0.03


@pytest.mark.parametrize("dtype", [hr.qint8, hr.quint8])
def test_either_dtype_serves_for_weights_and_activations_with_any_zero_point(dtype):
    model, x = nn.Conv1d(4, 6, 3), hr.randn(8, 4, 9)
    model.weight.detach().add_(0.2)
    observers = q.MinMaxObserver, q.PerChannelMinMaxObserver
    converted = quantized(
        model, x, {"": q.QConfig(*(it.with_args(dtype=dtype) for it in observers))}
    )
    assert converted.conv.weight_zero_point.all()
    assert error_of(converted(x), model(x)) < 0.02


def test_training_with_fake_quantization_learns_what_the_integers_then_do():
    model, x, labels = Mixed(), hr.randn(32, 4, 6, 6), hr.randint(5, (32,))
    model.bn.weight.detach()[0] = 0
    coarse = q.QConfig(
        q.FakeQuantize.with_args(observer=q.MinMaxObserver),
        q.get_default_qat_qconfig().weight.with_args(quant_min=-4, quant_max=3),
    )
    prepared = prepare_qat_fx(model, {"": coarse}, (x,))
    optimizer = hr.optim.Adam(prepared.parameters(), 0.03)
    for _ in range(60):
        optimizer.zero_grad()
        F.cross_entropy(prepared(x), labels).backward()
        optimizer.step()
    assert all(parameter.grad is not None for parameter in prepared.parameters())
    assert prepared.first.bn.num_batches_tracked == 60
    prepared.eval().apply(q.disable_observer)
    expected, converted = prepared(x), convert_fx(prepared)
    assert (converted(x).argmax(1) == labels).float().mean() > 0.9
    assert error_of(converted(x), expected) < 0.01
    assert converted.first.weight.unique().numel() <= 8

    resumed = prepare_qat_fx(Mixed(), {"": coarse}, (x,)).eval()
    resumed.load_state_dict(prepared.state_dict())
    assert hr.equal(resumed(x), expected)
    assert error_of(resumed.apply(q.disable_fake_quant)(x), expected) > 0.03


def test_dynamic_quantization_converts_the_linear_layers_of_a_transformer():
    model, tokens = MODELS.LanguageModel(50, 12, 32, 1).eval(), hr.randint(50, (3, 12))
    converted = q.quantize_dynamic(model, {nn.Linear}, dtype=hr.qint8)
    assert int8_weights(converted) == {"blocks.0.linear1", "blocks.0.linear2", "head"}
    assert not int8_weights(model)
    assert (converted.head.in_features, converted.head.out_features) == (32, 50)
    assert 0 < error_of(converted(tokens), model(tokens)) < 0.02
    optimised = optimize_for_mobile(hr.jit.trace(converted, tokens[:2]))
    assert error_of(optimised(tokens), converted(tokens)) < 1e-3
    spec = {nn.Linear: q.per_channel_dynamic_qconfig, "blocks": None}
    assert q.quantize_dynamic(model, spec, inplace=True) is model
    assert int8_weights(model) == {"head"}


def test_a_layer_that_was_asked_for_and_cannot_be_dynamic_is_named():
    model = nn.ModuleDict({"rnn": nn.LSTM(3, 3), "head": nn.Linear(3, 2)})
    with pytest.warns(UserWarning, match=r"stay in float: 'rnn' \(LSTM\)$"):
        assert int8_weights(q.quantize_dynamic(model, {nn.LSTM, nn.Linear})) == {"head"}


def test_optional_arguments_that_the_example_leaves_out_stay_none():
    model, tokens = MODELS.LanguageModel(50, 12, 32, 1), hr.randint(50, (4, 12))
    converted = quantized(model, tokens)
    assert int8_weights(converted) == {"head"}
    assert error_of(converted(tokens), model(tokens)) < 0.03
    with pytest.raises(hr.Error, match="recorded for None"):
        converted(tokens, hr.arange(12))


def test_a_quantized_model_runs_in_cpp(tmp_path):
    x = hr.randn(4, 1, 28, 28)
    converted = quantized(MODELS.small_cnn(), x)
    hr.jit.save(optimize_for_mobile(hr.jit.trace(converted, x[:1])), tmp_path / "graph")
    x.numpy().tofile(tmp_path / "x")
    printed = output_of("build/examples/run_graph", tmp_path / "graph", tmp_path / "x", *x.shape)
    np.testing.assert_allclose(np.loadtxt(printed.splitlines()), converted(x).numpy(), 1e-4)


def test_a_function_and_a_container_of_one_name_are_both_quantized():
    class Clashing(Functional):
        def __init__(self):
            super().__init__()
            self.conv = nn.Sequential(nn.Conv2d(4, 4, 1))

        def forward(self, x):
            return self.conv(super().forward(x))

    model, x = Clashing(), hr.randn(8, 4, 6, 6)
    converted = quantized(model, x)
    assert len(int8_weights(converted)) == 2
    assert error_of(converted(x), model(x)) < 0.03


def test_a_module_that_cannot_be_traced_may_stay_in_float():
    model = nn.Sequential(Program(lambda m, x: x if x.sum() > 0 else -x), nn.Linear(6, 6))
    config = {"non_traceable_module_class": [Program]}
    prepared = prepare_fx(model, {"": q.default_qconfig}, (hr.ones(6),), config)
    prepared(hr.ones(6))
    assert int8_weights(convert_fx(prepared)) == {"1"}


def test_mistakes_are_named():
    model, x, usual = Mixed(), hr.randn(2, 4, 6, 6), {"": q.default_qconfig}
    with pytest.raises(ValueError, match=r"'block\.7', but the model has no such module"):
        prepare_fx(model, {"module_name": [("block.7", None)]}, (x,))
    with pytest.raises(ValueError, match="names '1', but must call that module '0'"):
        prepare_fx(nn.Sequential(model.first, model.first), {"module_name": [("1", None)]}, (x,))
    with pytest.raises(ValueError, match="activation must make an observer"):
        q.QConfig(q.MinMaxObserver(), q.default_weight_observer)
    with pytest.raises(TypeError, match="QConfig or None"):
        q.QConfigMapping().set_global("x86")
    with pytest.raises(ValueError, match="'first': only a weight can have a scale for each"):
        prepare_fx(model, {"": q.QConfig(q.PerChannelMinMaxObserver, q.MinMaxObserver)}, (x,))
    with pytest.raises(TypeError, match=r"'first': the weight is headrace\.float64"):
        prepare_fx(Mixed().double(), usual, (x.double(),))
    for unprepared in model, hr.fx.symbolic_trace(model):
        with pytest.raises(ValueError, match="not what prepare_fx"):
            convert_fx(unprepared)
    with pytest.raises(TypeError, match="and then trace"):
        prepare_fx(hr.jit.trace(model, x), usual, (x,))
    with pytest.raises(TypeError, match="a set or a dict"):
        q.quantize_dynamic(model, nn.Linear)
    with pytest.raises(ValueError, match="not a dynamic one"):
        q.quantize_dynamic(model, {nn.Linear: q.default_qconfig})
    prepared = prepare_fx(model, q.get_default_qconfig_mapping(), (x,))
    prepared(x / 0)
    with pytest.raises(hr.Error, match=r"'first_input'.* an infinity or a NaN"):
        convert_fx(prepared)

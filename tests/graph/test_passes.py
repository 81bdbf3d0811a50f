"""`optimize_for_mobile` changes a graph as each pass says, and never its results."""

import copy
import random
import re

import pytest

import headrace as hr
from headrace import nn
from headrace.nn import functional as F
from headrace.utils.mobile_optimizer import MobileOptimizerType, optimize_for_mobile
from support.deployment import EXAMPLES
from support.examples import models_in

PASSES = [
    "drop_dropout",
    "remove_dead_nodes",
    "fold_constants",
    "remove_repeated_nodes",
    "fold_batch_norm",
    "fuse_activations",
    "prepack_weights",
    "plan_memory",
]


def only(*names):
    return [name for name in PASSES if name not in names]


def calls(module):
    """The operators in order, with an underscore after those in place."""
    return re.findall(r"= (?:nn\.)?(\w+)\(", str(module.graph).replace("= input(", ""))


def with_statistics(model):
    for module in model.modules():
        if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d | nn.BatchNorm3d):
            for tensor in module.running_mean, module.running_var, *module.parameters():
                tensor.detach().uniform_(0.5, 1.5)
    return model.eval().requires_grad_(False)


def assert_close(ours, expected):
    for a, b in zip(*(x if isinstance(x, tuple) else (x,) for x in (ours, expected)), strict=True):
        assert (a.shape, a.dtype) == (b.shape, b.dtype)
        assert (a - b).abs().max() <= 2e-5 * (1 + b.abs().max())


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_examples_keep_their_results_after_each_pass_and_a_file_at_other_sizes(name, tmp_path):
    hr.manual_seed(0)
    model, batch_of = EXAMPLES[name]()
    traced, inputs = hr.jit.trace(model, batch_of(2)), batch_of(3)
    expected = model(inputs)
    for blocklist in [*map(only, PASSES), []]:
        optimised = optimize_for_mobile(traced, blocklist=blocklist)
        for count in 1, 2, 3:
            assert_close(optimised(inputs[:count]), expected[:count])
    gone = {"conv2d", "linear", "batch_norm", "relu", "relu_", "dropout", "max_pool2d"}
    assert gone & {*calls(traced)}
    assert not gone & {*calls(optimised)}
    hr.jit.save(optimised, tmp_path / "optimised")
    assert hr.equal(hr.jit.load(tmp_path / "optimised")(inputs), optimised(inputs))


class Everything(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.bn, self.drop = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Dropout()
        self.other, self.gain = nn.Conv2d(3, 4, 3), nn.Parameter(hr.randn(4, 1, 1))

    def forward(self, x):
        x.cosh()
        y = self.drop(self.bn(self.conv(x)) * self.gain.exp())
        return (y.sin() * y.sin()).tanh(), F.relu6(self.other(x))


@pytest.mark.parametrize(
    ("name", "operator", "without", "with_it"),
    [
        ("drop_dropout", "dropout", 1, 0),
        ("remove_dead_nodes", "cosh", 1, 0),
        ("fold_constants", "exp", 1, 0),
        ("remove_repeated_nodes", "sin", 2, 1),
        ("fold_batch_norm", "batch_norm", 1, 0),
        ("fuse_activations", "relu6", 1, 0),
        ("prepack_weights", "_packed_conv", 0, 2),
        ("plan_memory", "tanh_", 0, 1),
    ],
)
def test_each_pass_works_alone_and_can_be_switched_off(name, operator, without, with_it):
    traced = hr.jit.trace(with_statistics(Everything()), hr.randn(2, 3, 6, 6))

    def count(blocklist):
        found = calls(optimize_for_mobile(traced, blocklist=blocklist))
        return sum(each.startswith(operator) for each in found)

    assert (count([]), count(only(name)), count([name])) == (with_it, with_it, without)


def test_a_residual_block_becomes_two_calls_and_writes_over_its_residual():
    residual = models_in("headrace").Residual
    model = with_statistics(nn.Sequential(nn.Conv2d(3, 8, 1), residual(8, 8)))
    optimised = optimize_for_mobile(hr.jit.trace(model, hr.randn(1, 3, 5, 5)))
    assert calls(optimised) == ["_packed_conv", "_packed_conv", "_add_packed_conv_", "contiguous"]


def test_a_loaded_graph_is_optimised_as_well_and_a_second_time_changes_nothing(tmp_path):
    model, x = with_statistics(Everything()), hr.randn(2, 3, 6, 6)
    traced = hr.jit.trace(model, x)
    hr.jit.save(traced, tmp_path / "traced")
    once = optimize_for_mobile(hr.jit.load(tmp_path / "traced"))
    twice = optimize_for_mobile(once)
    assert calls(once) == calls(twice) == calls(optimize_for_mobile(traced))
    assert_close(twice(x), model(x))


def test_pytorchs_names_work_and_wrong_arguments_are_refused():
    model = with_statistics(Everything())
    traced = hr.jit.trace(model, hr.randn(2, 3, 6, 6))
    assert "batch_norm" in calls(optimize_for_mobile(traced, {MobileOptimizerType.CONV_BN_FUSION}))
    with pytest.raises(ValueError, match=r"'fold'.*" + ", ".join(PASSES)):
        optimize_for_mobile(traced, blocklist=["fold"])
    with pytest.raises(TypeError, match=r"jit\.trace gives, not a Everything"):
        optimize_for_mobile(model)


def test_the_original_and_the_result_do_not_change_each_other():
    model, x = with_statistics(Everything()), hr.randn(2, 3, 6, 6)
    traced, expected = hr.jit.trace(model, x), model(x)
    before = str(traced.graph)
    optimised = optimize_for_mobile(traced)
    assert str(traced.graph) == before
    assert_close(traced(x), expected)
    for parameter in model.parameters():
        parameter.zero_()
    assert_close(optimised(x), expected)


class Program(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function
        self.conv, self.bn = nn.Conv2d(4, 4, 3, padding="same"), nn.BatchNorm2d(4)
        self.wide, self.linear = nn.Conv2d(4, 4, 2, padding="same"), nn.Linear(5, 5)
        self.up, self.bn1 = nn.ConvTranspose2d(4, 4, 2), nn.BatchNorm1d(5)
        self.register_buffer("state", hr.rand(4, 5, 5))
        self.register_buffer("table", hr.rand(4, 5, 5))

    def forward(self, x):
        return self.function(self, x)


def check(function, blocklists=((),), example_batch=1):
    """Results, writes to the input, state between calls and draws are all those of the module."""
    hr.manual_seed(0)
    model = with_statistics(Program(function))
    traced = hr.jit.trace(model, hr.randn(example_batch, 4, 5, 5))
    for blocklist in blocklists:
        optimised, eager = optimize_for_mobile(traced, blocklist=blocklist), copy.deepcopy(model)
        for batch in 3, 1, 2:
            x, seen = hr.randn(batch, 4, 5, 5), []
            for module in optimised, eager:
                hr.manual_seed(batch)
                results = module(given := x.clone())
                seen.append((*(it.clone() for it in results), given.clone(), hr.rand(1)))
                for result in results:
                    seen[-1] += (result.add_(1).clone(),)
            assert_close(*seen)
    return calls(optimised)


def write_between_a_layer_and_its_sum(m, x):
    y = m.conv(x)
    x.mul_(2)
    return (y + x,)


def write_through_a_flat_view(m, x):
    y = m.conv(x)
    y.flatten(1)[:, :7] = 0
    return (y,)


def repeat_around_a_write(m, x):
    y = x * 2
    first = y.sin()
    y[:, 0].zero_()
    return (first + y.sin(),)


def accumulate_into_an_input(m, x):
    x += m.conv(x)
    return (x.sin(),)


def weight_that_changes(m, x):
    m.conv.weight.mul_(0.5)
    m.bn.running_mean.add_(1)
    return (m.bn(m.conv(x)) + m.conv.weight.sum(),)


@pytest.mark.parametrize(
    "function",
    [
        write_between_a_layer_and_its_sum,
        write_through_a_flat_view,
        repeat_around_a_write,
        accumulate_into_an_input,
        weight_that_changes,
        lambda m, x: (m.bn(m.conv(x)), m.conv(x.sin())),
        lambda m, x: (m.bn(y := m.conv(x)), y),
        lambda m, x: (m.bn(m.wide(x)).relu(), m.bn(m.up(x))),
        lambda m, x: (m.bn1(m.linear(x[:, 0])), m.bn1(m.linear(x[:, 0, 0]))),
        lambda m, x: (F.max_pool2d(m.conv(x), 2).view(-1), F.max_pool3d(m.conv(x.sin()), 2)),
        lambda m, x: (m.conv(x).view(x.shape[0], -1),),
        lambda m, x: (m.conv(x).as_strided((9,), (2,)).clone(),),
        lambda m, x: (F.dropout(m.conv(x)), hr.rand_like(m.conv(x)), hr.rand(2) - hr.rand(2)),
        lambda m, x: (x.sin(), x.sin(), m.table.exp(), m.table.exp()),
        lambda m, x: (hr.zeros(4, 5, 5).add_(x[0]) + hr.zeros(4, 5, 5),),
        lambda m, x: (m.state.add_(1) * x, m.state.exp() * x),
        lambda m, x: (x.mean(0, keepdim=True) + x, m.conv(x) + x.amax(0, keepdim=True)),
        lambda m, x: (m.conv(m.table[None]) + x, x.sin().transpose(2, 3) + m.linear(x)),
        lambda m, x: (m.conv(x).relu() + x, m.conv(x).add(x, alpha=2), m.conv(x).clamp(2, 1)),
        lambda m, x: (
            F.batch_norm(m.conv(x), m.bn.running_mean, m.bn.running_var, None, None, True),
        ),
    ],
)
def test_writes_views_shared_weights_and_draws_survive(function):
    check(function, [*map(only, PASSES), []])


def test_a_large_constant_is_not_made_from_small_ones():
    assert "ones" in check(lambda m, x: (x + hr.ones(1000, 1000)[:5, :5].mul(x).sum(),))
    assert "ones" not in check(lambda m, x: (x + hr.ones(10, 10)[:5, :5].mul(x).sum(),))


STEPS = [
    lambda m, a, b: m.conv(a),
    lambda m, a, b: m.bn(m.conv(a)),
    lambda m, a, b: m.conv(a).add_(b).relu_(),
    lambda m, a, b: b + m.linear(a),
    lambda m, a, b: m.bn(a),
    lambda m, a, b: a + b,
    lambda m, a, b: a * m.table.sin(),
    lambda m, a, b: a + m.state,
    lambda m, a, b: a.relu(),
    lambda m, a, b: a.tanh(),
    lambda m, a, b: F.silu(a),
    lambda m, a, b: a.relu_(),
    lambda m, a, b: F.hardtanh(a, inplace=True),
    lambda m, a, b: a.add_(b),
    lambda m, a, b: a.transpose(2, 3),
    lambda m, a, b: a.contiguous(),
    lambda m, a, b: a.flatten(1).view(-1, 4, 5, 5),
    lambda m, a, b: F.dropout(a, training=False),
    lambda m, a, b: F.dropout(a),
    lambda m, a, b: (a[:, 1].mul_(-1), a)[1],
    lambda m, a, b: (m.state[0].add_(b[0, 0].tanh()), a)[1],
]


@pytest.mark.parametrize(
    "seeds", [range(150), pytest.param(range(150, 1000), marks=pytest.mark.long)]
)
def test_random_programs_keep_their_results(seeds):
    for seed in seeds:

        def function(m, x, seed=seed):
            draw, values = random.Random(seed), [x]
            for _ in range(draw.randint(2, 10)):
                a, b = draw.choice(values[-2:]), draw.choice(values)
                values.append(draw.choice(STEPS)(m, a, b))
            return values[-1] * 1, draw.choice(values).clone()

        try:
            check(function, [random.Random(seed).sample(PASSES, 3), []], 1 + seed % 2)
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise

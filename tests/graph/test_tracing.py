"""jit.trace: a graph gives what the program does, in PyTorch or run eagerly, on other inputs."""

import collections
import copy
import importlib
import inspect
import math
import pickle
import random
import threading
import warnings

import numpy as np
import pytest
import torch

import headrace as hr
from headrace import nn
from support import operators
from support.examples import ROOT, models_in
from support.operators import assert_same, to_headrace, to_torch

pytestmark = pytest.mark.filterwarnings("error::headrace.jit.TracerWarning")

Pair = collections.namedtuple("Pair", "low high")


@pytest.fixture(autouse=True)
def seeded():
    hr.manual_seed(0)
    torch.manual_seed(0)


def called(traced):
    nodes = traced.graph.find_nodes(op="call_function")
    return [n.target.__name__ for n in nodes if isinstance(n.target, hr.fx.Operator)]


MODELS = {
    "cnn": (lambda m: m.small_cnn(), lambda n: torch.randn(n, 1, 28, 28)),
    "resnet": (lambda m: m.ResNet18(10), lambda n: torch.randn(n, 3, 32, 32)),
    "transformer": (
        lambda m: m.LanguageModel(50, 16, 16, 2),
        lambda n: torch.randint(50, (n, 4 + 2 * n)),
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_examples_give_eager_and_pytorchs_outputs_at_any_batch_size(name):
    make, batch = MODELS[name]
    theirs, ours = (make(models_in(library)).eval() for library in ("torch", "headrace"))
    ours.load_state_dict({key: to_headrace(it) for key, it in theirs.state_dict().items()})
    traced = hr.jit.trace(ours, to_headrace(batch(1)))
    assert list(traced.state_dict()) == list(theirs.state_dict())
    for size in 1, 3:
        x = batch(size)
        assert traced(to_headrace(x)).equal(ours(to_headrace(x)))
        assert_same(traced(to_headrace(x)), theirs(x), tol=1e-4)


def test_keyword_inputs_keep_their_names():
    model = models_in("headrace").LanguageModel(20, 8, 8, 1).eval()

    def inputs(n):
        return hr.randint(20, (n, 6)), {"segments": hr.randint(2, (n, 6))}

    tokens, named = inputs(2)
    traced = hr.jit.trace(model, tokens, example_kwarg_inputs=named)
    assert traced.signature == "(tokens: Tensor, segments: Tensor) -> Tensor"
    tokens, named = inputs(3)
    assert traced(tokens=tokens, **named).equal(model(tokens, **named))
    for args, kwargs, message in [
        ((tokens,), {}, "needs its input 'segments'"),
        ((tokens,), {**named, "mask": tokens}, "no input 'mask'"),
        ((tokens,), {**named, "tokens": tokens}, "'tokens' twice"),
        ((tokens,) * 3, {}, "takes 2 arguments, not 3"),
    ]:
        with pytest.raises(TypeError, match=message):
            traced(*args, **kwargs)


def test_keyword_examples_stand_in_the_order_of_the_parameters():
    traced = hr.jit.trace(lambda a, b: a - b, example_kwarg_inputs={"b": 1, "a": hr.ones(1)})
    assert traced(hr.zeros(1), 5).tolist() == [-5]


def test_nodes_are_whole_operators_with_their_modules_and_shapes():
    model = nn.Sequential(nn.Sequential(nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2)), nn.ReLU()).eval()
    traced = hr.jit.trace(model, hr.randn(4, 1, 5, 5))
    calls = traced.graph.find_nodes(op="call_function")
    assert [(n.target.__name__, n.module_path, n.module_type) for n in calls] == [
        ("conv2d", "0.0", "Conv2d"),
        ("batch_norm", "0.1", "BatchNorm2d"),
        ("relu", "1", "ReLU"),
    ]
    assert calls[0].example == ((4, 2, 3, 3), hr.float32)
    assert "%relu : float32[4, 2, 3, 3] = nn.relu(%batch_norm)  # 1 (ReLU)" in str(traced.graph)
    with pytest.raises(RuntimeError, match=r"at %conv2d in the module '0\.0'"):
        traced(hr.randn(4, 3, 5, 5))
    assert "op_relu(batch_norm, False)" in traced.code
    outer = hr.jit.trace(nn.Sequential(traced), hr.randn(1, 1, 5, 5))
    paths = [n.module_path for n in outer.graph.find_nodes(op="call_function")]
    assert paths == ["0.0.0", "0.0.1", "0.1"]


def test_layers_may_have_the_names_of_a_traced_modules_attributes():
    names, x = ("code", "graph", "save", "signature"), hr.randn(2)
    model = nn.Sequential(collections.OrderedDict((name, nn.Linear(2, 2)) for name in names))
    traced = copy.deepcopy(hr.jit.trace(model, x))
    assert traced(x).equal(model(x)) and list(traced.state_dict()) == list(model.state_dict())


def test_a_traced_module_trains_as_its_source_does():
    model = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.ReLU(True), nn.Linear(4, 1))
    with hr.no_grad():
        traced = hr.jit.trace(model, hr.randn(2, 3))
    eager, x = copy.deepcopy(model), hr.randn(6, 3)
    for each in traced, eager:
        optimizer = hr.optim.SGD(each.parameters(), 0.1)
        for _ in range(3):
            optimizer.zero_grad()
            each(x).square().mean().backward()
            optimizer.step()
    for name, tensor in eager.state_dict().items():
        assert model.state_dict()[name].equal(tensor), name


def test_a_traced_module_follows_conversions_assignments_and_copies():
    model = nn.Sequential(nn.Linear(3, 3), nn.BatchNorm1d(3)).eval()
    x = hr.randn(2, 3)
    traced, expected = hr.jit.trace(model, x), model(x)
    twins = copy.deepcopy(traced), pickle.loads(pickle.dumps(traced))
    assert all(str(twin.graph) == str(traced.graph) for twin in twins)
    assert traced.double()(x.double()).allclose(expected.double(), atol=1e-6)
    getattr(traced, "1").weight = nn.Parameter(hr.zeros(3, dtype=hr.float64))
    assert not traced(x.double()).any()
    assert all(twin(x).equal(expected) for twin in twins)


def written(lib, x):
    y = lib.zeros(x.size(0), 8)
    y[:, 1:3] = x[:, 0, :2]
    y[x.shape[0] - 1] += 1
    y[:, lib.tensor([4, 6])] = x[:, 1, 2:]
    y[0, 0] = x.size(0)
    y[y > 1.5] = -1
    y.view(-1)[::3].mul_(2)
    return y


def literal(lib, x):
    total = lib.tensor([1.0, 2.0, 3.0, 4.0])
    total += x.sum((0, 1))
    return total


def into(lib, x):
    y, z = x.clone(), lib.empty(0)
    lib.add(y, 1, out=y)
    lib.mul(y, x, out=z)
    return y, z


def through_data(lib, x):
    y = x * 2
    first = y[:1]
    y.data.add_(1)
    return y, first, (x + 1).data


def counted_after_a_write(lib, x):
    flags = lib.zeros(4)
    flags[1:] = x[0, 0, 1:] > 0
    return lib.arange(flags.nonzero().size(0))


def unchanged_at_first(lib, x):
    y = x[:1]
    padded = lib.nn.functional.pad(y, (0, x.size(0) - 1))
    return y.repeat_interleave(x.size(0), 0), padded, y.sum_to_size(y.shape), y


def resized(lib, x):
    pooled = lib.nn.functional.avg_pool1d(x.transpose(0, 2), x.size(0))
    return pooled, lib.nn.functional.interpolate(x[None], size=x.shape[:2])


PROGRAMS = [
    lambda lib, x: x.view(x.size(0), -1),
    lambda lib, x: x.reshape(x.shape[0] * x.shape[1], x.shape[-1]),
    lambda lib, x: x.view(*x.shape[:-1], 2, x.size(-1) // 2).view(x.size()),
    lambda lib, x: x.view(x.shape[:1] + lib.Size([12])) / x.numel() * x.size(0) ** -0.5,
    lambda lib, x: lib.arange(x.size(0))[:, None, None] + (x.size(0) + 1) % 2 - x,
    lambda lib, x: lib.ones(size=(2 * x.size(0), 1)).sum() + 0.5 * -x.size(0),
    lambda lib, x: (x[:2], x[x.size(0) - 1 :], x[:: x.size(0)], x[-x.size(0), ..., None, 1]),
    lambda lib, x: x.narrow(0, x.size(0) // 2, 1).expand(x.size(0), -1, -1),
    lambda lib, x: (x[0, 0][x.argmax() % 4], x[0, 0, : x.argmin() % 4], lib.arange(x.argmax())),
    lambda lib, x: x[x > 0].view(1, -1).expand(2, x[x > 0].size(0)),
    lambda lib, x: lib.cat(x.chunk(2, -1)[::-1], 0).max(1).indices,
    lambda lib, x: x[True] * (np.int64(2) * x.size(0)) / np.sqrt(x.size(0)) + np.prod(x.shape),
    lambda lib, x: (*lib.broadcast_tensors(x, y := x[:1]), y),
    written,
    literal,
    into,
    through_data,
    counted_after_a_write,
    unchanged_at_first,
    resized,
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_sizes_indices_and_writes_follow_the_input(program):
    traced = hr.jit.trace(lambda x: program(hr, x), hr.randn(1, 3, 4))
    again = hr.jit.trace(traced, hr.randn(2, 3, 4))
    generated = hr.fx.GraphModule(traced, copy.deepcopy(traced.graph))
    for size in 1, 5, 5:
        x = torch.randn(size, 3, 4)
        for module in traced, again, generated:
            assert_same(module(to_headrace(x)), program(torch, x))


def random_program(seed):
    """Views of two tensors, and writes through them."""
    rng = random.Random(seed)
    views = [
        lambda t: t[1:] if t.ndim else t,
        lambda t: t[..., ::2] if t.ndim else t,
        lambda t: t[: (t.size(0) + 1) // 2] if t.ndim else t,
        lambda t: t.transpose(0, -1),
        lambda t: t[None],
        lambda t: t * 2,
        lambda t: t.detach(),
    ]
    writes = [
        lambda t, other: t.add_(other.sum()),
        lambda t, other: t.__setitem__(..., other.sum() % 7),
        lambda t, other: t.__setitem__(t > 1, other.numel()),
        lambda t, other: t.neg_(),
    ]
    steps = [(rng.choice(views), rng.choice(writes), rng.random(), rng.random()) for _ in range(8)]

    def program(x):
        pool = [x, x.clone()]
        for view, write, first, second in steps:
            pool.append(view(pool[int(first * len(pool))]))
            write(pool[int(second * len(pool))], pool[-1])
        return pool

    return program


@pytest.mark.parametrize("seed", range(40))
def test_writes_through_views_are_kept(seed):
    program = random_program(seed)
    traced = hr.jit.trace(program, hr.ones(2, 3, dtype=hr.int64))
    traced.graph.eliminate_dead_code()
    traced.recompile()
    x = torch.randint(-3, 4, (5, 4))
    assert_same(traced(to_headrace(x)), program(x))


def cases_of_operators(monkeypatch):
    folder = ROOT / "tests/tensor_engine"
    monkeypatch.syspath_prepend(folder)
    modules = [importlib.import_module(path.stem) for path in sorted(folder.glob("test_ops_*.py"))]
    cases = [c for module in modules for c in getattr(module, "CASES", ()) if c.error is None]
    return {c.name: c for c in reversed(cases)}.values()


def tensors_in(value):
    return [leaf for leaf in hr.fx._node.leaves_of(value) if hr.is_tensor(leaf)]


def traced_on_its_tensors(call, inputs):
    def program(*given):
        rest = iter(given)
        filled = hr.fx.map_aggregate(inputs, lambda it: next(rest) if hr.is_tensor(it) else it)
        return call(hr, *filled)

    with warnings.catch_warnings(action="ignore"):
        return hr.jit.trace(program, tensors_in(inputs))


def test_every_operator_is_recorded_with_its_arguments(monkeypatch):
    checked = 0
    for c in cases_of_operators(monkeypatch):
        dtype = "float32" if "float32" in c.dtypes else c.dtypes[-1]
        inputs = operators._Inputs((c.args, c.kwargs), dtype)
        for call in operators._callers(c).values():
            try:
                hr.manual_seed(0)
                expected = call(hr, *inputs.of(hr))
            except operators.ERRORS:
                continue
            traced = traced_on_its_tensors(call, inputs.of(hr))
            hr.manual_seed(0)
            found = traced(*tensors_in(inputs.of(hr)))
            for a, b in zip(tensors_in(found), tensors_in(expected), strict=True):
                assert (a.shape, a.dtype) == (b.shape, b.dtype), c
                pair = (to_torch(it.to_dense()) for it in (a, b))
                if "empty" not in c.name:
                    torch.testing.assert_close(*pair, rtol=0, atol=0, equal_nan=True, msg=str(c))
            checked += 1
    assert checked > 700


def test_a_tensor_that_is_given_twice_is_two_inputs():
    x = hr.ones(2)
    traced = hr.jit.trace(lambda a, b: a - 2 * b, (x, x))
    assert traced(hr.tensor([5.0]), hr.tensor([1.0])).tolist() == [3]


def test_calls_that_had_nothing_to_do_on_the_example_are_kept():
    traced = hr.jit.trace(lambda x: (x.float() / 2, x.contiguous().view(-1), x), hr.ones(2, 2))
    given = hr.arange(4, dtype=hr.float64).view(2, 2).t()
    halves, flat, same = traced(given)
    assert halves.dtype == hr.float32 and flat.tolist() == [0, 2, 1, 3] and same is given


def test_a_batch_of_one_is_written_whole():
    traced = hr.jit.trace(
        lambda x, y: x.__setitem__((..., [0, 2]), y), (hr.ones(1, 3), hr.ones(1, 2))
    )
    assert called(traced) == ["clone", "index_put_"]


def test_printing_leaves_no_nodes_and_no_warning(capsys):
    traced = hr.jit.trace(lambda x: print(x, x.shape) or x.sin(), hr.ones(2000))
    assert called(traced) == ["sin"]
    assert capsys.readouterr().out.endswith("1., 1.]) headrace.Size([2000])\n")


def test_no_grad_inside_the_program_is_kept():
    def program(x):
        with hr.no_grad():
            scale = x * 3
        return x * scale

    x = hr.tensor([2.0], requires_grad=True)
    hr.jit.trace(program, hr.ones(1))(x).backward()
    assert x.grad.tolist() == [6]


def nested(batch, scale, mode):
    low = batch["parts"][0] * scale
    return {"pair": Pair(low, batch["parts"][1]), "count": [low.size(0)], "mode": (mode, None)}


def test_nested_inputs_and_outputs_carry_their_types():
    a, b = hr.ones(2), hr.zeros(3)
    traced = hr.jit.trace(nested, ({"parts": [a, b]}, 2.0, "sum"))
    inputs = "batch: Dict[str, List[Tensor]], scale: float, mode: str"
    assert traced.signature == f"({inputs}) -> Dict[str, Any]"
    found = traced({"parts": [b + 1, a]}, 5, "sum")
    assert found["pair"].low.tolist() == [5, 5, 5] and found["pair"].high is a
    assert (found["count"], found["mode"]) == ([3], ("sum", None))
    for batch, mode, kind, message in [
        ({"parts": [a, 1]}, "sum", TypeError, r"batch\['parts'\]\[1\] must be Tensor, but it is 1"),
        ({0: [a, b]}, "sum", TypeError, "batch: a key must be str"),
        (a, "sum", TypeError, r"batch must be Dict\[str, List\[Tensor\]\]"),
        ({"parts": [a]}, "sum", RuntimeError, "recorded for 2 items here, but this is a list of 1"),
        ({"other": [a, b]}, "sum", IndexError, "no key 'parts'"),
        ({"parts": [a, b]}, "max", RuntimeError, "recorded for 'sum' here, but this is 'max'"),
    ]:
        with pytest.raises(kind, match=message):
            traced(batch, 1.0, mode)


def test_a_loop_over_the_batch_refuses_another_size():
    traced = hr.jit.trace(lambda x: sum(row for row in x), hr.ones(2, 3))
    with pytest.raises(RuntimeError, match="recorded for 2 items"):
        traced(hr.ones(3, 3))


@pytest.mark.parametrize(
    "program",
    [
        lambda x: x if x.sum() > 0 else -x,
        lambda x: x * x.max().item(),
        lambda x: x * float(x[0]) * int(x[1]),
        lambda x: hr.tensor(x.tolist()),
        lambda x: hr.tensor([x[0], x[1]]),
        lambda x: x * float(np.asarray(x).sum()),
        lambda x: x * float(np.from_dlpack(x).sum()),
        lambda x: x * float(x.numpy().sum()),
        lambda x: x if x.equal(x) else -x,
        lambda x: x[x.sum() > 0],
        lambda x: setattr(hr.ones(2), "data", x) or x,
        lambda x: x.view(len(x), 1),
        lambda x: x if x.size(0) > 1 else -x,
        lambda x: x * sum(range(x.size(0))),
        lambda x: x / math.sqrt(x.shape[0]),
        lambda x: x / np.log(x.shape[0]),
        lambda x: x * x.nbytes,
        lambda x: hr.tensor(x.size(0) / 4),
        lambda x: hr.from_numpy(np.zeros(2)).add_(x),
    ],
)
def test_what_python_reads_warns_at_the_users_line(program):
    x = hr.tensor([1.0, 2.0])
    with pytest.warns(hr.jit.TracerWarning) as caught:
        traced = hr.jit.trace(program, x)
    assert {(it.filename, it.lineno) for it in caught} == {
        (__file__, inspect.getsourcelines(program)[1])
    }
    assert traced(x).equal(program(x)) or "add_" in called(traced)


def test_an_optimizer_s_step_is_refused():
    weight = nn.Parameter(hr.ones(1))
    weight.grad = hr.ones(1)
    optimizer = hr.optim.SGD([weight], 0.1)
    with pytest.raises(hr.Error, match="_sgd_step works on gradients"):
        hr.jit.trace(lambda x: (optimizer.step(), x * weight), hr.ones(1))


def test_a_backward_of_its_own_and_an_assigned_buffer_warn():
    class Rounded(hr.autograd.Function):
        forward = staticmethod(lambda context, x: x.round())
        backward = staticmethod(lambda context, gradient: gradient)

    with pytest.warns(hr.jit.TracerWarning, match="not a backward of its own"):
        traced = hr.jit.trace(lambda x: Rounded.apply(x) + 1, hr.ones(1, requires_grad=True))
    assert traced(hr.tensor([2.3])).tolist() == [3]

    class Counter(nn.Module):
        def forward(self, x):
            self.count = self.count + 1
            return x

    counter = Counter()
    counter.register_buffer("count", hr.zeros(()))
    with pytest.warns(hr.jit.TracerWarning, match="'count' was assigned to"):
        hr.jit.trace(counter, hr.ones(1))


def test_a_normal_draw_follows_the_batch_and_other_native_shapes_warn():
    def sample(x):
        return hr.distributions.Normal(x, 2.0).rsample()

    traced, x = hr.jit.trace(sample, hr.zeros(1, 3)), hr.randn(4, 3)
    hr.manual_seed(1)
    expected = sample(x)
    hr.manual_seed(1)
    assert traced(x).equal(expected)
    for program in (
        lambda x: hr.distributions.Categorical(logits=x).sample(),
        lambda x: hr.autograd.grad(x.mean(), x),
    ):
        with pytest.warns(hr.jit.TracerWarning, match="this example's shapes"):
            hr.jit.trace(program, hr.ones(1, 3, requires_grad=True))


def test_check_inputs_find_a_graph_that_does_not_generalise():
    state = iter(range(9))
    hr.jit.trace(hr.sin, hr.ones(2), check_inputs=[hr.zeros(3)])
    with pytest.warns(hr.jit.TracerWarning, match=r"check_inputs\[0\]"):
        hr.jit.trace(lambda x: x + next(state), hr.ones(2), check_inputs=[hr.zeros(3)])


LAYERS = {
    "lstm": lambda nn: nn.LSTM(4, 3, 2, batch_first=True),
    "gru": lambda nn: nn.GRU(4, 3, bidirectional=True),
    "encoder": lambda nn: nn.TransformerEncoder(
        nn.TransformerEncoderLayer(4, 2, 8, batch_first=True), 2
    ),
    "instance norm": lambda nn: nn.Sequential(
        nn.InstanceNorm1d(3, affine=True), nn.Upsample(scale_factor=2)
    ),
    "group norm": lambda nn: nn.Sequential(
        nn.ConvTranspose1d(3, 2, 2), nn.GroupNorm(1, 2), nn.Dropout()
    ),
}


@pytest.mark.parametrize("name", LAYERS)
def test_layers_trace_without_a_warning(name):
    theirs, ours = (LAYERS[name](lib.nn).eval() for lib in (torch, hr))
    ours.load_state_dict(theirs.state_dict())
    x = torch.randn(5, 3, 4)
    assert_same(hr.jit.trace(ours, hr.randn(1, 3, 4))(to_headrace(x)), theirs(x))


def test_attention_and_recurrence_follow_their_masks_and_lengths():
    attention, transformer = nn.MultiheadAttention(4, 2), nn.Transformer(4, 2, 1, 1, 8).eval()
    lstm = nn.LSTM(4, 3)

    def program(x, mask, padding, lengths):
        packed = nn.utils.rnn.pack_padded_sequence(x, lengths, enforce_sorted=False)
        output, state = lstm(packed)
        return [
            *attention(x, x, x, padding, attn_mask=mask),
            transformer(x, x, tgt_mask=mask, src_key_padding_mask=padding),
            *nn.utils.rnn.pad_packed_sequence(output),
            *state,
        ]

    causal = hr.ones(2, 2, dtype=hr.bool).triu(1)
    example = hr.randn(2, 1, 4), causal, hr.zeros(1, 2, dtype=hr.bool), hr.tensor([2])
    traced, lengths = hr.jit.trace(program, example), hr.tensor([2, 5, 3])
    mask = hr.eye(5, dtype=hr.bool).flip(0)
    inputs = hr.randn(5, 3, 4), mask, hr.arange(5) >= lengths[:, None], lengths
    assert all(a.equal(b) for a, b in zip(traced(*inputs), program(*inputs), strict=True))


def test_dropout_and_autocast_are_recorded():
    traced = hr.jit.trace(nn.Dropout(), hr.ones(100))
    assert not traced(hr.ones(100)).equal(traced(hr.ones(100)))
    layer, x = nn.Linear(3, 2), hr.randn(4, 3)
    with hr.autocast("cpu"):
        traced, expected = hr.jit.trace(layer, x[:1]), layer(x)
    plain = hr.jit.trace(layer, x)
    with hr.autocast("cpu"):
        again = hr.jit.trace(plain, x)
    assert expected.dtype == hr.bfloat16 and traced(x).equal(expected)
    assert again(x).equal(expected)


def test_an_edited_graph_runs_and_is_made_native_by_another_trace():
    model, x = nn.Sequential(nn.Linear(3, 3), nn.ReLU()), hr.randn(4, 3)
    traced = hr.jit.trace(model, x)
    linear, relu = traced.graph.find_nodes(op="call_function")
    with traced.graph.inserting_after(relu):
        relu.replace_all_uses_with(traced.graph.call_function(hr.tanh, (linear,)))
    traced.graph.erase_node(relu)
    traced.recompile()
    with pytest.raises(RuntimeError, match="%tanh cannot run: only Python can run it"):
        traced.graph._core.check()
    again = hr.jit.trace(traced, x[:1])
    assert called(again) == ["linear", "tanh"]
    assert traced(x).equal(model[0](x).tanh()) and again(x).equal(traced(x))
    pattern, replacement = (hr.jit.trace(it, x) for it in (hr.tanh, lambda y: y.sin() * 2))
    assert len(hr.fx.replace_pattern(again, pattern, replacement)) == 1
    again.graph._core.check()
    assert again.graph.output_node().args[0].example is None
    assert again(x).equal(model[0](x).sin() * 2)
    again.graph.find_nodes(op="call_function")[0].update_arg(1, "weight")
    with pytest.raises(RuntimeError, match="argument 'weight': expected a tensor"):
        again.recompile()


def test_bad_programs_are_refused_and_leave_no_trace_running():
    x, deep = hr.ones(1), []
    deep.append(deep)
    for program, inputs, kind, message in [
        (lambda x: object(), x, TypeError, "the result holds a object"),
        (lambda x: x, (np.ones(2),), TypeError, "the input 'x' holds a ndarray"),
        (lambda x: x, (deep,), ValueError, "depth of 32"),
        (lambda x: x.view(7), x, RuntimeError, "7"),
        (lambda x: hr.jit.trace(hr.sin, x), x, RuntimeError, "being traced or profiled"),
        (hr.sin, None, TypeError, "needs example_inputs"),
        (3, x, TypeError, "a module or a function"),
    ]:
        with pytest.raises(kind, match=message):
            hr.jit.trace(program, inputs)
        assert not hr.jit.is_tracing() and type(x.size(0)) is int


def test_a_call_that_failed_and_another_threads_calls_are_not_recorded():
    kept = []

    def program(x):
        kept.append(x.size(0))
        other = threading.Thread(target=lambda: kept.append(nn.ReLU()(x).size(0)))
        other.start()
        other.join()
        try:
            return x.view(x.size(0), 7)
        except RuntimeError:
            return x.cos()

    assert called(hr.jit.trace(program, hr.ones(2))) == ["cos"]
    assert type(kept[1]) is int
    assert hr.jit.trace(lambda x: x.repeat(kept[0] + 1), hr.ones(1))(hr.ones(2)).shape == (6,)

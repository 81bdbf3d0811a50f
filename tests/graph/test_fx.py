"""headrace.fx, beside torch.fx on the same programs."""

import copy
import math
import operator
import pickle
import random
import threading
from math import sqrt

import pytest
import torch
import torch.fx
import torch.fx.passes.shape_prop

import headrace as hr
from headrace import fx, nn
from support.examples import models_in
from support.operators import assert_same, to_headrace

LIBRARIES = hr, torch


@fx.wrap
@torch.fx.wrap
def larger(a, b):
    return a if a.sum() > b.sum() else b


def outline(module):
    """What the two libraries must agree on."""

    def plain(arguments):
        return repr(arguments).replace("torch.", "").replace("headrace.", "")

    return [
        (n.op, n.name, getattr(n.target, "__name__", n.target), plain(n.args), plain(n.kwargs))
        for n in module.graph.nodes
    ]


def both(make):
    """A module or a function in each library, with the same parameters."""
    ours, theirs = map(make, LIBRARIES)
    if isinstance(ours, nn.Module):
        ours.load_state_dict({key: to_headrace(it) for key, it in theirs.state_dict().items()})
    return ours, theirs


def block(lib):
    class Block(lib.nn.Module):
        def __init__(self):
            super().__init__()
            self.scale = lib.nn.Parameter(lib.rand(4))
            self.layers = lib.nn.Sequential(lib.nn.Linear(4, 4), lib.nn.ReLU())

        def forward(self, x, shift=1.5):
            y = self.layers(x * self.scale.exp()) + self.layers(x)
            return lib.sum(y, dim=-1).clamp(max=9.0) - shift

    return Block()


def arithmetic(lib):
    return lambda x: {
        "a": [(-2) ** x.long().abs(), 1 - x @ x.T],
        "b": (~(x > 0) | (x == 1), -x // 2),
    }


def shapes(lib):
    def program(x):
        rows, columns = x.shape
        steps = lib.arange(rows, dtype=lib.float32)[:, None]
        return (x.view(columns, rows)[..., :1] / math.sqrt(x.size(1)) * sqrt(rows), steps.T)

    return program


def functions(lib):
    return lambda x: larger(
        lib.cat([x, lib.ones(1, 4)]), x.max(0).values.masked_fill(x[0] > 0, -math.inf)
    )


@pytest.mark.parametrize("make", [block, arithmetic, shapes, functions])
def test_graphs_and_results_are_pytorchs(make):
    program, theirs = both(make)
    ours = fx.symbolic_trace(program)
    assert outline(ours) == outline(torch.fx.symbolic_trace(theirs))
    x = torch.randn(3, 4)
    expected = fx._node.leaves_of(theirs(x))
    for run in (
        ours,
        fx.Interpreter(ours).run,
        fx.Transformer(ours).transform(),
        copy.deepcopy(ours),
    ):
        assert_same(fx._node.leaves_of(run(to_headrace(x))), expected)


@pytest.mark.parametrize(
    ("make", "shape"),
    [(lambda m: m.small_cnn(), (2, 1, 28, 28)), (lambda m: m.ResNet18(4), (2, 3, 32, 32))],
)
def test_the_examples_have_pytorchs_graphs_and_shapes(make, shape):
    models = both(lambda lib: make(models_in(lib.__name__)).eval())
    ours, theirs = (lib.fx.symbolic_trace(it) for lib, it in zip(LIBRARIES, models))
    assert outline(ours) == outline(theirs)
    assert list(ours.state_dict()) == list(theirs.state_dict())
    x = torch.randn(shape)
    found = fx.ShapeProp(ours).propagate(to_headrace(x))
    assert_same(found, torch.fx.passes.shape_prop.ShapeProp(theirs).propagate(x), tol=1e-4)
    for a, b in zip(ours.graph.nodes, theirs.graph.nodes, strict=True):
        assert a.meta["tensor_meta"].shape == b.meta["tensor_meta"].shape
        paths = [[path for path, _ in n.meta.get("nn_module_stack", {}).values()] for n in (a, b)]
        assert paths[0] == paths[1]
        assert a.module_path == ["", *paths[1]][-1]


def test_the_transformer_traces_once_its_optional_inputs_are_fixed():
    model = models_in("headrace").LanguageModel(20, 8, 8, 1).eval()
    traced = fx.symbolic_trace(model, {"positions": None, "segments": None})
    tokens = hr.randint(20, (3, 5))
    assert traced(tokens).equal(model(tokens))
    assert hr.jit.trace(traced, tokens[:1, :2])(tokens).equal(model(tokens))
    with pytest.raises(RuntimeError, match="recorded for None"):
        traced(tokens, tokens)


def test_the_code_is_plain_python_and_the_module_trains():
    ours, theirs = both(block)
    traced = fx.symbolic_trace(ours)
    assert traced.code.splitlines()[:5] == [
        "def forward(self, x, shift=1.5):",
        "    scale = self.scale",
        "    exp = scale.exp();  scale = None",
        "    mul = x * exp;  exp = None",
        "    layers_0 = getattr(self.layers, '0')(mul);  mul = None",
    ]
    assert "headrace.sum(add, dim=-1)" in traced.code
    x = torch.randn(3, 4)
    traced(to_headrace(x)).sum().backward()
    theirs(x).sum().backward()
    assert_same([p.grad for p in ours.parameters()], [p.grad for p in theirs.parameters()])
    for twin in copy.deepcopy(traced), pickle.loads(pickle.dumps(traced)):
        assert twin.code == traced.code and twin.graph.owning_module is twin
        assert twin.scale is not ours.scale
        assert_same(twin(to_headrace(x), shift=0), theirs(x, 0))


def edit(lib, graph, rng):
    """One random edit, which is the same in both libraries."""
    nodes = list(graph.nodes)
    at = rng.randrange(len(nodes) - 1)
    node, earlier, kind = nodes[at], rng.choice(nodes[: at + 1]), rng.randrange(6)
    if kind < 2:
        with graph.inserting_after(node):
            new = graph.call_function(operator.sub, (node, earlier))
        node.replace_all_uses_with(new, lambda user: user is not new)
    elif kind == 2 and at > 0:
        with graph.inserting_before(node):
            node.replace_input_with(node.all_input_nodes[0], graph.call_method("cos", (nodes[0],)))
    elif kind == 3:
        node.replace_all_uses_with(earlier)
    elif kind == 4 and at > 0:
        node.op = "call_function"
        node.target = lib.tanh
        node.args = (node.all_input_nodes[0],)
    elif kind == 5:
        graph.eliminate_dead_code()


@pytest.mark.parametrize("seed", range(25))
def test_random_edits_give_pytorchs_graphs(seed):
    modules = []
    for lib in LIBRARIES:
        module, rng = lib.fx.symbolic_trace(lambda x: (x.sin() + x) * x.abs()), random.Random(seed)
        for _ in range(12):
            edit(lib, module.graph, rng)
        module.graph.lint()
        module.recompile()
        modules.append(module)
    assert outline(modules[0]) == outline(modules[1])
    users = [[sorted(map(str, n.users)) for n in it.graph.nodes] for it in modules]
    assert users[0] == users[1]
    x = torch.randn(5)
    assert_same(modules[0](to_headrace(x)), modules[1](x))


def test_a_loop_may_erase_and_add_nodes():
    module = fx.symbolic_trace(lambda x: x.neg().neg().neg() + 1)
    for node in module.graph.nodes:
        if node.target == "neg":
            with module.graph.inserting_before(node):
                node.replace_all_uses_with(
                    module.graph.call_function(operator.mul, (*node.args, 2))
                )
                module.graph.erase_node(node)
    module.recompile()
    assert module(hr.ones(1)).tolist() == [9]


def test_bad_edits_are_refused():
    module, other = (fx.symbolic_trace(lambda x: x.sin().cos()) for _ in range(2))
    graph = module.graph
    x, sin, cos, _ = graph.nodes
    with pytest.raises(RuntimeError, match="%cos still uses it"):
        graph.erase_node(sin)
    with pytest.raises(ValueError, match="another graph's"):
        cos.args = (next(iter(other.graph.nodes)),)
    with pytest.raises(TypeError, match="cannot be changed in place"):
        cos.kwargs["out"] = x
    with pytest.raises(TypeError, match="must be callable"):
        graph.call_function("sin", (x,))
    with pytest.raises(ValueError, match="column 6"):
        x.type = "List[Tensr]"
    sin.prepend(cos)
    for action in graph.lint, module.recompile:
        with pytest.raises(RuntimeError, match="%cos uses %sin before"):
            action()
    sin.append(cos)
    with graph.inserting_after(x):
        missing = graph.call_module("a.b", (x,))
    with pytest.raises(RuntimeError, match="no attribute 'a'"):
        graph.lint()
    assert module.add_submodule("a.b", nn.ReLU())
    graph.lint()
    graph.erase_node(missing)
    with pytest.raises(ValueError, match="has been erased"):
        cos.args = (missing,)
    module.delete_all_unused_submodules()
    assert list(module.children()) == []


PATTERNS = {
    "twice": lambda lib: (lambda a: a.sin().cos(), lambda a: a * 2),
    "overlapping": lambda lib: (lambda a: a.neg().neg(), lambda a: a + 1),
    "leaking": lambda lib: (lambda a: a.exp().tanh(), lambda a: a),
    "literal": lambda lib: (lambda a, b: a + b, lambda a, b: lib.add(a, b, alpha=2)),
    "repeated input": lambda lib: (lambda a: a * a, lambda a: a.abs()),
    "two results": lambda lib: (lambda a: (a.exp(), a.sign()), lambda a: (a * 3, a * 4)),
}


@pytest.mark.parametrize("name", PATTERNS)
def test_patterns_are_replaced_where_pytorch_replaces_them(name):
    def program(x):
        y = x.sin().cos().sin().cos().neg().neg().neg()
        grown, sign = y.exp(), y.sign()
        return (grown.tanh() + 3) * grown + sign * sign

    ours, theirs = (lib.fx.symbolic_trace(program) for lib in LIBRARIES)
    found = fx.replace_pattern(ours, *PATTERNS[name](hr))
    assert len(found) == len(torch.fx.replace_pattern(theirs, *PATTERNS[name](torch)))
    assert len(ours.graph.nodes) == len(theirs.graph.nodes)
    x = torch.randn(5)
    assert_same(ours(to_headrace(x)), theirs(x))


def test_a_replacement_brings_its_modules_and_never_crosses_a_write():
    module, layer, x = fx.symbolic_trace(lambda x: x.relu() + 1), nn.Linear(2, 2), hr.randn(2)
    fx.replace_pattern(module, lambda a: a.relu(), nn.Sequential(layer))
    assert module(x).equal(layer(x) + 1) and len(list(module.parameters())) == 2

    def program(x):
        y = x.sin()
        x.zero_()
        return y.cos()

    assert (
        fx.replace_pattern(fx.symbolic_trace(program), lambda a: a.sin().cos(), lambda a: a) == []
    )


def test_writes_and_buffers_are_kept_and_are_no_dead_code():
    class Writer(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("calls", hr.zeros(()))
            self.weights = nn.ParameterList([hr.ones(())])

        def forward(self, x):
            self.calls += 1
            y = x * self.weights[0].exp().log()
            head = y[:1]
            head += self.calls * 10
            y[1] = 5
            y[2:].neg_()
            nn.functional.relu(y, True)
            y.sin()
            return y

    module = fx.symbolic_trace(Writer())
    assert module.graph.eliminate_dead_code() and not module.graph.eliminate_dead_code()
    module.recompile()
    assert [module(hr.ones(3)).tolist() for _ in range(2)] == [[11, 5, 0], [21, 5, 0]]


def test_a_tracer_chooses_leaves_and_a_transformer_rewrites():
    class Whole(fx.Tracer):
        def is_leaf_module(self, m, name):
            return False

    class Swapped(fx.Transformer):
        def call_function(self, target, args, kwargs):
            relu = target is nn.functional.relu
            return hr.sigmoid(args[0]) * 2 if relu else super().call_function(target, args, kwargs)

    model, x = nn.Sequential(nn.Linear(2, 2), nn.ReLU()), hr.randn(3, 2)
    module = fx.GraphModule(model, Whole().trace(model))
    assert [n.target for n in module.graph.find_nodes(op="get_attr")] == ["0.weight", "0.bias"]
    assert Swapped(module).transform()(x).equal(model[0](x).sigmoid() * 2)


def test_buffers_may_be_read_as_constants():
    class Repeated(nn.Module):
        def forward(self, x):
            return sum(x * weight for weight in self.weights.tolist()) + self.weights

    model, tracer = Repeated(), fx.Tracer()
    model.register_buffer("weights", hr.tensor([2.0, 3.0]))
    with pytest.raises(fx.TraceError, match="cannot be iterated"):
        tracer.trace(model)
    tracer.proxy_buffer_attributes = False
    module = fx.GraphModule(model, tracer.trace(model), "Repeated")
    assert module(hr.ones(())).tolist() == [7, 8] and list(module.state_dict()) == ["weights"]
    assert module.print_readable().startswith("class Repeated(headrace.nn.Module):\n    def forw")


def test_annotations_become_signatures():
    def program(batch: dict[str, list[hr.Tensor]], *, limit: int | None) -> tuple[hr.Tensor, set]:
        return batch["x"][0][:limit], None

    module = fx.symbolic_trace(program)
    types = [n.type for n in module.graph.nodes if n.type]
    assert types == ["Dict[str, List[Tensor]]", "Optional[int]", "Tuple[Tensor, Any]"]
    assert module({"x": [hr.ones(3)]}, limit=2)[0].shape == (2,)


def accumulate(x):
    total = hr.zeros(1)
    total += x
    return total


@pytest.mark.parametrize(
    ("program", "kind", "message"),
    [
        (lambda x: x if x.sum() > 0 else -x, fx.TraceError, "control flow depends on %gt"),
        (lambda x: [row for row in x], fx.TraceError, "cannot be iterated"),  # noqa: C416
        (lambda x: x / len(x), fx.TraceError, r"len\(\) of %x"),
        (lambda x: nn.ReLU()(x), NameError, "no submodule"),
        (accumulate, fx.TraceError, "all runs would share"),
    ],
)
def test_what_needs_a_value_is_refused_and_everything_is_put_back(program, kind, message):
    before = dict(vars(nn.Module)), math.sqrt, larger
    with pytest.raises(kind, match=message):
        fx.symbolic_trace(program)
    assert (dict(vars(nn.Module)), math.sqrt, larger) == before


def test_other_threads_run_modules_during_a_trace():
    model, results = nn.Sequential(nn.Linear(2, 2)), []

    def meanwhile(module, args):
        model._call_hooks.clear()
        other = threading.Thread(target=lambda: results.append(model(hr.ones(2))))
        other.start()
        other.join()

    model.register_forward_pre_hook(meanwhile)
    assert fx.symbolic_trace(model)(hr.ones(2)).equal(results[0])


@pytest.mark.parametrize(
    "name",
    [
        "a b",
        "class",
        "x)\nraise SystemExit(",
        "'\"\\",
        "ﬁ",
        "é",
        "0",
        "code",
        "graph",
        "getattr",
        "self",
        "__debug__",
    ],
)
def test_names_from_users_stay_text(name):
    def function(**named):
        return named[name] + 1

    function.__name__ = name
    root = nn.Module()
    root.add_module(name, nn.Identity())
    graph = fx.Graph()
    value = graph.call_module(name, (graph.placeholder(name),))
    value = graph.create_node("call_function", function, (), {name: value}, name=name)
    holder = type("Holder", (), {name: lambda self, x: x * 2})()
    graph.output({name: (graph.call_method(name, (holder, value)), name)})
    module = fx.GraphModule(root, graph)
    assert module(3) == {name: (8, name)}
    assert len(module.code.splitlines()) == len(str(graph).splitlines()) - 1 == 5

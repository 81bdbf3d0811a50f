"""`Module` and the containers. Most tests run one program on both libraries."""

import copy
import functools
import gc
import pickle
import weakref
from collections import OrderedDict

import numpy as np
import pytest
import torch

import headrace as hr
from headrace import nn

pytestmark = pytest.mark.filterwarnings("ignore:Full backward hook is firing")


def plain(value):
    if isinstance(value, torch.Tensor | hr.Tensor):
        return str(value.dtype).split(".")[1], value.tolist(), value.requires_grad
    if isinstance(value, dict):
        return plain(list(value.items()))
    return [plain(each) for each in value] if isinstance(value, tuple | list) else value


def alike(program):
    """A test that `program(lib)` yields the same things with either library."""

    def test():
        wanted = [plain(each) for each in program(torch)]
        assert wanted
        assert [plain(each) for each in program(hr)] == wanted

    return test


def failure(function, *args, **kwargs):
    with pytest.raises(Exception) as caught:
        function(*args, **kwargs)
    return next(kind for kind in caught.type.__mro__ if kind.__module__ == "builtins")


def counted(lib, module):
    with lib.no_grad():
        for i, parameter in enumerate(module.parameters()):
            parameter.copy_(lib.arange(parameter.numel()).view(parameter.shape) + i)
    return module


def net(lib):
    model = lib.nn.Module()
    model.register_buffer("steps", lib.zeros((), dtype=lib.int64))
    model.body = lib.nn.Sequential(lib.nn.Linear(2, 2), lib.nn.BatchNorm1d(2))
    model.scale = lib.nn.Parameter(lib.ones(1))
    model.cache = lib.nn.Buffer(lib.ones(2), persistent=False)
    model.head = lib.nn.Linear(2, 2, bias=False)
    model.head.weight = model.body[0].weight
    model.again = model.body
    model.register_parameter("absent", None)
    model.note = lib.ones(1)
    return counted(lib, model)


def names(pairs):
    return [name for name, _ in pairs]


@alike
def test_members_are_listed_in_order_and_shared_ones_once(lib):
    model = net(lib)
    for listing in model.named_parameters, model.named_buffers, model.named_modules:
        yield names(listing()), names(listing(prefix="p", remove_duplicate=False))
    yield names(model.named_children()), names(model.named_parameters(recurse=False))
    yield model.state_dict(), model.state_dict(prefix="p.", keep_vars=True), repr(model)
    yield model.get_parameter("body.0.bias"), model.get_buffer("again.1.running_var")
    yield repr(model.get_submodule("body.1")), repr(model.scale)
    for getter in model.get_submodule, model.get_parameter, model.get_buffer:
        yield failure(getter, "note"), failure(getter, "body.7.weight")
    visited = []
    model.apply(lambda module: visited.append(type(module).__name__))
    yield visited, [each.training for each in model.eval().modules()]


@alike
def test_an_assignment_keeps_a_members_role_or_is_refused(lib):
    model = net(lib)
    yield failure(setattr, model, "scale", lib.ones(1)), failure(setattr, model, "head", 3)
    yield failure(setattr, model, "steps", 3), failure(model.register_buffer, "head", lib.ones(1))
    yield failure(model.add_module, "a.b", None), failure(model.add_module, "train", None)
    yield failure(model.register_parameter, "p", lib.ones(1)), failure(model.train, "yes")
    model.steps = lib.ones(2)
    model.head = None
    model.note = lib.nn.Parameter(lib.zeros(1))
    model.absent = lib.nn.Parameter(lib.zeros(2))
    model.set_submodule("body.1", lib.nn.Identity())
    del model.scale, model.again
    yield model.state_dict(), repr(model), failure(getattr, model, "scale")

    class Early(lib.nn.Module):
        def __init__(self):
            self.layer = lib.nn.ReLU()

    yield failure(Early)


@alike
def test_a_conversion_keeps_parameters_their_ties_and_their_gradients(lib):
    model = net(lib)
    weight = model.head.weight
    weight.sum().backward()
    for convert in model.double, model.bfloat16, functools.partial(model.to, "cpu", lib.float16):
        yield convert().state_dict(), model.cache, model.note, weight.grad
    yield model.to(lib.zeros(1)).body[0].weight is weight, failure(model.to, lib.int32)
    model.zero_grad(set_to_none=False)
    yield weight.grad
    model.zero_grad()
    yield weight.grad, list(model.requires_grad_(False).parameters())
    conv = lib.nn.Conv2d(3, 4, 2).to(memory_format=lib.channels_last)
    yield conv.weight.stride(), copy.deepcopy(conv).weight.stride()


@alike
def test_copies_and_pickles_keep_ties_and_roles(lib):
    model = net(lib)
    model.scale.requires_grad_(False)
    for other in copy.deepcopy(model), pickle.loads(pickle.dumps(model)):
        yield other.head.weight is other.body[0].weight, other.again is other.body
        yield isinstance(other.scale, lib.nn.Parameter), type(other.scale * 2) is lib.Tensor
        other.scale.add_(1)
        yield other.state_dict(keep_vars=True), model.scale, names(other.named_buffers())


@alike
def test_loading_reports_names_that_do_not_match(lib):
    model = net(lib)
    state = {name: value + 1 for name, value in model.state_dict().items()}
    yield repr(model.load_state_dict(state)), model.state_dict()
    del state["scale"], state["body.1.running_mean"], state["body.1.num_batches_tracked"]
    state |= dict.fromkeys(["cache", "body.0.extra", "other.weight", "absent"], lib.ones(2))
    yield failure(model.load_state_dict, state), model.load_state_dict(state, strict=False)
    yield failure(model.load_state_dict, {"scale": lib.ones(2)}, strict=False)
    yield failure(model.load_state_dict, {"scale": 1.0}, strict=False)
    yield failure(model.load_state_dict, [])
    given = lib.ones(1, dtype=lib.float64)
    model.load_state_dict({"scale": given}, strict=False, assign=True)
    yield model.scale, model.scale.data_ptr() == given.data_ptr()


@pytest.mark.parametrize("hooked", [False, True])
def test_a_refused_state_changes_nothing_and_the_error_gives_every_reason(hooked):
    model = nn.Sequential(nn.Linear(2, 3), nn.Linear(3, 1))
    if hooked:
        model.register_load_state_dict_post_hook(lambda module, keys: None)
    before = plain(model.state_dict())
    state = {"0.weight": np.ones((3, 2)), "0.bias": hr.ones(4), "1.bias": "text", "2.bias": 0}
    with pytest.raises(hr.Error) as caught:
        model.load_state_dict(state)
    assert str(caught.value).splitlines() == [
        "the state does not fit this Sequential:",
        "  '0.bias' has the shape [4], but the module's has [3]",
        "  '1.bias' is a str, not a tensor",
        "  missing: '1.weight'",
        "  unexpected: '2.bias'",
    ]
    assert plain(model.state_dict()) == before


@alike
def test_extra_state_and_hooks_take_part_in_saving_and_loading(lib):
    class Counter(lib.nn.Module):
        count = 0

        def get_extra_state(self):
            return self.count

        def set_extra_state(self, state):
            self.count += state

    def renamed(module, state, prefix, *rest):
        state[prefix + "0._extra_state"] = state.pop(prefix + "old")

    model = lib.nn.Sequential(Counter())
    yield model.state_dict(), model.load_state_dict({}, strict=False)
    model.register_state_dict_post_hook(lambda module, state, *rest: state.update(added=1))
    model.register_load_state_dict_pre_hook(renamed)
    model.register_load_state_dict_post_hook(lambda module, keys: keys.unexpected_keys.clear())
    yield model.load_state_dict({"old": 4, "added": 1}), model.state_dict()


@alike
def test_forward_hooks_run_in_order_and_replace_what_they_return(lib):
    class Affine(lib.nn.Module):
        def forward(self, x, shift=0):
            return 2 * x + shift

    layer, seen = Affine(), []
    first = layer.register_forward_pre_hook(lambda module, args: args[0] + 1)
    layer.register_forward_pre_hook(lambda module, args: (args[0] * 10,), prepend=True)
    layer.register_forward_pre_hook(
        lambda module, args, kwargs: (args, {"shift": 5}), with_kwargs=True
    )
    layer.register_forward_hook(lambda module, args, output: output * 3)
    layer.register_forward_hook(
        lambda module, *rest: seen.append(rest), with_kwargs=True, prepend=True
    )
    yield layer(1), layer.forward(1), copy.deepcopy(layer)(1)
    first.remove()
    first.remove()
    with layer.register_forward_hook(lambda *_: -1):
        yield layer(1)
    once = layer.register_forward_hook(lambda *_: once.remove() or 0)
    yield layer(1), layer(1)
    layer.register_forward_hook(lambda module, *rest: seen.append(rest), always_call=True)
    yield failure(layer, "text"), seen


@alike
def test_backward_hooks_see_and_replace_gradients(lib):
    class Two(lib.nn.Module):
        def forward(self, a, factor, b, c):
            return a * b * factor, "text", a + c, b * 2

    layer, seen = Two(), []
    layer.register_full_backward_hook(lambda module, *gradients: seen.append(gradients))
    a, b = (lib.tensor([value], requires_grad=True) for value in (2.0, 3.0))

    def gradients():
        one, _, other, _ = layer(a, 5, b, 1.0)
        return lib.autograd.grad(one + 7 * other, (a, b))

    yield gradients(), seen
    layer.register_full_backward_pre_hook(lambda module, out: (out[0] * 2, *out[1:]))
    layer.register_full_backward_hook(lambda module, into, out: (-into[0], *into[1:]), True)
    yield gradients(), seen
    with lib.no_grad():
        yield layer(a, 5, b, a)
    layer.register_full_backward_hook(lambda module, into, out: into[:1])
    yield failure(gradients)


@alike
def test_a_backward_hook_runs_once_for_each_call_and_pass(lib):
    layer, seen = counted(lib, lib.nn.Linear(2, 2)), []
    layer.register_full_backward_hook(lambda module, *gradients: seen.append(gradients))
    total = layer(layer(lib.ones(1, 2))).square().sum()
    total.backward(retain_graph=True)
    total.backward()
    yield seen, layer.weight.grad
    x = lib.ones(2, requires_grad=True)
    (slope,) = lib.autograd.grad(layer(x).square().sum(), x, create_graph=True)
    yield lib.autograd.grad(slope.sum(), x), failure(layer(x).relu_)


def test_a_hooked_module_is_freed_with_its_last_result():
    layer = nn.Linear(2, 2)
    layer.register_full_backward_hook(lambda *_: None)
    layer(hr.ones(2, requires_grad=True)).sum().backward()
    alive = weakref.ref(layer)
    del layer
    gc.collect()
    assert alive() is None


@alike
def test_sequential_and_module_list_behave_as_lists(lib):
    relu, tanh, gelu = lib.nn.ReLU(), lib.nn.Tanh(), lib.nn.GELU()
    for series in lib.nn.Sequential(relu, tanh, relu), lib.nn.ModuleList([relu, tanh, relu]):
        series.append(relu).extend([gelu, tanh]).insert(1, gelu)
        yield repr(series), repr(series[1:4]), repr(series[-1]), len(series), tanh in series
        series[0] = tanh
        del series[2:4]
        yield repr(series.pop(1)), repr(series + series), failure(series.__getitem__, 9)
        series += series[:1]
        yield repr(series), failure(series.append, 3)
    named = lib.nn.Sequential(OrderedDict(first=relu, second=tanh))
    yield repr(named[1:]), repr(named.second), repr(named * 2), named(lib.tensor([-1.0]))


@alike
def test_module_dict_behaves_as_a_dictionary(lib):
    modules = lib.nn.ModuleDict({"b": counted(lib, lib.nn.Linear(1, 1)), "a": lib.nn.ReLU()})
    modules.update([("c", lib.nn.Tanh())])
    modules["b"].bias = None
    yield list(modules), repr(modules), modules.state_dict(), "a" in modules, len(modules)
    yield repr(modules.pop("a")), list(modules.keys()), failure(modules.__getitem__, "a")
    yield failure(modules.__setitem__, "keys", lib.nn.ReLU())
    modules.clear()
    yield repr(modules)


@alike
def test_parameter_containers_turn_tensors_into_parameters(lib):
    listed = lib.nn.ParameterList([lib.ones(2), "text"]).append(lib.zeros(1, 2))
    listed[0] = lib.ones(3)
    yield list(listed), listed[1:].state_dict(), listed.state_dict(), listed[-1]
    keyed = lib.nn.ParameterDict({"b": lib.ones(1), "a": lib.zeros(2)})
    keyed["c"] = 3
    yield (
        list(keyed.items()),
        keyed.state_dict(),
        keyed.get("d"),
        keyed.setdefault("d", lib.ones(1)),
    )
    yield keyed.pop("a"), keyed.popitem(), list(keyed | keyed.copy()), list(keyed.parameters())
    yield [
        repr(each).replace("headrace", "torch").replace("FloatTensor", "float32")
        for each in (listed, keyed)
    ]


def test_what_a_hook_holds_is_freed_with_its_module_and_without_the_collector():
    layer, kept = nn.ReLU(), hr.ones(1)
    layer.register_forward_hook(functools.partial(print, kept))
    alive = weakref.ref(kept)
    gc.disable()
    try:
        del layer, kept
        assert alive() is None
    finally:
        gc.enable()


@alike
def test_a_copied_handle_removes_the_hook_of_the_copy(lib):
    layer = lib.nn.Identity()
    layer.handle = layer.register_forward_hook(lambda *_: 2)
    other = copy.deepcopy(layer)
    other.handle.remove()
    yield layer(1), other(1)


@alike
def test_a_subclass_may_use_ordinary_private_names(lib):
    model = lib.nn.Module()
    for name in "register", "place", "own", "named", "find", "notify", "overrides", "roles":
        setattr(model, f"_{name}", 0)
    model.body = counted(lib, lib.nn.Linear(1, 1))
    yield model.load_state_dict(model.state_dict()), model.get_parameter("body.bias")
    yield names(model.named_parameters())


@alike
def test_a_sequential_follows_every_change_of_its_children(lib):
    series = lib.nn.Sequential(OrderedDict(a=lib.nn.ReLU(), b=lib.nn.Tanh()))
    for change in (
        lambda: None,
        lambda: setattr(series, "a", lib.nn.GELU()),
        lambda: series.set_submodule("b", lib.nn.ELU()),
        lambda: series.append(lib.nn.SiLU()),
        lambda: series._modules.update(c=lib.nn.Mish()),
        lambda: delattr(series, "b"),
        lambda: series._modules.pop("a"),
    ):
        change()
        yield [repr(each) for each in series], repr(series[-1]), len(copy.deepcopy(series))


def test_a_state_of_another_layout_changes_nothing():
    layer = nn.Linear(2, 2)
    before = plain(layer.state_dict())
    with pytest.raises(hr.Error, match=r"'bias' has the layout headrace\.sparse_coo"):
        layer.load_state_dict({"weight": hr.ones(2, 2), "bias": hr.ones(2).to_sparse()})
    assert plain(layer.state_dict()) == before


@alike
def test_sizes_may_be_arrays(lib):
    x = lib.ones(1, 1, 2, 3)
    yield lib.nn.LayerNorm(np.array([2, 3]))(x), lib.nn.ZeroPad2d(np.array([1, 0, 0, 2]))(x)


@alike
def test_padded_sequences_have_the_dtype_and_width_of_the_first(lib):
    pad = lib.nn.utils.rnn.pad_sequence
    yield pad([lib.tensor([4, 5]), lib.tensor([])], True, -1)
    yield failure(pad, [lib.ones(2, 3), lib.ones(0)]), failure(pad, [lib.tensor(1)])


@alike
def test_inference_mode_records_nothing(lib):
    layer, x = counted(lib, lib.nn.Linear(1, 1)), lib.ones(1)
    yield lib.inference_mode()(layer.forward)(x), lib.inference_mode(layer.forward)(x), layer(x)
    with lib.inference_mode():
        inside = layer(x)
        with lib.inference_mode(False):
            again = layer(x)
    yield inside, again


@alike
def test_the_names_that_models_take_from_the_top_level(lib):
    x = lib.arange(8).type(lib.float64).view(1, 2, 2, 2)
    yield lib.pi, lib.e, lib.inf, str(lib.nan), x[lib.newaxis], lib.relu_(x - 3)
    yield lib.conv2d(x, x, None, 1, 1), lib.conv_transpose2d(x, x.transpose(0, 1), None, 2)
    yield lib.max_pool2d(x, 2, 1, 1), lib.avg_pool1d(x[0], 2), lib.pixel_unshuffle(x, 2)
    for result in lib.layer_norm(x, [2]), lib.group_norm(x, 2), lib.cosine_similarity(x, x + 1):
        yield result.round(decimals=6)
    for function, arguments in (lib.nn.functional.celu_, [2.0]), (lib.nn.functional.selu_, []):
        changed = x - 4
        yield function(changed, *arguments) is changed, changed.round(decimals=6)

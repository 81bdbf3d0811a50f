"""Optimisers, clipping and autocast against PyTorch's."""

import copy
import io
import itertools
import pickle
import threading

import numpy as np
import pytest
import torch

import headrace as hr

SHAPES = [(), (1,), (0, 2), (7, 5), (3, 2, 17)]


def numbers(seed, shape, dtype):
    real, imaginary = np.random.default_rng(seed).normal(size=(2, *shape))
    return np.array(real + 1j * imaginary if "complex" in dtype else real)


def made(lib, seed, shape, dtype="float64"):
    return lib.tensor(numbers(seed, shape, dtype)).to(getattr(lib, dtype))


def parameters(lib, dtype="float64", shapes=SHAPES):
    return [made(lib, i, shape, dtype).requires_grad_() for i, shape in enumerate(shapes)]


def members(optimizer):
    return [each for group in optimizer.param_groups for each in group["params"]]


def give_gradients(lib, params, step=1, shaped=lambda gradient: gradient):
    """Now and then a parameter has none."""
    for i, each in enumerate(params):
        gradient = made(lib, [step, i], each.shape, str(each.dtype).split(".")[-1])
        each.grad = None if (step + i) % 7 == 0 else shaped(gradient)


def train(lib, optimizer, steps=range(8), **options):
    for step in steps:
        give_gradients(lib, members(optimizer), step, **options)
        optimizer.step()
    return members(optimizer), optimizer.state_dict()["state"]


def in_torch(it):
    if isinstance(it, dict):
        return {key: in_torch(value) for key, value in it.items()}
    if isinstance(it, (list, tuple)):
        return type(it)(map(in_torch, it))
    if isinstance(it, (hr.Tensor, torch.Tensor)):
        return torch.from_dlpack(it.detach().to_dense()).clone()
    return it


def both(program, **tolerances):
    torch.testing.assert_close(in_torch(program(hr)), in_torch(program(torch)), **tolerances)


def grid(name, **choices):
    return [(name, dict(zip(choices, row))) for row in itertools.product(*choices.values())]


COMMON = {"lr": [0.03], "weight_decay": [0, 0.1], "maximize": [False, True]}
ADAM = COMMON | {"betas": [(0.8, 0.6)], "eps": [1e-3], "amsgrad": [False, True]}
SETTINGS = [
    *[(name, {}) for name in ("SGD", "Adam", "AdamW", "RMSprop")],
    *grid("SGD", **COMMON, momentum=[0, 0.9], dampening=[0, 0.3]),
    *grid("SGD", **COMMON, momentum=[0.9], nesterov=[True]),
    *grid("Adam", **ADAM, decoupled_weight_decay=[False, True]),
    *grid("AdamW", **ADAM),
    *grid("RMSprop", **COMMON, alpha=[0.8], eps=[1e-3], momentum=[0, 0.5], centered=[False, True]),
]
# Each with all its state.
FULL = list(dict(SETTINGS).items())
each_full = pytest.mark.parametrize(("name", "options"), FULL, ids=list(dict(FULL)))


@pytest.mark.parametrize("dtype", ["float64", "float32", "complex128", "complex64"])
def test_every_setting_follows_pytorch(dtype):
    close = {"float64": 1e-11, "complex128": 1e-11}.get(dtype, 2e-5)
    for name, options in SETTINGS:
        both(
            lambda lib, n=name, o=options: train(
                lib, getattr(lib.optim, n)(parameters(lib, dtype), **o)
            ),
            rtol=close,
            atol=close,
            msg=lambda text, n=name, o=options: f"{n} {o}: {text}",
        )


@each_full
@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_a_16_bit_step_is_the_float32_one_rounded(name, options, dtype):
    ours = getattr(hr.optim, name)(parameters(hr, dtype, [(2500,)]), **options)
    train(hr, ours, range(1, 4))
    wide = in_torch(members(ours)[0]).float().requires_grad_()
    theirs = getattr(torch.optim, name)([wide], **options)
    theirs.state[wide] = {k: in_torch(v).float() for k, v in ours.state_dict()["state"][0].items()}
    found = train(hr, ours, [4])
    wide.grad = in_torch(members(ours)[0].grad).float()
    theirs.step()
    assert found[0][0].dtype == getattr(hr, dtype)
    wanted = [wide], theirs.state_dict()["state"]
    half = torch.finfo(getattr(torch, dtype)).eps / 2
    torch.testing.assert_close(in_torch(found), wanted, rtol=half, atol=1e-6, check_dtype=False)


@each_full
def test_any_layout_of_parameters_and_gradients_gives_the_same(name, options):
    def program(lib):
        x = made(lib, 0, (6, 8, 2, 2))
        last = x.contiguous(memory_format=lib.channels_last)
        params = [x[::2, 1:], x[1::2].transpose(0, 1), last, x.clone()]
        optimizer = getattr(lib.optim, name)([p.requires_grad_() for p in params], **options)
        train(lib, optimizer, range(3))
        return train(lib, optimizer, range(3), shaped=lambda g: g[:1].expand_as(g)), x

    both(program)


@each_full
def test_the_bits_do_not_depend_on_the_threads(name, options):
    before, results = hr.get_num_threads(), []
    try:
        for threads in (1, 3):
            hr.set_num_threads(threads)
            params = parameters(hr, "float32", [(70_001,), (5,), (90_007,)])
            results.append(train(hr, getattr(hr.optim, name)(params, **options), range(1, 3)))
    finally:
        hr.set_num_threads(before)
    torch.testing.assert_close(*in_torch(results), rtol=0, atol=0)


def grouped(lib, name, options):
    params = parameters(lib)
    groups = [{"params": params[:2], "lr": 0.2}, {"params": params[2:4], "weight_decay": 0}]
    optimizer = getattr(lib.optim, name)(groups, **options)
    optimizer.add_param_group({"params": params[4], "maximize": False})
    return optimizer


@each_full
@pytest.mark.parametrize(("first", "second"), [(hr, torch), (torch, hr)])
def test_the_other_library_goes_on_from_a_state_dict(name, options, first, second):
    before, after = grouped(first, name, options), grouped(second, name, {})
    train(first, before, range(3))
    with second.no_grad():
        for ours, theirs in zip(members(after), members(before)):
            ours.copy_(second.from_dlpack(theirs.detach()))
    state = before.state_dict()
    after.load_state_dict(in_torch(state) if second is torch else state)
    assert after.state_dict()["param_groups"] == state["param_groups"]
    assert state["param_groups"] == grouped(second, name, options).state_dict()["param_groups"]
    results = [train(*pair, range(3, 8)) for pair in ((first, before), (second, after))]
    torch.testing.assert_close(*in_torch(results))


@each_full
def test_copies_and_checkpoints_go_on_exactly_and_share_nothing(name, options):
    optimizer = grouped(hr, name, options)
    train(hr, optimizer, range(3))
    copies = [copy.deepcopy(optimizer) for _ in range(3)] + [pickle.loads(pickle.dumps(optimizer))]
    hr.save(optimizer.state_dict(), file := io.BytesIO())
    copies[0].load_state_dict(hr.load(io.BytesIO(file.getvalue())))
    copies[1].load_state_dict(optimizer.state_dict())
    wanted = in_torch(train(hr, optimizer))
    for each in copies:
        torch.testing.assert_close(in_torch(train(hr, each)), wanted, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *grid("SGD", lr=[0.1], momentum=[0, 0.9], maximize=[False, True]),
        ("SGD", {"lr": 0.1, "momentum": 0.5, "nesterov": True}),
        *grid("SparseAdam", lr=[0.1], eps=[1e-3], maximize=[False, True]),
    ],
)
def test_sparse_gradients_follow_pytorch(name, options):
    def program(lib):
        (table,) = parameters(lib, shapes=[(9, 3)])
        optimizer = getattr(lib.optim, name)([table], **options)
        for rows in ([1, 4, 1], [0, 4], [], [8, 8, 1]):
            optimizer.zero_grad()
            picked = lib.tensor(rows, dtype=lib.int64)
            lib.nn.functional.embedding(picked, table, sparse=True).square().sum().backward()
            assert table.grad.is_sparse
            optimizer.step()
            optimizer.load_state_dict(optimizer.state_dict())
        return table, optimizer.state_dict()["state"]

    both(program)


@pytest.mark.parametrize("name", ["Adam", "AdamW", "RMSprop", "SparseAdam"])
def test_a_gradient_of_the_wrong_layout_moves_nothing(name):
    params = parameters(hr, shapes=[(2,), (2,)])
    params[0].grad, params[1].grad = hr.ones(2).double(), hr.ones(2).double().to_sparse()
    with pytest.raises(RuntimeError, match=f"{name} .* sparse gradients"):
        getattr(hr.optim, name)(params).step()
    both(lambda lib: params if lib is hr else parameters(lib, shapes=[(2,), (2,)]))


def test_closures_hooks_tensor_rates_and_zero_grad_are_pytorchs():
    def program(lib):
        (x,), seen = parameters(lib, shapes=[(3,)]), []
        optimizer = lib.optim.Adam([("x", x)], lr=lib.tensor(0.125))
        assert optimizer.param_groups[0]["param_names"] == ["x"]
        handle = optimizer.register_step_pre_hook(lambda *_: seen.append(x.detach().clone()))
        optimizer.register_step_post_hook(lambda *_: seen.append(x.grad.clone()))

        def closure():
            optimizer.zero_grad(set_to_none=False)
            (loss := x.square().sum()).backward()
            return loss

        with lib.no_grad():
            losses = [optimizer.step(closure), handle.remove(), optimizer.step(closure)]
        optimizer.zero_grad()
        return x, x.grad, seen, losses

    both(program)


def test_a_step_is_a_write_that_autograd_notices():
    (x,) = parameters(hr, shapes=[(3,)])
    loss = (x * x).sum()
    loss.backward(retain_graph=True)
    hr.optim.SGD([x]).step()
    with pytest.raises(RuntimeError, match="version"):
        loss.backward()


@pytest.mark.parametrize(
    "call",
    [
        "SGD([])",
        "SGD(x)",
        "SGD([1.0])",
        "SGD([x * 2])",
        "SGD([{'params': {x}}])",
        "SGD([{'params': [x]}, {'params': [x]}])",
        "SGD([x], lr=-1)",
        "SGD([x], lr=x)",
        "SGD([x], momentum=-1)",
        "SGD([x], nesterov=True)",
        "SGD([x], momentum=0.9, dampening=0.1, nesterov=True)",
        "Adam([x], lr=float('nan'))",
        "Adam([x], betas=(0.9, 1.0))",
        "AdamW([x], eps=-1)",
        "AdamW([x], weight_decay=-1)",
        "RMSprop([x], alpha=-0.1)",
        "SGD([x]).load_state_dict(SGD([x, x.detach()]).state_dict())",
    ],
)
def test_bad_arguments_raise_pytorchs_kind_of_error(call):
    kinds = []
    for lib in (hr, torch):
        with pytest.raises((TypeError, ValueError)) as caught:
            eval(call, vars(lib.optim) | {"x": lib.ones(2, requires_grad=True)})
        kinds.append(caught.type)
    assert kinds[0] is kinds[1]


def test_the_state_of_another_optimiser_or_model_is_refused_and_changes_nothing():
    optimizer = hr.optim.Adam(parameters(hr, shapes=[(3,)]))
    for other, message in (
        (hr.optim.RMSprop(parameters(hr, shapes=[(3,)])), "not its own"),
        (hr.optim.Adam(parameters(hr, shapes=[(4,)]), lr=1), r"has shape \[4\]"),
    ):
        train(hr, other)
        with pytest.raises(ValueError, match=message):
            optimizer.load_state_dict(other.state_dict())
    assert (optimizer.state, optimizer.param_groups[0]["lr"]) == ({}, 1e-3)


def test_each_optimiser_refuses_the_others_state_before_the_first_step_too():
    for ours, other in itertools.permutations(["SGD", "Adam", "RMSprop"], 2):
        state = getattr(torch.optim, other)(parameters(torch)).state_dict()
        with pytest.raises(ValueError, match="not its own"):
            getattr(hr.optim, ours)(parameters(hr)).load_state_dict(state)


def test_a_step_refuses_state_and_memory_that_it_cannot_write():
    optimizer = hr.optim.Adam(parameters(hr, shapes=[(40,)]))
    train(hr, optimizer, [1])
    optimizer.state[members(optimizer)[0]]["exp_avg"] = hr.zeros(2).double()
    with pytest.raises(RuntimeError, match=r"exp_avg is float64 \[2\]"):
        optimizer.step()
    with pytest.raises(RuntimeError, match="share one memory location"):
        train(hr, hr.optim.SGD([hr.ones(1).expand(3).requires_grad_()]), [1])


@pytest.mark.parametrize("dtype", ["float64", "float32", "complex64", "bfloat16"])
@pytest.mark.parametrize("norm_type", [2, 1, 0.5, 3, "inf"])
def test_clipping_by_norm_follows_pytorch(dtype, norm_type):
    def program(lib, limit):
        params = parameters(lib, dtype, [(), (7, 5), (3,), (3, 2, 17)])
        give_gradients(lib, params, 5)
        total = lib.nn.utils.clip_grad_norm_(iter(params), limit, norm_type)
        return total, [each.grad for each in params]

    for limit in (0.7, 1e9):
        both(lambda lib, limit=limit: program(lib, limit))


def test_the_other_helpers_of_gradients_follow_pytorch():
    def program(lib):
        utils, params = lib.nn.utils, parameters(lib)
        give_gradients(lib, params)
        total = utils.get_total_norm([each.grad for each in params])
        utils.clip_grads_with_norm_(params, 9, total)
        utils.clip_grad_value_(params, 0.4)
        utils.vector_to_parameters(utils.parameters_to_vector(params).detach().flip(0), params)
        alone = utils.clip_grad_norm_(params[3], 1)
        return total, alone, utils.clip_grad_norm_([], 1), params, [each.grad for each in params]

    both(program)


@pytest.mark.parametrize("bad", [float("nan"), float("inf")])
def test_a_norm_that_is_not_finite_spreads_or_raises(bad):
    def program(lib):
        x = lib.ones(2, requires_grad=True)
        x.grad = lib.tensor([1, bad])
        with pytest.raises(RuntimeError, match="error_if_nonfinite"):
            lib.nn.utils.clip_grad_norm_(x, 1, error_if_nonfinite=True)
        return x.grad.clone(), lib.nn.utils.clip_grad_norm_(x, 1), x.grad

    both(program, equal_nan=True)


def test_a_sparse_gradient_is_clipped_as_its_dense_form_is():
    x = hr.zeros(3, requires_grad=True)
    x.grad = hr.sparse_coo_tensor([[0, 2, 0]], [1.0, 4.0, 2.0], (3,))
    assert hr.nn.utils.clip_grad_norm_(x, 1).item() == 5
    assert x.grad.to_dense().tolist() == pytest.approx([0.6, 0, 0.8])


UNDER_AUTOCAST = [
    "x @ x",
    "x.double() @ x.double()",
    "x.long() @ x.long()",
    "x[0] @ x",
    "lib.mm(x, low)",
    "lib.bmm(x[None], x[None])",
    "lib.addmm(x, x, x)",
    "lib.baddbmm(x[None], x[None], low[None])",
    "lib.einsum('ij,jk', x, x)",
    "lib.mm(x, x, out=lib.empty(4, 4)) if not x.requires_grad else x",
    "x + low",
    "low.sum()",
    "low.prod(0)",
    "low.softmax(0)",
    "lib.cat([x, low])",
    "F.linear(x, x, x[0])",
    "F.conv1d(x[None], x[..., None], x[0])",
    "F.conv2d(x[None, None], x[None, None, :2, :2])",
    "F.conv_transpose1d(x[None], x[..., None])",
    "F.scaled_dot_product_attention(x[None, None], x[None, None], low[None, None])",
    "F.prelu(low, x[0])",
    "F.gelu(low)",
    "F.layer_norm(low, (4,), x[0], x[1])",
    "F.batch_norm(low, None, None, x[0], x[1], training=True)",
    "F.max_pool2d(low[None], 2)",
    "F.mse_loss(low, x / 2)",
    "F.cross_entropy(low, lib.arange(4))",
    "F.binary_cross_entropy_with_logits(low, x.sigmoid())",
]


@pytest.mark.parametrize("expression", UNDER_AUTOCAST)
def test_autocast_gives_pytorchs_dtypes_values_and_gradients(expression):
    def program(lib, tracked):
        x = made(lib, 0, (4, 4), "float32").requires_grad_(tracked)
        names = {"lib": lib, "F": lib.nn.functional, "x": x, "low": x.bfloat16()}
        with lib.autocast("cpu"):
            y = eval(expression, names)
        if y.requires_grad:
            y.backward(made(lib, 1, y.shape).to(y.dtype))
        return y, x.grad

    for tracked in (False, True):
        both(lambda lib, tracked=tracked: program(lib, tracked), rtol=0.03, atol=0.03)


def test_autocast_nests_and_belongs_to_its_thread():
    x, seen = hr.ones(2, 2), []

    def note():
        seen.append(((x @ x).dtype, hr.is_autocast_enabled("cpu")))

    with pytest.raises(KeyError), hr.autocast("cpu", hr.float16):
        hr.autocast("cpu", enabled=False)(note)()
        hr.amp.autocast("cpu", hr.bfloat16)(note)()
        (thread := threading.Thread(target=note)).start()
        thread.join()
        note()
        raise KeyError
    note()
    off = hr.float32, False
    assert seen == [off, (hr.bfloat16, True), off, (hr.float16, True), off]
    with pytest.raises(ValueError, match="bfloat16 or float16"):
        hr.autocast("cpu", hr.float32)


@pytest.mark.parametrize(("mixed", "close"), [(False, 1e-4), (True, 0.03)])
def test_a_hundred_steps_follow_pytorchs_losses(mixed, close):
    def program(lib):
        x, y = made(lib, 8, (32, 8), "float32"), made(lib, 9, (32, 2), "float32")
        params = parameters(lib, "float32", [(16, 8), (16,), (2, 16)])
        optimizer, losses = lib.optim.AdamW(params, 0.01), []
        scheduler = lib.optim.lr_scheduler.OneCycleLR(optimizer, 0.02, 100)
        linear = lib.nn.functional.linear
        for _ in range(100):
            optimizer.zero_grad()
            with lib.autocast("cpu", enabled=mixed):
                loss = (linear(linear(x, *params[:2]).tanh(), params[2]) - y).square().mean()
            loss.backward()
            lib.nn.utils.clip_grad_norm_(params, 1)
            optimizer.step()
            scheduler.step()
            losses.append(loss.item())
        assert losses[-1] < losses[0] / 4
        return losses

    both(program, rtol=close, atol=0)

"""utils.checkpoint gives the gradients of the plain code, and keeps less."""

import gc
import weakref

import numpy as np
import pytest
import torch
import torch.utils.checkpoint

import headrace as hr
from headrace.utils.checkpoint import checkpoint, checkpoint_sequential
from support.operators import agree, assert_same, t, to_torch

CHECKPOINT = {hr: checkpoint, torch: torch.utils.checkpoint.checkpoint}


def plain(lib, x, w):
    return (x @ w).tanh().sin() * x


def detached_output(lib, x, w):
    y = (x @ w).sin()
    return y, y.cos().detach(), y.argmax(), "text", None


def no_grad_part(lib, x, w):
    with lib.no_grad():
        scale = (x @ w).sigmoid()
    return (x * scale).exp() @ w


def only_detached(lib, x, w):
    return (x @ w).sin().detach()


def written_in_place(lib, x, w):
    y = x @ w
    y[0] *= 2
    return y.sigmoid_() * x


def nested(lib, x, w):
    return CHECKPOINT[lib](plain, lib, x.cos(), w, use_reentrant=False).exp()


def with_a_pass_inside(lib, x, w):
    x = x if x.requires_grad else x.clone().requires_grad_()
    return lib.autograd.grad(plain(lib, x, w).sum(), x, create_graph=True)[0].sin()


@pytest.mark.parametrize(
    "segment",
    [
        plain,
        detached_output,
        no_grad_part,
        only_detached,
        written_in_place,
        nested,
        with_a_pass_inside,
    ],
)
def test_results_and_two_orders_of_gradients_equal_pytorchs(segment):
    agree(
        lambda lib, x, w: CHECKPOINT[lib](segment, lib, x, w=w, use_reentrant=False),
        t(3, 4),
        t(4, 4),
    )


def trained_once(run):
    hr.manual_seed(3)
    nn = hr.nn
    blocks = [(nn.Linear(6, 6), nn.BatchNorm1d(6), nn.GELU(), nn.Dropout(0.5)) for _ in range(3)]
    model = nn.Sequential(*sum(blocks, ()))
    loss = run(model, hr.randn(8, 6)).float().square().sum()
    hr.rand(3)
    loss.backward()
    return [loss, *(p.grad for p in model.parameters()), hr.rand(2)]


@pytest.mark.parametrize("segments", [1, 2, 5, 12])
def test_the_second_run_has_the_same_draws_and_leaves_the_generator_alone(segments):
    wanted = [to_torch(x.detach()) for x in trained_once(lambda model, x: model(x))]
    found = trained_once(lambda model, x: checkpoint_sequential(model, segments, x, True))
    assert_same(found, wanted, tol=0)
    other = trained_once(lambda model, x: checkpoint(model, x, preserve_rng_state=False))
    assert not torch.equal(to_torch(other[1]), wanted[1])


def test_the_second_run_has_the_same_autocast():
    cast = hr.autocast("cpu", dtype=hr.bfloat16)
    wanted = [to_torch(x.detach()) for x in trained_once(cast(lambda model, x: model(x)))]
    assert_same(trained_once(cast(checkpoint)), wanted, tol=0)


def test_what_the_segment_saved_is_freed_and_it_runs_again_only_once():
    arrays = []

    def segment(x):
        array = np.full(3, 2.0, dtype=np.float32)
        arrays.append(weakref.ref(array))
        return (x * hr.from_numpy(array)).sin().exp()

    x = hr.ones(3, requires_grad=True)
    kept = segment(x)
    y = checkpoint(segment, x)
    assert [array() is not None for array in arrays] == [True, False]
    y.sum().backward()
    assert [array() is not None for array in arrays] == [True, False, False]
    assert hr.equal(x.grad, hr.autograd.grad(kept.sum(), x)[0])


def test_a_graph_that_is_dropped_frees_its_segment_without_the_collector():
    layer = hr.nn.Linear(2, 2)
    y, alive = checkpoint(layer, hr.ones(2)), weakref.ref(layer)
    gc.disable()
    try:
        del layer, y
        assert alive() is None
    finally:
        gc.enable()


def test_a_segment_that_cannot_be_repeated_is_an_error_and_not_a_wrong_gradient():
    x, w = hr.ones(3, requires_grad=True), hr.ones(3, requires_grad=True)
    with pytest.raises(hr.Error, match="input 0 has been modified"):
        checkpoint(hr.Tensor.sigmoid_, x * 2)
    y = checkpoint(lambda x: x * w, x)
    with hr.no_grad():
        w += 1
    with pytest.raises(hr.Error, match="modified by an inplace operation"):
        y.sum().backward()
    for second, message in (
        (lambda x: x + 1, "saved 1 tensors"),
        (lambda x: x[1:].sin(), r"now.*\[2\]"),
    ):
        runs = iter([hr.sin, second])
        with pytest.raises(hr.Error, match=message):
            checkpoint(lambda x, runs=runs: next(runs)(x), x).sum().backward()
    with pytest.raises(ValueError, match="1 steps cannot be cut into 2 segments"):
        checkpoint_sequential([hr.sin], 2, x)


def test_an_output_that_its_segment_saved_may_be_written_to():
    x = hr.tensor([0.0, 1.0], requires_grad=True)
    checkpoint(hr.exp, x).mul_(2).sum().backward()
    assert x.grad.tolist() == pytest.approx([2, 2 * 2.718281828])

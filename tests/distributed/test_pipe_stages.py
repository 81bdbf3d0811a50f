"""Pipe gives what PyTorch gives for the plain model, and its stages work at once."""

import gc
import itertools
import threading
import weakref

import hypothesis
import pytest
import torch
from hypothesis import strategies as st

import headrace as hr
from headrace import nn
from headrace.distributed.pipeline.sync import NoChunk, Pipe, partition_model
from headrace.distributed.pipeline.sync.skip import Namespace, pop, skippable, stash
from support import parallel_models as models

MODES = ["always", "except_last", "never"]


class Calls(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def pipe_of(model, balance, *arguments):
    return Pipe(partition_model(model, balance, ["cpu"] * len(balance)), *arguments)


@hypothesis.settings(max_examples=25)
@hypothesis.given(st.sets(st.integers(1, 8)), st.integers(1, 14), st.sampled_from(MODES))
def test_any_cut_trains_as_the_plain_model_does(cuts, chunks, mode):
    ends = [0, *sorted(cuts), 9]
    balance = [b - a for a, b in itertools.pairwise(ends)]
    model = models.convolutional(hr)
    pipe = pipe_of(model, balance, chunks, mode)
    assert (list(pipe), len(pipe), pipe[-2]) == (list(model), 9, model[-2])
    expected = models.train(torch, models.convolutional(torch), 2)
    models.assert_close(models.train(hr, pipe, 2), expected)


@pytest.mark.parametrize("mode", MODES)
def test_grad_hooks_and_a_second_pass_work_as_on_the_plain_model(mode):
    results = []
    for lib in (hr, torch):
        model = models.convolutional(lib)
        model[0].weight.register_hook(lambda gradient: gradient.clamp(-0.5, 0.5) * 2)
        model[3].requires_grad_(False)
        images = models.batch(lib, 0)[0].requires_grad_()
        loss = (Pipe(model, 4, mode) if lib is hr else model)(images).square().sum()
        (of_input,) = lib.autograd.grad(loss, images, retain_graph=True)
        assert model[0].weight.grad is None
        loss.backward()
        results.append([of_input.numpy(), *models.gradients(model)])
        with pytest.raises(RuntimeError, match="second time"):
            loss.backward()
    models.assert_close(*results)


def test_stages_overlap_in_both_passes():
    # Stage 0 on one micro-batch and stage 1 on another can pass only if they are there at once.
    barrier, met = threading.Barrier(2, timeout=60), []

    def meeting(forward_on, backward_on):
        def layer(x):
            def meet(due, name):
                if int(x.item()) == due:
                    barrier.wait()
                    met.append(name)

            meet(forward_on, "forward")
            y = x * 1
            y.register_hook(lambda _: meet(backward_on, "backward"))
            return y

        return Calls(layer)

    pipe = Pipe(nn.Sequential(meeting(1, 1), meeting(0, 0)), 2, "never")
    pipe(hr.tensor([0.0, 1.0], requires_grad=True)).sum().backward()
    assert met == ["forward", "forward", "backward", "backward"]


@pytest.mark.parametrize(("mode", "again"), [("always", 4), ("except_last", 3), ("never", 0)])
def test_recomputation_repeats_the_draws_and_counts_no_batch_twice(mode, again):
    calls, norm = [], nn.BatchNorm1d(50, affine=False)
    counted = Calls(lambda x: calls.append(norm(x)) or x * x)
    counted.norm = norm
    pipe = Pipe(nn.Sequential(nn.Dropout(), nn.Dropout(), counted), 4, mode)
    outputs = []
    for _ in range(2):
        hr.manual_seed(0)
        x = hr.ones(8, 50, requires_grad=True)
        outputs.append(pipe(x))
        outputs[-1].sum().backward()
        assert hr.equal(x.grad, 2 * outputs[-1])
    assert hr.equal(*outputs)
    assert 0.1 < (outputs[0] == 16).float().mean().item() < 0.4
    assert not hr.equal(outputs[0][:2], outputs[0][2:4])
    assert (len(calls), norm.num_batches_tracked.item()) == (2 * (4 + again), 8)


def test_recomputation_repeats_the_dropout_of_attention():
    layers = nn.Sequential(
        *[nn.TransformerEncoderLayer(8, 2, 16, 0.5, batch_first=True) for _ in "ab"]
    )
    x, found = hr.randn(4, 5, 8), []
    for mode in ("never", "always"):
        hr.manual_seed(0)
        layers.zero_grad()
        (Pipe(layers, 2, mode)(x) * x).sum().backward()
        found.append(models.gradients(layers))
    models.assert_close(*found, tolerance=1e-5)


@skippable(stash=["across"])
class Down(nn.Linear):
    def forward(self, x):
        yield stash("across", x)
        return super().forward(x).tanh()


@skippable(pop=["across"])
class Up(nn.Linear):
    def forward(self, x):
        return super().forward(x) * (yield pop("across"))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("balance", [None, [5], [1, 3, 1], [2, 1, 2], [1] * 5])
def test_skip_connections_cross_stages(balance, mode):
    outer, inner = Namespace(), Namespace()
    layers = [Down(5, 5).isolate(outer), Down(5, 5).isolate(inner), nn.Linear(5, 5)]
    model = nn.Sequential(*layers, Up(5, 5).isolate(inner), Up(5, 5).isolate(outer))
    models.seeded(hr, model)
    x = models.batch(hr, 0)[0].requires_grad_()
    (pipe_of(model, balance, 3, mode) if balance else model)(x).sum().backward()

    plain = models.seeded(torch, torch.nn.Sequential(*[torch.nn.Linear(5, 5) for _ in range(5)]))
    given = models.batch(torch, 0)[0].requires_grad_()
    below = plain[0](given).tanh()
    (plain[4](plain[3](plain[2](plain[1](below).tanh())) * below) * given).sum().backward()
    expected = [given.grad.numpy(), *models.gradients(plain)]
    models.assert_close([x.grad.numpy(), *models.gradients(model)], expected)


def test_several_values_pass_between_stages():
    first = Calls(lambda x, whole, word: (x + whole.sum(), x.long(), word))
    second = Calls(lambda x, labels, word: {"x": x, "sum": labels.sum(), "word": word})
    x = hr.arange(5.0, requires_grad=True)
    whole = hr.ones(7, requires_grad=True)
    result = Pipe(nn.Sequential(first, second), 2)(x, NoChunk(whole), "kept")
    assert result["x"].tolist() == [7, 8, 9, 10, 11]
    assert (result["sum"].tolist(), result["word"]) == ([3, 7], "kept")
    result["x"].sum().backward()
    assert (x.grad.tolist(), whole.grad.tolist()) == ([1] * 5, [5] * 7)


def test_stages_follow_the_callers_modes():
    pipe = Pipe(nn.Sequential(nn.Linear(2, 2), nn.Linear(2, 2)), 2)
    with hr.no_grad(), hr.autocast("cpu"):
        result = pipe(hr.ones(4, 2))
    assert (result.requires_grad, result.dtype) == (False, hr.bfloat16)


def test_a_stages_error_comes_out_and_the_pipe_is_freed():
    pipe = Pipe(nn.Sequential(nn.Linear(1, 1), Calls(lambda x: x / len(x[1])), nn.Tanh()), 3)
    with pytest.raises(IndexError):
        pipe(hr.ones(5, 1))
    result = pipe(hr.ones(6, 1))
    weak = weakref.ref(pipe)
    del pipe, result
    gc.collect()
    assert weak() is None


def test_a_gradient_that_could_not_reach_the_first_stage_is_refused():
    leaked = []
    pipe = Pipe(nn.Sequential(nn.Linear(1, 1), Calls(lambda x: leaked.append(x * 2) or x)))
    pipe(hr.ones(1, 1))
    with pytest.raises(RuntimeError, match="inside a Pipe"):
        leaked[0].sum().backward()


ONE = nn.Sequential(nn.Linear(2, 2))


@pytest.mark.parametrize(
    ("make", "kind", "words"),
    [
        (lambda: Pipe(nn.Linear(2, 2)), TypeError, "Sequential"),
        (lambda: Pipe(nn.Sequential()), ValueError, "one layer"),
        (lambda: Pipe(ONE, 0), ValueError, "chunks"),
        (lambda: Pipe(ONE, 2, "often"), ValueError, "checkpoint"),
        (lambda: Pipe(ONE)(3), TypeError, "needs a tensor"),
        (lambda: Pipe(ONE)(hr.ones(2), hr.ones(3)), ValueError, "NoChunk"),
        (lambda: Pipe(ONE)(hr.ones(1, 2)).sum().backward(create_graph=True), RuntimeError, "first"),
        (lambda: partition_model(ONE, [2], ["cpu"]), ValueError, "balance"),
        (lambda: partition_model(ONE, [1], []), IndexError, "devices"),
        (lambda: Pipe(nn.Sequential(Down(1, 1))), TypeError, "never popped"),
        (lambda: Pipe(nn.Sequential(Up(1, 1), Down(1, 1))), TypeError, "before it is stashed"),
        (lambda: Pipe(nn.Sequential(Down(1, 1), Down(1, 1), Up(1, 1))), TypeError, "two layers"),
        (lambda: Up(1, 1)(hr.ones(1)), RuntimeError, "not stashed"),
    ],
)
def test_bad_input_is_refused(make, kind, words):
    with pytest.raises(kind, match=words):
        make()

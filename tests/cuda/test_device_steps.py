"""Optimiser steps and the scaling of gradients on a GPU, against PyTorch's on the CPU."""

import math

import pytest
import torch

import headrace as hr
from headrace._ops import private
from support.on_device import to_device
from support.operators import assert_same, to_headrace

OPTIMIZERS = [
    ("SGD", {}),
    ("SGD", {"momentum": 0.9, "dampening": 0.2, "weight_decay": 0.1}),
    ("SGD", {"momentum": 0.9, "nesterov": True, "maximize": True}),
    ("Adam", {"weight_decay": 0.1}),
    ("AdamW", {"amsgrad": True}),
    ("RMSprop", {}),
    ("RMSprop", {"momentum": 0.5, "centered": True}),
]


def parameters(place=to_device):
    """More than a launch holds, of several chunks, off their alignment, with gaps, and complex."""
    torch.manual_seed(0)
    theirs = [torch.randn(i % 7) for i in range(100)]
    theirs += [torch.randn(9001), torch.randn(4200)[1:], torch.randn(6, 8)[:, ::2]]
    theirs += [torch.randn(5, 3, dtype=torch.float64).T, torch.randn(7, dtype=torch.complex64)]
    return [place(x).requires_grad_() for x in theirs], [x.requires_grad_() for x in theirs]


def give_gradients(ours, theirs, skipped=None):
    for i, (a, b) in enumerate(zip(ours, theirs, strict=True)):
        b.grad = None if i == skipped else torch.randn_like(b)
        a.grad = None if i == skipped else to_headrace(b.grad).to(a.device, copy=True)


def assert_all_same(ours, theirs, tol=None):
    for a, b in zip(ours, theirs, strict=True):
        assert_same(a.detach().cpu(), b.detach(), tol=tol)


def train(name, options, ours, theirs):
    pair = [
        getattr(lib.optim, name)(group, lr=0.05, **options)
        for lib, group in ((hr, ours), (torch, theirs))
    ]
    for step in range(3):
        # One parameter is a step behind the others.
        give_gradients(ours, theirs, skipped=3 if step == 0 else None)
        for optimizer in pair:
            optimizer.step()


@pytest.mark.parametrize(("name", "options"), OPTIMIZERS)
def test_steps_are_those_of_pytorch(name, options):
    ours, theirs = parameters()
    train(name, options, ours, theirs)
    assert_all_same(ours, theirs)


def test_16_bit_parameters_are_trained():
    theirs = [torch.linspace(-1, 1, 37).bfloat16().requires_grad_()]
    ours = [to_device(theirs[0]).requires_grad_()]
    train("SGD", {"momentum": 0.5}, ours, theirs)
    assert_all_same(ours, theirs)


def test_one_group_may_span_devices():
    last = f"cuda:{hr.cuda.device_count() - 1}"
    devices = iter(["cpu", "cuda:0", last] * 40)
    ours, theirs = parameters(lambda x: to_headrace(x).to(next(devices), copy=True))
    train("Adam", {}, ours, theirs)
    hr.nn.utils.clip_grad_norm_(ours, 2.0)
    torch.nn.utils.clip_grad_norm_(theirs, 2.0)
    assert_all_same(ours, theirs)
    assert_all_same([x.grad for x in ours], [x.grad for x in theirs], tol=1e-5)


def test_a_step_and_clipping_do_not_wait_for_the_device(simulator):
    ours, theirs = parameters()
    give_gradients(ours, theirs)
    optimizer = hr.optim.Adam(ours)
    waits = simulator.calls("cudaStreamSynchronize")
    hr.nn.utils.clip_grad_norm_(ours, 1.0)
    optimizer.step()
    assert simulator.calls("cudaStreamSynchronize") == waits
    ours[1].item()
    assert simulator.calls("cudaStreamSynchronize") > waits


@pytest.mark.parametrize("limit", [0.5, 1e6])
def test_gradients_are_clipped_as_by_pytorch(limit):
    ours, theirs = parameters()
    give_gradients(ours, theirs)
    norm = hr.nn.utils.clip_grad_norm_(ours, limit)
    assert norm.is_cuda
    assert norm.item() == pytest.approx(torch.nn.utils.clip_grad_norm_(theirs, limit).item(), 1e-5)
    assert_all_same([x.grad for x in ours], [x.grad for x in theirs], tol=1e-5)


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("flawed", [None, 0, 1, 2])
@pytest.mark.parametrize("flaw", [math.inf, math.nan])
def test_unscaling_notices_one_element_that_is_not_finite(device, flawed, flaw):
    grads = [hr.full((n,), 8.0, device=device) for n in (5000, 3, 10)]
    grads[1:] = grads[1].half(), grads[2][::2]
    if flawed is not None:
        grads[flawed][-1:].fill_(flaw)
    found = hr.zeros((), device=device)
    private._unscale(grads, found, hr.tensor(0.25))
    assert found.item() == (flawed is not None)
    assert all(set(grad[:-1].tolist()) == {2} for grad in grads)

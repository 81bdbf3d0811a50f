"""Autocast and loss scaling on a GPU. The dtypes are those that PyTorch documents for CUDA."""

import copy

import pytest

import headrace as hr
from headrace import nn
from headrace.nn import functional as F


def test_autocast_gives_each_operator_its_precision():
    x = hr.full((4, 4), 3.0).cuda()
    with hr.autocast("cuda"):
        assert hr.is_autocast_enabled() and not hr.is_autocast_enabled("cpu")
        low = x @ x
        halves = [low, F.linear(x, x), x.mv(x[0]), low + low, low.relu(), low.mean()]
        singles = [low.exp(), low**4, low.sum(), low.softmax(1), F.layer_norm(low, [4]), low + x]
        singles += [F.mse_loss(low, x), x.cpu() @ x.cpu()]
        with hr.cuda.amp.autocast(dtype=hr.bfloat16):
            assert (x @ x).dtype == hr.bfloat16
        with hr.autocast("cuda", enabled=False), hr.autocast("cpu"):
            singles.append(x @ x)
    assert [it.dtype for it in halves] == [hr.float16] * len(halves)
    assert [it.dtype for it in singles] == [hr.float32] * len(singles)
    assert singles[1][0, 0].item() == 36**4 and (x @ x).dtype == hr.float32


def test_scaling_saves_gradients_that_float16_would_lose():
    hr.manual_seed(0)
    x, exact = hr.randn(8, 4), nn.Linear(4, 2)

    def gradient(model, scaler):
        optimizer = hr.optim.SGD(model.parameters(), 1.0)
        with hr.autocast("cuda"):
            loss = model(x.to(model.weight.device)).sum() * 1e-8
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        return model.weight.grad.cpu()

    expected = gradient(copy.deepcopy(exact), hr.GradScaler(enabled=False))
    assert not gradient(copy.deepcopy(exact).cuda(), hr.GradScaler(enabled=False)).any()
    assert hr.allclose(gradient(exact.cuda(), hr.GradScaler()), expected, rtol=0.02, atol=1e-10)


@pytest.mark.parametrize("bad", [float("inf"), float("nan")])
def test_a_step_is_left_out_if_a_gradient_on_any_device_overflows(bad):
    places = ["cpu", "cuda:0", f"cuda:{hr.cuda.device_count() - 1}"]
    parameters = [hr.zeros(3).to(place).requires_grad_() for place in places]
    optimizer, scaler = hr.optim.SGD(parameters, 1.0), hr.cuda.amp.GradScaler(init_scale=16)
    for spoilt in (0, 1, 2, None):
        for i, parameter in enumerate(parameters):
            parameter.grad = hr.tensor([2, bad if i == spoilt else 2, 2.0]).to(parameter.device)
        scaler.step(optimizer)
        scaler.update()
    assert scaler.get_scale() == 2 and [it.tolist() for it in parameters] == [[-1] * 3] * 3


@pytest.mark.long
def test_layers_under_autocast_have_nearly_the_cpus_gradients():
    hr.manual_seed(0)
    model = nn.Sequential(
        *(nn.Conv2d(2, 4, 3), nn.BatchNorm2d(4), nn.GELU(), nn.GroupNorm(2, 4), nn.AvgPool2d(2)),
        *(nn.Flatten(2), nn.TransformerEncoderLayer(4, 2, 8, 0.0, "gelu", batch_first=True)),
        *(nn.Flatten(), nn.Linear(16, 3)),
    )
    x, y, there = hr.randn(4, 2, 6, 6), hr.tensor([0, 1, 2, 1]), copy.deepcopy(model).cuda()
    F.cross_entropy(model(x), y).backward()
    with hr.autocast("cuda"):
        scores = there(x.cuda())
        loss = F.cross_entropy(scores, y.cuda())
    loss.backward()
    assert (scores.dtype, loss.dtype) == (hr.float16, hr.float32)
    for found, expected in zip(there.parameters(), model.parameters()):
        assert hr.allclose(found.grad.cpu(), expected.grad, rtol=0.02, atol=0.005)

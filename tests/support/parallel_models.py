"""Models and batches that are the same in headrace and PyTorch. `lib` is either."""

import numpy as np


def seeded(lib, model, seed=0):
    draws = np.random.default_rng(seed)
    with lib.no_grad():
        for parameter in model.double().parameters():
            parameter.copy_(lib.from_numpy(draws.normal(0, 0.3, tuple(parameter.shape))))
    return model


def convolutional(lib, seed=0):
    nn = lib.nn
    layers = [nn.Conv2d(2, 4, 3), nn.Tanh(), nn.Flatten(), nn.Linear(36, 40), nn.ReLU(inplace=True)]
    layers += [nn.Linear(40, 40), nn.Tanh(), nn.Linear(40, 40), nn.Linear(40, 3)]
    layers[7].weight = layers[5].weight
    return seeded(lib, nn.Sequential(*layers), seed)


def branches(lib):
    class Branches(lib.nn.Module):
        def __init__(self):
            super().__init__()
            self.arms = lib.nn.ModuleList([lib.nn.Linear(50, 3) for _ in range(3)])

        def forward(self, x, arm):
            flat = x.flatten(1)
            return {"scores": flat[:, :3] * 2 if arm is None else self.arms[arm](flat)}

    return seeded(lib, Branches())


def batch(lib, step, rank=0, world=1):
    draws = np.random.default_rng(100 + step)
    images, labels = draws.normal(size=(12, 2, 5, 5)), draws.integers(3, size=12)
    return lib.from_numpy(images[rank::world].copy()), lib.from_numpy(labels[rank::world].copy())


def loss(lib, model, step, rank=0, world=1):
    images, labels = batch(lib, step, rank, world)
    scores = model(images)
    return lib.nn.functional.cross_entropy(scores, labels.to(scores.device))


def gradients(model):
    return [None if p.grad is None else p.grad.cpu().numpy().copy() for p in model.parameters()]


def train(lib, model, steps, rank=0, world=1, set_to_none=True):
    """The gradients of each step."""
    optimizer = lib.optim.SGD(model.parameters(), 0.1, momentum=0.9)
    seen = []
    for step in range(steps):
        optimizer.zero_grad(set_to_none)
        loss(lib, model, step, rank, world).backward()
        seen += gradients(model)
        optimizer.step()
    return seen


def penalized(lib, model, step, rank=0, world=1):
    """The clipped gradients of a loss that holds a derivative."""
    images = batch(lib, step, rank, world)[0].requires_grad_()
    scores = model(images)
    (slope,) = lib.autograd.grad(scores.sum(), images, create_graph=True)
    model.zero_grad()
    (scores.mean() + slope.square().mean()).backward()
    lib.nn.utils.clip_grad_norm_(model.parameters(), 0.1)
    return gradients(model)


def assert_close(found, expected, tolerance=1e-10):
    assert [each is None for each in found] == [each is None for each in expected]
    for ours, theirs in zip(found, expected, strict=True):
        if theirs is not None:
            np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)

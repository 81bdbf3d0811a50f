"""Random programs of views and in-place writes give PyTorch's values and gradients."""

import random

import numpy as np
import pytest
import torch

import headrace as hr


def random_view(t, rng):
    dim = rng.randrange(t.dim()) if t.dim() else None
    choices = [lambda: t.unsqueeze(0), lambda: t[...]]
    if dim is not None:
        start = rng.randrange(t.shape[dim])
        other, step = rng.randrange(t.dim()), rng.choice([1, 1, 2])
        choices += [
            lambda: t.select(dim, start),
            lambda: t[(slice(None),) * dim + (slice(start, None, step),)],
            lambda: t.narrow(dim, 0, start + 1),
            lambda: t.transpose(dim, other),
            lambda: t.unfold(dim, 1, step),
        ]
        if other != dim:
            choices.append(lambda: t.diagonal(0, dim, other))
    if t.is_contiguous():
        choices.append(lambda: t.view(-1))
    if t.is_complex():
        choices += [lambda: t.real, lambda: t.imag]
    return rng.choice(choices)()


def random_write(t, source, rng):
    # Until it is asked, PyTorch takes a view for a leaf if its base got a history later.
    assert t.requires_grad == (t.grad_fn is not None)
    # A new tensor, since PyTorch refuses some operands that overlap.
    value = source.sum() * 0.125
    value = value if t.is_complex() or not value.is_complex() else value.real + value.imag
    rng.choice(
        [
            lambda: t.add_(value),
            lambda: t.mul_(value),
            lambda: t.mul_(0.5),
            lambda: t.copy_(value),
            lambda: t.fill_(0.25),
            lambda: t.sin_(),
            lambda: t.neg_(),
            lambda: t.__setitem__(..., t * 0.5 + value),
            lambda: t.addcmul_(t.clone(), value, value=0.5),
        ]
    )()


def run(lib, seed):
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    arrays = [numbers.uniform(-1, 1, shape) for shape in [(3, 4), (2, 3, 2)]]
    if seed % 3 == 0:
        arrays[1] = arrays[1] + 1j * numbers.uniform(-1, 1, (2, 3, 2))
    leaves = [lib.from_numpy(array).requires_grad_() for array in arrays]
    pool = [leaves[0].t() * 1, leaves[1] * 1, lib.ones(2, 3, dtype=lib.float64)]
    loss = 0
    for _ in range(14):
        t = rng.choice(pool)
        action = rng.random()
        if action < 0.5:
            pool.append(random_view(t, rng))
        elif action < 0.9:
            random_write(t, rng.choice(pool), rng)
        else:
            loss = loss + weighed(lib, t.clone(), numbers)
    for t in pool:
        loss = loss + weighed(lib, t, numbers)
    first = lib.autograd.grad(loss, leaves, create_graph=True)
    loss = sum(weighed(lib, g, numbers) for g in first) + sum(
        weighed(lib, x, numbers) for x in leaves
    )
    second = lib.autograd.grad(loss, leaves)
    flags = [np.array(t.requires_grad) for t in pool]
    return flags + [(t.detach() + 0).numpy() for t in [*pool, *first, *second]]


def weighed(lib, t, numbers):
    t = t.real * 2 + t.imag if t.is_complex() else t
    return (t * t * lib.from_numpy(np.array(numbers.uniform(-1, 1, tuple(t.shape))))).sum()


@pytest.mark.parametrize(
    "seeds", [range(300), pytest.param(range(300, 6000), marks=pytest.mark.long)]
)
def test_random_programs_of_views_and_writes(seeds):
    for seed in seeds:
        for ours, theirs in zip(run(hr, seed), run(torch, seed), strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-7, atol=1e-9, err_msg=f"seed {seed}")

"""One seed draws the same numbers on a GPU as on the CPU, whose distributions have their tests."""

import pytest

import headrace as hr
from headrace import distributions
from support.on_device import assert_as_on_cpu, factories_on_device

COUNT = 1027


def shares():
    return hr.linspace(0.01, 0.99, COUNT)


def doubles():
    return hr.empty(COUNT, dtype=hr.float64)


EXACT = {
    "rand": lambda: hr.rand(COUNT),
    "rand of float64": lambda: doubles().uniform_(-3, 7.1),
    "rand of float16": lambda: hr.rand(COUNT, dtype=hr.float16),
    "rand at an odd address": lambda: hr.zeros(COUNT)[1:].uniform_(),
    "rand with gaps": lambda: hr.zeros(9, 8)[:, ::2].uniform_(),
    "randn": lambda: hr.empty(COUNT).normal_(0.3, 1.7),
    "randint": lambda: hr.randint(-5, 90, (COUNT,)),
    "randint that often draws again": lambda: hr.randint(-(2**62), 2**62 + 9, (COUNT,)),
    "randint of every int64": lambda: hr.empty(COUNT, dtype=hr.int64).random_(-(2**63), None),
    "bernoulli": lambda: [hr.empty(COUNT).bernoulli_(p) for p in (0, 0.3, 1)],
    "bernoulli of a tensor": lambda: hr.bernoulli(shares()),
    "randperm": lambda: [hr.randperm(n) for n in (0, 1, 2, 3, 17, COUNT)],
    "poisson": lambda: hr.poisson(shares() * 40),
    "geometric": lambda: doubles().geometric_(0.2),
    "multinomial": lambda: [hr.multinomial(shares(), 30, again) for again in (True, False)],
    "counts": lambda: distributions.Multinomial(900, shares()[:70].view(2, 35)).sample((3,)),
}
CLOSE = {
    "randn": lambda: doubles().normal_(1, 2),
    "complex randn": lambda: hr.randn(COUNT, dtype=hr.complex64),
    "normal of tensors": lambda: hr.normal(shares(), shares()),
    "log_normal": lambda: hr.empty(COUNT).log_normal_(0, 1),
    "exponential": lambda: doubles().exponential_(3),
    "cauchy": lambda: doubles().cauchy_(),
}


def both(draw):
    hr.manual_seed(5)
    with factories_on_device():
        found = draw()
    hr.manual_seed(5)
    return found, draw()


@pytest.mark.parametrize("name", EXACT)
def test_the_bits_are_those_of_the_cpu(name):
    assert_as_on_cpu(*both(EXACT[name]), tol=0)


@pytest.mark.parametrize("name", CLOSE)
def test_the_values_are_those_of_the_cpu(name):
    assert_as_on_cpu(*both(CLOSE[name]))


@pytest.mark.parametrize("family", ["Gamma", "Dirichlet"])
def test_a_draw_of_gamma_numbers_has_the_gradient_that_the_cpu_finds(family):
    def draw():
        a = hr.linspace(-3, 7, 60, dtype=hr.float64).exp().view(20, 3).requires_grad_()
        law = distributions.Gamma(a, a * 0 + 1) if family == "Gamma" else distributions.Dirichlet(a)
        sample = law.rsample()
        return sample, hr.autograd.grad(sample[:, 0].sum(), a)[0]

    assert_as_on_cpu(*both(draw), tol=1e-8)

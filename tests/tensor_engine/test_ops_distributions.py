"""Densities, moments and divergences, with their gradients, against PyTorch and SciPy."""

import itertools
import math

import numpy as np
import pytest
import torch

import headrace as hr
from support.operators import agree, assert_same, case, indices, t, table, to_headrace

BOTH = ("float32", "float64")


def positive(*shape, **options):
    return t(*shape, low=0.2, high=4, **options)


def unit(*shape, **options):
    return t(*shape, low=0.05, high=0.95, **options)


EDGES = [0.0, 1e-30, 1.0, 1e30, math.inf, -1.0]
CASES = [
    each
    for name in ("igamma", "igammac")
    for each in (
        case(name, positive(3, 7, grad=False), positive(7), dtypes=BOTH),
        case(name, t(9, low=20, high=300, grad=False), t(9, low=20, high=300), dtypes=("float64",)),
        case(name, t(6, 1, values=EDGES), t(values=EDGES), dtypes=BOTH, gradients=0),
        case(name, positive(0, 2), positive(2), dtypes=BOTH, gradients=0),
    )
]
test_operator = table(CASES)


def covariance(lib, a):
    return a @ a.mT + lib.eye(a.shape[-1], dtype=a.dtype)


def lower(lib, a):
    return a.tril(-1) + lib.diag_embed(a.diagonal(0, -2, -1).exp())


def by(kind, *names, prepare=lambda lib, *given: given):
    def make(lib, *given):
        return getattr(lib.distributions, kind)(**dict(zip(names, prepare(lib, *given))))

    return make


def gaussian(form, matrix):
    return by("MultivariateNormal", "loc", form, prepare=lambda lib, m, a: (m, matrix(lib, a)))


def multinomial(form):
    return by("Multinomial", form, "total_count", prepare=lambda lib, x: (x, 6))


def diagonal(lib, loc, scale):
    return lib.distributions.Independent(lib.distributions.Normal(loc, scale), 1)


FLAGS = t(2, 1, 3, values=[0.0, 1, 1, 0, 0, 1], grad=False)
COUNTS = t(2, 1, 3, values=[1.0, 0, 5, 2, 2, 2], grad=False)
SHARES = t(2, 1, 3, values=[0.125, 0.25, 0.625, 0.5, 0.25, 0.25])

# How to make it, its parameters, and values of its support that broadcast with them.
FAMILIES = {
    "Normal": (by("Normal", "loc", "scale"), [t(2, 1), positive(3)], t(4, 1, 1)),
    "Uniform": (by("Uniform", "low", "high"), [t(2, 1, high=0), t(3, low=1)], unit(4, 1, 1)),
    "Exponential": (by("Exponential", "rate"), [positive(2, 3, layout="gaps")], positive(3)),
    "Gamma": (by("Gamma", "concentration", "rate"), [positive(2, 1), positive(3)], positive(3)),
    "Beta": (
        by("Beta", "concentration1", "concentration0"),
        [positive(2, 1), positive(3)],
        unit(4, 1, 1),
    ),
    "Dirichlet": (by("Dirichlet", "concentration"), [positive(4, 3)], SHARES),
    "Bernoulli probs": (by("Bernoulli", "probs"), [unit(2, 3)], FLAGS),
    "Bernoulli logits": (by("Bernoulli", "logits"), [t(2, 3, low=-9, high=9)], FLAGS),
    "Categorical probs": (by("Categorical", "probs"), [positive(2, 3, 5)], indices(5, 4, 1, 3)),
    "Categorical logits": (by("Categorical", "logits"), [t(3, 5)], indices(5, 4, 1)),
    "Multinomial probs": (multinomial("probs"), [positive(4, 3)], COUNTS),
    "Multinomial logits": (multinomial("logits"), [t(3)], COUNTS),
    "covariance": (gaussian("covariance_matrix", covariance), [t(2, 3), t(3, 3)], t(5, 1, 3)),
    "precision": (gaussian("precision_matrix", covariance), [t(3), t(3, 3, 3)], t(5, 1, 3)),
    "scale_tril": (gaussian("scale_tril", lower), [t(4, 1, 3), t(2, 1, 5, 3, 3)], t(6, 1, 1, 5, 3)),
    "Independent": (diagonal, [t(2, 3), positive(3)], t(4, 1, 3)),
}
ATTRIBUTES = ["mean", "mode", "variance", "stddev"]


def offered(calls):
    """The results of the calls that the distribution implements, and False for the others."""
    results = []
    for call in calls:
        try:
            results.append(call())
        except NotImplementedError:
            results.append(False)
    return results


@pytest.mark.parametrize("larger", [(), (2, 1)], ids=["plain", "expanded"])
@pytest.mark.parametrize("family", FAMILIES)
def test_densities_and_moments_agree_with_pytorch(family, larger):
    make, parameters, values = FAMILIES[family]

    def everything(lib, value, *given):
        d = make(lib, *given)
        d = d.expand((*larger, *[1] * 2, *d.batch_shape)) if larger else d
        names = [*ATTRIBUTES, *sorted(d.arg_constraints)]
        calls = [lambda name=name: getattr(d, name) for name in names]
        calls += [
            lambda: d.log_prob(value),
            d.enumerate_support,
            lambda: d.enumerate_support(False),
        ]
        facts = [d.has_rsample, d.has_enumerate_support, d.support.is_discrete, d.support.event_dim]
        return [*offered(calls), *facts, *d.batch_shape, -1, *d.event_shape, *d.sample((7,)).shape]

    agree(everything, values, *parameters, dtypes=BOTH, tol=1e-9, gradients=0)
    for name in ["mean", "variance", *["mode"] * (family != "Uniform")]:
        if not family.startswith("Categorical") and not larger:
            agree(lambda lib, *p, n=name: offered([lambda: getattr(make(lib, *p), n)]), *parameters)
    agree(lambda lib, x, *p: make(lib, *p).log_prob(x), values, *parameters)


@pytest.mark.parametrize("family", FAMILIES)
def test_entropy_agrees_with_pytorch(family):
    make, parameters, _ = FAMILIES[family]
    agree(lambda lib, *p: make(lib, *p).entropy(), *parameters, dtypes=BOTH)


@pytest.mark.parametrize("family", FAMILIES)
def test_cdf_and_icdf_agree_with_pytorch_or_are_missing_in_both(family):
    make, parameters, values = FAMILIES[family]
    agree(lambda lib, x, *p: offered([lambda: make(lib, *p).cdf(x)]), values, *parameters)
    agree(lambda lib, x, *p: offered([lambda: make(lib, *p).icdf(x)]), unit(3), *parameters)


def test_the_incomplete_gamma_functions_agree_with_scipy_at_any_scale():
    from scipy import special

    a = np.logspace(-8, 20, 57)[:, None]
    x = np.hstack([a * np.logspace(-3, 3, 13), np.abs(a + np.sqrt(a) * np.arange(-3, 4))])
    for name in ("gammainc", "gammaincc"):
        found = getattr(hr.special, name)(hr.tensor(a), hr.tensor(x)).numpy()
        np.testing.assert_allclose(found, getattr(special, name)(a, x), rtol=1e-8, atol=1e-290)
        assert getattr(hr.special, name)(hr.tensor(math.nan), hr.zeros(())).isnan()


@pytest.mark.parametrize("function", [hr.igamma, hr.igammac])
def test_the_incomplete_gamma_functions_have_a_gradient_for_their_order(function):
    a = hr.tensor([[0.01], [0.7], [5], [900]], dtype=hr.float64, requires_grad=True)
    x = hr.tensor([0.02, 1, 25, 870, 940], dtype=hr.float64, requires_grad=True)
    assert hr.autograd.gradcheck(function, (a, x), atol=1e-8, rtol=1e-5)
    (at_ends,) = hr.autograd.grad(function(a, hr.tensor([0, math.inf])).sum(), a)
    assert at_ends.abs().sum().item() == 0


OF_NUMBERS = ["Normal", "Uniform", "Exponential", "Gamma", "Beta"]
PAIRS = [
    *itertools.product(OF_NUMBERS, repeat=2),
    ("Bernoulli probs", "Bernoulli logits"),
    ("Bernoulli logits", "Bernoulli probs"),
    ("Categorical probs", "Categorical logits"),
    ("Dirichlet", "Dirichlet"),
    ("covariance", "covariance"),
    ("precision", "precision"),
    ("scale_tril", "scale_tril"),
    ("Independent", "Independent"),
]


@pytest.mark.parametrize(("first", "second"), PAIRS)
def test_divergences_agree_with_pytorch(first, second):
    (make_p, of_p, _), (make_q, of_q, _) = FAMILIES[first], FAMILIES[second]
    if first == "Uniform":
        # Some of these leave the other's support, and some do not.
        of_p = [t(2, 1, values=[0.25, -0.5]), t(3, values=[0.5, 0.875, 2.5])]

    def divergence(lib, p, q):
        found = lib.distributions.kl_divergence(make_p(lib, *p), make_q(lib, *q))
        return found, found.isinf()

    agree(divergence, of_p, of_q, dtypes=BOTH, gradients=0)
    if first == "Uniform":
        of_p = [t(2, 1, low=0.1, high=0.4), t(3, low=0.5, high=0.9)]
    agree(divergence, of_p, of_q)


def test_masked_logits_give_finite_entropies_divergences_and_gradients():
    from scipy import special, stats

    logits = hr.tensor([[0.5, -math.inf, 1.5], [-math.inf, 0, -math.inf]], requires_grad=True)
    masked = hr.distributions.Categorical(logits=logits)
    uniform = hr.distributions.Categorical(hr.ones(3))
    chances = special.softmax(logits.detach().numpy(), axis=1)
    entropy, divergence = masked.entropy(), hr.distributions.kl_divergence(masked, uniform)
    assert entropy.tolist() == pytest.approx(stats.entropy(chances, axis=1))
    assert divergence.tolist() == pytest.approx(stats.entropy(chances, np.ones(3), axis=1))
    (entropy + 2 * divergence).sum().backward()
    assert logits.grad.isfinite().all()
    assert hr.distributions.kl_divergence(uniform, masked).tolist() == [math.inf] * 2


def test_certain_outcomes_agree_with_pytorch():
    def certain(lib, p):
        d = lib.distributions
        coin, die = d.Bernoulli(p), d.Categorical(lib.stack([p, 1 - p], -1))
        counts = d.Multinomial(3, lib.stack([p, 1 - p], -1))
        found = [x.log_prob(x.enumerate_support()) for x in (coin, die)]
        found += [coin.entropy(), die.entropy(), counts.log_prob(counts.mean.round()), coin.mode]
        return [*found, d.kl_divergence(coin, d.Bernoulli(p.roll(1)))]

    agree(certain, t(values=[0.0, 1.0, 0.25]), dtypes=BOTH, gradients=0)


def test_the_entropy_of_many_trials_agrees_with_scipy():
    from scipy import stats

    chances = [0.5, 0.0, 0.125, 0.375]
    found = hr.distributions.Multinomial(3000, hr.tensor(chances)).entropy().item()
    assert found == pytest.approx(stats.multinomial(3000, [0.5, 0.125, 0.375]).entropy(), rel=1e-5)


CONSTRAINTS = [
    *(
        [
            "real",
            "real_vector",
            "boolean",
            "positive",
            "nonnegative",
            "unit_interval",
            "nonnegative_integer",
        ]
    ),
    *["nonnegative_integer", "positive_integer", "simplex", "one_hot", "square"],
    *["symmetric", "lower_triangular", "lower_cholesky", "positive_definite"],
    *[("greater_than", 1), ("greater_than_eq", 1), ("less_than", 1), ("multinomial", 1)],
    *[("interval", -1, 1), ("half_open_interval", -1, 1), ("integer_interval", 0, 1)],
]


@pytest.mark.parametrize("spec", CONSTRAINTS, ids=str)
def test_constraints_agree_with_pytorch(spec):
    entries = [0, 1, -1, 0.5, 2, math.nan]
    matrices = torch.tensor(list(itertools.product(entries, repeat=4))).reshape(-1, 2, 2)
    if spec == "positive_definite":
        # PyTorch looks no further unless the whole batch is symmetric. Rounding decides about a
        # singular matrix.
        matrices = matrices[(matrices == matrices.mT).all((1, 2))]
        matrices = matrices[matrices.det().abs() > 0.1]
    name, *bounds = [spec] if isinstance(spec, str) else spec
    ours, theirs = (getattr(lib.distributions.constraints, name) for lib in (hr, torch))
    if bounds:
        ours, theirs = ours(*bounds), theirs(*bounds)
    assert_same(ours.check(to_headrace(matrices)), theirs.check(matrices))
    assert (ours.event_dim, ours.is_discrete) == (theirs.event_dim, theirs.is_discrete)

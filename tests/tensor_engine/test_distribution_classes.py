"""Validation, shapes, copies and subclasses of distributions."""

import copy
import math
import pickle
import re

import pytest
import torch

import headrace as hr
from headrace import distributions as D
from headrace import tensor
from headrace.distributions import constraints

# Each takes positive numbers whose last dimension is 3.
MAKERS = [
    lambda x: D.Normal(x, 2),
    lambda x: D.Uniform(-1, x),
    D.Exponential,
    lambda x: D.Gamma(x, 2),
    lambda x: D.Beta(x, 2),
    D.Dirichlet,
    lambda x: D.Bernoulli(logits=x),
    D.Categorical,
    lambda x: D.Multinomial(4, x),
    lambda x: D.MultivariateNormal(x, hr.eye(3, dtype=x.dtype)),
    lambda x: D.Independent(D.Normal(x, 2), 1),
]

REFUSALS = {
    "Normal: scale must be greater than 0, but scale[1] is -0.1": (
        lambda: D.Normal(0, tensor([1, -0.1]))
    ),
    "Normal: loc must be a real number, but it is nan": lambda: D.Normal(math.nan, 1),
    "Normal: loc must be a headrace tensor or a number, not <class 'list'>": (
        lambda: D.Normal([0], 1)
    ),
    "low must be less than high, but low[0] is 2": lambda: D.Uniform(2, tensor([2.0])),
    "rate must be greater than 0": lambda: D.Exponential(0),
    "Gamma: concentration must": lambda: D.Gamma(0, 1),
    "Gamma: rate must": lambda: D.Gamma(1, -1),
    "concentration1 must": lambda: D.Beta(-1, 1),
    "concentration0 must": lambda: D.Beta(1, math.nan),
    "concentration[0, 1] is 0": lambda: D.Dirichlet(tensor([[1.0, 0]])),
    "concentration needs a last dimension": lambda: D.Dirichlet(tensor(1.0)),
    "probs must be from 0 to 1, but it is 1.5": lambda: D.Bernoulli(1.5),
    "either probs or logits": D.Bernoulli,
    "and not both": lambda: D.Categorical(hr.ones(2), hr.ones(2)),
    "probs must be at least 0, but probs[0] is -1": lambda: D.Categorical(-hr.ones(2)),
    "positive sum, but probs[1] is not": lambda: D.Categorical(tensor([[1.0, 0], [0, 0]])),
    "largest number is finite": lambda: D.Categorical(logits=hr.full((2,), -math.inf)),
    "probs needs a last dimension": lambda: D.Categorical(hr.ones(2, 0)),
    "total_count must be": lambda: D.Multinomial(-1, hr.ones(2)),
    "exactly one of": lambda: D.MultivariateNormal(hr.ones(2)),
    "loc and scale_tril must end": lambda: D.MultivariateNormal(hr.ones(2), scale_tril=hr.eye(3)),
    "covariance_matrix must be a symmetric, positive definite matrix, but covariance_matrix[1]": (
        lambda: D.MultivariateNormal(hr.ones(2), hr.stack([hr.eye(2), -hr.eye(2)]))
    ),
    "precision_matrix must be a symmetric": (
        lambda: D.MultivariateNormal(hr.ones(2), precision_matrix=hr.ones(2, 2).tril())
    ),
    "scale_tril must be a lower triangular": (
        lambda: D.MultivariateNormal(hr.ones(2), scale_tril=hr.ones(2, 2))
    ),
    "reinterpreted_batch_ndims is 2": lambda: D.Independent(D.Normal(hr.ones(2), 1), 2),
    "value must be a headrace tensor": lambda: D.Normal(0, 1).log_prob(0.5),
    "does not broadcast with the batch shape [2]": (
        lambda: D.Normal(hr.ones(2), 1).log_prob(hr.ones(3))
    ),
    "does not end in the event shape [2]": lambda: D.Dirichlet(hr.ones(2)).log_prob(hr.ones(1)),
    "add up to 1, but it is not": lambda: D.Dirichlet(hr.ones(2)).log_prob(hr.ones(2)),
    "value must be 0 or 1": lambda: D.Bernoulli(0.5).log_prob(tensor(0.5)),
    "an integer from 0 to 1, but value[1] is 2": (
        lambda: D.Categorical(hr.ones(2)).log_prob(tensor([0, 2]))
    ),
    "no more than 3": lambda: D.Multinomial(3, hr.ones(2)).log_prob(tensor([2.0, 2])),
    "value must be at least 0": lambda: D.Gamma(1, 1).cdf(tensor(-1.0)),
    "its upper bound, but value[0] is 2": lambda: D.Uniform(0, tensor([1.0, 3])).cdf(tensor(2.0)),
    "differ in their event shapes": (
        lambda: D.kl_divergence(D.Dirichlet(hr.ones(1)), D.Dirichlet(hr.ones(3)))
    ),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_bad_argument_is_named(message):
    with pytest.raises(ValueError, match=re.escape(message)):
        REFUSALS[message]()


def test_validation_can_be_turned_off_for_one_or_for_all():
    assert D.Uniform(0, 1, validate_args=False).log_prob(tensor(2.0)).item() == -math.inf
    D.Distribution.set_default_validate_args(False)
    try:
        assert D.Normal(0, -1).entropy().isnan()
        with pytest.raises(ValueError, match="scale"):
            D.Normal(0, -1, validate_args=True)
    finally:
        D.Distribution.set_default_validate_args(True)


def test_unvalidated_nonsense_gives_nan_or_an_error():
    bad = tensor([-1, math.nan, math.inf, 0], requires_grad=True)
    for d in (D.Gamma(bad, 1, False), D.Beta(bad, 1, False), D.Dirichlet(bad, False)):
        draws = d.rsample()
        draws.sum().backward()
        assert draws[:2].isnan().all()
    for d in (D.Multinomial(99, bad, None, False), D.Categorical(bad, None, False)):
        with pytest.raises(RuntimeError, match="must be finite"):
            d.sample()


@pytest.mark.parametrize("make", MAKERS)
def test_empty_huge_and_negative_shapes(make):
    for d, shape in ((make(hr.ones(0, 3)), (2,)), (make(hr.ones(2, 3)), (0, 4))):
        draws = d.sample(shape)
        assert draws.shape == (*shape, *d.batch_shape, *d.event_shape)
        assert d.log_prob(draws).shape == (*shape, *d.batch_shape)
        assert d.entropy().shape == d.batch_shape
    for shape in ((-1,), (2**40, 2**40)):
        with pytest.raises((RuntimeError, ValueError)):
            d.sample(shape)
    with pytest.raises(RuntimeError):
        d.expand((5, 7))
    with pytest.raises(TypeError, match="sample_shape must be a sequence"):
        d.sample(3)


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("dtype", [hr.float16, hr.bfloat16, hr.float32])
def test_its_own_draws_are_valid_values(make, dtype):
    d = make(tensor([0.05, 1, 30], dtype=dtype))
    densities = d.log_prob(d.sample((3000,)))
    assert densities.dtype == dtype
    assert densities.isfinite().all()


@pytest.mark.parametrize("make", MAKERS)
def test_a_copy_of_an_expanded_distribution_draws_the_same(make):
    small = make(tensor([0.5, 1, 3]))
    d = small.expand((2, *small.batch_shape))
    draws = []
    for each in (d, pickle.loads(pickle.dumps(d)), copy.deepcopy(d)):
        hr.manual_seed(1)
        draws.append(each.sample((4,)).tolist())
        assert type(each) is type(small)
        assert repr(each).startswith(type(small).__name__ + "(")
    assert draws[0] == draws[1] == draws[2]


def test_a_distribution_follows_its_parameters():
    loc = hr.zeros(2, requires_grad=True)
    d = D.Normal(loc, hr.ones(3, 1))
    for _ in range(2):
        loc.grad = None
        d.log_prob(tensor(3.0)).mean().backward()
        with hr.no_grad():
            loc += loc.grad
    assert d.mean.tolist() == [[2.25, 2.25]] * 3
    d.scale = 4
    assert d.variance.tolist() == [16, 16]
    coin = D.Bernoulli(0.9)
    coin.logits = tensor(0.0)
    assert repr(coin) == "Bernoulli(logits: 0.0)"
    assert coin.probs.item() == 0.5


class Rayleigh(D.Distribution):
    arg_constraints = {"scale": constraints.positive}
    support = constraints.nonnegative

    def __init__(self, scale):
        self.scale = scale
        super().__init__(scale.shape)

    def rsample(self, sample_shape=()):
        return self.scale * (-2 * hr.rand(self._extended_shape(sample_shape)).log()).sqrt()

    def log_prob(self, value):
        self._validate_sample(value)
        return (value / self.scale**2).log() - (value / self.scale) ** 2 / 2


def test_a_distribution_in_python_is_validated_and_composes():
    with pytest.raises(ValueError, match=r"Rayleigh: scale must be greater than 0, but scale\[0\]"):
        Rayleigh(hr.zeros(2))
    d = D.Independent(Rayleigh(hr.ones(2, requires_grad=True)), 1)
    assert d.log_prob(hr.ones(2)).item() == -1
    assert not d.sample((3,)).requires_grad
    assert d.support.check(tensor([[1, -1], [1, 1]])).tolist() == [False, True]
    with pytest.raises(ValueError, match="value must be at least 0"):
        d.log_prob(-hr.ones(2))
    with pytest.raises(NotImplementedError, match="Rayleigh has no entropy"):
        d.perplexity()


def test_the_nearest_registered_divergence_is_taken():
    class Narrow(D.Normal):
        pass

    class Local(Rayleigh):
        pass

    narrow, normal, local = Narrow(0, 1), D.Normal(2, 1), Local(hr.ones(()))
    assert D.kl_divergence(narrow, normal).item() == 2
    with pytest.raises(NotImplementedError, match="Local and Narrow"):
        D.kl_divergence(local, narrow)
    D.register_kl(Local, D.Distribution)(lambda p, q: tensor(7))
    D.register_kl(Narrow, D.Normal)(lambda p, q: tensor(8))
    pairs = [(local, narrow), (narrow, narrow), (normal, narrow)]
    assert [D.kl_divergence(*pair).item() for pair in pairs] == [7, 8, 2]
    with pytest.raises(TypeError, match="type_q"):
        D.register_kl(Narrow, int)


def test_a_number_is_a_value_only_without_validation():
    ours = D.Normal(hr.zeros(2, dtype=hr.float64), 2, validate_args=False)
    theirs = torch.distributions.Normal(torch.zeros(2).double(), 2, validate_args=False)
    assert ours.log_prob(0.1).tolist() == pytest.approx(theirs.log_prob(0.1).tolist(), rel=1e-14)
    assert ours.cdf(1).tolist() == pytest.approx(theirs.cdf(1).tolist(), rel=1e-14)
    with pytest.raises(ValueError, match="value must be a headrace tensor"):
        D.Normal(0, 1).log_prob(0.1)


def test_a_constraint_checks_a_number():
    assert constraints.positive.check(1e-60)
    assert not constraints.unit_interval.check(2)


def test_a_subclass_may_set_a_parameter_before_it_calls_init():
    class Unit(D.Normal):
        def __init__(self, loc):
            self.loc = loc
            super().__init__(loc, 1.0)

    assert Unit(hr.tensor([3.0])).mean.tolist() == [3]


def test_a_total_count_past_64_bits_is_named():
    with pytest.raises(ValueError, match="total_count"):
        D.Multinomial(2**70, hr.ones(2))

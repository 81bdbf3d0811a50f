"""Draws and their gradients, against SciPy's distributions."""

import math

import numpy as np
import pytest
from scipy import special, stats

import headrace as hr
from headrace import distributions as D

N = 20_000

# Every test is seeded, so this is how unlucky a seed may be.
LEVEL = 1e-4


@pytest.fixture(autouse=True)
def _seeded():
    hr.manual_seed(9)


def double(values, **options):
    return hr.tensor(values, dtype=hr.float64, **options)


def assert_follows(draws, cdf):
    assert stats.kstest(draws.double().numpy(), cdf).pvalue > LEVEL


def assert_counted(counts, chances):
    """Outcomes that are expected fewer than five times count as one."""
    expected = np.asarray(chances) * counts.sum()
    assert counts[expected == 0].sum() == 0
    rare = expected < 5
    seen, due = (np.append(x[~rare], x[rare].sum()) for x in (counts, expected))
    if np.count_nonzero(due) > 1:
        assert stats.chisquare(seen[due > 0], due[due > 0]).pvalue > LEVEL


@pytest.mark.parametrize(
    ("kind", "parameters", "reference"),
    [
        (D.Normal, (-3, 0.25), stats.norm(-3, 0.25)),
        (D.Uniform, (-2, 5), stats.uniform(-2, 7)),
        *[(D.Exponential, (r,), stats.expon(scale=1 / r)) for r in (1e-20, 2.5, 1e20)],
        *[(D.Gamma, (a, 3), stats.gamma(a, scale=1 / 3)) for a in (0.1, 0.999, 1, 2.5, 400, 1e7)],
        *[(D.Beta, p, stats.beta(*p)) for p in ((0.1, 0.6), (1, 1), (2, 7), (1e6, 3e6), (2, 1e9))],
    ],
)
@pytest.mark.parametrize("dtype", [hr.float32, hr.float64])
def test_continuous_draws_follow_their_distribution(kind, parameters, reference, dtype):
    draws = kind(*(hr.tensor(p, dtype=dtype) for p in parameters)).sample((N,))
    assert draws.dtype == dtype
    assert_follows(draws, reference.cdf)


def test_a_huge_concentration_gives_normal_draws():
    assert_follows((D.Gamma(double(1e20), 1).sample((N,)) - 1e20) / 1e10, stats.norm.cdf)


def test_a_tiny_concentration_gives_the_right_tail_and_no_zero():
    draws = D.Gamma(double(1e-3), 1).sample((N,)).numpy()
    edges = np.array([0, 1e-300, 1e-200, 1e-100, 1e-30, 1e-5, 0.1, np.inf])
    assert_counted(np.histogram(draws, edges)[0], np.diff(stats.gamma(1e-3).cdf(edges)))
    assert draws.min() > 0


@pytest.mark.parametrize("scale", [1e-4, 1e-30])
def test_tiny_concentrations_choose_a_corner_in_proportion(scale):
    weights = np.array([1, 2, 5])
    d = D.Dirichlet(hr.tensor(weights * scale, dtype=hr.float32))
    draws = d.sample((N,))
    assert_counted(np.bincount(draws.argmax(-1).numpy()), weights / 8)
    assert d.log_prob(draws).isfinite().all()
    coin = D.Beta(scale, 3 * scale)
    draws = coin.sample((N,))
    assert_counted(np.bincount((draws > 0.5).numpy()), [0.75, 0.25])
    assert coin.log_prob(draws).isfinite().all()


def test_each_share_of_each_dirichlet_is_a_beta_number():
    rows = np.array([[0.3, 1, 6], [50, 0.8, 2]])
    draws = D.Dirichlet(double(rows)).sample((N,))
    for (row, column), a in np.ndenumerate(rows):
        assert_follows(draws[:, row, column], stats.beta(a, rows[row].sum() - a).cdf)


def test_a_uniform_draw_never_reaches_the_end():
    assert D.Uniform(1e7, 1e7 + 2).sample((1000,)).max().item() == 1e7 + 1


@pytest.mark.parametrize("form", ["covariance_matrix", "precision_matrix", "scale_tril"])
def test_normal_vectors_have_the_covariance_of_their_own_entry(form):
    factors = np.array([[[[1, 0], [2, 0.5]]], [[[3, 0], [-1, 1]]]])
    covariances = factors @ factors.swapaxes(-1, -2)
    given = {"covariance_matrix": covariances, "precision_matrix": np.linalg.inv(covariances)}
    means = np.arange(6.0).reshape(3, 2)
    d = D.MultivariateNormal(double(means), **{form: double(given.get(form, factors))})
    white = np.linalg.solve(factors, (d.sample((N // 4,)).numpy() - means)[..., None])[..., 0]
    for row, column in np.ndindex(2, 3):
        for direction in ([1, 0], [0, 1], [0.6, 0.8]):
            assert_follows(double(white[:, row, column] @ direction), stats.norm.cdf)


def test_choices_follow_the_chances_of_their_own_row():
    chances = np.array([[0.1, 0, 0.6, 0.3], [0, 0.999, 0.001, 0]])
    for d in (D.Categorical(double(chances * 7)), D.Categorical(logits=double(chances).log() + 99)):
        draws = d.sample((N // 2, 2)).reshape(N, 2).numpy()
        for row in range(2):
            assert_counted(np.bincount(draws[:, row], minlength=4), chances[row])
    flags = D.Bernoulli(hr.tensor(chances[:, 1:3], dtype=hr.float32)).sample((N,)).long().numpy()
    for (row, column), p in np.ndenumerate(chances[:, 1:3]):
        assert_counted(np.bincount(flags[:, row, column], minlength=2), [1 - p, p])


@pytest.mark.parametrize("trials", [1, 16, 17, 1000])
def test_each_count_of_a_multinomial_is_binomial(trials):
    chances = np.array([[0.2, 0, 0.01, 0.5, 0.29], [0, 0.3, 0.3, 0.4, 0]])
    draws = D.Multinomial(trials, double(chances)).sample((N // 2,)).long().numpy()
    assert (draws.sum(-1) == trials).all()
    for (row, column), p in np.ndenumerate(chances):
        counts = np.bincount(draws[:, row, column], minlength=trials + 1)
        assert_counted(counts, stats.binom(trials, p).pmf(np.arange(trials + 1)))


def test_a_multinomial_of_a_trillion_trials_is_drawn_without_making_them():
    draws = D.Multinomial(10**12, double([0.25, 3e-12, 0.75 - 3e-12])).sample((4000,))
    assert (draws.sum(-1) == 10**12).all()
    assert_follows((draws[:, 0] - 0.25e12) / math.sqrt(0.1875e12), stats.norm.cdf)
    counts = np.bincount(draws[:, 1].long().numpy(), minlength=40)
    assert_counted(counts, stats.poisson(3).pmf(np.arange(40)))
    rounded = D.Multinomial(10**12, hr.ones(3))
    assert rounded.log_prob(rounded.sample((100,))).isfinite().all()


def quantile_slope(family, x, parameters, which, scale):
    """How `log(x)` moves with one parameter at a fixed quantile, from SciPy's nearer tail."""
    step = 1e-4 * scale
    at = family(*parameters)
    lower = at.cdf(x) < 0.5

    def log_tail(shift):
        moved = family(*(p + shift * (i == which) for i, p in enumerate(parameters)))
        return np.log(np.where(lower, moved.cdf(x), moved.sf(x)))

    change = (log_tail(step) - log_tail(-step)) / (2 * step) * np.exp(log_tail(0))
    return np.where(lower, -change, change) / (at.pdf(x) * x)


@pytest.mark.parametrize("a", [0.05, 0.5, 1, 3, 40, 2000, 1e5])
def test_a_gamma_draw_moves_as_its_quantile_does(a):
    shape, rate = (hr.full((2000,), x, dtype=hr.float64, requires_grad=True) for x in (a, 2))
    draws = D.Gamma(shape, rate).rsample()
    draws.log().sum().backward()
    wanted = quantile_slope(stats.gamma, 2 * draws.detach().numpy(), [a], 0, min(a, a**0.5))
    np.testing.assert_allclose(shape.grad.numpy(), wanted, rtol=1e-5)
    np.testing.assert_allclose(rate.grad.numpy(), -0.5)


@pytest.mark.parametrize(
    "pair", [(0.05, 0.7), (0.5, 0.5), (1, 1), (2, 5), (40, 3), (900, 2000), (1e5, 1e5), (2, 1e5)]
)
def test_a_beta_draw_moves_as_its_quantile_does(pair):
    given = [hr.full((1000,), x, dtype=hr.float64, requires_grad=True) for x in pair]
    draws = D.Beta(*given).rsample()
    draws.log().sum().backward()
    for which, p in enumerate(pair):
        scale = p / max(1, min(pair) ** 0.5)
        wanted = quantile_slope(stats.beta, draws.detach().numpy(), pair, which, scale)
        np.testing.assert_allclose(given[which].grad.numpy(), wanted, rtol=1e-5)


def test_a_dirichlet_draw_has_the_gradient_that_pytorch_gives_it():
    from torch.distributions.dirichlet import _Dirichlet_backward

    concentration = (hr.rand(200, 4, dtype=hr.float64) * 5 + 0.5).requires_grad_()
    draws, weights = D.Dirichlet(concentration).rsample(), hr.randn(200, 4, dtype=hr.float64)
    draws.backward(weights)
    wanted = _Dirichlet_backward(*(x.detach()._to_torch() for x in (draws, concentration, weights)))
    # PyTorch's slopes are fitted curves.
    np.testing.assert_allclose(concentration.grad.numpy(), wanted.numpy(), rtol=5e-3)


def test_gradients_of_dirichlet_draws_average_to_that_of_the_mean_logarithm():
    a = np.array([0.05, 0.5, 7])
    concentration = double(np.tile(a, (N, 1)), requires_grad=True)
    D.Dirichlet(concentration).rsample()[:, 0].log().sum().backward()
    wanted = special.polygamma(1, a) * [1, 0, 0] - special.polygamma(1, a.sum())
    assert (stats.ttest_1samp(concentration.grad.numpy(), wanted).pvalue > LEVEL).all()


@pytest.mark.parametrize("dtype", [hr.float32, hr.float64])
def test_draws_and_gradients_are_finite_for_any_concentration(dtype):
    reach = 37 if dtype == hr.float32 else 300
    scales = hr.logspace(-reach, reach, 41, dtype=dtype)
    a, b = scales.clone().requires_grad_(), scales[:, None].clone().requires_grad_()
    for d in (D.Gamma(a, 1), D.Beta(a, b)):
        draws = d.rsample((5,))
        assert (draws.isfinite() & d.support.check(draws)).all()
        draws.sum().backward()
    assert a.grad.isfinite().all()
    assert b.grad.isfinite().all()


@pytest.mark.parametrize(
    "make",
    [
        D.Normal,
        lambda a, b: D.Uniform(-a, b),
        lambda a, b: D.Exponential(a * b),
        lambda a, b: D.MultivariateNormal(a, b[:, None] * b + hr.eye(3)),
    ],
)
def test_a_draw_with_fixed_noise_has_the_gradient_of_its_differences(make):
    def draw(a, b):
        hr.manual_seed(3)
        return make(a, b).rsample((2,))

    given = [(hr.rand(3, dtype=hr.float64) + 0.5).requires_grad_() for _ in range(2)]
    assert hr.autograd.gradcheck(draw, given)
    assert not make(*given).sample().requires_grad


def test_a_second_derivative_of_a_gamma_draw_is_refused():
    a = double(2.0, requires_grad=True)
    (slope,) = hr.autograd.grad(D.Gamma(a, 1).rsample(), a, create_graph=True)
    with pytest.raises(RuntimeError, match="no second derivative"):
        slope.backward()


def test_draws_and_gradients_are_the_same_for_any_number_of_threads():
    def run(threads):
        hr.set_num_threads(threads)
        hr.manual_seed(4)
        a = hr.tensor([0.2, 1.5, 80], requires_grad=True)
        draws = [d.rsample((5000,)) for d in (D.Gamma(a, 2), D.Beta(a, 2), D.Dirichlet(a))]
        sum(x.square().sum() for x in draws).backward()
        points = hr.quasirandom.SobolEngine(9, scramble=True).fast_forward(5).draw(20_000)
        return [*draws, a.grad, D.Multinomial(90, a).sample((5000,)), points]

    before = hr.get_num_threads()
    try:
        assert all(map(hr.equal, run(1), run(3)))
    finally:
        hr.set_num_threads(before)

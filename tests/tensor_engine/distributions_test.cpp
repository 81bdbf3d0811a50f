/// Distributions and Sobol's points, through the C++ interface.
#include <doctest/doctest.h>

#include <cmath>
#include <numbers>

#include "tensor_engine/distributions/distributions.h"
#include "tensor_engine/engine.h"

namespace hr::distributions {
namespace {

double number(const Tensor& tensor) {
  return tensor.item().to_double();
}

TEST_CASE("a normal distribution takes numbers, and its log density has a gradient") {
  const Tensor loc = zeros({2}, {.dtype = DType::float64, .requires_grad = true});
  const Normal normal(loc, 2);
  const Tensor densities = normal.log_prob(ones({2}));
  CHECK(number(densities[0]) == doctest::Approx(-0.125 - std::log(8 * std::numbers::pi) / 2));
  sum(densities).backward();
  CHECK(number(loc.grad()[1]) == doctest::Approx(0.25));
  CHECK_THROWS_WITH_AS(Normal(0, -1), "Normal: scale must be greater than 0, but it is -1",
                       std::invalid_argument);
  CHECK_NOTHROW(Normal(0, -1, false));
}

TEST_CASE("a generator of its own decides a draw, and the default one is left alone") {
  const Tensor weights = arange(1.0, 4.0);
  const std::vector<std::shared_ptr<Distribution>> each{
      Normal(weights, 1).expand({2, 3}),
      Uniform(0, weights).expand({3}),
      Exponential(weights).expand({3}),
      Gamma(weights, 1).expand({3}),
      Beta(weights, 1).expand({3}),
      Dirichlet(weights).expand({2}),
      Bernoulli({.logits = weights}).expand({3}),
      Categorical({.probs = weights}).expand({2}),
      Multinomial(40, {.probs = weights}).expand({2}),
      MultivariateNormal(weights, {.scale_tril = eye(3)}).expand({2})};
  manual_seed(0);
  for (const auto& distribution : each) {
    CAPTURE(distribution->name());
    const Tensor draws = distribution->sample({50}, Generator(1));
    CHECK(equal(draws, distribution->sample({50}, Generator(1))));
    CHECK_FALSE(equal(draws, distribution->sample({50}, Generator(2))));
  }
  CHECK(default_generator().drawn() == 0);
}

TEST_CASE("independent normal numbers are a normal vector with a diagonal covariance") {
  manual_seed(1);
  const Tensor loc = randn({4, 3});
  const Tensor scale = rand({3}) + 0.5;
  const Independent p(std::make_shared<Normal>(loc, scale), 1);
  const Independent q(std::make_shared<Normal>(zeros({3}), 1), 1);
  const MultivariateNormal whole_p(loc, {.covariance_matrix = diag(square(scale))});
  const MultivariateNormal whole_q(zeros({3}), {.precision_matrix = eye(3)});
  const Tensor draws = p.expand({2, 4})->rsample({5});
  CHECK(draws.shape() == Dims{5, 2, 4, 3});
  CHECK(allclose(p.log_prob(draws), whole_p.log_prob(draws), 1e-4));
  CHECK(allclose(p.entropy(), whole_p.entropy(), 1e-4));
  CHECK(allclose(kl_divergence(p, q), kl_divergence(whole_p, whole_q), 1e-4));
  CHECK_THROWS_AS(kl_divergence(p, whole_q), NotImplemented);
  CHECK_THROWS_AS(Independent(p.expand({4}), 2), std::invalid_argument);
}

TEST_CASE("Sobol's points start at the origin, and come again after a reset") {
  quasirandom::SobolEngine engine(2);
  const Tensor points = engine.draw_base2(2);
  CHECK(equal(points, reshape(tensor({0.0, 0.0, 0.5, 0.5, 0.75, 0.25, 0.25, 0.75}), {4, 2})));
  CHECK(equal(engine.reset().fast_forward(3).draw()[0], points[3]));
}

}  // namespace
}  // namespace hr::distributions

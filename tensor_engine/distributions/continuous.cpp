#include "tensor_engine/distributions/continuous.h"

#include "tensor_engine/api/distributions_operators.h"
#include "tensor_engine/distributions/kit.h"
#include "tensor_engine/distributions/multivariate.h"

namespace hr::distributions {
namespace {

using Kind = Constraint::Kind;

}  // namespace

Normal::Normal(const Operand& loc, const Operand& scale, bool validate_args)
    : Distribution("Normal", broadcast_all("Normal", {loc.tensor(), scale.tensor()}),
                   validate_args) {
  check("loc", this->loc(), {Kind::real});
  check("scale", this->scale(), {Kind::greater_than});
}

std::shared_ptr<Distribution> Normal::expand(const Dims& batch_shape) const {
  return expanded(*this, batch_shape);
}

Constraint Normal::support() const {
  return {Kind::real};
}

Tensor Normal::mean() const {
  return loc();
}

Tensor Normal::mode() const {
  return loc();
}

Tensor Normal::variance() const {
  return square(scale());
}

Tensor Normal::stddev() const {
  return scale();
}

Tensor Normal::entropy() const {
  return log(scale()) + (1 + kLogTwoPi) / 2;
}

Tensor Normal::icdf(const Tensor& value) const {
  return loc() + scale() * ndtri(value);
}

Tensor Normal::draw(const Dims& sample_shape, const MaybeGenerator& generator) const {
  // A trace of the first form holds for any batch.
  return loc() + scale() * (sample_shape.empty()
                                ? randn_like(loc(), generator, MemoryFormat::contiguous)
                                : randn(shape_of(sample_shape), generator, options()));
}

Tensor Normal::log_density(const Tensor& value) const {
  return square((value - loc()) / scale()) * -0.5 - (log(scale()) + kLogTwoPi / 2);
}

Tensor Normal::cumulative(const Tensor& value) const {
  return ndtr((value - loc()) / scale());
}

Uniform::Uniform(const Operand& low, const Operand& high, bool validate_args)
    : Distribution("Uniform", broadcast_all("Uniform", {low.tensor(), high.tensor()}),
                   validate_args) {
  if (validate_args) {
    require_valid(name(), "low", this->low(), this->low() < this->high(), "less than high");
  }
}

std::shared_ptr<Distribution> Uniform::expand(const Dims& batch_shape) const {
  return expanded(*this, batch_shape);
}

Constraint Uniform::support() const {
  return {Kind::interval, low(), high()};
}

Tensor Uniform::mean() const {
  return (low() + high()) / 2;
}

Tensor Uniform::mode() const {
  return full(batch_shape_, kNaN, options());
}

Tensor Uniform::variance() const {
  return square(high() - low()) / 12;
}

Tensor Uniform::stddev() const {
  return (high() - low()) / (2 * std::numbers::sqrt3);
}

Tensor Uniform::entropy() const {
  return log(high() - low());
}

Tensor Uniform::icdf(const Tensor& value) const {
  return low() + value * (high() - low());
}

Tensor Uniform::draw(const Dims& sample_shape, const MaybeGenerator& generator) const {
  const Tensor numbers = icdf(rand(shape_of(sample_shape), generator, options()));
  // Rounding may reach the end, which has no density.
  return where(numbers == high(), low(), numbers);
}

Tensor Uniform::log_density(const Tensor& value) const {
  const Tensor inside = (value >= low()) & (value < high());
  return log(to(inside, low().dtype())) - entropy();
}

Tensor Uniform::cumulative(const Tensor& value) const {
  return clamp((value - low()) / (high() - low()), 0, 1);
}

Exponential::Exponential(const Operand& rate, bool validate_args)
    : Distribution("Exponential", broadcast_all("Exponential", {rate.tensor()}), validate_args) {
  check("rate", this->rate(), {Kind::greater_than});
}

std::shared_ptr<Distribution> Exponential::expand(const Dims& batch_shape) const {
  return expanded(*this, batch_shape);
}

Constraint Exponential::support() const {
  return {Kind::greater_than_eq};
}

Tensor Exponential::mean() const {
  return reciprocal(rate());
}

Tensor Exponential::mode() const {
  return zeros(batch_shape_, options());
}

Tensor Exponential::variance() const {
  return square(mean());
}

Tensor Exponential::stddev() const {
  return mean();
}

Tensor Exponential::entropy() const {
  return 1 - log(rate());
}

Tensor Exponential::icdf(const Tensor& value) const {
  return -log1p(-value) / rate();
}

Tensor Exponential::draw(const Dims& sample_shape, const MaybeGenerator& generator) const {
  return exponential_(empty(shape_of(sample_shape), options()), 1, generator) / rate();
}

Tensor Exponential::log_density(const Tensor& value) const {
  return log(rate()) - rate() * value;
}

Tensor Exponential::cumulative(const Tensor& value) const {
  return -expm1(-rate() * value);
}

Gamma::Gamma(const Operand& concentration, const Operand& rate, bool validate_args)
    : Distribution("Gamma", broadcast_all("Gamma", {concentration.tensor(), rate.tensor()}),
                   validate_args) {
  check("concentration", this->concentration(), {Kind::greater_than});
  check("rate", this->rate(), {Kind::greater_than});
}

std::shared_ptr<Distribution> Gamma::expand(const Dims& batch_shape) const {
  return expanded(*this, batch_shape);
}

Constraint Gamma::support() const {
  return {Kind::greater_than_eq};
}

Tensor Gamma::mean() const {
  return concentration() / rate();
}

Tensor Gamma::mode() const {
  return clamp((concentration() - 1) / rate(), 0);
}

Tensor Gamma::variance() const {
  return mean() / rate();
}

Tensor Gamma::entropy() const {
  const Tensor& a = concentration();
  return a + lgamma(a) - (a - 1) * digamma(a) - log(rate());
}

Tensor Gamma::draw(const Dims& sample_shape, const MaybeGenerator& generator) const {
  const DType dtype = rate().dtype();
  const Tensor logs =
      _log_gamma_draw(hr::expand(concentration(), shape_of(sample_shape)), generator);
  return to(clamp(exp(logs) / to(rate(), DType::float64), limits_of(dtype).tiny), dtype);
}

Tensor Gamma::log_density(const Tensor& value) const {
  const Tensor& a = concentration();
  return xlogy(a - 1, value) - rate() * value + (xlogy(a, rate()) - lgamma(a));
}

Tensor Gamma::cumulative(const Tensor& value) const {
  return igamma(concentration(), rate() * value);
}

Beta::Beta(const Operand& concentration1, const Operand& concentration0, bool validate_args)
    : Distribution("Beta",
                   broadcast_all("Beta", {concentration1.tensor(), concentration0.tensor()}),
                   validate_args) {
  check("concentration1", this->concentration1(), {Kind::greater_than});
  check("concentration0", this->concentration0(), {Kind::greater_than});
}

Tensor Beta::concentration() const {
  return stack(parameters_, -1);
}

std::shared_ptr<Distribution> Beta::expand(const Dims& batch_shape) const {
  return expanded(*this, batch_shape);
}

Constraint Beta::support() const {
  return {Kind::interval, 0, 1};
}

Tensor Beta::mean() const {
  return concentration1() / (concentration1() + concentration0());
}

Tensor Beta::mode() const {
  return select(Dirichlet(concentration(), false).mode(), -1, 0);
}

Tensor Beta::variance() const {
  const Tensor total = concentration1() + concentration0();
  return (concentration1() / total) * (concentration0() / total) / (total + 1);
}

Tensor Beta::entropy() const {
  return Dirichlet(concentration(), false).entropy();
}

Tensor Beta::draw(const Dims& sample_shape, const MaybeGenerator& generator) const {
  const Tensor pairs = hr::expand(concentration(), joined(shape_of(sample_shape), {2}));
  const Tensor logits = _dirichlet_logits(pairs, generator);
  return inside_unit(sigmoid(select(logits, -1, 0) - select(logits, -1, 1)), pairs.dtype());
}

Tensor Beta::log_density(const Tensor& value) const {
  return xlogy(concentration1() - 1, value) + xlog1py(concentration0() - 1, -value) -
         log_beta(concentration());
}

}  // namespace hr::distributions

#include "tensor_engine/distributions/discrete.h"

#include "tensor_engine/api/distributions_operators.h"
#include "tensor_engine/api/layers_operators.h"
#include "tensor_engine/distributions/kit.h"

namespace hr::distributions {
namespace {

using Kind = Constraint::Kind;
using nn::functional::logsigmoid;

/// Counts pass through doubles.
constexpr std::int64_t kMostTrials = std::int64_t{1} << 53;

const Tensor& the_one(std::string_view owner, const Chances& chances) {
  if (chances.probs.defined() == chances.logits.defined()) {
    refuse("{} needs either probs or logits, and not both", owner);
  }
  return chances.probs.defined() ? chances.probs : chances.logits;
}

}  // namespace

Discrete::Discrete(std::string_view name, const Chances& chances, bool rows, bool validate_args)
    : Distribution(name, promote_all(name, {the_one(name, chances)}), validate_args, rows ? 1 : 0),
      rows_(rows),
      has_logits_(chances.logits.defined()) {
  Tensor& kept = parameters_[0];
  const std::string_view argument = has_logits_ ? "logits" : "probs";
  if (!rows) {
    check(argument, kept, has_logits_ ? Constraint{Kind::real} : Constraint{Kind::interval, 0, 1});
    return;
  }
  if (kept.dim() == 0 || categories() == 0) {
    refuse("{}: {} needs a last dimension of categories, but has the shape {}", name, argument,
           to_string(kept.shape()));
  }
  const Tensor given = kept;
  kept = has_logits_ ? log_softmax(given, -1) : given / sum(given, -1, true);
  if (validate_args) {
    check(argument, given, {has_logits_ ? Kind::real : Kind::greater_than_eq});
    require_valid(name, argument, given, ~any(isnan(kept), -1),
                  has_logits_ ? "a vector whose largest number is finite"
                              : "a vector with a finite, positive sum");
  }
}

Tensor Discrete::probs() const {
  const Tensor& kept = parameters_[0];
  return !has_logits_ ? kept : rows_ ? softmax(kept, -1) : sigmoid(kept);
}

Tensor Discrete::logits() const {
  const Tensor& kept = parameters_[0];
  if (has_logits_) {
    return kept;
  }
  const double margin = limits_of(kept.dtype()).epsilon;
  const Tensor inside = clamp(kept, margin, 1 - margin);
  return rows_ ? log(inside) : log(inside) - log1p(-inside);
}

Tensor Discrete::enumerated(std::int64_t count, DType dtype, bool expanded) const {
  Dims shape{count};
  for (std::size_t i = 0; i < batch_shape_.size(); ++i) {
    shape.push_back(1);
  }
  const Tensor values = reshape(arange(count, {dtype, options().device}), shape);
  return expanded ? hr::expand(values, batch_shape_.prepended(count)) : values;
}

Bernoulli::Bernoulli(const Chances& chances, bool validate_args)
    : Discrete("Bernoulli", chances, false, validate_args) {}

std::shared_ptr<Distribution> Bernoulli::expand(const Dims& batch_shape) const {
  return expanded(*this, batch_shape);
}

Constraint Bernoulli::support() const {
  return {Kind::boolean};
}

Tensor Bernoulli::mean() const {
  return probs();
}

Tensor Bernoulli::mode() const {
  const Tensor p = probs();
  return masked_fill(to(p > 0.5, p.dtype()), p == 0.5, kNaN);
}

Tensor Bernoulli::variance() const {
  const Tensor p = probs();
  return p * (1 - p);
}

Tensor Bernoulli::entropy() const {
  return -log_density(probs());
}

Tensor Bernoulli::enumerate_support(bool expanded) const {
  return enumerated(2, parameters_[0].dtype(), expanded);
}

Tensor Bernoulli::draw(const Dims& sample_shape, const MaybeGenerator& generator) const {
  return bernoulli(hr::expand(probs(), shape_of(sample_shape)), generator);
}

Tensor Bernoulli::log_density(const Tensor& value) const {
  const Tensor odds = logits();
  const Tensor ones = to(value, promote_types(value.dtype(), odds.dtype()));
  return weighted(ones, logsigmoid(odds)) + weighted(1 - ones, logsigmoid(-odds));
}

Categorical::Categorical(const Chances& chances, bool validate_args)
    : Discrete("Categorical", chances, true, validate_args) {
  event_shape_ = {};
}

std::shared_ptr<Distribution> Categorical::expand(const Dims& batch_shape) const {
  return expanded(*this, batch_shape);
}

Constraint Categorical::support() const {
  return {Kind::integer_interval, 0, categories() - 1};
}

Tensor Categorical::mean() const {
  return full(batch_shape_, kNaN, options());
}

Tensor Categorical::mode() const {
  return argmax(parameters_[0], -1);
}

Tensor Categorical::variance() const {
  return mean();
}

Tensor Categorical::entropy() const {
  return -sum(weighted(probs(), logits()), -1);
}

Tensor Categorical::enumerate_support(bool expanded) const {
  return enumerated(categories(), DType::int64, expanded);
}

Tensor Categorical::draw(const Dims& sample_shape, const MaybeGenerator& generator) const {
  const Dims shape = shape_of(sample_shape);
  if (element_count(shape) == 0) {
    return empty(shape, {DType::int64, options().device});
  }
  const Tensor rows = reshape(probs(), {-1, categories()});
  const Tensor picks = multinomial(rows, element_count(sample_shape), true, generator);
  return reshape(contiguous(t(picks)), shape);
}

Tensor Categorical::log_density(const Tensor& value) const {
  const Dims shape = broadcast_shapes(value.shape(), batch_shape_);
  const Tensor places = unsqueeze(hr::expand(to(value, DType::int64), shape), -1);
  return squeeze(gather(hr::expand(logits(), joined(shape, {categories()})), -1, places), -1);
}

Multinomial::Multinomial(std::int64_t total_count, const Chances& chances, bool validate_args)
    : Discrete("Multinomial", chances, true, validate_args), total_count_(total_count) {
  if (total_count < 0 || total_count > kMostTrials) {
    refuse("Multinomial: total_count must be from 0 to 2**53, but is {}", total_count);
  }
}

std::shared_ptr<Distribution> Multinomial::expand(const Dims& batch_shape) const {
  return expanded(*this, batch_shape);
}

Constraint Multinomial::support() const {
  // Counts past the integers that the dtype holds are rounded, and some of them up.
  const auto count = static_cast<double>(total_count_);
  const double excess = count * limits_of(parameters_[0].dtype()).epsilon;
  return {Kind::multinomial, 0, excess > 2 ? std::ceil(count + excess) : count};
}

Tensor Multinomial::mean() const {
  return probs() * total_count_;
}

Tensor Multinomial::variance() const {
  const Tensor p = probs();
  return p * (1 - p) * total_count_;
}

// It needs the mean of log(count!) for each category, whose count is binomial. That nearly cancels
// with the rest, so all of it is in float64.
Tensor Multinomial::entropy() const {
  const auto n = static_cast<double>(total_count_);
  const Tensor given = to(probs(), DType::float64);
  const Tensor p = given / sum(given, -1, true);
  const Limits limits = limits_of(DType::float64);
  const Tensor inside = unsqueeze(clamp(p, limits.tiny, 1 - limits.epsilon / 2), -1);
  const Tensor counts = arange(total_count_ + 1, {DType::float64, options().device});
  const Tensor log_factorials = lgamma(counts + 1);
  const Tensor chances =
      softmax(counts * logit(inside) - log_factorials - flip(log_factorials, 0), -1);
  const Tensor each = sum(chances * log_factorials, -1) - n * p * log(squeeze(inside, -1));
  return to(sum(each, -1) - select(log_factorials, 0, -1), parameters_[0].dtype());
}

Tensor Multinomial::draw(const Dims& sample_shape, const MaybeGenerator& generator) const {
  return _multinomial_counts(probs(), total_count_, sample_shape, generator);
}

Tensor Multinomial::log_density(const Tensor& value) const {
  const Tensor odds = logits();
  const Tensor counts = to(value, promote_types(value.dtype(), odds.dtype()));
  return lgamma(sum(counts, -1) + 1) + sum(weighted(counts, odds) - lgamma(counts + 1), -1);
}

}  // namespace hr::distributions

#include "datapipes/transforms/chance.h"

#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

namespace hr::image {
namespace {

/// Two at once, by Box and Muller's method.
std::pair<double, double> normal_pair(Rng& rng) {
  const double radius = std::sqrt(-2 * std::log(1 - rng.uniform()));
  const double angle = 2 * std::numbers::pi * rng.uniform();
  return {radius * std::cos(angle), radius * std::sin(angle)};
}

/// The logarithm of a Gamma variate, which for a small shape would itself round to zero.
/// Marsaglia and Tsang (2000) draw one of shape + 1, and scale it down.
double log_gamma_variate(Rng& rng, double shape) {
  const double d = shape + 1 - 1.0 / 3;
  while (true) {
    const double x = normal_pair(rng).first;
    const double v = std::pow(1 + x / std::sqrt(9 * d), 3);
    if (v > 0 && std::log(1 - rng.uniform()) <= x * x / 2 + d * (1 - v + std::log(v))) {
      return std::log(d * v) + std::log(1 - rng.uniform()) / shape;
    }
  }
}

}  // namespace

Rng& Chance::rng() {
  return rng_ ? *rng_ : rng_.emplace(draws_.rng());
}

double Chance::uniform(double low, double high) {
  return generator_ != nullptr ? (*generator_)("uniform", {low, high}).as_double()
                               : rng().uniform(low, high);
}

std::int64_t Chance::below(std::int64_t bound) {
  return generator_ != nullptr
             ? (*generator_)("below", {Value(bound)}).as_int()
             : static_cast<std::int64_t>(rng().below(static_cast<std::uint64_t>(bound)));
}

double Chance::beta(double alpha) {
  if (generator_ != nullptr) {
    return (*generator_)("beta", {Value(alpha)}).as_double();
  }
  const double first = log_gamma_variate(rng(), alpha);
  return 1 / (1 + std::exp(log_gamma_variate(rng(), alpha) - first));
}

Tensor Chance::normals(const Dims& shape) {
  if (generator_ != nullptr) {
    return (*generator_)("normals", List(shape.begin(), shape.end())).as_tensor();
  }
  Tensor noise = Tensor::empty(shape, DType::float32);
  auto* numbers = noise.data<float>();
  for (std::int64_t i = 0; i < noise.numel(); i += 2) {
    const auto [first, second] = normal_pair(rng());
    numbers[i] = static_cast<float>(first);
    if (i + 1 < noise.numel()) {
      numbers[i + 1] = static_cast<float>(second);
    }
  }
  return noise;
}

std::size_t Chance::choice(const std::vector<double>& weights, Dialect dialect) {
  if (generator_ != nullptr) {
    const Value list = List(weights.begin(), weights.end());
    return static_cast<std::size_t>(
        (*generator_)("choice", {list, dialect == Dialect::v2}).as_int());
  }
  double left = rng().uniform(0, std::accumulate(weights.begin(), weights.end(), 0.0));
  std::size_t chosen = 0;
  for (std::size_t i = 0; i < weights.size() && left >= 0; ++i) {
    chosen = weights[i] > 0 ? i : chosen;
    left -= weights[i];
  }
  return chosen;
}

std::vector<std::size_t> Chance::order(std::size_t count, Dialect dialect) {
  std::vector<std::size_t> indices(count);
  if (generator_ != nullptr) {
    const Value drawn = (*generator_)("order", {count, dialect == Dialect::v2});
    for (std::size_t i = 0; i < count; ++i) {
      indices[i] = static_cast<std::size_t>(drawn[i].as_int());
    }
    return indices;
  }
  std::iota(indices.begin(), indices.end(), 0);
  for (std::size_t i = 0; i + 1 < count; ++i) {
    std::swap(indices[i], indices[i + rng().below(count - i)]);
  }
  return indices;
}

Value Augmentation::apply(Value input, const Draws& draws) const {
  return run(std::move(input), Chance(draws), Dialect::v1);
}

Value run_step(const Transform& step, Value sample, const Chance& chance, Dialect dialect) {
  const auto* ours = dynamic_cast<const Augmentation*>(&step);
  return ours != nullptr ? ours->run(std::move(sample), chance, dialect)
                         : step.apply(std::move(sample), chance.draws());
}

bool is_joint(const Transform& step) {
  const auto* ours = dynamic_cast<const Augmentation*>(&step);
  return ours != nullptr && ours->joint();
}

}  // namespace hr::image

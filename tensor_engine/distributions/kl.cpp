/// Kullback-Leibler divergences.
#include "tensor_engine/distributions/continuous.h"
#include "tensor_engine/distributions/discrete.h"
#include "tensor_engine/distributions/kit.h"
#include "tensor_engine/distributions/multivariate.h"

namespace hr::distributions {
namespace {

template <class T>
const T* as(const Distribution& distribution) {
  return dynamic_cast<const T*>(&distribution);
}

/// What one outcome adds, from its chances under both and their logarithms.
Tensor outcome(const Tensor& p, const Tensor& q, const Tensor& log_p, const Tensor& log_q) {
  const Tensor gap = where((p == 0) | (q == 0), 0, log_p - log_q);
  return masked_fill(p * gap, (q == 0) & (p != 0), kInfinity);
}

Tensor between_rows(const Tensor& a, const Tensor& b) {
  const Tensor mean_logs = digamma(a) - digamma(sum(a, -1, true));
  return sum((a - b) * mean_logs, -1) + log_beta(b) - log_beta(a);
}

void require_same(std::string_view what, const Dims& p, const Dims& q) {
  if (p != q) {
    refuse("kl_divergence: p and q differ in their {}: {} and {}", what, to_string(p),
           to_string(q));
  }
}

Tensor between(const Bernoulli& p, const Bernoulli& q) {
  const Tensor one = ones({}, {p.parameters()[0].dtype(), p.parameters()[0].device()});
  const Tensor zero = zeros_like(one);
  const Tensor a = p.probs();
  const Tensor b = q.probs();
  return outcome(a, b, p.log_prob(one), q.log_prob(one)) +
         outcome(1 - a, 1 - b, p.log_prob(zero), q.log_prob(zero));
}

Tensor between(const Categorical& p, const Categorical& q) {
  const Tensor a = p.probs();
  const Tensor b = q.probs();
  require_same("categories", {a.size(-1)}, {b.size(-1)});
  return sum(outcome(a, b, p.logits(), q.logits()), -1);
}

Tensor between(const Normal& p, const Normal& q) {
  const Tensor ratio = p.scale() / q.scale();
  return (square(ratio) - 1 + square((p.loc() - q.loc()) / q.scale())) / 2 - log(ratio);
}

Tensor between(const Gamma& p, const Gamma& q) {
  const Tensor& a = p.concentration();
  const Tensor& b = q.concentration();
  const Tensor ratio = q.rate() / p.rate();
  return (a - b) * digamma(a) + (lgamma(b) - lgamma(a)) + a * (ratio - 1) - b * log(ratio);
}

Tensor between(const Beta& p, const Beta& q) {
  return between_rows(p.concentration(), q.concentration());
}

Tensor between(const Dirichlet& p, const Dirichlet& q) {
  require_same("event shapes", p.event_shape(), q.event_shape());
  return between_rows(p.concentration(), q.concentration());
}

Tensor between(const MultivariateNormal& p, const MultivariateNormal& q) {
  require_same("event shapes", p.event_shape(), q.event_shape());
  const Tensor trace = sum(square(solve_lower(q.factor(), p.factor())), {-2, -1});
  const Tensor distance = mahalanobis(q.factor(), p.loc() - q.loc());
  return (trace - p.event_shape()[0] + distance) / 2 +
         (log_volume(q.factor()) - log_volume(p.factor()));
}

Tensor between(const Independent& p, const Independent& q) {
  if (p.reinterpreted_batch_ndims() != q.reinterpreted_batch_ndims()) {
    return {};
  }
  return sum_rightmost(kl_divergence(p.base_dist(), q.base_dist()), p.reinterpreted_batch_ndims());
}

/// Undefined unless both are of one of these classes.
template <class... T>
Tensor within_class(const Distribution& p, const Distribution& q) {
  Tensor result;
  const auto attempt = [&](const auto* first, const auto* second) {
    if (first != nullptr && second != nullptr) {
      result = between(*first, *second);
    }
  };
  (attempt(as<T>(p), as<T>(q)), ...);
  return result;
}

/// The ends of the support of a continuous distribution of single numbers.
std::optional<std::pair<Operand, Operand>> range_of(const Distribution& p) {
  if (const auto* uniform = as<Uniform>(p)) {
    return {{uniform->low(), uniform->high()}};
  }
  if (as<Beta>(p) != nullptr) {
    return {{0.0, 1.0}};
  }
  if (as<Gamma>(p) != nullptr || as<Exponential>(p) != nullptr) {
    return {{0.0, kInfinity}};
  }
  if (as<Normal>(p) != nullptr) {
    return {{-kInfinity, kInfinity}};
  }
  return std::nullopt;
}

/// The mean of the logarithm over an interval. It is finite, and means nothing, below zero.
Tensor mean_log(const Tensor& low, const Tensor& high) {
  const auto integral = [](const Tensor& x) { return x * log(where(x > 0, x, 1)) - x; };
  return (integral(high) - integral(low)) / (high - low);
}

/// The same under `p`, which is not normal.
Tensor mean_log(const Distribution& p) {
  if (const auto* uniform = as<Uniform>(p)) {
    return mean_log(uniform->low(), uniform->high());
  }
  if (const auto* beta = as<Beta>(p)) {
    const Tensor& a = beta->concentration1();
    return digamma(a) - digamma(a + beta->concentration0());
  }
  if (const auto* gamma = as<Gamma>(p)) {
    return digamma(gamma->concentration()) - log(gamma->rate());
  }
  return log(p.mean()) - std::numbers::egamma;
}

/// The mean of `q.log_prob` under `p`, where the support of `q` covers that of `p`. It is undefined
/// if it never does.
Tensor mean_log_density(const Distribution& p, const Distribution& q) {
  if (const auto* normal = as<Normal>(q)) {
    const Tensor squares = p.variance() + square(p.mean() - normal->loc());
    return squares / normal->variance() * -0.5 - (log(normal->scale()) + kLogTwoPi / 2);
  }
  if (as<Uniform>(q) != nullptr) {
    return -q.entropy();
  }
  if (as<Normal>(p) != nullptr) {
    return {};
  }
  if (const auto* exponential = as<Exponential>(q)) {
    return log(exponential->rate()) - exponential->rate() * p.mean();
  }
  if (const auto* gamma = as<Gamma>(q)) {
    const Tensor& a = gamma->concentration();
    return (a - 1) * mean_log(p) - gamma->rate() * p.mean() + a * log(gamma->rate()) - lgamma(a);
  }
  const auto* uniform = as<Uniform>(p);
  const auto* beta = as<Beta>(q);
  if (uniform == nullptr || beta == nullptr) {
    return {};
  }
  return (beta->concentration1() - 1) * mean_log(p) +
         (beta->concentration0() - 1) * mean_log(1 - uniform->high(), 1 - uniform->low()) -
         log_beta(beta->concentration());
}

}  // namespace

Tensor kl_divergence(const Distribution& p, const Distribution& q) {
  Tensor exact = within_class<Bernoulli, Categorical, Normal, Gamma, Beta, Dirichlet,
                              MultivariateNormal, Independent>(p, q);
  if (exact.defined()) {
    return exact;
  }
  const auto inner = range_of(p);
  const auto outer = range_of(q);
  if (!inner || !outer) {
    throw NotImplemented(
        fmt::format("kl_divergence has no formula for this {} and {}", p.name(), q.name()));
  }
  const Tensor cross = mean_log_density(p, q);
  if (!cross.defined()) {
    const DType dtype = promote_types(p.parameters()[0].dtype(), q.parameters()[0].dtype());
    return full(broadcast_shapes(p.batch_shape(), q.batch_shape()), kInfinity,
                {dtype, p.parameters()[0].device()});
  }
  const Tensor escapes = (inner->first < outer->first) | (inner->second > outer->second);
  return masked_fill(-cross - p.entropy(), escapes, kInfinity);
}

}  // namespace hr::distributions

/// The losses that compare each element with its own target.
#include <cmath>
#include <numbers>
#include <stdexcept>

#include "tensor_engine/api/layers_operators.h"
#include "tensor_engine/api/losses_operators.h"
#include "tensor_engine/ops/losses/loss.h"

namespace hr::ops {
namespace {

using nn::functional::logsigmoid;
using Text = std::string;

/// The floors of `binary_cross_entropy`'s logarithms, and of the divisor in its gradient.
constexpr double kLeastLog = -100;
constexpr double kLeastSpread = 1e-12F;

/// A mean is over the weights, if there are some.
Tensor weighted_mean_of(const LossCall& call, const Tensor& losses, const Tensor& input,
                        const Tensor& weight) {
  call.check_same_shape("weight", weight, input);
  if (!weight.defined() || call.reduction() != Reduction::mean) {
    return call.reduced(losses, weight);
  }
  const Tensor weights = call.widened(weight);
  return call.narrowed(sum(losses * weights) / sum(weights));
}

Tensor squared_error(const Tensor& input, const Tensor& target, const Text& reduction,
                     const Tensor& weight) {
  const LossCall call("mse_loss", reduction, {&input, &target, &weight});
  return weighted_mean_of(call, square(call.widened(input) - call.widened(target)), input, weight);
}

Tensor absolute_error(const Tensor& input, const Tensor& target, const Text& reduction,
                      const Tensor& weight) {
  const Tensor distance = abs(input - target);
  const LossCall call("l1_loss", reduction, {&distance, &weight});
  return weighted_mean_of(call, call.widened(distance), input, weight);
}

Tensor huber_of(const Tensor& difference, double delta) {
  const Tensor slope = clamp(difference, -delta, delta);
  return slope * sub(difference, slope, 0.5);
}

Tensor smooth_error(const Tensor& input, const Tensor& target, const Text& reduction, double beta) {
  const LossCall call("smooth_l1_loss", reduction, {&input, &target});
  require(beta >= 0, "smooth_l1_loss: beta must not be negative, but is {}", beta);
  const Tensor difference = call.widened(input) - call.widened(target);
  return call.reduced(beta == 0 ? abs(difference) : huber_of(difference, beta) / beta);
}

Tensor huber_error(const Tensor& input, const Tensor& target, const Text& reduction, double delta,
                   const Tensor& weight) {
  const LossCall call("huber_loss", reduction, {&input, &target, &weight});
  require(delta > 0, "huber_loss: delta must be positive, not {}", delta);
  call.check_same_shape("weight", weight, input);
  return call.reduced(huber_of(call.widened(input) - call.widened(target), delta), weight);
}

Tensor binary_entropy(const Tensor& input, const Tensor& target, const Tensor& weight,
                      const Text& reduction) {
  constexpr std::string_view kName = "binary_cross_entropy";
  const LossCall call(kName, reduction, {&input});
  call.check_same_shape("target", target, input);
  call.check_broadcasts("weight", weight, input);
  require(is_floating(input.dtype()) && target.dtype() == input.dtype(),
          "{} needs floats of one dtype, but the input is {} and the target {}", kName,
          name_of(input.dtype()), name_of(target.dtype()));
  check_within(kName, "the input", input, 0, 1);
  check_within(kName, "target", target, 0, 1);
  return call.reduced(_binary_cross_entropy(call.widened(input), call.widened(target)), weight);
}

Tensor binary_entropy_of_logits(const Tensor& input, const Tensor& target, const Tensor& weight,
                                const Text& reduction, const Tensor& pos_weight) {
  constexpr std::string_view kName = "binary_cross_entropy_with_logits";
  const LossCall call(kName, reduction, {&target});
  call.check_same_shape("target", target, input);
  call.check_broadcasts("weight", weight, input);
  call.check_broadcasts("pos_weight", pos_weight, input);
  require(is_floating(input.dtype()) && is_floating(target.dtype()),
          "{} needs floats, but the input is {} and the target {}", kName, name_of(input.dtype()),
          name_of(target.dtype()));
  const Tensor x = call.widened(input);
  const Tensor y = call.widened(target);
  Tensor logs = logsigmoid(x);
  if (pos_weight.defined()) {
    logs = logs * ((call.widened(pos_weight) - 1) * y + 1);
  }
  return call.reduced((1 - y) * x - logs, weight);
}

Tensor divergence(const Tensor& input, const Tensor& target, const Text& reduction,
                  bool log_target) {
  const bool by_batch = reduction == "batchmean";
  const LossCall call("kl_div", by_batch ? "sum" : reduction, {&input, &target});
  require(is_floating(input.dtype()) && is_floating(target.dtype()),
          "kl_div needs floats, but the input is {} and the target {}", name_of(input.dtype()),
          name_of(target.dtype()));
  const Tensor x = call.widened(input);
  const Tensor y = call.widened(target);
  const Tensor losses = log_target ? exp(y) * (y - x) : xlogy(y, y) - y * x;
  return call.reduced(by_batch && x.dim() > 0 ? sum(losses) / x.size(0) : losses);
}

Tensor poisson_likelihood(const Tensor& input, const Tensor& target, bool log_input, bool full,
                          double eps, const Text& reduction) {
  const LossCall call("poisson_nll_loss", reduction, {&input, &target});
  const Tensor x = call.widened(input);
  const Tensor y = call.widened(target);
  const Tensor losses = log_input ? exp(x) - y * x : x - y * log(x + eps);
  if (!full) {
    return call.reduced(losses);
  }
  // Stirling's formula for log(y!), which is 0 up to 1.
  const Tensor few = y <= 1;
  const Tensor n = masked_fill(y, few, 1);
  const Tensor factorial = n * log(n) - n + log(n * (2 * std::numbers::pi)) / 2;
  return call.reduced(losses + masked_fill(factorial, few, 0));
}

/// `var` has the input's shape, or that with sizes of 1, or without the last dimension.
Tensor variances_for(const Tensor& input, const Tensor& var) {
  if (input.dim() > 0 && var.shape() == input.shape().without(input.shape().size() - 1)) {
    return unsqueeze(var, -1);
  }
  const auto fits = [](std::int64_t size, std::int64_t full) { return size == 1 || size == full; };
  if (!std::ranges::equal(var.shape(), input.shape(), fits)) {
    throw std::invalid_argument(
        fmt::format("gaussian_nll_loss: var of shape {} does not fit an input of shape {}",
                    to_string(var.shape()), to_string(input.shape())));
  }
  return var;
}

Tensor gaussian_likelihood(const Tensor& input, const Tensor& target, const Tensor& var, bool full,
                           double eps, const Text& reduction) {
  const LossCall call("gaussian_nll_loss", reduction, {&input, &target, &var});
  const Tensor given = call.widened(variances_for(input, var));
  const Tensor plain = detach(given);
  if (any(plain < 0).item().to_bool()) {
    throw std::invalid_argument(fmt::format("gaussian_nll_loss: var holds {}, which is negative",
                                            amin(plain).item().to_double()));
  }
  // The gradient does not see the floor.
  const Tensor variance = where(plain < eps, given - plain + eps, given);
  const Tensor losses =
      (log(variance) + square(call.widened(input) - call.widened(target)) / variance) / 2;
  return call.reduced(full ? losses + std::log(2 * std::numbers::pi) / 2 : losses);
}

Tensor soft_margin(const Tensor& input, const Tensor& target, const Text& reduction) {
  const LossCall call("soft_margin_loss", reduction, {&input});
  call.check_broadcasts("target", target, input);
  return call.reduced(-logsigmoid(call.widened(input) * call.widened(target)));
}

Tensor soft_margins(const Tensor& input, const Tensor& target, const Tensor& weight,
                    const Text& reduction) {
  const LossCall call("multilabel_soft_margin_loss", reduction, {&input, &target, &weight});
  const Tensor x = call.widened(input);
  const Tensor losses = (1 - call.widened(target)) * x - logsigmoid(x);
  return call.reduced(mean(weight.defined() ? losses * call.widened(weight) : losses, -1));
}

const Definitions kDefinitions([] {
  define("nn.mse_loss(Tensor input, Tensor target, *, str reduction='mean', Tensor? weight=None)",
         "The squared difference.")
      .composite(squared_error)
      .autocast(Precision::single);
  define("nn.l1_loss(Tensor input, Tensor target, *, str reduction='mean', Tensor? weight=None)",
         "The absolute difference.")
      .composite(absolute_error)
      .autocast(Precision::single);
  define("nn.smooth_l1_loss(Tensor input, Tensor target, *, str reduction='mean', float beta=1.0)",
         "The absolute difference, rounded off within `beta` of zero.")
      .composite(smooth_error)
      .autocast(Precision::single);
  define(
      "nn.huber_loss(Tensor input, Tensor target, str reduction='mean', float delta=1.0, Tensor? "
      "weight=None)",
      "Half the squared difference within `delta`, and a straight line beyond.")
      .composite(huber_error)
      .autocast(Precision::single);

  // Its gradient stays finite at 0 and 1, and does not vanish where the logarithms are cut off.
  define("_binary_cross_entropy(Tensor input, Tensor target)",
         "`binary_cross_entropy` of each element.")
      .kernel([](const Tensor& p, const Tensor& y) {
        return (y - 1) * clamp_min_(log1p(-p), kLeastLog) - y * clamp_min_(log(p), kLeastLog);
      })
      .anywhere()
      .derivative("input: input, target",
                  [](const Tensor& grad, const Tensor& p, const Tensor& y) {
                    return grad * (p - y) / clamp_min(p * (1 - p), kLeastSpread);
                  })
      .derivative("target: input", [](const Tensor& grad, const Tensor& p) {
        return grad * (clamp_min(log1p(-p), kLeastLog) - clamp_min(log(p), kLeastLog));
      });
  define(
      "nn.binary_cross_entropy(Tensor input, Tensor target, Tensor? weight=None, *, str "
      "reduction='mean')",
      "The binary cross entropy of probabilities.")
      .composite(binary_entropy)
      .autocast(Precision::single);
  define(
      "nn.binary_cross_entropy_with_logits(Tensor input, Tensor target, Tensor? weight=None, *, "
      "str reduction='mean', Tensor? pos_weight=None)",
      "The binary cross entropy of logits.")
      .composite(binary_entropy_of_logits)
      .autocast(Precision::single);
  define("nn.soft_margin_loss(Tensor input, Tensor target, *, str reduction='mean')",
         "The logistic loss for targets of 1 and -1.")
      .composite(soft_margin)
      .autocast(Precision::single);
  define(
      "nn.multilabel_soft_margin_loss(Tensor input, Tensor target, Tensor? weight=None, *, str "
      "reduction='mean')",
      "The binary cross entropy of logits, averaged over the classes.")
      .composite(soft_margins);

  define("nn.kl_div(Tensor input, Tensor target, *, str reduction='mean', bool log_target=False)",
         "The Kullback-Leibler divergence of the target from log-probabilities.")
      .composite(divergence)
      .autocast(Precision::single);
  define(
      "nn.poisson_nll_loss(Tensor input, Tensor target, bool log_input=True, bool full=False, *, "
      "float eps=1e-08, str reduction='mean')",
      "The negative log-likelihood of Poisson counts.")
      .composite(poisson_likelihood)
      .autocast(Precision::single);
  define(
      "nn.gaussian_nll_loss(Tensor input, Tensor target, Tensor var, bool full=False, float "
      "eps=1e-06, str reduction='mean')",
      "The negative log-likelihood of normal numbers.")
      .composite(gaussian_likelihood);
});

}  // namespace
}  // namespace hr::ops

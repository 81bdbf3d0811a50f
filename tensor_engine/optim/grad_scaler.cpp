#include "tensor_engine/optim/grad_scaler.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "base/error.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/api/sparse_operators.h"
#include "tensor_engine/api/steps_operators.h"
#include "tensor_engine/core/sparse.h"
#include "tensor_engine/dispatch/modes.h"

namespace hr::amp {
namespace {

using Tensors = std::vector<Tensor>;

constexpr double kLargestScale = std::numeric_limits<float>::max();

void require_that(bool holds, const char* rule, double found) {
  if (!holds) {
    throw std::invalid_argument(fmt::format("GradScaler: {}, not {}", rule, found));
  }
}

/// On the CPU, where it goes with a tensor of any device.
Tensor number(double value) {
  return full(Dims(), value, {DType::float32, Device::cpu()});
}

Tensors parameters_of(const optim::Optimizer& optimizer) {
  Tensors all;
  for (const optim::ParamGroup& group : optimizer.param_groups()) {
    all.insert(all.end(), group.params.begin(), group.params.end());
  }
  return all;
}

/// The dense tensors that hold the gradients, by their GPU. The CPU is -1.
std::map<int, Tensors> gradients_of(const Tensors& parameters) {
  std::map<int, Tensors> found;
  for (const Tensor& parameter : parameters) {
    Tensor gradient = parameter.grad();
    if (!gradient.defined()) {
      continue;
    }
    if (gradient.dtype() == DType::float16) {
      throw std::invalid_argument(
          "GradScaler: a float16 gradient would vanish when it is unscaled. Keep the parameters "
          "in float32, and compute under autocast.");
    }
    if (gradient.is_sparse()) {
      // Entries at one place may overflow only when they are summed.
      parameter.set_grad(coalesce(gradient));
      gradient = parameter.grad().impl()->sparse->values;
    }
    found[gradient.device().is_cpu() ? -1 : gradient.device().index].push_back(gradient);
  }
  return found;
}

}  // namespace

bool GradScaler::Turn::overflowed() const {
  return std::ranges::any_of(flags, [](const Tensor& flag) { return flag.item().to_bool(); });
}

void GradScaler::set_scaling(const Scaling& scaling) {
  require_that(scaling.scale >= 0 && scaling.scale <= kLargestScale,
               "the scale must be a finite float32 that is not negative", scaling.scale);
  require_that(scaling.growth_factor > 1, "growth_factor must be above 1", scaling.growth_factor);
  require_that(scaling.backoff_factor > 0 && scaling.backoff_factor < 1,
               "backoff_factor must be between 0 and 1", scaling.backoff_factor);
  require_that(scaling.growth_interval >= 1, "growth_interval must be at least 1",
               static_cast<double>(scaling.growth_interval));
  scaling_ = scaling;
  scaling_.scale = static_cast<float>(scaling.scale);
}

Tensor GradScaler::scale(const Tensor& loss) const {
  return mul(loss, number(scaling_.scale));
}

void GradScaler::unscale_(const optim::Optimizer& optimizer) {
  unscale_(&optimizer, parameters_of(optimizer));
}

bool GradScaler::step(optim::Optimizer& optimizer) {
  const bool admitted = admits_step(&optimizer, parameters_of(optimizer));
  if (admitted) {
    optimizer.step();
  }
  return admitted;
}

void GradScaler::unscale_(const void* optimizer, const Tensors& parameters) {
  if (const auto turn = turns_.find(optimizer); turn != turns_.end()) {
    throw Error(fmt::format("GradScaler: {}() has been called for this optimizer since update()",
                            turn->second.stepped ? "step" : "unscale_"));
  }
  const NoGradGuard unrecorded;
  const Tensor inverse = number(1 / scaling_.scale);
  Turn turn;
  for (const auto& [place, gradients] : gradients_of(parameters)) {
    turn.flags.push_back(zeros(Dims(), {DType::float32, gradients[0].device()}));
    _unscale(gradients, turn.flags.back(), inverse);
  }
  turns_.emplace(optimizer, std::move(turn));
}

bool GradScaler::admits_step(const void* optimizer, const Tensors& parameters) {
  if (!turns_.contains(optimizer) || turns_[optimizer].stepped) {
    unscale_(optimizer, parameters);
  }
  Turn& turn = turns_[optimizer];
  turn.stepped = true;
  return !turn.overflowed();
}

void GradScaler::update(std::optional<double> new_scale) {
  Scaling next = scaling_;
  if (new_scale) {
    next.scale = *new_scale;
  } else if (turns_.empty()) {
    throw Error("GradScaler: update() must follow step() or unscale_()");
  } else if (std::ranges::any_of(turns_, [](const auto& it) { return it.second.overflowed(); })) {
    next.scale *= next.backoff_factor;
    next.growth_tracker = 0;
  } else if (++next.growth_tracker >= next.growth_interval) {
    const double grown = next.scale * next.growth_factor;
    next.scale = grown <= kLargestScale ? grown : next.scale;
    next.growth_tracker = 0;
  }
  set_scaling(next);
  turns_.clear();
}

}  // namespace hr::amp

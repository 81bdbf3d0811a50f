/// The steps of the optimisers, each for a whole group of parameters.
///
/// A step reads the parameters' `grad`. Its lists of state have a tensor for each parameter, or are
/// empty for a part that is turned off. All is checked before anything is written.
#include <array>
#include <cmath>

#include "tensor_engine/api/index.h"
#include "tensor_engine/api/sparse_operators.h"
#include "tensor_engine/ops/device.h"
#include "tensor_engine/ops/kit.h"
#include "tensor_engine/ops/steps/update.h"

namespace hr::ops {
namespace {

using cpu::Rule;
using cpu::StepSettings;
using Updates = std::vector<Update>;

/// A list of state, under PyTorch's name for it.
struct State {
  std::string_view name;
  const Tensors* tensors = nullptr;
  bool required = false;
};

void check_target(std::string_view optimizer, std::string_view what, const Tensor& target) {
  require(!target.is_sparse(), "{}: {} must not be sparse", optimizer, what);
  require(!target.storage()->read_only(), "{}: {} is read-only", optimizer, what);
  require(!overlaps_itself(target), "{}: several elements of {} share one memory location",
          optimizer, what);
}

void check_match(std::string_view optimizer, std::string_view what, const Tensor& tensor,
                 const Tensor& parameter) {
  if (tensor.shape() != parameter.shape() || tensor.dtype() != parameter.dtype()) {
    throw Error(fmt::format("{}: {} is {} {}, but its parameter is {} {}", optimizer, what,
                            name_of(tensor.dtype()), to_string(tensor.shape()),
                            name_of(parameter.dtype()), to_string(parameter.shape())));
  }
  if (tensor.device() != parameter.device()) {
    throw Error(fmt::format("{}: {} is on {}, but its parameter is on {}", optimizer, what,
                            to_string(tensor.device()), to_string(parameter.device())));
  }
}

Updates updates_of(std::string_view optimizer, const StepSettings& settings, const Tensors& params,
                   const std::array<State, 3>& states) {
  Updates updates;
  updates.reserve(params.size());
  for (const Tensor& parameter : params) {
    const Tensor gradient = parameter.grad();
    require(gradient.defined(), "{}: a parameter has no gradient", optimizer);
    require(!is_integral(parameter.dtype()), "{} cannot train a parameter of {}", optimizer,
            name_of(parameter.dtype()));
    check_target(optimizer, "a parameter", parameter);
    check_match(optimizer, "a gradient", gradient, parameter);
    updates.push_back({settings, {parameter, gradient}});
  }
  for (std::size_t k = 0; k < states.size(); ++k) {
    const auto [what, tensors, required] = states[k];
    if (tensors == nullptr || (tensors->empty() && !required)) {
      continue;
    }
    require(tensors->size() == params.size(), "{}: each parameter needs its {}", optimizer, what);
    for (std::size_t i = 0; i < params.size(); ++i) {
      if (const Tensor& tensor = (*tensors)[i]; tensor.defined()) {
        check_target(optimizer, what, tensor);
        check_match(optimizer, what, tensor, params[i]);
        updates[i].tensors[cpu::kFirst + k] = tensor;
      }
    }
  }
  return updates;
}

void refuse_sparse(std::string_view optimizer, const Updates& updates) {
  for (const Update& update : updates) {
    require(!update.tensors[cpu::kGradient].is_sparse(),
            "{} does not take sparse gradients. Use SparseAdam or SGD for those parameters.",
            optimizer);
  }
}

/// Adds one to each count, and returns them. A count on a GPU has to be waited for.
std::vector<double> count_step(std::string_view optimizer, const Tensors& steps, std::size_t size) {
  require(steps.size() == size, "{}: each parameter needs its step", optimizer);
  for (const Tensor& step : steps) {
    require(step.numel() == 1 && !is_complex(step.dtype()), "{}: step must be one real number",
            optimizer);
    check_target(optimizer, "step", step);
  }
  std::vector<double> counts;
  counts.reserve(size);
  for (const Tensor& step : steps) {
    counts.push_back(device::load_scalar(step).to_double() + 1);
    if (step.device().is_cpu()) {
      cpu::store_scalar(step.raw_data(), step.dtype(), counts.back());
    } else {
      cuda::fill(step, counts.back());
    }
    step.storage()->bump_version();
  }
  return counts;
}

void carry_out(const Updates& updates) {
  ops::update(updates);
  for (const Update& update : updates) {
    for (std::size_t k = 0; k < cpu::kStepArrays; ++k) {
      if (k != cpu::kGradient && update.tensors[k].defined()) {
        update.tensors[k].storage()->bump_version();
      }
    }
  }
}

Tensors sgd(const Tensors& params, const Tensors& buffers, double lr, double momentum,
            double dampening, double weight_decay, bool nesterov, bool maximize) {
  const StepSettings settings{.rule = Rule::sgd,
                              .rate = lr,
                              .weight_decay = weight_decay,
                              .momentum = momentum,
                              .intake = 1 - dampening,
                              .nesterov = nesterov,
                              .maximize = maximize};
  Updates updates = updates_of("SGD", settings, params, {{{"momentum_buffer", &buffers}}});
  Tensors made;
  std::erase_if(updates, [&](const Update& update) {
    const Tensor& gradient = update.tensors[cpu::kGradient];
    const bool only_its_own = gradient.is_sparse() && buffers.empty() && weight_decay == 0;
    if (only_its_own) {
      add_(update.tensors[cpu::kParameter], gradient, maximize ? lr : -lr);
    }
    return only_its_own;
  });
  for (Update& update : updates) {
    // Momentum and weight decay move every element anyway.
    if (Tensor& gradient = update.tensors[cpu::kGradient]; gradient.is_sparse()) {
      gradient = to_dense(gradient);
    }
    if (!buffers.empty() && !update.tensors[cpu::kFirst].defined()) {
      // The first gradient is not dampened.
      update.settings.intake = 1;
      update.tensors[cpu::kFirst] = made.emplace_back(zeros_like(update.tensors[cpu::kParameter]));
    }
  }
  carry_out(updates);
  return made;
}

Tensors adam(const Tensors& params, const Tensors& steps, const Tensors& means,
             const Tensors& squares, const Tensors& peaks, double lr, double beta1, double beta2,
             double eps, double weight_decay, bool decoupled, bool maximize) {
  const StepSettings settings{.rule = Rule::adam,
                              .weight_decay = decoupled ? 0 : weight_decay,
                              .shrink = decoupled ? 1 - lr * weight_decay : 1,
                              .mean_decay = beta1,
                              .square_decay = beta2,
                              .eps = eps,
                              .maximize = maximize};
  const std::string_view name = decoupled ? "AdamW" : "Adam";
  Updates updates = updates_of(
      name, settings, params,
      {{{"exp_avg", &means, true}, {"exp_avg_sq", &squares, true}, {"max_exp_avg_sq", &peaks}}});
  refuse_sparse(name, updates);
  const std::vector<double> counts = count_step(name, steps, params.size());
  for (std::size_t i = 0; i < updates.size(); ++i) {
    updates[i].settings.rate = lr / (1 - std::pow(beta1, counts[i]));
    updates[i].settings.root_scale = 1 / std::sqrt(1 - std::pow(beta2, counts[i]));
  }
  carry_out(updates);
  return {};
}

Tensors rmsprop(const Tensors& params, const Tensors& steps, const Tensors& means,
                const Tensors& squares, const Tensors& buffers, double lr, double alpha, double eps,
                double weight_decay, double momentum, bool maximize) {
  const StepSettings settings{.rule = Rule::rmsprop,
                              .rate = lr,
                              .weight_decay = weight_decay,
                              .mean_decay = alpha,
                              .square_decay = alpha,
                              .momentum = momentum,
                              .eps = eps,
                              .maximize = maximize};
  const Updates updates = updates_of(
      "RMSprop", settings, params,
      {{{"grad_avg", &means}, {"square_avg", &squares, true}, {"momentum_buffer", &buffers}}});
  refuse_sparse("RMSprop", updates);
  count_step("RMSprop", steps, params.size());
  carry_out(updates);
  return {};
}

/// Takes Adam's step on copies of the entries that the gradient has, and puts them back.
void update_entries(const Update& whole) {
  const Tensor gradient = coalesce(whole.tensors[cpu::kGradient]);
  const Tensors places = unbind(indices(gradient));
  Update part{whole.settings, {}};
  part.tensors[cpu::kGradient] = values(gradient);
  if (part.tensors[cpu::kGradient].numel() == 0) {
    return;
  }
  if (places.empty()) {
    part.tensors = whole.tensors;
    part.tensors[cpu::kGradient] = to_dense(gradient);
    carry_out({part});
    return;
  }
  const std::vector<Index> picks(places.begin(), places.end());
  for (const cpu::StepArray k : {cpu::kParameter, cpu::kFirst, cpu::kSecond}) {
    part.tensors[k] = get_item(whole.tensors[k], picks);
  }
  ops::update({&part, 1});
  for (const cpu::StepArray k : {cpu::kParameter, cpu::kFirst, cpu::kSecond}) {
    set_item(whole.tensors[k], picks, part.tensors[k]);
  }
}

Tensors sparse_adam(const Tensors& params, const Tensors& steps, const Tensors& means,
                    const Tensors& squares, double lr, double beta1, double beta2, double eps,
                    bool maximize) {
  const StepSettings settings{.rule = Rule::adam,
                              .mean_decay = beta1,
                              .square_decay = beta2,
                              .eps = eps,
                              .maximize = maximize};
  Updates updates = updates_of("SparseAdam", settings, params,
                               {{{"exp_avg", &means, true}, {"exp_avg_sq", &squares, true}}});
  for (const Update& update : updates) {
    require(update.tensors[cpu::kGradient].is_sparse(),
            "SparseAdam takes only sparse gradients. Use Adam for the other parameters.");
  }
  const std::vector<double> counts = count_step("SparseAdam", steps, params.size());
  for (std::size_t i = 0; i < updates.size(); ++i) {
    // Unlike Adam, it adds eps before the square's bias is corrected.
    updates[i].settings.rate =
        lr * std::sqrt(1 - std::pow(beta2, counts[i])) / (1 - std::pow(beta1, counts[i]));
    update_entries(updates[i]);
  }
  return {};
}

std::vector<std::string> no_names(const dispatch::Op& /*op*/, dispatch::Arguments /*arguments*/) {
  return {};
}

const Definitions kDefinitions([] {
  define(
      "_sgd_step(Tensor[] params, Tensor?[] buffers, float lr, float momentum, float dampening, "
      "float weight_decay, bool nesterov, bool maximize) -> Tensor[]",
      "A step of SGD. It returns new momentum buffers for those that are None.")
      .kernel(sgd)
      .anywhere()
      .mixes_devices()
      .constant()
      .names(no_names);

  define(
      "_adam_step(Tensor[] params, Tensor[] steps, Tensor[] means, Tensor[] squares, "
      "Tensor[] peaks, float lr, float beta1, float beta2, float eps, float weight_decay, "
      "bool decoupled, bool maximize) -> Tensor[]",
      "A step of Adam or AdamW. It returns no tensors.")
      .kernel(adam)
      .anywhere()
      .mixes_devices()
      .constant()
      .names(no_names);

  define(
      "_rmsprop_step(Tensor[] params, Tensor[] steps, Tensor[] means, Tensor[] squares, "
      "Tensor[] buffers, float lr, float alpha, float eps, float weight_decay, float momentum, "
      "bool maximize) -> Tensor[]",
      "A step of RMSprop. It returns no tensors.")
      .kernel(rmsprop)
      .anywhere()
      .mixes_devices()
      .constant()
      .names(no_names);

  define(
      "_sparse_adam_step(Tensor[] params, Tensor[] steps, Tensor[] means, Tensor[] squares, "
      "float lr, float beta1, float beta2, float eps, bool maximize) -> Tensor[]",
      "A step of SparseAdam. It returns no tensors.")
      .kernel(sparse_adam)
      .anywhere()
      .mixes_devices()
      .constant()
      .names(no_names);
});

}  // namespace
}  // namespace hr::ops

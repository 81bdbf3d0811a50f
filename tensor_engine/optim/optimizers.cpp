#include "tensor_engine/optim/optimizers.h"

#include "tensor_engine/api/operators.h"
#include "tensor_engine/api/steps_operators.h"

namespace hr::optim {
namespace {

using Tensors = std::vector<Tensor>;

double flag(bool on) {
  return on ? 1 : 0;
}

/// The parameters of a group that have a gradient, and their state.
struct Stepping {
  explicit Stepping(ParamGroup& group) {
    for (std::size_t i = 0; i < group.params.size(); ++i) {
      if (group.params[i].grad().defined()) {
        params.push_back(group.params[i]);
        states.push_back(&group.state[i]);
      }
    }
  }

  /// One part of each one's state, which starts as zeros. None unless it is `wanted`.
  Tensors part(const std::string& key, bool wanted = true) const {
    Tensors tensors;
    for (std::size_t i = 0; wanted && i < params.size(); ++i) {
      Tensor& tensor = (*states[i])[key];
      if (!tensor.defined()) {
        tensor = key == "step" ? zeros(Dims(), {.dtype = DType::float32}) : zeros_like(params[i]);
      }
      tensors.push_back(tensor);
    }
    return tensors;
  }

  Tensors params;
  std::vector<decltype(ParamGroup::state)::value_type*> states;
};

}  // namespace

SGD::SGD(Tensors params, const SGDOptions& options)
    : Optimizer("SGD", std::move(params),
                {{"lr", options.lr},
                 {"momentum", options.momentum},
                 {"dampening", options.dampening},
                 {"weight_decay", options.weight_decay},
                 {"nesterov", flag(options.nesterov)},
                 {"maximize", flag(options.maximize)}}) {}

void SGD::update(ParamGroup& group) {
  const Stepping some(group);
  Tensors buffers;
  for (std::size_t i = 0; group["momentum"] != 0 && i < some.params.size(); ++i) {
    const auto found = some.states[i]->find("momentum_buffer");
    buffers.push_back(found == some.states[i]->end() ? Tensor() : found->second);
  }
  const Tensors made =
      _sgd_step(some.params, buffers, group["lr"], group["momentum"], group["dampening"],
                group["weight_decay"], group["nesterov"] != 0, group["maximize"] != 0);
  for (std::size_t i = 0, next = 0; i < buffers.size(); ++i) {
    if (!buffers[i].defined()) {
      (*some.states[i])["momentum_buffer"] = made[next++];
    }
  }
}

Adam::Adam(Tensors params, const AdamOptions& options)
    : Optimizer(options.decoupled_weight_decay ? "AdamW" : "Adam", std::move(params),
                {{"lr", options.lr},
                 {"beta1", options.betas[0]},
                 {"beta2", options.betas[1]},
                 {"eps", options.eps},
                 {"weight_decay", options.weight_decay},
                 {"amsgrad", flag(options.amsgrad)},
                 {"maximize", flag(options.maximize)},
                 {"decoupled_weight_decay", flag(options.decoupled_weight_decay)}}) {}

void Adam::update(ParamGroup& group) {
  const Stepping some(group);
  _adam_step(some.params, some.part("step"), some.part("exp_avg"), some.part("exp_avg_sq"),
             some.part("max_exp_avg_sq", group["amsgrad"] != 0), group["lr"], group["beta1"],
             group["beta2"], group["eps"], group["weight_decay"],
             group["decoupled_weight_decay"] != 0, group["maximize"] != 0);
}

AdamW::AdamW(Tensors params, const AdamWOptions& options)
    : Adam(std::move(params), {options.lr, options.betas, options.eps, options.weight_decay,
                               options.amsgrad, options.maximize, true}) {}

RMSprop::RMSprop(Tensors params, const RMSpropOptions& options)
    : Optimizer("RMSprop", std::move(params),
                {{"lr", options.lr},
                 {"alpha", options.alpha},
                 {"eps", options.eps},
                 {"weight_decay", options.weight_decay},
                 {"momentum", options.momentum},
                 {"centered", flag(options.centered)},
                 {"maximize", flag(options.maximize)}}) {}

void RMSprop::update(ParamGroup& group) {
  const Stepping some(group);
  _rmsprop_step(some.params, some.part("step"), some.part("grad_avg", group["centered"] != 0),
                some.part("square_avg"), some.part("momentum_buffer", group["momentum"] > 0),
                group["lr"], group["alpha"], group["eps"], group["weight_decay"], group["momentum"],
                group["maximize"] != 0);
}

SparseAdam::SparseAdam(Tensors params, const SparseAdamOptions& options)
    : Optimizer("SparseAdam", std::move(params),
                {{"lr", options.lr},
                 {"beta1", options.betas[0]},
                 {"beta2", options.betas[1]},
                 {"eps", options.eps},
                 {"maximize", flag(options.maximize)}}) {}

void SparseAdam::update(ParamGroup& group) {
  const Stepping some(group);
  _sparse_adam_step(some.params, some.part("step"), some.part("exp_avg"), some.part("exp_avg_sq"),
                    group["lr"], group["beta1"], group["beta2"], group["eps"],
                    group["maximize"] != 0);
}

}  // namespace hr::optim

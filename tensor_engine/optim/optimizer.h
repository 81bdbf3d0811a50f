/// What all optimisers share: groups of parameters, and the state of each parameter.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tensor_engine/api/named_tensors.h"

namespace hr::optim {

/// By PyTorch's names, but that `betas` are "beta1" and "beta2". A switch is 0 or 1.
using Options = std::map<std::string, double, std::less<>>;

/// Throws std::invalid_argument if one that the optimisers here know is out of its range.
void check_options(std::string_view optimizer, const Options& options);

/// Parameters that share their options, such as `group["lr"]`.
struct ParamGroup {
  /// Throws std::out_of_range for an option that the group lacks.
  double& operator[](std::string_view option);
  double operator[](std::string_view option) const;

  std::vector<Tensor> params;
  Options options;

  /// One for each of `params`, and empty until that has taken a step.
  std::vector<std::map<std::string, Tensor, std::less<>>> state;
};

/// A subclass gives its defaults, and `update`. Used by one thread at a time.
class Optimizer {
 public:
  Optimizer(const Optimizer&) = delete;
  Optimizer& operator=(const Optimizer&) = delete;
  virtual ~Optimizer() = default;

  /// `options` replace defaults: `add_param_group(biases, {{"weight_decay", 0}})`. Throws
  /// std::invalid_argument for an unknown option, or a tensor that is no leaf or is in a group.
  void add_param_group(std::vector<Tensor> params, const Options& options = {});

  /// Their options may be changed between steps.
  std::vector<ParamGroup>& param_groups() { return groups_; }
  const std::vector<ParamGroup>& param_groups() const { return groups_; }

  void zero_grad(bool set_to_none = true);

  /// Moves the parameters that have a gradient.
  void step();

  /// First calls `closure`, with gradients recorded. Returns its result.
  Tensor step(const std::function<Tensor()>& closure);

  /// "state.3.exp_avg" is the state itself of the fourth parameter, counted through all groups, and
  /// "param_groups.0.lr" is a float64.
  NamedTensors state_dict() const;

  /// Copies the state and the options. Throws std::invalid_argument, and changes nothing, if they
  /// are those of other parameters or of another optimiser.
  void load_state_dict(const NamedTensors& saved);

 protected:
  Optimizer(std::string name, std::vector<Tensor> params, Options defaults);

  /// No gradients are recorded while it runs.
  virtual void update(ParamGroup& group) = 0;

 private:
  std::string name_;
  Options defaults_;
  std::vector<ParamGroup> groups_;
};

}  // namespace hr::optim

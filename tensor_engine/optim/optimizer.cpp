#include "tensor_engine/optim/optimizer.h"

#include <fmt/core.h>

#include <charconv>
#include <optional>
#include <set>
#include <stdexcept>

#include "base/text.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/core/promotion.h"
#include "tensor_engine/dispatch/modes.h"

namespace hr::optim {
namespace {

template <class... T>
void expect(bool condition, fmt::format_string<T...> message, T&&... values) {
  if (!condition) {
    throw std::invalid_argument(fmt::format(message, std::forward<T>(values)...));
  }
}

template <class Map>
auto& option_in(Map& options, std::string_view name) {
  const auto found = options.find(name);
  if (found == options.end()) {
    throw std::out_of_range("the group of parameters has no option " + quote(name));
  }
  return found->second;
}

/// The NUMBER and the KEY of a name "PREFIX.NUMBER.KEY".
std::optional<std::pair<std::size_t, std::string>> entry_of(std::string_view name,
                                                            std::string_view prefix) {
  if (!name.starts_with(prefix)) {
    return std::nullopt;
  }
  const char* const end = name.data() + name.size();
  std::size_t number = 0;
  const auto [dot, error] = std::from_chars(name.data() + prefix.size(), end, number);
  if (error != std::errc() || dot == end || *dot != '.') {
    return std::nullopt;
  }
  return std::pair(number, std::string(dot + 1, end));
}

}  // namespace

void check_options(std::string_view optimizer, const Options& options) {
  for (const auto& [name, value] : options) {
    if (name == "beta1" || name == "beta2") {
      expect(value >= 0 && value < 1, "{}: {} must be at least 0 and below 1, not {}", optimizer,
             name, value);
    } else if (name == "alpha" || name == "dampening") {
      expect(value >= 0 && value <= 1, "{}: {} must be from 0 to 1, not {}", optimizer, name,
             value);
    } else if (name == "lr" || name == "eps" || name == "momentum" || name == "weight_decay") {
      expect(value >= 0, "{}: {} must be at least 0, not {}", optimizer, name, value);
    }
  }
  const auto is_set = [&](std::string_view name) {
    return options.contains(name) && option_in(options, name) != 0;
  };
  expect(!is_set("nesterov") || (is_set("momentum") && !is_set("dampening")),
         "{}: nesterov needs a momentum above 0, and no dampening", optimizer);
}

double& ParamGroup::operator[](std::string_view option) {
  return option_in(options, option);
}

double ParamGroup::operator[](std::string_view option) const {
  return option_in(options, option);
}

Optimizer::Optimizer(std::string name, std::vector<Tensor> params, Options defaults)
    : name_(std::move(name)), defaults_(std::move(defaults)) {
  expect(!params.empty(), "{} was given no parameters", name_);
  add_param_group(std::move(params));
}

void Optimizer::add_param_group(std::vector<Tensor> params, const Options& options) {
  ParamGroup group{std::move(params), defaults_, {}};
  for (const auto& [name, value] : options) {
    expect(defaults_.contains(name), "{} has no option {}", name_, quote(name));
    group.options[name] = value;
  }
  check_options(name_, group.options);
  std::set<const TensorImpl*> known;
  for (const ParamGroup& earlier : groups_) {
    for (const Tensor& parameter : earlier.params) {
      known.insert(parameter.impl().get());
    }
  }
  for (const Tensor& parameter : group.params) {
    expect(parameter.defined() && parameter.is_leaf(), "{}: a parameter is not a leaf", name_);
    expect(known.insert(parameter.impl().get()).second, "{}: a parameter is given twice", name_);
  }
  group.state.resize(group.params.size());
  groups_.push_back(std::move(group));
}

void Optimizer::zero_grad(bool set_to_none) {
  for (const ParamGroup& group : groups_) {
    for (const Tensor& parameter : group.params) {
      if (set_to_none) {
        parameter.set_grad({});
      } else if (const Tensor gradient = parameter.grad(); gradient.defined()) {
        parameter.set_grad(zero_(gradient.requires_grad() ? detach(gradient) : gradient));
      }
    }
  }
}

void Optimizer::step() {
  const NoGradGuard unrecorded;
  for (ParamGroup& group : groups_) {
    group.state.resize(group.params.size());
    update(group);
  }
}

Tensor Optimizer::step(const std::function<Tensor()>& closure) {
  const GradMode recorded(true);
  Tensor loss = closure();
  step();
  return loss;
}

NamedTensors Optimizer::state_dict() const {
  NamedTensors saved;
  std::size_t first = 0;
  for (std::size_t g = 0; g < groups_.size(); ++g) {
    const ParamGroup& group = groups_[g];
    for (std::size_t i = 0; i < group.state.size(); ++i) {
      for (const auto& [key, tensor] : group.state[i]) {
        saved.emplace_back(fmt::format("state.{}.{}", first + i, key), tensor);
      }
    }
    for (const auto& [key, value] : group.options) {
      saved.emplace_back(fmt::format("param_groups.{}.{}", g, key),
                         scalar_tensor(value, {.dtype = DType::float64}));
    }
    saved.emplace_back(fmt::format("param_groups.{}.params", g),
                       scalar_tensor(group.params.size(), {.dtype = DType::int64}));
    first += group.params.size();
  }
  return saved;
}

void Optimizer::load_state_dict(const NamedTensors& saved) {
  const NoGradGuard unrecorded;
  std::vector<ParamGroup> groups = groups_;
  std::vector<std::pair<ParamGroup*, std::size_t>> places;
  for (ParamGroup& group : groups) {
    group.options.clear();
    group.state.assign(group.params.size(), {});
    for (std::size_t i = 0; i < group.params.size(); ++i) {
      places.emplace_back(&group, i);
    }
  }
  for (const auto& [name, tensor] : saved) {
    const auto option = entry_of(name, "param_groups.");
    if (option && option->first < groups.size() && tensor.defined() && tensor.numel() == 1) {
      groups[option->first].options[option->second] = tensor.item().to_double();
      continue;
    }
    const auto entry = entry_of(name, "state.");
    expect(entry && entry->first < places.size() && tensor.defined(),
           "{}: the saved {} belongs to none of its groups or parameters", name_, quote(name));
    const auto [group, i] = places[entry->first];
    const Tensor& parameter = group->params[i];
    const bool is_count = entry->second == "step" || tensor.dim() == 0;
    expect(is_count || tensor.shape() == parameter.shape(),
           "{}: the saved {} has shape {}, but its parameter has shape {}", name_, quote(name),
           to_string(tensor.shape()), to_string(parameter.shape()));
    const bool like_parameter = entry->second != "step" && tensor.shape() == parameter.shape() &&
                                !is_integral(tensor.dtype());
    group->state[i][entry->second] =
        like_parameter ? copy_(empty_like(parameter), tensor)
                       : to(tensor, entry->second == "step" ? Device::cpu() : parameter.device(),
                            {}, false, true);
  }
  for (std::size_t g = 0; g < groups.size(); ++g) {
    Options& options = groups[g].options;
    const auto count = options.extract("params");
    expect(!count.empty() && count.mapped() == static_cast<double>(groups[g].params.size()),
           "{}: group {} has {} parameters, and the saved state has no such group", name_, g,
           groups[g].params.size());
    for (const auto& each : defaults_) {
      expect(options.contains(each.first), "{}: the saved state has no {}, so it is not its own",
             name_, quote(each.first));
    }
  }
  groups_ = std::move(groups);
}

}  // namespace hr::optim

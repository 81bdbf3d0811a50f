#include "tensor_engine/nn/module.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/error.h"
#include "base/text.h"
#include "tensor_engine/autograd/function.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/core/promotion.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/nn/containers.h"
#include "tensor_engine/nn/settings.h"

namespace hr::nn {

struct Hook {
  enum Moment : std::uint8_t { kBeforeForward, kAfterForward, kBeforeBackward, kAfterBackward };
  using Function = std::function<void(Tensors& changed, const Tensors& given)>;

  Moment moment;

  /// Null once it is removed. A call holds its own pointer, so a hook may remove itself.
  std::shared_ptr<const Function> function;
};

namespace {

using Functions = std::vector<std::shared_ptr<const Hook::Function>>;

std::shared_ptr<Hook> hook_at(Hook::Moment moment, bool callable, Hook::Function function) {
  expect(callable, "a hook must be callable, not empty");
  return std::make_shared<Hook>(moment, std::make_shared<Hook::Function>(std::move(function)));
}

Functions functions_at(const std::vector<std::shared_ptr<Hook>>& hooks, Hook::Moment moment) {
  Functions found;
  for (const auto& hook : hooks) {
    if (hook->moment == moment && hook->function) {
      found.push_back(hook->function);
    }
  }
  return found;
}

void run(const Functions& functions, Tensors& changed, const Tensors& given, bool are_gradients) {
  for (const auto& function : functions) {
    const Tensors before = changed;
    (*function)(changed, given);
    const auto kept = [&](const Tensor& old, const Tensor& now) {
      return are_gradients || now.defined() || !old.defined();
    };
    if (!std::ranges::equal(before, changed, kept)) {
      throw Error("a hook may replace tensors, but not add or remove any");
    }
  }
}

/// Makes the gradients of `tensors` pass through `seen`. False if they will have none.
bool watch(Tensors& tensors, std::function<void(Tensors&)> seen) {
  Tensors tracked;
  for (const Tensor& tensor : tensors) {
    tracked.push_back(tensor.defined() && tensor.requires_grad() ? tensor : Tensor());
  }
  if (std::ranges::none_of(tracked, &Tensor::defined)) {
    return false;
  }
  const Tensors passed = autograd::apply_function(
      "BackwardHook", tracked,
      [&](const std::shared_ptr<autograd::Context>& context) {
        context->set_materialize_grads(false);
        return tracked;
      },
      [seen = std::move(seen)](autograd::Context& /*context*/, Tensors gradients) {
        seen(gradients);
        return gradients;
      });
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    tensors[i] = passed[i].defined() ? passed[i] : tensors[i];
  }
  return true;
}

/// The backward hooks of one call.
struct BackwardCall {
  Functions before;
  Functions after;
  std::optional<Tensors> grad_outputs;

  /// How many inputs there are, if a pass will reach none of them.
  std::optional<std::size_t> unreached;

  void enter(Tensors& gradients) {
    run(before, gradients, {}, true);
    grad_outputs = gradients;
    if (unreached) {
      Tensors none(*unreached);
      leave(none);
    }
  }

  void leave(Tensors& gradients) {
    if (const std::optional<Tensors> entered = std::exchange(grad_outputs, {})) {
      run(after, gradients, *entered, true);
    }
  }
};

std::string joined(const std::string& path, const std::string& name) {
  return path.empty() ? name : fmt::format("{}.{}", path, name);
}

void gather(Module& module, const std::string& path, NamedModules& found) {
  found.emplace_back(path, &module);
  for (const auto& [name, child] : module.named_children()) {
    gather(*child, joined(path, name), found);
  }
}

Tensors without_names(const NamedTensors& named) {
  Tensors tensors;
  for (const auto& [name, tensor] : named) {
    tensors.push_back(tensor);
  }
  return tensors;
}

std::string listed(std::string_view label, const std::vector<std::string>& names) {
  std::string text;
  for (const std::string& name : names) {
    text += (text.empty() ? fmt::format("\n  {}: ", label) : ", ") + quote(name);
  }
  return text;
}

}  // namespace

void HookHandle::remove() const {
  if (const auto hook = hook_.lock()) {
    hook->function = nullptr;
  }
}

Tensor Module::operator()(const Tensor& input) {
  expect(input.defined(), "a module's input is an undefined tensor");
  if (hooks_.empty()) {
    return forward(input);
  }
  return with_hooks({input}, [this](const Tensors& x) { return Tensors{forward(x[0])}; })[0];
}

Tensor Module::forward(const Tensor& /*input*/) {
  throw Error("this module has no forward method that takes one tensor");
}

Tensors Module::with_hooks(Tensors inputs, const std::function<Tensors(const Tensors&)>& work) {
  if (hooks_.empty()) {
    return work(inputs);
  }
  run(functions_at(hooks_, Hook::kBeforeForward), inputs, {}, false);
  const auto call = std::make_shared<BackwardCall>(functions_at(hooks_, Hook::kBeforeBackward),
                                                   functions_at(hooks_, Hook::kAfterBackward));
  const bool watched = is_grad_enabled() && !(call->before.empty() && call->after.empty());
  if (watched && !watch(inputs, [call](Tensors& gradients) { call->leave(gradients); })) {
    call->unreached = inputs.size();
  }
  Tensors outputs = work(inputs);
  run(functions_at(hooks_, Hook::kAfterForward), outputs, inputs, false);
  if (watched) {
    watch(outputs, [call](Tensors& gradients) { call->enter(gradients); });
  }
  return outputs;
}

HookHandle Module::add_hook(std::shared_ptr<Hook> hook) {
  std::erase_if(hooks_, [](const auto& each) { return !each->function; });
  return HookHandle(hooks_.emplace_back(std::move(hook)));
}

HookHandle Module::register_forward_pre_hook(const std::function<void(Tensors&)>& hook) {
  return add_hook(hook_at(Hook::kBeforeForward, hook != nullptr,
                          [hook](Tensors& inputs, const Tensors& /*none*/) { hook(inputs); }));
}

HookHandle Module::register_forward_hook(
    const std::function<void(const Tensors&, Tensors&)>& hook) {
  return add_hook(
      hook_at(Hook::kAfterForward, hook != nullptr,
              [hook](Tensors& outputs, const Tensors& inputs) { hook(inputs, outputs); }));
}

HookHandle Module::register_full_backward_pre_hook(const std::function<void(Tensors&)>& hook) {
  return add_hook(hook_at(Hook::kBeforeBackward, hook != nullptr,
                          [hook](Tensors& entering, const Tensors& /*none*/) { hook(entering); }));
}

HookHandle Module::register_full_backward_hook(
    const std::function<void(Tensors&, const Tensors&)>& hook) {
  return add_hook(hook_at(Hook::kAfterBackward, hook != nullptr, hook));
}

void Module::check_name(const std::string& name, bool taken) {
  expect(!name.empty() && name.find('.') == std::string::npos,
         "a member's name may not be empty or have a dot: {}", quote(name));
  expect(!taken, "the module already has a member {}", quote(name));
}

void Module::add(Member member) {
  check_name(member.name, std::ranges::count(members_, member.name, &Member::name) > 0);
  members_.push_back(std::move(member));
}

NamedModules Module::named_children() {
  NamedModules children;
  for (const Member& member : members_) {
    if (Module* child = member.module ? member.module(*this) : nullptr) {
      children.emplace_back(member.name, child);
    }
  }
  return children;
}

NamedModules Module::named_modules() {
  NamedModules found;
  gather(*this, "", found);
  return found;
}

std::vector<Module::Place> Module::places() const {
  std::vector<Place> found;
  // The const methods only read through the places.
  for (const auto& [path, module] : const_cast<Module*>(this)->named_modules()) {
    for (const bool parameters : {true, false}) {
      for (const Member& member : module->members_) {
        Tensor* tensor = member.tensor ? member.tensor(*module) : nullptr;
        if (tensor != nullptr && tensor->defined() &&
            (member.role == Role::parameter) == parameters) {
          found.push_back({joined(path, member.name), member.role, tensor});
        }
      }
    }
  }
  return found;
}

NamedTensors Module::distinct(bool of_parameters) const {
  NamedTensors found;
  std::unordered_set<const TensorImpl*> seen;
  for (const auto& [name, role, tensor] : places()) {
    if ((role == Role::parameter) == of_parameters && seen.insert(tensor->impl().get()).second) {
      found.emplace_back(name, *tensor);
    }
  }
  return found;
}

NamedTensors Module::named_parameters() const {
  return distinct(true);
}

NamedTensors Module::named_buffers() const {
  return distinct(false);
}

Tensors Module::parameters() const {
  return without_names(named_parameters());
}

Tensors Module::buffers() const {
  return without_names(named_buffers());
}

NamedTensors Module::state_dict() const {
  NamedTensors state;
  for (const auto& [name, role, tensor] : places()) {
    if (role != Role::unsaved) {
      state.emplace_back(name, detach(*tensor));
    }
  }
  return state;
}

IncompatibleKeys Module::load_state_dict(const NamedTensors& state, bool strict) {
  std::unordered_map<std::string, Tensor> unused(state.begin(), state.end());
  expect(unused.size() == state.size(), "the state has two tensors of one name");
  IncompatibleKeys keys;
  std::string problems;
  std::vector<std::pair<Tensor, Tensor>> copies;
  for (const auto& [name, own] : state_dict()) {
    const auto entry = unused.extract(name);
    if (entry.empty()) {
      keys.missing_keys.push_back(name);
    } else if (const Tensor& given = entry.mapped(); !given.defined() || given.is_sparse()) {
      problems += fmt::format("\n  {} is not a dense tensor", quote(name));
    } else if (given.shape() != own.shape()) {
      problems += fmt::format("\n  {} has the shape {}, but the module's has {}", quote(name),
                              to_string(given.shape()), to_string(own.shape()));
    } else {
      copies.emplace_back(own, given);
    }
  }
  for (const auto& [name, tensor] : state) {
    if (unused.contains(name)) {
      keys.unexpected_keys.push_back(name);
    }
  }
  if (strict) {
    problems += listed("missing", keys.missing_keys) + listed("unexpected", keys.unexpected_keys);
  }
  if (!problems.empty()) {
    throw Error("the state does not fit this module:" + problems);
  }
  const NoGradGuard unrecorded;
  for (const auto& [own, given] : copies) {
    copy_(own, given);
  }
  return keys;
}

void Module::train(bool training) {
  for (const auto& [name, module] : named_modules()) {
    module->training_ = training;
  }
}

void Module::convert(const std::function<Tensor(const Tensor&)>& converted) const {
  const NoGradGuard unrecorded;
  for (const Place& place : places()) {
    const Tensor& tensor = *place.tensor;
    const Tensor gradient = tensor.is_leaf() ? tensor.grad() : Tensor();
    if (const Tensor next = converted(tensor); !next.is_same(tensor)) {
      rebind(tensor, next);
      tensor.impl()->dtype = next.dtype();
    }
    if (gradient.defined()) {
      tensor.set_grad(converted(gradient));
    }
  }
}

void Module::to(DType dtype) {
  if (is_integral(dtype)) {
    throw TypeError(
        fmt::format("a module's dtype must be floating or complex, not {}", name_of(dtype)));
  }
  convert([&](const Tensor& x) { return is_integral(x.dtype()) ? x : hr::to(x, dtype); });
}

void Module::to(Device device) {
  convert([&](const Tensor& x) { return hr::to(x, device); });
}

void Module::to(MemoryFormat format) {
  convert([&](const Tensor& x) {
    const bool fits = (x.dim() == 4 && format != MemoryFormat::channels_last_3d) ||
                      (x.dim() == 5 && format != MemoryFormat::channels_last);
    return fits ? hr::clone(x, format) : x;
  });
}

void Module::requires_grad_(bool required) {
  for (const Tensor& parameter : parameters()) {
    parameter.requires_grad_(required);
  }
}

void Module::zero_grad(bool set_to_none) {
  for (const Tensor& parameter : parameters()) {
    const Tensor gradient = parameter.grad();
    parameter.set_grad(set_to_none || !gradient.defined() ? Tensor() : zero_(detach(gradient)));
  }
}

void Module::unshare(const std::type_info& original) {
  expect(typeid(*this) == original, "clone needs the module as its own class, not as a base");
  std::unordered_map<std::shared_ptr<TensorImpl>, Tensor> copies;
  for (const Place& place : places()) {
    Tensor& copy = copies[place.tensor->impl()];
    if (!copy.defined()) {
      copy = hr::clone(detach(*place.tensor));
      copy.requires_grad_(place.tensor->requires_grad());
    }
    *place.tensor = copy;
  }
}

Module& ModuleList::hold(Held held) {
  check_name(held.name, std::ranges::count(held_, held.name, &Held::name) > 0);
  return *held_.emplace_back(std::move(held)).module;
}

NamedModules ModuleList::named_children() {
  NamedModules children = Module::named_children();
  for (const Held& held : held_) {
    children.emplace_back(held.name, held.module.get());
  }
  return children;
}

Tensor Sequential::forward(const Tensor& input) {
  Tensor x = input;
  for (std::size_t i = 0; i < size(); ++i) {
    x = (*this)[i](x);
  }
  return x;
}

}  // namespace hr::nn

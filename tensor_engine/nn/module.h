/// The base of layers and models.
///
///   struct Net : nn::Module {
///     nn::Linear hidden{784, 128};
///     nn::Linear head{128, 10};
///     Net() {
///       register_module("hidden", &Net::hidden);
///       register_module("head", &Net::head);
///     }
///     Tensor forward(const Tensor& x) override { return head(relu(hidden(x))); }
///   };
///
/// Modules are values. A copy shares its tensors and hooks with the original, as a copy of a
/// Tensor shares its elements; `clone` gives it tensors of its own.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <typeinfo>
#include <utility>
#include <vector>

#include "tensor_engine/api/named_tensors.h"
#include "tensor_engine/core/arguments.h"

namespace hr::nn {

class Module;
struct Hook;

using Tensors = std::vector<Tensor>;
using NamedModules = std::vector<std::pair<std::string, Module*>>;

/// Dropping it leaves the hook in place.
class HookHandle {
 public:
  explicit HookHandle(std::weak_ptr<Hook> hook) : hook_(std::move(hook)) {}
  void remove() const;

 private:
  std::weak_ptr<Hook> hook_;
};

/// The names that a loaded state lacked, and those that the module has no place for.
struct IncompatibleKeys {
  std::vector<std::string> missing_keys;
  std::vector<std::string> unexpected_keys;
};

/// Several threads may call a module at once, if none changes it.
class Module {
 public:
  virtual ~Module() = default;

  /// `forward`, with the hooks.
  Tensor operator()(const Tensor& input);

  /// Throws Error, unless it is overridden. A module with other arguments or results has an
  /// `operator()` of its own, which uses `with_hooks`.
  virtual Tensor forward(const Tensor& input);

  /// Those of all its descendants too, with Python's names and order. A shared one comes once.
  NamedTensors named_parameters() const;
  NamedTensors named_buffers() const;
  Tensors parameters() const;
  Tensors buffers() const;

  /// `named_modules` starts with this one, whose name is empty.
  virtual NamedModules named_children();
  NamedModules named_modules();

  /// The parameters and persistent buffers, detached but not copied.
  NamedTensors state_dict() const;

  /// Copies the values in. Throws one Error that lists every wrong shape and, if `strict`, every
  /// missing or unexpected name; nothing has changed then.
  IncompatibleKeys load_state_dict(const NamedTensors& state, bool strict = true);

  bool is_training() const { return training_; }
  void train(bool training = true);
  void eval() { train(false); }

  /// Converts the floating and complex tensors, and their gradients, through all their handles.
  void to(DType dtype);

  /// Moves the tensors and their gradients, through all their handles.
  void to(Device device);

  /// Lays out the tensors that have as many dimensions as `format` is for.
  void to(MemoryFormat format);

  void requires_grad_(bool required = true);
  void zero_grad(bool set_to_none = true);

  /// A hook may replace the elements of the list that is not const. An undefined tensor is a
  /// gradient that is not needed, or zero.
  HookHandle register_forward_pre_hook(const std::function<void(Tensors& inputs)>& hook);
  HookHandle register_forward_hook(
      const std::function<void(const Tensors& inputs, Tensors& outputs)>& hook);
  HookHandle register_full_backward_pre_hook(
      const std::function<void(Tensors& grad_outputs)>& hook);
  HookHandle register_full_backward_hook(
      const std::function<void(Tensors& grad_inputs, const Tensors& grad_outputs)>& hook);

 protected:
  Module() = default;
  Module(const Module&) = default;
  Module(Module&&) = default;
  Module& operator=(const Module&) = default;
  Module& operator=(Module&&) = default;

  /// These name a member, which may be assigned to later: `head.weight = embedding.weight` ties
  /// two. An undefined tensor or an empty optional is passed over. They throw
  /// std::invalid_argument if `name` is empty, has a dot or is taken.
  template <class Self>
  void register_parameter(std::string name, Tensor Self::* member, bool requires_grad = true) {
    add({std::move(name), Role::parameter, finder<Tensor>(member), {}});
    if (const Tensor& tensor = static_cast<Self*>(this)->*member; tensor.defined()) {
      tensor.requires_grad_(requires_grad);
    }
  }

  /// The same for one element of a list.
  template <class Self>
  void register_parameter(std::string name, Tensors Self::* member, std::size_t index) {
    (static_cast<Self*>(this)->*member).at(index).requires_grad_();
    const auto element = [list = finder<Tensors>(member), index](Module& owner) -> Tensor* {
      Tensors* found = list(owner);
      return found != nullptr && index < found->size() ? &(*found)[index] : nullptr;
    };
    add({std::move(name), Role::parameter, element, {}});
  }

  template <class Self>
  void register_buffer(std::string name, Tensor Self::* member, bool persistent = true) {
    add({std::move(name), persistent ? Role::buffer : Role::unsaved, finder<Tensor>(member), {}});
  }

  /// `M` is a module, or a std::optional of one.
  template <class Self, class M>
  void register_module(std::string name, M Self::* member) {
    add({std::move(name), Role::module, {}, finder<Module>(member)});
  }

  /// Runs `work` on `inputs` as a call of this module.
  Tensors with_hooks(Tensors inputs, const std::function<Tensors(const Tensors&)>& work);

  static void check_name(const std::string& name, bool taken);

 private:
  enum class Role : std::uint8_t { parameter, buffer, unsaved, module };

  struct Member {
    std::string name;
    Role role;
    std::function<Tensor*(Module&)> tensor;
    std::function<Module*(Module&)> module;
  };

  struct Place {
    std::string name;
    Role role;
    Tensor* tensor;
  };

  /// It takes the owner as an argument, so that it serves the owner's copies too.
  template <class Found, class Self, class M>
  static std::function<Found*(Module&)> finder(M Self::* member) {
    return [member](Module& owner) -> Found* {
      Self* self = dynamic_cast<Self*>(&owner);
      if constexpr (std::derived_from<M, Found>) {
        return self != nullptr ? &(self->*member) : nullptr;
      } else {
        return self != nullptr && self->*member ? &*(self->*member) : nullptr;
      }
    };
  }

  void add(Member member);
  HookHandle add_hook(std::shared_ptr<Hook> hook);
  std::vector<Place> places() const;
  NamedTensors distinct(bool of_parameters) const;
  void convert(const std::function<Tensor(const Tensor&)>& converted) const;
  void unshare(const std::type_info& original);

  template <std::derived_from<Module> M>
  friend M clone(const M& module);

  std::vector<Member> members_;
  std::vector<std::shared_ptr<Hook>> hooks_;
  bool training_ = true;
};

/// A copy with tensors of its own, without gradients. Those that were tied are tied again.
/// Throws std::invalid_argument if `M` is only a base of the module's class.
template <std::derived_from<Module> M>
M clone(const M& module) {
  M copy = module;
  copy.Module::unshare(typeid(module));
  return copy;
}

}  // namespace hr::nn

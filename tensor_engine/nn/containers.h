/// Modules that hold others, and a function as a module.
#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tensor_engine/nn/module.h"

namespace hr::nn {

/// Owns modules of any classes. Their names are "0", "1" and so on, unless they are given one.
class ModuleList : public Module {
 public:
  ModuleList() = default;

  template <std::derived_from<Module>... M>
  explicit ModuleList(M... modules) {
    (push_back(std::move(modules)), ...);
  }

  /// The result lives as long as the list.
  template <std::derived_from<Module> M>
  M& push_back(M module) {
    return push_back(std::to_string(size()), std::move(module));
  }

  template <std::derived_from<Module> M>
  M& push_back(std::string name, M module) {
    const auto copy = [](const Module& held) -> std::unique_ptr<Module> {
      return std::make_unique<M>(static_cast<const M&>(held));
    };
    return static_cast<M&>(hold({std::move(name), std::make_unique<M>(std::move(module)), copy}));
  }

  std::size_t size() const { return held_.size(); }

  /// Both throw std::out_of_range, and `at` std::bad_cast if the module is of another class.
  Module& operator[](std::size_t index) { return *held_.at(index).module; }
  template <std::derived_from<Module> M>
  M& at(std::size_t index) {
    return dynamic_cast<M&>((*this)[index]);
  }

  NamedModules named_children() override;

 private:
  struct Held {
    using Copy = std::unique_ptr<Module> (*)(const Module&);

    Held(std::string name, std::unique_ptr<Module> module, Copy copy)
        : name(std::move(name)), module(std::move(module)), copy(copy) {}
    Held(const Held& other) : Held(other.name, other.copy(*other.module), other.copy) {}
    Held(Held&&) noexcept = default;
    Held& operator=(const Held& other) { return *this = Held(other); }
    Held& operator=(Held&&) noexcept = default;

    std::string name;
    std::unique_ptr<Module> module;
    Copy copy;
  };

  Module& hold(Held held);

  std::vector<Held> held_;
};

/// Calls its modules in turn: `Sequential model(Linear(784, 128), ReLU(), Linear(128, 10))`.
class Sequential : public ModuleList {
 public:
  using ModuleList::ModuleList;
  Tensor forward(const Tensor& input) override;
};

/// A layer without parameters: `Lambda([](const Tensor& x) { return mean(x, 1); })`.
class Lambda : public Module {
 public:
  explicit Lambda(std::function<Tensor(const Tensor&)> function) : function_(std::move(function)) {}
  Tensor forward(const Tensor& input) override { return function_(input); }

 private:
  std::function<Tensor(const Tensor&)> function_;
};

}  // namespace hr::nn

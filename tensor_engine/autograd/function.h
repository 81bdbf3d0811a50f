/// An operation whose derivative the user writes.
///
///   struct Cube : autograd::Function<Cube> {
///     static Tensor forward(Context& context, const Tensor& x) {
///       context.save_for_backward({x});
///       return x * x * x;
///     }
///     static std::vector<Tensor> backward(Context& context, std::vector<Tensor> gradients) {
///       const Tensor x = context.saved_tensors()[0];
///       return {gradients[0] * 3 * x * x};
///     }
///   };
///   Tensor y = Cube::apply(x);
#pragma once

#include <any>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "tensor_engine/core/tensor.h"

namespace hr::autograd {

/// What `forward` leaves for `backward`.
class Context {
 public:
  virtual ~Context() = default;

  virtual void save_for_backward(std::vector<Tensor> tensors) = 0;

  /// Throws Error if one has changed since, or an earlier pass freed them.
  virtual std::vector<Tensor> saved_tensors() = 0;

  /// Inputs that `forward` wrote to. It must return them.
  virtual void mark_dirty(std::vector<Tensor> inputs) = 0;
  virtual void mark_non_differentiable(std::vector<Tensor> outputs) = 0;

  /// Whether `backward` gets zeros, and not an undefined tensor, for an output that was not used.
  virtual void set_materialize_grads(bool materialize) = 0;
  virtual bool needs_input_grad(std::size_t input) const = 0;

  /// For anything that is not a tensor.
  std::map<std::string, std::any> saved_data;
};

using Forward = std::function<std::vector<Tensor>(const std::shared_ptr<Context>&)>;
using Backward = std::function<std::vector<Tensor>(Context&, std::vector<Tensor>)>;

/// Runs `forward` without recording, and gives its outputs one node. `backward` returns a gradient
/// for each input. An input or output that is no tensor stands here as an undefined one.
std::vector<Tensor> apply_function(const std::string& name, const std::vector<Tensor>& inputs,
                                   const Forward& forward, Backward backward);

/// `Derived::forward` returns a Tensor or a std::vector of them. `Derived::backward` returns a
/// gradient for each argument, undefined for those that are not tensors, and one for each element
/// of an argument that is a std::vector of tensors.
template <class Derived>
struct Function {  // NOLINT(bugprone-crtp-constructor-accessibility): it has only static members
  using Context = autograd::Context;

  template <class... Arguments>
  static auto apply(const Arguments&... arguments) {
    std::vector<Tensor> inputs;
    (gather(inputs, arguments), ...);
    const auto forward = [&](const std::shared_ptr<Context>& context) {
      return std::vector<Tensor>{Derived::forward(*context, arguments...)};
    };
    std::vector<Tensor> outputs = apply_function("CppFunction", inputs, forward, Derived::backward);
    using Result = decltype(Derived::forward(std::declval<Context&>(), arguments...));
    if constexpr (std::is_same_v<Result, Tensor>) {
      return Tensor(outputs[0]);
    } else {
      return outputs;
    }
  }

 private:
  template <class T>
  static void gather(std::vector<Tensor>& inputs, const T& argument) {
    if constexpr (std::is_same_v<T, Tensor>) {
      inputs.push_back(argument);
    } else if constexpr (std::is_same_v<T, std::vector<Tensor>>) {
      inputs.insert(inputs.end(), argument.begin(), argument.end());
    } else {
      inputs.emplace_back();
    }
  }
};

}  // namespace hr::autograd

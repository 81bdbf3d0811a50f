/// Functions that see gradients while a backward pass runs.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "tensor_engine/core/tensor.h"

namespace hr::autograd {

class Node;
struct Hooks;

/// Dropping it leaves the hook in place.
class HookHandle {
 public:
  HookHandle(std::weak_ptr<Hooks> hooks, std::uint64_t number)
      : hooks_(std::move(hooks)), number_(number) {}

  void remove() const;

 private:
  std::weak_ptr<Hooks> hooks_;
  std::uint64_t number_;
};

/// `hook` gets the tensor's gradient, and returns another to use, or an undefined tensor.
HookHandle register_hook(const Tensor& tensor, std::function<Tensor(const Tensor&)> hook);

/// `hook` gets the leaf, after its `grad` was added to.
HookHandle register_post_accumulate_grad_hook(const Tensor& leaf,
                                              std::function<void(const Tensor&)> hook);

/// It may replace the elements of `changed`: the gradients that enter the node if `before`, else
/// those that leave it. `given` holds those that entered.
using NodeHook =
    std::function<void(std::vector<Tensor>& changed, const std::vector<Tensor>& given)>;
HookHandle register_hook(Node& node, NodeHook hook, bool before);

/// Makes backward passes fill the `grad` of a tensor that is no leaf.
void retain_grad(const Tensor& tensor);
bool retains_grad(const Tensor& tensor);

}  // namespace hr::autograd

#include "tensor_engine/autograd/hooks.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "tensor_engine/autograd/history.h"
#include "tensor_engine/autograd/hook_list.h"

namespace hr::autograd {
namespace {

HookHandle add(Node& node, Hooks::Phase phase, NodeHook hook) {
  const std::shared_ptr<Hooks> hooks = node.hooks(true);
  const std::lock_guard lock(hooks->mutex);
  hooks->entries.push_back({phase, ++hooks->count, std::make_shared<NodeHook>(std::move(hook))});
  return {hooks, hooks->count};
}

Edge edge_for(const char* action, const Tensor& tensor) {
  Edge edge = edge_of(tensor);
  if (!edge.node) {
    throw Error(fmt::format("cannot {} a tensor that does not require grad", action));
  }
  return edge;
}

}  // namespace

void Hooks::run(Phase phase, std::vector<Tensor>& changed, const std::vector<Tensor>& given) {
  std::unique_lock lock(mutex);
  const std::vector<Entry> current = entries;
  lock.unlock();
  for (const Entry& entry : current) {
    if (entry.phase != phase) {
      continue;
    }
    const std::vector<Tensor> before = changed;
    (*entry.hook)(changed, given);
    if (changed.size() != before.size()) {
      throw Error(
          fmt::format("a hook returned {} gradients, not {}", changed.size(), before.size()));
    }
    for (std::size_t i = 0; i < before.size(); ++i) {
      const Tensor& old = before[i];
      if (old.defined() && changed[i].defined() &&
          (old.shape() != changed[i].shape() || old.dtype() != changed[i].dtype())) {
        throw Error(fmt::format("a hook changed a gradient from {} {} to {} {}",
                                name_of(old.dtype()), to_string(old.shape()),
                                name_of(changed[i].dtype()), to_string(changed[i].shape())));
      }
      if (old.defined() && changed[i].defined() && old.device() != changed[i].device()) {
        throw Error(fmt::format("a hook moved a gradient from {} to {}", to_string(old.device()),
                                to_string(changed[i].device())));
      }
    }
  }
}

void HookHandle::remove() const {
  if (const std::shared_ptr<Hooks> hooks = hooks_.lock()) {
    std::shared_ptr<const NodeHook> freed_after_the_lock;
    const std::lock_guard lock(hooks->mutex);
    const auto found = std::ranges::find(hooks->entries, number_, &Hooks::Entry::number);
    if (found != hooks->entries.end()) {
      freed_after_the_lock = found->hook;
      hooks->entries.erase(found);
    }
  }
}

HookHandle register_hook(const Tensor& tensor, std::function<Tensor(const Tensor&)> hook) {
  const Edge edge = edge_for("register a hook on", tensor);
  return add(*edge.node, Hooks::Phase::tensor,
             [slot = edge.slot, hook = std::move(hook)](std::vector<Tensor>& gradients,
                                                        const std::vector<Tensor>& /*given*/) {
               const Tensor other = gradients[slot].defined() ? hook(gradients[slot]) : Tensor();
               if (other.defined()) {
                 gradients[slot] = other;
               }
             });
}

HookHandle register_post_accumulate_grad_hook(const Tensor& leaf,
                                              std::function<void(const Tensor&)> hook) {
  const Edge edge = edge_for("register a hook on", leaf);
  if (!leaf.is_leaf()) {
    throw Error("only a leaf accumulates its gradient, so only a leaf can have this hook");
  }
  return add(*edge.node, Hooks::Phase::after,
             [weak = std::weak_ptr(leaf.impl()), hook = std::move(hook)](
                 std::vector<Tensor>& /*changed*/, const std::vector<Tensor>& /*given*/) {
               hook(Tensor(weak.lock()));
             });
}

HookHandle register_hook(Node& node, NodeHook hook, bool before) {
  return add(node, before ? Hooks::Phase::before : Hooks::Phase::after, std::move(hook));
}

void keep_retaining(const Tensor& tensor) {
  const Edge& edge = tensor.impl()->autograd->history;
  add(*edge.node, Hooks::Phase::retain,
      [weak = std::weak_ptr(tensor.impl()), node = edge.node.get(), slot = edge.slot](
          std::vector<Tensor>& gradients, const std::vector<Tensor>& /*given*/) {
        const Tensor kept(weak.lock());
        // After a write, the tensor's gradient is that of its new value.
        if (kept.defined() && gradients[slot].defined() &&
            kept.impl()->autograd->history.node.get() == node) {
          accumulate(kept, gradients[slot]);
        }
      });
}

void retain_grad(const Tensor& tensor) {
  edge_for("retain the gradient of", tensor);
  if (!tensor.is_leaf() && !std::exchange(tensor.impl()->autograd->retains_grad, true)) {
    keep_retaining(tensor);
  }
}

bool retains_grad(const Tensor& tensor) {
  return tensor.impl()->autograd && tensor.impl()->autograd->retains_grad;
}

}  // namespace hr::autograd

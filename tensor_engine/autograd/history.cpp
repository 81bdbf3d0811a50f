#include "tensor_engine/autograd/history.h"

#include <fmt/core.h>

#include <limits>
#include <utility>

#include "base/error.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/autograd/hook_list.h"
#include "tensor_engine/autograd/view_nodes.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/core/promotion.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/dispatch/recorder.h"

namespace hr {
namespace autograd {
namespace {

AutogradState& state_of(const Tensor& tensor) {
  std::shared_ptr<AutogradState>& state = tensor.impl()->autograd;
  if (!state) {
    state = std::make_shared<AutogradState>();
  }
  return *state;
}

bool is_tracked(const AutogradState* state) {
  return state != nullptr && (state->requires_grad || state->history.node);
}

/// `resize_` and `set_` may have moved the base to other memory.
bool is_view(const TensorImpl& impl) {
  return impl.base && impl.base->storage == impl.storage;
}

bool follows_base(const TensorImpl& impl) {
  return is_view(impl) && impl.view_flaw != dispatch::kMadeWithoutGrad &&
         is_tracked(impl.base->autograd.get()) && !is_integral(impl.dtype);
}

/// See Note [Views and writes].
void catch_up(const Tensor& tensor) {
  const TensorImpl& impl = *tensor.impl();
  if (!follows_base(impl)) {
    return;
  }
  const bool tracked = is_tracked(impl.autograd.get());
  if (tracked && impl.autograd->base_generation == impl.base->autograd->generation) {
    return;
  }
  if (tracked && impl.view_flaw == dispatch::kMadeInFunction) {
    throw Error(
        "this view was returned by a custom Function, and its base has been written to since, so "
        "the Function's backward would be passed over. Return a clone() from the Function.");
  }
  set_history(tensor, view_of_base(tensor));
}

class AccumulateGrad final : public Node {
 public:
  explicit AccumulateGrad(Tensor leaf) : Node({}), leaf_(std::move(leaf)) {
    // At once, so that the gradient's memory is free again and hooks see it early.
    sequence_ = std::numeric_limits<std::uint64_t>::max();
  }

  std::string name() const override { return "AccumulateGrad"; }
  const Tensor& leaf() const { return leaf_; }

  void apply(std::span<Tensor> gradients, std::span<const char> /*wanted*/,
             std::span<Tensor> /*results*/) override {
    if (gradients[0].defined() && state_of(leaf_).requires_grad) {
      accumulate(leaf_, gradients[0]);
    }
  }

  /// They are the leaf's, which outlives any one graph.
  std::shared_ptr<Hooks> hooks(bool create) override {
    AutogradState& state = state_of(leaf_);
    const std::lock_guard lock(state.mutex);
    if (create && !state.leaf_hooks) {
      state.leaf_hooks = std::make_shared<Hooks>();
    }
    return state.leaf_hooks;
  }

 private:
  Tensor leaf_;
};

Edge accumulator_of(const Tensor& leaf) {
  AutogradState& state = *leaf.impl()->autograd;
  const auto fits = [&](const std::shared_ptr<Node>& node) {
    return node && node->slots()[0].shape == leaf.shape() &&
           node->slots()[0].dtype == leaf.dtype() && node->slots()[0].device == leaf.device();
  };
  std::unique_lock lock(state.mutex);
  if (std::shared_ptr<Node> node = state.accumulator.lock(); fits(node)) {
    return {std::move(node)};
  }
  // In anomaly mode, making a node calls Python.
  lock.unlock();
  Edge made = std::make_shared<AccumulateGrad>(leaf)->add_slot(leaf);
  lock.lock();
  if (std::shared_ptr<Node> node = state.accumulator.lock(); fits(node)) {
    return {std::move(node)};
  }
  state.accumulator = made.node;
  return made;
}

void check_gradient(const Tensor& tensor, const Tensor& gradient) {
  if (gradient.shape() != tensor.shape() || gradient.dtype() != tensor.dtype()) {
    throw Error(fmt::format("a tensor of {} {} cannot have a gradient of {} {}",
                            name_of(tensor.dtype()), to_string(tensor.shape()),
                            name_of(gradient.dtype()), to_string(gradient.shape())));
  }
  if (gradient.device() != tensor.device()) {
    throw Error(fmt::format("a tensor on {} cannot have a gradient on {}",
                            to_string(tensor.device()), to_string(gradient.device())));
  }
}

}  // namespace

Edge edge_of(const Tensor& tensor) {
  catch_up(tensor);
  const AutogradState* state = tensor.impl()->autograd.get();
  if (!is_tracked(state)) {
    return {};
  }
  return state->history.node ? state->history : accumulator_of(tensor);
}

std::shared_ptr<Node> grad_fn(const Tensor& tensor) {
  catch_up(tensor);
  return tensor.impl()->autograd ? tensor.impl()->autograd->history.node : nullptr;
}

void set_history(const Tensor& tensor, Edge edge) {
  AutogradState& state = state_of(tensor);
  const TensorImpl* base = tensor.impl()->base.get();
  state.history = std::move(edge);
  state.requires_grad = false;
  state.base_generation = base != nullptr && base->autograd ? base->autograd->generation : 0;
  if (state.retains_grad) {
    keep_retaining(tensor);
  }
}

void check_write(const Tensor& tensor) {
  const TensorImpl& impl = *tensor.impl();
  if (is_view(impl) && impl.view_flaw != dispatch::kSoundView) {
    const char* const made = impl.view_flaw == dispatch::kMadeWithoutGrad ? "made under no_grad"
                             : impl.view_flaw == dispatch::kOneOfSeveral
                                 ? "one of several that an operator returned"
                                 : "returned by a custom Function";
    throw Error(fmt::format(
        "this view was {}, so it cannot be modified in place while gradients are recorded. "
        "clone() it, or use the operator that is not in place.",
        made));
  }
  const Tensor owner = is_view(impl) ? Tensor(impl.base) : tensor;
  if (tensor.requires_grad() && owner.is_leaf()) {
    throw Error(fmt::format(
        "{}a leaf tensor that requires grad is being used in an in-place operation. Do it under "
        "no_grad(), or on a clone().",
        impl.base ? "a view of " : ""));
  }
}

void rebase_history(const Tensor& tensor, Edge edge) {
  if (!is_view(*tensor.impl())) {
    ++state_of(tensor).generation;
    set_history(tensor, std::move(edge));
    return;
  }
  rebase_history(Tensor(tensor.impl()->base), write_to_base(tensor, std::move(edge)));
}

void detach_(const Tensor& tensor) {
  if (tensor.impl()->base) {
    throw Error("a view cannot be detached in place. Use detach().");
  }
  if (AutogradState* state = tensor.impl()->autograd.get()) {
    state->history = {};
    state->requires_grad = false;
    state->retains_grad = false;
  }
}

bool is_unshared(const Tensor& gradient) {
  return gradient.impl().use_count() == 1 && gradient.storage().use_count() == 1 &&
         gradient.owns_memory() && !gradient.storage()->read_only() && gradient.is_dense() &&
         !gradient.impl()->autograd && !gradient.impl()->is_number && !gradient.is_sparse();
}

void accumulate(const Tensor& tensor, const Tensor& gradient) {
  check_gradient(tensor, gradient);
  AutogradState& state = state_of(tensor);
  // Only arithmetic runs under the lock. A sum that is recorded is tried again if it lost a race.
  while (is_grad_enabled()) {
    const Tensor before = tensor.grad();
    const Tensor sum = before.defined() ? add(before, gradient) : clone(gradient);
    const std::lock_guard lock(state.mutex);
    if (state.grad.is_same(before)) {
      state.grad = sum;
      return;
    }
  }
  const std::lock_guard lock(state.mutex);
  if (state.grad.defined()) {
    // A sparse sum is a new tensor, since others may be reading the old one's parts.
    state.grad = state.grad.is_sparse() ? add(gradient, state.grad) : add_(state.grad, gradient);
    return;
  }
  if (gradient.is_sparse()) {
    state.grad = clone(gradient);
    return;
  }
  // An optimiser is fastest where the gradient lies as the tensor does.
  const Dims strides = strides_like(tensor);
  state.grad =
      is_unshared(gradient) && gradient.strides() == strides
          ? gradient
          : copy_(allocate(tensor.shape(), strides, tensor.dtype(), tensor.device()), gradient);
}

Tensor leaf_of(const Node& node) {
  const auto* accumulator = dynamic_cast<const AccumulateGrad*>(&node);
  return accumulator == nullptr ? Tensor() : accumulator->leaf();
}

Saver*& saver() {
  thread_local Saver* current = nullptr;
  return current;
}

SavedTensor::SavedTensor(const Tensor& tensor) {
  if (!tensor.defined()) {
    return;
  }
  version_ = tensor.storage()->version();
  if (tensor.impl()->is_number) {
    data_ = tensor;
    return;
  }
  stand_ = saver() == nullptr ? nullptr : saver()->stand_for(tensor);
  if (!stand_) {
    data_ = detached(tensor);
  }
}

Tensor SavedTensor::unpack(const Node& owner, const Edge& history) const {
  Tensor data = stand_ ? stand_->tensor() : data_;
  if (!data.defined()) {
    return {};
  }
  // What was computed again has been through the same writes as the tensor that it stands for.
  if (const std::uint64_t now = data.storage()->version(); now != version_) {
    throw Error(fmt::format(
        "a tensor that {} needs has been modified by an inplace operation: {} {} is at version "
        "{}, but was saved at version {}. Write to a clone(); set_detect_anomaly(True) finds the "
        "call that saved it.",
        owner.name(), name_of(data.dtype()), to_string(data.shape()), now, version_));
  }
  if (!history.node || !is_grad_enabled()) {
    return data;
  }
  Tensor tracked = detached(data);
  set_history(tracked, history);
  return tracked;
}

void throw_released(const Node& node) {
  throw Error(fmt::format(
      "trying to backward through the graph a second time, but {} has freed the tensors that it "
      "saved. Pass retain_graph=True to the first backward() or grad().",
      node.name()));
}

}  // namespace autograd

bool Tensor::requires_grad() const {
  return autograd::is_tracked(impl_->autograd.get()) || autograd::follows_base(*impl_);
}

bool Tensor::is_leaf() const {
  return autograd::grad_fn(*this) == nullptr;
}

const Tensor& Tensor::requires_grad_(bool required) const {
  if (!is_leaf()) {
    if (!required) {
      throw Error("requires_grad can be turned off only on a leaf. Use detach().");
    }
  } else if (required && is_integral(dtype())) {
    throw Error(fmt::format("only floating and complex tensors can require grad, not one of {}",
                            name_of(dtype())));
  } else if (required || impl_->autograd) {
    autograd::state_of(*this).requires_grad = required;
  }
  return *this;
}

Tensor Tensor::grad() const {
  if (!impl_->autograd) {
    return {};
  }
  const std::lock_guard lock(impl_->autograd->mutex);
  return impl_->autograd->grad;
}

void Tensor::set_grad(const Tensor& grad) const {
  if (grad.defined()) {
    autograd::check_gradient(*this, grad);
    if (grad.is_same(*this)) {
      throw Error("a tensor cannot be its own gradient");
    }
  } else if (!impl_->autograd) {
    return;
  }
  AutogradState& state = autograd::state_of(*this);
  Tensor swapped = grad;
  const std::lock_guard lock(state.mutex);
  std::swap(state.grad, swapped);
}

}  // namespace hr

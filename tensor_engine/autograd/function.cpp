#include "tensor_engine/autograd/function.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/autograd/history.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/core/promotion.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/dispatch/recorder.h"

namespace hr::autograd {
namespace {

using Tensors = std::vector<Tensor>;

bool holds(const Tensors& list, const Tensor& tensor) {
  return std::ranges::any_of(list, [&](const Tensor& each) { return each.is_same(tensor); });
}

class FunctionNode final : public Node, public Context {
 public:
  FunctionNode(std::string name, std::vector<Edge> edges, Backward backward)
      : Node(std::move(edges)), name_(std::move(name)), backward_(std::move(backward)) {}

  std::string name() const override { return name_ + "Backward"; }
  void save_for_backward(Tensors tensors) override { to_save_ = std::move(tensors); }
  void mark_dirty(Tensors inputs) override { dirty_ = std::move(inputs); }
  void mark_non_differentiable(Tensors outputs) override { constant_ = std::move(outputs); }
  void set_materialize_grads(bool materialize) override { materialize_ = materialize; }
  bool needs_input_grad(std::size_t input) const override {
    return edges().at(input).node != nullptr;
  }

  Tensors saved_tensors() override {
    std::unique_lock lock(mutex_);
    const auto kept = kept_;
    lock.unlock();
    if (!kept) {
      throw_released(*this);
    }
    // A backward may ask what requires grad, or turn recording on and differentiate by them.
    const GradMode with_history(true);
    Tensors tensors;
    for (const Kept& each : *kept) {
      const Tensor tensor = each.tensor.unpack(
          *this, each.is_output ? Edge{shared_from_this(), each.history.slot} : each.history);
      const Tensor leaf = each.history.node ? leaf_of(*each.history.node) : Tensor();
      tensors.push_back(leaf.defined() && leaf.is_leaf() ? leaf : tensor);
    }
    return tensors;
  }

  /// Gives the outputs their history.
  void finish(const Tensors& inputs, Tensors& outputs, bool recorded) {
    const Tensors dirty = std::move(dirty_);
    const Tensors constant = std::move(constant_);
    const Tensors to_save = std::move(to_save_);
    for (const Tensor& tensor : dirty) {
      if (!tensor.defined() || !holds(inputs, tensor) || !holds(outputs, tensor)) {
        throw Error(name_ + ": a tensor that is marked dirty must be an input, and be returned");
      }
      tensor.storage()->bump_version();
    }
    if (!recorded) {
      return;
    }
    for (Tensor& output : outputs) {
      const Edge edge = add_slot(output);
      is_tensor_.push_back(output.defined());
      if (!output.defined() || is_integral(output.dtype())) {
        continue;
      }
      if (holds(constant, output)) {
        output = output.requires_grad() ? detached(output) : output;
      } else if (holds(dirty, output)) {
        check_write(output);
        rebase_history(output, edge);
      } else {
        output = as_own(output, inputs, outputs);
        set_history(output, edge);
      }
    }
    auto kept = std::make_shared<std::vector<Kept>>();
    for (const Tensor& tensor : to_save) {
      Edge history = tensor.defined() ? edge_of(tensor) : Edge();
      // An output's history leads here, and holding it would be a cycle.
      const auto output = std::ranges::find_if(
          outputs, [&](const Tensor& each) { return history.node && each.is_same(tensor); });
      if (output != outputs.end()) {
        history = {nullptr, static_cast<int>(output - outputs.begin())};
      }
      kept->push_back({SavedTensor(tensor), std::move(history), output != outputs.end()});
    }
    kept_ = std::move(kept);
  }

  void apply(std::span<Tensor> gradients, std::span<const char> /*wanted*/,
             std::span<Tensor> results) override {
    Tensors given(gradients.begin(), gradients.end());
    for (std::size_t i = 0; i < given.size(); ++i) {
      if (!given[i].defined() && materialize_ && is_tensor_[i]) {
        given[i] = zeros(slots()[i].shape, {slots()[i].dtype, slots()[i].device});
      }
    }
    Tensors returned = backward_(*this, std::move(given));
    while (returned.size() > results.size() && !returned.back().defined()) {
      returned.pop_back();
    }
    if (returned.size() != results.size()) {
      throw Error(fmt::format("{} returned {} gradients, but its forward has {} inputs", name(),
                              returned.size(), results.size()));
    }
    for (std::size_t i = 0; i < returned.size(); ++i) {
      const Edge& edge = edges()[i];
      if (edge.node && returned[i].defined() && returned[i].dim() > 0 &&
          returned[i].device() != edge.node->slots()[edge.slot].device) {
        throw Error(fmt::format("{} returned a gradient on {} for input {}, which is on {}", name(),
                                to_string(returned[i].device()), i,
                                to_string(edge.node->slots()[edge.slot].device)));
      }
    }
    std::ranges::move(returned, results.begin());
  }

  void release() override {
    std::shared_ptr<const std::vector<Kept>> freed_after_the_lock;
    const std::lock_guard lock(mutex_);
    if (kept_ && !kept_->empty()) {
      freed_after_the_lock.swap(kept_);
    }
  }

 private:
  struct Kept {
    SavedTensor tensor;
    Edge history;
    bool is_output;
  };

  /// A tensor with the elements of `output` that may be given this node as its history.
  static Tensor as_own(const Tensor& output, const Tensors& inputs, const Tensors& outputs) {
    const auto shares_memory = [&](const Tensor& other) {
      return other.defined() && other.storage() == output.storage();
    };
    const bool aliases = std::ranges::any_of(inputs, shares_memory) ||
                         (output.impl()->base && std::ranges::count_if(outputs, shares_memory) > 1);
    if (aliases || output.requires_grad()) {
      Tensor view = view_of(output, output.shape(), output.strides(), output.storage_offset());
      view.impl()->view_flaw = dispatch::kMadeInFunction;
      return view;
    }
    // The temporary that it may be a view of has no history to keep in step.
    output.impl()->base = nullptr;
    output.impl()->view_flaw = dispatch::kSoundView;
    return output;
  }

  std::string name_;
  Backward backward_;
  Tensors to_save_;
  Tensors dirty_;
  Tensors constant_;
  std::vector<bool> is_tensor_;
  std::shared_ptr<const std::vector<Kept>> kept_ = std::make_shared<std::vector<Kept>>();
  bool materialize_ = true;
};

}  // namespace

Tensors apply_function(const std::string& name, const Tensors& inputs, const Forward& forward,
                       Backward backward) {
  const dispatch::Observed observed(name);
  std::vector<Edge> edges;
  bool recorded = false;
  for (const Tensor& input : inputs) {
    edges.push_back(is_grad_enabled() && input.defined() ? edge_of(input) : Edge());
    recorded |= edges.back().node != nullptr;
  }
  const auto node = std::make_shared<FunctionNode>(name, std::move(edges), std::move(backward));
  Tensors outputs;
  {
    const NoGradGuard unrecorded;
    outputs = forward(node);
  }
  node->finish(inputs, outputs, recorded);
  return outputs;
}

}  // namespace hr::autograd

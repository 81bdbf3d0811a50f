/// What a tensor knows of its place in the graph.
///
/// Note [Views and writes]
/// A view knows its base, the tensor that owns the history of their memory. A write to the base
/// gives it a new history and a new `generation`. A write through a view does the same, with a node
/// that parts the base's gradient into the written region and the rest. A view whose
/// `base_generation` is behind gets, when it is next used, a node that takes it afresh from the
/// base. Both nodes need only the layouts of the two, not the operators that made the view.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>

#include "tensor_engine/autograd/node.h"

namespace hr {

struct AutogradState {
  autograd::Edge history;
  std::uint64_t generation = 0;
  std::uint64_t base_generation = 0;

  /// Of a leaf.
  bool requires_grad = false;
  bool retains_grad = false;

  /// Guards what follows.
  std::mutex mutex;
  Tensor grad;
  std::weak_ptr<autograd::Node> accumulator;
  std::shared_ptr<autograd::Hooks> leaf_hooks;
};

namespace autograd {

/// Where the gradient of `tensor` goes.
Edge edge_of(const Tensor& tensor);

/// `tensor` is a new result.
void set_history(const Tensor& tensor, Edge edge);

/// Throws Error unless a write to `tensor` can be recorded.
void check_write(const Tensor& tensor);

/// `tensor` was written to, and `edge` takes the gradient of its new value.
void rebase_history(const Tensor& tensor, Edge edge);

/// Adds to `tensor.grad()`. It may keep `gradient` if nobody else holds it.
void accumulate(const Tensor& tensor, const Tensor& gradient);

/// Whether nobody else can see the memory of `gradient`, so that it may be kept or added to.
bool is_unshared(const Tensor& gradient);

/// The leaf whose gradient `node` accumulates, or an undefined tensor.
Tensor leaf_of(const Node& node);

/// Stands in for a saved tensor, and gives it when it is needed.
class Stand {
 public:
  virtual ~Stand() = default;
  virtual Tensor tensor() = 0;
};

/// Sees each tensor that its thread saves.
class Saver {
 public:
  virtual ~Saver() = default;

  /// Null, if the tensor itself is to be kept.
  virtual std::shared_ptr<Stand> stand_for(const Tensor& tensor) = 0;
};

/// This thread's, or null.
Saver*& saver();

/// A tensor that is kept for a backward pass. It holds no history, and so makes no cycle.
class SavedTensor {
 public:
  SavedTensor() = default;
  explicit SavedTensor(const Tensor& tensor);

  /// With `history` as its own, if gradients are being recorded. Throws Error if it has changed.
  Tensor unpack(const Node& owner, const Edge& history) const;

 private:
  Tensor data_;
  std::shared_ptr<Stand> stand_;
  std::uint64_t version_ = 0;
};

[[noreturn]] void throw_released(const Node& node);

}  // namespace autograd
}  // namespace hr

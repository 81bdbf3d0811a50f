/// The graph that a backward pass walks.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "tensor_engine/core/tensor.h"

namespace hr::autograd {

class Node;
struct Hooks;

/// Where a gradient goes: to one of a node's slots. Without a node it goes nowhere.
struct Edge {
  std::shared_ptr<Node> node;
  int slot = 0;
};

/// One result of the forward call, whose gradient has this shape, dtype and device.
struct Slot {
  Dims shape;
  DType dtype{};
  Device device;

  /// On a GPU, the cudaStream_t that it was made on.
  void* stream = nullptr;
};

/// The backward step of one call. Several passes may run it at once.
class Node : public std::enable_shared_from_this<Node> {
 public:
  /// There is an edge for each input of the forward call.
  explicit Node(std::vector<Edge> edges);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  /// Frees the nodes behind it without recursion.
  virtual ~Node();

  /// "MulBackward0".
  virtual std::string name() const = 0;

  /// From a gradient for each slot to one for each edge that is `wanted`. Undefined is zero.
  virtual void apply(std::span<Tensor> gradients, std::span<const char> wanted,
                     std::span<Tensor> results) = 0;

  /// Drops the tensors that it kept.
  virtual void release() {}

  const std::vector<Edge>& edges() const { return edges_; }
  const std::vector<Slot>& slots() const { return slots_; }
  Edge add_slot(const Tensor& result);

  /// Later nodes have higher numbers, and run first.
  std::uint64_t sequence() const { return sequence_; }

  /// Null if there are none, unless `create`.
  virtual std::shared_ptr<Hooks> hooks(bool create);

  /// In anomaly mode, where the forward call was made.
  const std::string& origin() const { return origin_; }

 protected:
  /// Nothing that may take Python's lock, such as freeing a tensor, is done under it.
  std::mutex mutex_;
  std::uint64_t sequence_;

 private:
  std::vector<Edge> edges_;
  std::vector<Slot> slots_;
  std::shared_ptr<Hooks> hooks_;
  std::string origin_;
};

/// The node that made `tensor`. Null for a leaf.
std::shared_ptr<Node> grad_fn(const Tensor& tensor);

/// Makes `tensor` a leaf that requires no gradient. Throws Error for a view.
void detach_(const Tensor& tensor);

}  // namespace hr::autograd

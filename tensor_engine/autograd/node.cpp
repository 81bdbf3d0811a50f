#include "tensor_engine/autograd/node.h"

#include <atomic>

#include "tensor_engine/autograd/anomaly.h"
#include "tensor_engine/autograd/hook_list.h"
#include "tensor_engine/cuda/runtime.h"

namespace hr::autograd {
namespace {

std::atomic<std::uint64_t> next_sequence = 0;

/// The list of the outermost destructor on this thread, while one runs.
thread_local std::vector<std::shared_ptr<Node>>* dying = nullptr;

}  // namespace

Node::Node(std::vector<Edge> edges)
    : sequence_(next_sequence.fetch_add(1, std::memory_order_relaxed)),
      edges_(std::move(edges)),
      origin_(is_anomaly_enabled() ? describe_call_site() : "") {}

Node::~Node() {
  std::vector<std::shared_ptr<Node>> own;
  std::vector<std::shared_ptr<Node>>& list = dying == nullptr ? own : *dying;
  // A hook may hold the tensors behind this node, so it goes while the edges still do.
  hooks_ = nullptr;
  for (Edge& edge : edges_) {
    if (edge.node) {
      list.push_back(std::move(edge.node));
    }
  }
  if (dying == nullptr) {
    dying = &own;
    while (!own.empty()) {
      const std::shared_ptr<Node> last = std::move(own.back());
      own.pop_back();
    }
    dying = nullptr;
  }
}

Edge Node::add_slot(const Tensor& result) {
  slots_.push_back(result.defined() ? Slot{result.shape(), result.dtype(), result.device()}
                                    : Slot{});
  if (Slot& slot = slots_.back(); slot.device.is_cuda()) {
    slot.stream = cuda::current_raw_stream(slot.device.index).handle;
  }
  return {shared_from_this(), static_cast<int>(slots_.size()) - 1};
}

std::shared_ptr<Hooks> Node::hooks(bool create) {
  const std::lock_guard lock(mutex_);
  if (create && !hooks_) {
    hooks_ = std::make_shared<Hooks>();
  }
  return hooks_;
}

}  // namespace hr::autograd

/// Gradients through remote calls.
///
///   const rpc::AutogradContext context(agent);
///   Tensor loss = sum(agent.rpc_sync("server", "embed", {words}).as_tensor());
///   rpc::backward(agent, context.id(), {loss});
///   optimizer.step(context.id());
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "tensor_engine/distributed/rpc/rpc.h"

namespace hr::distributed::rpc {

/// While it lives, the calls of this thread, and the calls that those make, record the tensors
/// that they carry. Its end frees them, and its gradients, on every worker.
class AutogradContext {
 public:
  /// Throws Error if this thread is in one.
  explicit AutogradContext(Worker worker);
  AutogradContext(const AutogradContext&) = delete;
  AutogradContext& operator=(const AutogradContext&) = delete;
  ~AutogradContext();

  std::int64_t id() const { return id_; }

 private:
  Worker worker_;
  std::int64_t id_;
};

/// Runs a backward pass from `roots`, each of one element, on all workers that it reaches, and adds
/// the leaves' gradients to the context. No `grad` changes. It has `Options::timeout` in all.
void backward(const Worker& worker, std::int64_t context, const std::vector<Tensor>& roots,
              bool retain_graph = false);

/// Leaves and their gradients.
using Gradients = std::vector<std::pair<Tensor, Tensor>>;

/// Those on this worker. Both throw Error for a context that it does not have.
Gradients get_gradients(const Worker& worker, std::int64_t context);

}  // namespace hr::distributed::rpc

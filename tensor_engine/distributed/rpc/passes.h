/// The autograd contexts of a worker, and its part in backward passes.
///
/// Note [A distributed pass]
/// A message's tensors that require grad get a send node where they leave, and a receive node where
/// they arrive. The worker that starts a pass first has the graph surveyed, round by round, so that
/// each worker knows which of its sends will get a gradient; a result that was never used is then
/// no trouble. Each then runs one ordinary pass from those sends, in which a send node waits for
/// its gradients and a receive node sends them. So each node runs once. The waits cannot form a
/// circle: a pass takes the latest node first, so a worker that keeps a receive node waiting is at
/// a send that was made later than that receive, which was made later than its own send.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <unordered_map>
#include <vector>

#include "tensor_engine/distributed/rpc/autograd.h"
#include "tensor_engine/distributed/rpc/message.h"

namespace hr::distributed::rpc {

struct Asker;
struct Pass;

struct Context {
  Context(const Core* core, Id id) : core(core), id(id) {}

  const Core* const core;
  const Id id;

  /// These are under the lock of Passes.
  bool released = false;
  std::set<int> reached;
  std::vector<Id> sends;

  std::mutex gradients_mutex;
  Gradients gradients;
};

class Passes {
 public:
  explicit Passes(Core& core) : core_(core) {}

  /// Makes it if this worker has not seen it.
  std::shared_ptr<Context> enter(Id context);

  /// Throws Error if this worker does not have it.
  std::shared_ptr<Context> context_of(Id context);

  /// Call it after sending a request in `context`, so that its release follows that request.
  void reached(Context& context, int worker);
  void release(Id context);

  /// 0 if the context is over.
  Id record_send(Context& context, const std::vector<Tensor>& tensors);
  void record_receipt(int from, const Message& message);

  void backward(const std::shared_ptr<Context>& context, const std::vector<Tensor>& roots,
                bool retain_graph);

  /// These are for the transport's thread.
  void hear(const Asker& asker, Message message);
  void lost(int worker);

  /// How many contexts and passes there are.
  std::pair<std::size_t, std::size_t> sizes();
  void clear();

 private:
  std::shared_ptr<Pass> open(Id pass, std::shared_ptr<Context> context, Seconds timeout);
  std::shared_ptr<Pass> find_pass(Id pass);
  void end(Id pass, const std::exception_ptr& error);
  List survey(Pass& pass, const List& sends);
  void lead(const std::shared_ptr<Pass>& pass, const std::vector<Tensor>& roots, bool retain_graph,
            std::set<int>& others);

  Core& core_;

  /// No tensor is destroyed under it.
  std::mutex mutex_;
  std::unordered_map<Id, std::shared_ptr<Context>> contexts_;
  /// For each, a tensor whose history is the send node.
  std::unordered_map<Id, Tensor> sends_;
  std::unordered_map<Id, std::shared_ptr<Pass>> passes_;
};

}  // namespace hr::distributed::rpc

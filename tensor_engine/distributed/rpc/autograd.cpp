#include "tensor_engine/distributed/rpc/autograd.h"

#include <fmt/core.h>

#include <unordered_set>

#include "tensor_engine/api/operators.h"
#include "tensor_engine/autograd/backward.h"
#include "tensor_engine/autograd/history.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/distributed/rpc/core.h"

namespace hr::distributed::rpc {

using Tensors = std::vector<Tensor>;

/// One worker's part in a backward pass.
struct Pass {
  Core& core;
  const Id id;
  const std::shared_ptr<Context> context;
  const Deadline deadline;

  /// Fails when any worker's part does.
  Promise<Done> outcome;

  /// Guards what the survey finds.
  std::mutex survey_mutex;
  std::unordered_set<const autograd::Node*> seen;
  Tensors roots;
  std::vector<std::shared_ptr<autograd::Node>> first_nodes;
  Tensors leaves;

  /// Guards the gradients that each send waits for. The transport's thread takes it.
  std::mutex mutex;
  std::unordered_map<Id, Promise<List>> arriving;

  Promise<List> gradients_of(Id send) {
    const std::lock_guard lock(mutex);
    Promise<List> promise = arriving[send];
    if (const std::exception_ptr error = outcome.future().error()) {
      promise.set_error(error);
    }
    return promise;
  }

  void fail(const std::exception_ptr& error) {
    const std::lock_guard lock(mutex);
    outcome.set_error(error);
    for (const auto& [send, promise] : arriving) {
      promise.set_error(error);
    }
  }
};

namespace {

thread_local Pass* running = nullptr;

/// A leaf behind every receive node, so that a pass which asks for its gradient runs them all.
const Tensor& anchor() {
  static const Tensor& leaf = *new Tensor(Tensor::empty({}, DType::float32).requires_grad_());
  return leaf;
}

class SendNode final : public autograd::Node {
 public:
  SendNode(std::vector<autograd::Edge> edges, Id id) : Node(std::move(edges)), id_(id) {}

  std::string name() const override { return "SendRpcBackward"; }

  void apply(std::span<Tensor> /*gradients*/, std::span<const char> /*wanted*/,
             std::span<Tensor> results) override {
    const Future<List> future = running->gradients_of(id_).future();
    // The leader's requests end first, and name the worker that is late.
    const List& gradients = future.wait(running->deadline + std::chrono::seconds(1));
    for (std::size_t i = 0; i < results.size(); ++i) {
      results[i] = gradients.at(i).is_none() ? Tensor() : gradients[i].as_tensor();
    }
    const std::lock_guard lock(running->mutex);
    running->arriving.erase(id_);
  }

 private:
  Id id_;
};

class ReceiveNode final : public autograd::Node {
 public:
  ReceiveNode(std::weak_ptr<Core> core, int from, Id send)
      : Node({autograd::edge_of(anchor())}), core(std::move(core)), from(from), send(send) {}

  std::string name() const override { return "RecvRpcBackward"; }

  void apply(std::span<Tensor> gradients, std::span<const char> /*wanted*/,
             std::span<Tensor> /*results*/) override {
    // Taken out, so that a pass inside this one cannot send a second time.
    if (running == nullptr || running->seen.erase(this) == 0) {
      throw Error(
          "this tensor came from another worker, so only distributed.autograd.backward can go on "
          "from it. To stop here, detach it.");
    }
    running->core.note(from, Kind::gradients,
                       {running->id, send, List(gradients.begin(), gradients.end())});
  }

  const std::weak_ptr<Core> core;
  const int from;
  const Id send;
};

/// Adds `root` to the pass, and to `found` a [worker, send] for each new receive node behind it.
void walk(Pass& pass, const Tensor& root, List& found) {
  const std::lock_guard lock(pass.survey_mutex);
  pass.roots.push_back(root);
  // A leaf has its node only while somebody holds that.
  const auto& first = pass.first_nodes.emplace_back(autograd::edge_of(root).node);
  for (std::vector<const autograd::Node*> stack{first.get()}; !stack.empty();) {
    const autograd::Node* node = stack.back();
    stack.pop_back();
    if (node == nullptr || !pass.seen.insert(node).second) {
      continue;
    }
    if (const auto* receipt = dynamic_cast<const ReceiveNode*>(node)) {
      if (receipt->core.lock().get() != &pass.core) {
        throw Error("the graph holds a tensor from a job that has been shut down. Detach it.");
      }
      found.push_back(list_of(receipt->from, receipt->send));
      continue;
    }
    if (Tensor leaf = autograd::leaf_of(*node); leaf.defined() && leaf.requires_grad()) {
      pass.leaves.push_back(std::move(leaf));
    }
    for (const autograd::Edge& edge : node->edges()) {
      stack.push_back(edge.node.get());
    }
  }
}

void run(Pass& pass, bool retain_graph) {
  const std::lock_guard surveyed(pass.survey_mutex);
  Tensors leaves = pass.leaves;
  leaves.push_back(anchor());
  const dispatch::Scoped inside(running, &pass);
  const Tensors gradients =
      autograd::grad(pass.roots, leaves, {}, {.retain_graph = retain_graph, .allow_unused = true});

  const NoGradGuard unrecorded;
  const std::lock_guard lock(pass.context->gradients_mutex);
  Gradients& sums = pass.context->gradients;
  std::unordered_map<const TensorImpl*, std::size_t> places;
  for (std::size_t i = 0; i < sums.size(); ++i) {
    places[sums[i].first.impl().get()] = i;
  }
  for (std::size_t i = 0; i < pass.leaves.size(); ++i) {
    const Tensor& gradient = gradients[i];
    if (!gradient.defined()) {
      continue;
    }
    if (const auto place = places.find(leaves[i].impl().get()); place != places.end()) {
      sums[place->second].second = add(sums[place->second].second, gradient);
    } else {
      sums.emplace_back(leaves[i], autograd::is_unshared(gradient) ? gradient : clone(gradient));
    }
  }
}

}  // namespace

Id Passes::record_send(Context& context, const Tensors& tensors) {
  std::vector<autograd::Edge> edges;
  edges.reserve(tensors.size());
  for (const Tensor& tensor : tensors) {
    edges.push_back(autograd::edge_of(tensor));
  }
  const Id id = core_.next_id();
  const Tensor root = Tensor::empty({}, DType::float32);
  autograd::set_history(root, std::make_shared<SendNode>(std::move(edges), id)->add_slot(root));
  const std::lock_guard lock(mutex_);
  if (context.released) {
    return 0;
  }
  context.sends.push_back(id);
  sends_.emplace(id, root);
  return id;
}

void Passes::record_receipt(int from, const Message& message) {
  const auto node = message.send == 0
                        ? nullptr
                        : std::make_shared<ReceiveNode>(core_.weak_from_this(), from, message.send);
  for (const Tensor& tensor : message.tracked) {
    if (node) {
      autograd::set_history(tensor, node->add_slot(tensor));
    } else {
      tensor.requires_grad_();
    }
  }
}

std::shared_ptr<Pass> Passes::open(Id pass, std::shared_ptr<Context> context, Seconds timeout) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Pass>& found = passes_[pass];
  if (!found) {
    // NOLINTNEXTLINE(modernize-make-shared): an aggregate
    found.reset(new Pass{core_, pass, std::move(context), deadline_in(timeout)});
  }
  return found;
}

std::shared_ptr<Pass> Passes::find_pass(Id pass) {
  const std::lock_guard lock(mutex_);
  const auto found = passes_.find(pass);
  return found == passes_.end() ? nullptr : found->second;
}

void Passes::end(Id pass, const std::exception_ptr& error) {
  std::unique_lock lock(mutex_);
  auto node = passes_.extract(pass);
  lock.unlock();
  if (node) {
    if (error) {
      node.mapped()->fail(error);
    }
    core_.pool.discard(std::move(node.mapped()));
  }
}

List Passes::survey(Pass& pass, const List& sends) {
  List found;
  for (const Value& send : sends) {
    std::unique_lock lock(mutex_);
    const auto at = sends_.find(send.as_int());
    if (at == sends_.end()) {
      throw Error(
          "the graph holds a tensor that was sent in a context which has ended. Detach it.");
    }
    const Tensor root = at->second;
    lock.unlock();
    walk(pass, root, found);
  }
  return found;
}

void Passes::lead(const std::shared_ptr<Pass>& pass, const Tensors& roots, bool retain_graph,
                  std::set<int>& others) {
  const auto left = [&] { return std::max<Seconds>(pass->deadline - Clock::now(), Seconds(1e-3)); };
  List found;
  for (const Tensor& root : roots) {
    walk(*pass, root, found);
  }
  while (!found.empty()) {
    std::map<int, List> sends;
    for (const Value& each : std::exchange(found, {})) {
      sends[core_.rank_in(each[0].as_int())].push_back(each[1]);
    }
    std::vector<Future<List>> answers;
    for (const auto& [worker, ids] : sends) {
      if (worker == core_.options.rank) {
        answers.push_back(ready(survey(*pass, ids)));
        continue;
      }
      others.insert(worker);
      answers.push_back(core_.request(worker, {Kind::survey, {pass->id, ids, left().count()}},
                                      {"backward", left(), true}));
    }
    for (const Future<List>& answer : answers) {
      const List& more = answer.wait();
      found.insert(found.end(), more.begin(), more.end());
    }
  }
  std::vector<Future<List>> parts;
  for (const int worker : others) {
    parts.push_back(
        core_.request(worker, {Kind::run, {pass->id, retain_graph}}, {"backward", left()}));
    parts.back().on_done([pass](const Future<List>& done) {
      if (done.error()) {
        pass->fail(done.error());
      }
    });
  }
  run(*pass, retain_graph);
  when_all(parts).on_done([pass](const Future<Done>& all) {
    all.error() ? pass->outcome.set_error(all.error()) : pass->outcome.set_value({});
  });
  pass->outcome.future().wait();
}

void Passes::backward(const std::shared_ptr<Context>& context, const Tensors& roots,
                      bool retain_graph) {
  if (roots.empty()) {
    throw Error("backward needs at least one root");
  }
  for (std::size_t i = 0; i < roots.size(); ++i) {
    if (!roots[i].defined() || !roots[i].requires_grad() || roots[i].numel() != 1) {
      throw Error(fmt::format("root {} must require grad and have one element", i));
    }
  }
  const AmbientScope inside({context, ambient().depth});
  const std::shared_ptr<Pass> pass = open(core_.next_id(), context, core_.options.timeout);
  std::set<int> others;
  try {
    lead(pass, roots, retain_graph, others);
  } catch (...) {
    for (const int worker : others) {
      core_.note(worker, Kind::abandon, {pass->id});
    }
    end(pass->id, nullptr);
    throw;
  }
  end(pass->id, nullptr);
}

void Passes::hear(const Asker& asker, Message message) {
  const Id id = message.parts.at(0).as_int();
  if (message.kind == Kind::release) {
    release(id);
  } else if (message.kind == Kind::abandon) {
    end(id, std::make_exception_ptr(Error("the pass has failed on another worker")));
  } else if (message.kind == Kind::gradients) {
    const std::lock_guard lock(mutex_);
    if (const auto pass = passes_.find(id); pass != passes_.end()) {
      pass->second->gradients_of(message.parts.at(1).as_int())
          .set_value(std::move(message.parts.at(2).items()));
    }
  } else if (message.kind == Kind::survey) {
    if (!asker.ambient.context) {
      throw DataError("a survey came without its context");
    }
    const Seconds timeout(message.parts.at(2).as_double());
    core_.serve(asker, [this, asker, pass = open(id, asker.ambient.context, timeout),
                        sends = message.parts[1]] {
      core_.answer(asker, [&] { return survey(*pass, sends.items()); });
    });
  } else {
    core_.serve(asker, [this, asker, id, retain_graph = message.parts.at(1).as_bool()] {
      core_.answer(asker, [&] {
        const std::shared_ptr<Pass> pass = find_pass(id);
        if (!pass) {
          throw Error("the pass has failed on another worker");
        }
        run(*pass, retain_graph);
        end(id, nullptr);
        return List();
      });
    });
  }
}

void Passes::lost(int worker) {
  std::unique_lock lock(mutex_);
  std::vector<Id> passes;
  std::vector<Id> contexts;
  for (const auto& [id, pass] : passes_) {
    if (maker_of(id) == worker) {
      passes.push_back(id);
    }
  }
  for (const auto& [id, context] : contexts_) {
    if (maker_of(id) == worker) {
      contexts.push_back(id);
    }
  }
  lock.unlock();
  const DistError error(
      fmt::format("{}, which led the pass, is lost", core_.mesh.describe(worker)));
  for (const Id id : passes) {
    end(id, std::make_exception_ptr(error));
  }
  for (const Id id : contexts) {
    release(id);
  }
}

void Passes::clear() {
  std::unique_lock lock(mutex_);
  const auto passes = std::exchange(passes_, {});
  const auto contexts = std::exchange(contexts_, {});
  const auto sends = std::exchange(sends_, {});
  for (const auto& [id, context] : contexts) {
    context->released = true;
  }
  lock.unlock();
  for (const auto& [id, pass] : passes) {
    pass->fail(std::make_exception_ptr(DistError("RPC was shut down during a backward pass")));
  }
}

void backward(const Worker& worker, std::int64_t context, const Tensors& roots, bool retain_graph) {
  Passes& passes = worker.core()->passes;
  passes.backward(passes.context_of(context), roots, retain_graph);
}

Gradients get_gradients(const Worker& worker, std::int64_t context) {
  const std::shared_ptr<Context> found = worker.core()->passes.context_of(context);
  const std::lock_guard lock(found->gradients_mutex);
  return found->gradients;
}

}  // namespace hr::distributed::rpc

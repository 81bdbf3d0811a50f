#include "tensor_engine/autograd/backward.h"

#include <fmt/core.h>

#include <queue>
#include <unordered_map>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/autograd/anomaly.h"
#include "tensor_engine/autograd/current_pass.h"
#include "tensor_engine/autograd/history.h"
#include "tensor_engine/autograd/hook_list.h"
#include "tensor_engine/autograd/streams.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/core/promotion.h"
#include "tensor_engine/dispatch/modes.h"

namespace hr::autograd {
namespace {

using Tensors = std::vector<Tensor>;

bool can_sum_to(const Dims& from, const Dims& to) {
  bool can = from.size() >= to.size();
  for (std::size_t i = 0; can && i < to.size(); ++i) {
    can = to[i] == 1 || to[i] == from[from.size() - to.size() + i];
  }
  return can;
}

/// Undoes the broadcasting and the promotion of the forward call, and its move to another device.
Tensor fitted(Tensor gradient, const Slot& slot) {
  if (is_complex(gradient.dtype()) && !is_complex(slot.dtype)) {
    gradient = real(gradient);
  }
  if (gradient.shape() != slot.shape) {
    gradient = sum_to_size(gradient, slot.shape);
  }
  return gradient.dtype() == slot.dtype && gradient.device() == slot.device
             ? gradient
             : to(gradient, slot.device, slot.dtype);
}

class Pass {
 public:
  Pass(bool retain_graph, bool create_graph) : retain_(retain_graph), create_(create_graph) {}

  /// Asks for the gradient at `edge`. Once that is done, only what leads to such edges runs.
  void capture(const Edge& edge, Tensor* target) {
    tasks_[edge.node.get()].captures.emplace_back(edge.slot, target);
    pruned_ = true;
  }

  /// The same for a leaf, whose node accumulates it.
  void demand(const Edge& edge) {
    tasks_[edge.node.get()].runs = true;
    pruned_ = true;
  }

  void run(const std::vector<Edge>& roots, const Tensors& gradients) {
    const GradMode recording(create_);
    const dispatch::Scoped uncast(dispatch::modes().autocast, {});
    const dispatch::Scoped unnamed(dispatch::modes().names_ignored, true);
    const dispatch::Scoped outside_any_call(working_device(), Device::cpu());
    CurrentPass current{retain_, !pruned_, {}};
    const dispatch::Scoped known(current_pass(), &current);
    for (const Edge& root : roots) {
      survey(root.node.get());
    }
    for (std::size_t i = 0; i < roots.size(); ++i) {
      send(roots[i], fitted(gradients[i], roots[i].node->slots()[roots[i].slot]));
    }
    for (std::uint64_t done = 0; !ready_.empty(); ++done) {
      const Ready next = ready_.top();
      ready_.pop();
      if (done % 64 == 63) {
        check_cancelled();
      }
      visit(*next.node, *next.task);
    }
    crossings_.join();
    // NOLINTNEXTLINE(modernize-loop-convert): one may add another
    for (std::size_t i = 0; i < current.at_end.size(); ++i) {
      std::exchange(current.at_end[i], {})();
    }
  }

 private:
  struct Task {
    Tensors gradients;
    std::vector<std::pair<int, Tensor*>> captures;
    int waiting = 0;
    bool seen = false;
    bool runs = false;

    bool is_wanted() const { return runs || !captures.empty(); }
  };

  struct Ready {
    Node* node;
    Task* task;

    bool operator<(const Ready& other) const { return node->sequence() < other.node->sequence(); }
  };

  /// Counts each node's incoming gradients, and finds the nodes that must run.
  void survey(Node* root) {
    struct Frame {
      Node* node;
      Task* task;
      std::size_t edge;
    };
    std::vector<Frame> stack;
    const auto enter = [&](Node* node) -> Task& {
      Task& task = tasks_[node];
      ++task.waiting;
      if (!std::exchange(task.seen, true)) {
        task.runs |= !pruned_;
        stack.push_back({node, &task, 0});
      }
      return task;
    };
    enter(root);
    while (!stack.empty()) {
      const Frame frame = stack.back();
      if (frame.edge == frame.node->edges().size()) {
        stack.pop_back();
        if (!stack.empty()) {
          stack.back().task->runs |= frame.task->is_wanted();
        }
        continue;
      }
      ++stack.back().edge;
      if (Node* next = frame.node->edges()[frame.edge].node.get()) {
        frame.task->runs |= enter(next).is_wanted();
      }
    }
  }

  void send(const Edge& edge, Tensor gradient) {
    Task& task = tasks_.find(edge.node.get())->second;
    if (!task.is_wanted()) {
      return;
    }
    task.gradients.resize(edge.node->slots().size());
    const Slot& slot = edge.node->slots()[edge.slot];
    crossings_.hand_over(gradient, slot);
    Tensor& sum = task.gradients[edge.slot];
    if (!sum.defined()) {
      sum = std::move(gradient);
    } else if (gradient.defined()) {
      const AsInForward there({&slot, 1});
      // Another stream may still be reading what the host no longer shares.
      sum = !create_ && !crossings_.any() && is_unshared(sum) ? add_(sum, gradient)
                                                              : add(sum, gradient);
    }
    if (--task.waiting == 0) {
      ready_.push({edge.node.get(), &task});
    }
  }

  void visit(Node& node, Task& task) {
    const AsInForward there(node.slots());
    Tensors gradients = std::move(task.gradients);
    const std::shared_ptr<Hooks> hooks = node.hooks(false);
    if (hooks) {
      hooks->run(Hooks::Phase::tensor, gradients, {});
      hooks->run(Hooks::Phase::retain, gradients, {});
    }
    for (const auto& [slot, target] : task.captures) {
      *target = gradients[slot];
    }
    if (!task.runs) {
      return;
    }
    if (hooks) {
      hooks->run(Hooks::Phase::before, gradients, {});
    }
    const std::vector<Edge>& edges = node.edges();
    wanted_.clear();
    for (const Edge& edge : edges) {
      wanted_.push_back(
          static_cast<char>(edge.node && (!pruned_ || tasks_[edge.node.get()].is_wanted())));
    }
    results_.assign(edges.size(), Tensor());
    apply(node, gradients);
    if (hooks) {
      hooks->run(Hooks::Phase::after, results_, gradients);
    }
    if (!retain_) {
      node.release();
    }
    gradients.clear();
    for (std::size_t i = 0; i < edges.size(); ++i) {
      if (wanted_[i] != 0) {
        send(edges[i], std::move(results_[i]));
      }
    }
  }

  void apply(Node& node, Tensors& gradients) {
    const std::string name = dispatch::modes().observer == nullptr ? "" : node.name();
    const dispatch::Observed observed(name);
    try {
      node.apply(gradients, wanted_, results_);
      for (std::size_t i = 0; i < results_.size(); ++i) {
        if (wanted_[i] != 0 && results_[i].defined()) {
          check(node, i);
        }
      }
    } catch (const std::exception&) {
      if (is_anomaly_enabled() && !node.origin().empty()) {
        warn_of_anomaly(fmt::format("Error detected in {}. The forward call was made at:\n{}",
                                    node.name(), node.origin()));
      }
      throw;
    }
  }

  void check(const Node& node, std::size_t i) {
    const Edge& edge = node.edges()[i];
    const Slot& slot = edge.node->slots()[edge.slot];
    Tensor& result = results_[i];
    if (result.shape() != slot.shape && !can_sum_to(result.shape(), slot.shape)) {
      throw Error(fmt::format("{} returned a gradient of shape {} for input {}, which has shape {}",
                              node.name(), to_string(result.shape()), i, to_string(slot.shape)));
    }
    result = fitted(std::move(result), slot);
    if (is_anomaly_enabled() && is_anomaly_check_nan_enabled() &&
        any(isnan(result)).item().to_bool()) {
      throw Error(
          fmt::format("Function '{}' returned nan values in its output {}", node.name(), i));
    }
  }

  bool retain_;
  bool create_;
  bool pruned_ = false;
  std::unordered_map<Node*, Task> tasks_;
  std::priority_queue<Ready> ready_;
  std::vector<char> wanted_;
  Tensors results_;
  Crossings crossings_;
};

std::vector<Edge> edges_of(const Tensors& tensors, const char* role) {
  std::vector<Edge> edges;
  for (const Tensor& tensor : tensors) {
    edges.push_back(tensor.defined() ? edge_of(tensor) : Edge());
    if (!edges.back().node) {
      throw Error(fmt::format("{} {} does not require grad and does not have a grad_fn", role,
                              edges.size() - 1));
    }
  }
  return edges;
}

Tensors first_gradients(const Tensors& outputs, Tensors given) {
  if (!given.empty() && given.size() != outputs.size()) {
    throw Error(
        fmt::format("there are {} outputs, but {} gradients", outputs.size(), given.size()));
  }
  given.resize(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& output = outputs[i];
    if (!given[i].defined()) {
      if (output.numel() != 1 || is_complex(output.dtype())) {
        throw Error(fmt::format(
            "grad can be implicitly created only for real scalar outputs, but output {} is {} {}",
            i, name_of(output.dtype()), to_string(output.shape())));
      }
      given[i] = ones(output.shape(), {output.dtype(), output.device()});
    } else if (given[i].device() != output.device() && given[i].dim() > 0) {
      throw Error(fmt::format("output {} is on {}, but its gradient is on {}", i,
                              to_string(output.device()), to_string(given[i].device())));
    } else if (given[i].shape() != output.shape() ||
               is_complex(given[i].dtype()) != is_complex(output.dtype())) {
      throw Error(fmt::format("output {} is {} {}, but its gradient is {} {}", i,
                              name_of(output.dtype()), to_string(output.shape()),
                              name_of(given[i].dtype()), to_string(given[i].shape())));
    }
  }
  return given;
}

}  // namespace

void backward(const Tensors& tensors, const Tensors& gradients, const BackwardOptions& options) {
  const std::vector<Edge> roots = edges_of(tensors, "output");
  const std::vector<Edge> inputs = edges_of(options.inputs, "input");
  Pass pass(options.retain_graph.value_or(options.create_graph), options.create_graph);
  Tensor ignored;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (options.inputs[i].is_leaf()) {
      pass.demand(inputs[i]);
    } else {
      retain_grad(options.inputs[i]);
      pass.capture(inputs[i], &ignored);
    }
  }
  pass.run(roots, first_gradients(tensors, gradients));
}

Tensors grad(const Tensors& outputs, const Tensors& inputs, const Tensors& grad_outputs,
             const GradOptions& options) {
  if (inputs.empty()) {
    throw Error("grad needs at least one input");
  }
  const std::vector<Edge> roots = edges_of(outputs, "output");
  const std::vector<Edge> wanted = edges_of(inputs, "input");
  Pass pass(options.retain_graph.value_or(options.create_graph), options.create_graph);
  Tensors results(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    pass.capture(wanted[i], &results[i]);
  }
  pass.run(roots, first_gradients(outputs, grad_outputs));
  for (std::size_t i = 0; i < results.size(); ++i) {
    use_here(results[i]);
    if (!results[i].defined() && !options.allow_unused) {
      throw Error(fmt::format(
          "input {} was not used in the graph. Pass allow_unused=True if that is expected.", i));
    }
  }
  return results;
}

}  // namespace hr::autograd

void hr::Tensor::backward(const Tensor& gradient, std::optional<bool> retain_graph,
                          bool create_graph) const {
  autograd::backward({*this}, {gradient}, {retain_graph, create_graph});
}

/// Runs a graph. Gradients are recorded as for any other calls, in a program that has autograd.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "tensor_engine/graph/graph.h"

namespace hr::graph {

/// Immutable, and safe to run from several threads. A value is freed after its last use.
class Interpreter {
 public:
  /// Throws what `graph.check()` does. It keeps a copy, which shares the graph's tensors.
  explicit Interpreter(const Graph& graph);

  /// Sees the value of each node of `graph()` as it is made.
  using Watcher = std::function<void(const Node& node, const Term& value)>;

  /// Throws TypeError if the arguments do not fit the inputs or their signatures. What an operator
  /// throws keeps its type, and gains the node's name and module.
  Term run(std::vector<Term> arguments, const Node::Keywords& keywords = {},
           const Watcher& watcher = {}) const;

  const Graph& graph() const;

 private:
  struct Program;
  std::shared_ptr<const Program> program_;
};

/// The value of a call or a builtin, from its arguments with values in the place of nodes.
Term evaluate(const Step& step, std::span<const Term> arguments);

}  // namespace hr::graph

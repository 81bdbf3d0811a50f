/// The passes that only take nodes away.
#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "tensor_engine/graph/interpreter.h"
#include "tensor_engine/graph/passes/aliases.h"
#include "tensor_engine/graph/passes/passes.h"

namespace hr::graph::passes {
namespace {

/// A folded constant of this many bytes is never too large.
constexpr std::size_t kSmall = std::size_t{1} << 20;

bool is_pure(const Node& node) {
  return (node.kind == Kind::call || node.kind == Kind::builtin) && !node.has_effect();
}

std::size_t bytes_in(const Term& value) {
  std::size_t bytes = 0;
  if (const auto* group = value.get_if<Group>()) {
    for (const Term& item : group->items) {
      bytes += bytes_in(item);
    }
  } else if (const auto* tensor = value.get_if<Tensor>()) {
    bytes = tensor->nbytes();
  }
  return bytes;
}

class Folder {
 public:
  explicit Folder(Graph& graph) : graph_(graph), aliases_(graph) {}

  void run() {
    std::vector<Node*> nodes = graph_.nodes();
    for (const Node* node : nodes) {
      learn(*node);
    }
    // From the end, so that only the last of a chain becomes a constant.
    std::ranges::reverse(nodes);
    for (Node* node : nodes) {
      if (!holds_tensor(*node) && values_.contains(node)) {
        substitute(*node);
      }
    }
  }

 private:
  void learn(const Node& node) {
    if (aliases_.is_written(node)) {
      return;
    }
    if (holds_tensor(node)) {
      values_[&node] = node.tensor;
      return;
    }
    // The caller may write to what it is given, so each run must make that anew.
    const bool escapes = aliases_.memory(node).is_returned && node.kind == Kind::call;
    if (escapes || !is_pure(node) ||
        !std::ranges::all_of(node.inputs(), [&](Node* input) { return values_.contains(input); })) {
      return;
    }
    const Term arguments = map_nodes(Term::list(node.arguments()),
                                     [&](const Node& input) { return values_.at(&input); });
    Term value = evaluate(node, arguments.items());
    if (bytes_in(value) <= std::max(kSmall, bytes_in(arguments))) {
      values_[&node] = std::move(value);
    }
  }

  void substitute(Node& node) {
    const Term& value = values_.at(&node);
    if (!node.users().empty()) {
      if (value.get_if<Group>() != nullptr) {
        return;
      }
      graph_.insert_before(&node);
      const auto* tensor = value.get_if<Tensor>();
      Node* constant = tensor == nullptr ? nullptr : graph_.add_constant(*tensor);
      if (constant != nullptr) {
        constant->example = node.example;
      }
      node.replace_uses(constant == nullptr ? value : constant);
      graph_.insert_before(nullptr);
    }
    graph_.erase(node);
  }

  Graph& graph_;
  Aliases aliases_;
  std::unordered_map<const Node*, Term> values_;
};

}  // namespace

void drop_dropout(Graph& graph) {
  for (Node* node : graph.nodes()) {
    if (is_idle_dropout(*node)) {
      node->replace_uses(Term(node->argument("input")));
      graph.erase(*node);
    }
  }
}

void remove_dead_nodes(Graph& graph) {
  graph.erase_dead_nodes();
}

void fold_constants(Graph& graph) {
  Folder(graph).run();
}

void remove_repeated_nodes(Graph& graph) {
  Aliases aliases(graph);
  std::map<std::pair<const void*, const void*>, std::vector<Node*>> seen;
  for (Node* node : graph.nodes()) {
    if (!is_pure(*node) || aliases.is_written(*node)) {
      continue;
    }
    const std::vector<Node*> inputs = node->inputs();
    std::vector<Node*>& similar = seen[{node->op, inputs.empty() ? nullptr : inputs.back()}];
    const auto found = std::ranges::find_if(similar, [&](const Node* earlier) {
      // Two results that the caller gets must stay two tensors.
      return earlier->builtin == node->builtin && earlier->arguments() == node->arguments() &&
             aliases.may_run_at(*earlier, *node) &&
             !(aliases.memory(*earlier).is_returned && aliases.memory(*node).is_returned &&
               !aliases.may_share(*earlier, *node));
    });
    if (found == similar.end()) {
      similar.push_back(node);
    } else {
      aliases.join(**found, *node);
      node->replace_uses(*found);
      graph.erase(*node);
    }
  }
}

}  // namespace hr::graph::passes

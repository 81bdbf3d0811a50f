/// The plan of a graph's memory. The interpreter frees a value after its last use, so what is left
/// to plan is that a node does not hold its argument and its result at once. That is written as
/// calls in place, which hold at any batch size, and which a graph's file can already express.
#include <algorithm>
#include <utility>

#include "tensor_engine/graph/passes/aliases.h"
#include "tensor_engine/graph/passes/passes.h"

namespace hr::graph::passes {
namespace {

/// Whether `value` is a whole tensor of the graph's own making, which `node` is the last to see.
bool is_spare(const Node* value, const Node& node, const Aliases& aliases) {
  if (value == nullptr || !value->example || !node.example ||
      value->example->dtype != node.example->dtype ||
      value->example->shape != node.example->shape) {
    return false;
  }
  const Node* maker = value;
  while (maker != nullptr && overwrites(*maker) && !maker->op->returns_view) {
    maker = maker->arguments()[0].node();
  }
  const Aliases::Memory& memory = aliases.memory(*value);
  return maker != nullptr && is_fresh(*maker) && !memory.lasts &&
         memory.last_use == aliases.time(node) &&
         std::ranges::none_of(node.inputs(), [&](const Node* other) {
           return other != value && aliases.may_share(*other, *value);
         });
}

/// A size of 1 may be broadcast in another run, against a size that was 1 only in the example.
bool keeps_shape(const Node& value, const Node& node) {
  return std::ranges::count(value.example->shape, 1) == 0 ||
         std::ranges::all_of(node.inputs(), [&](const Node* other) {
           return other == &value || holds_tensor(*other) ||
                  (other->example && other->example->shape.empty());
         });
}

void write_over_residual(Node& node) {
  std::vector<Term> arguments = node.arguments();
  const auto residual = arguments.begin() + node.op->find("residual");
  std::rotate(arguments.begin(), residual, residual + 1);
  node.op = &dispatch::find_operator("_add" + node.op->name);
  node.in_place = true;
  node.set_arguments(std::move(arguments));
}

}  // namespace

void plan_memory(Graph& graph) {
  const Aliases aliases(graph);
  for (Node* node : graph.nodes()) {
    if (!is_fresh(*node) || node->has_effect() || node->arguments().empty()) {
      continue;
    }
    if (calls_any(*node, {"_packed_conv", "_packed_linear"})) {
      const Node* residual = node->argument("residual").node();
      if (is_spare(residual, *node, aliases) && residual != node->argument("input").node()) {
        write_over_residual(*node);
      }
      continue;
    }
    const Node* first = node->arguments()[0].node();
    if (!is_spare(first, *node, aliases) || !keeps_shape(*first, *node)) {
      continue;
    }
    if (node->op->find("inplace") >= 0) {
      node->set_argument("inplace", true);
    } else if (node->op->in_place && node->op->kind == dispatch::Kind::writer) {
      node->in_place = true;
    }
  }
}

}  // namespace hr::graph::passes

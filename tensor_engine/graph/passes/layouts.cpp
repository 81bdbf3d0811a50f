#include "tensor_engine/graph/passes/layouts.h"

#include <algorithm>

namespace hr::graph::passes {
namespace {

bool reads_strides(const Node& node, const Aliases& aliases) {
  if (node.kind != Kind::call || is_idle_dropout(node)) {
    return false;
  }
  const bool may_copy = !is_fresh(node) && !overwrites(node) &&
                        (node.op->kind == dispatch::Kind::composite || node.calls("view"));
  return node.is_random() || (may_copy && aliases.is_written_later(node)) ||
         (node.calls("view") && node.op->find("dtype") >= 0) ||
         node.op->name.find("strided") != std::string::npos ||
         calls_any(node, {"resize", "resize_as", "set", "view_as_complex"});
}

/// Whether the strides of `input` have a say in those of the node's value.
bool passes_strides(const Node& node, const Node* input) {
  if (node.kind != Kind::call) {
    return node.kind == Kind::builtin && node.builtin == Builtin::item;
  }
  if (overwrites(node)) {
    return node.arguments()[0].node() == input;
  }
  return !calls_any(node, {"nn.linear", "_fused_linear", "_packed_linear", "_packed_conv",
                           "_dequantize", "_dynamic_linear", "contiguous"});
}

}  // namespace

Nodes with_visible_strides(const Graph& graph, const Aliases& aliases) {
  Nodes visible;
  for (const Node* node = graph.last(); node != nullptr; node = node->previous()) {
    const bool reads = reads_strides(*node, aliases);
    for (const Node* input : node->inputs()) {
      if (reads || (visible.contains(node) && passes_strides(*node, input))) {
        visible.insert(input);
      }
    }
  }
  return visible;
}

void allow_for_strides(Graph& graph, Nodes changed) {
  for (Node* node : graph.nodes()) {
    if (std::ranges::any_of(node->inputs(), [&](const Node* input) {
          return changed.contains(input) && passes_strides(*node, input);
        })) {
      changed.insert(node);
      if (calls_any(*node, {"view", "view_as"})) {
        node->op = &dispatch::find_operator(node->calls("view") ? "reshape" : "reshape_as");
      }
    }
  }
  Node& output = graph.output();
  graph.insert_before(&output);
  for (Node* result : output.inputs()) {
    if (changed.contains(result) && result->example) {
      Node* mended = graph.add_call(dispatch::find_operator("contiguous"), {result}, {}, result);
      mended->example = result->example;
      output.replace_input(*result, mended);
    }
  }
  graph.insert_before(nullptr);
}

}  // namespace hr::graph::passes

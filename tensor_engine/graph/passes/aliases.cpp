#include "tensor_engine/graph/passes/aliases.h"

#include <algorithm>
#include <array>

namespace hr::graph::passes {
namespace {

/// A composite may return an argument, or a view of one, without saying so. These never do.
bool is_fresh_composite(const Node& node) {
  constexpr std::array<std::string_view, 8> kFamilies{
      "nn.conv", "nn.max_pool", "nn.avg_pool", "nn.adaptive_",
      "nn.hard", "nn.soft",     "_fused_",     "nn.multi_head_attention"};
  return std::ranges::any_of(
             kFamilies, [&](std::string_view start) { return node.op->name.starts_with(start); }) ||
         calls_any(
             node,
             {"nn.linear",     "nn.batch_norm", "nn.layer_norm", "nn.group_norm",
              "nn.rms_norm",   "nn.embedding",  "nn.relu",       "nn.relu6",
              "nn.leaky_relu", "nn.elu",        "nn.gelu",       "nn.silu",
              "nn.mish",       "nn.sigmoid",    "nn.tanh",       "nn.scaled_dot_product_attention",
              "add",           "sub",           "mul",           "div",
              "matmul",        "cat",           "stack",         "sum",
              "mean",          "softmax",       "zeros",         "ones",
              "full"});
}

bool is_set(const Node& node, std::string_view parameter, const Term& value) {
  return node.op->find(parameter) >= 0 && node.argument(parameter) == value;
}

/// The earlier values that the node's may share with.
std::vector<Node*> sources_of(const Node& node) {
  if (node.kind == Kind::builtin && node.builtin == Builtin::item) {
    return node.inputs();
  }
  if (node.kind != Kind::call || is_fresh(node)) {
    return {};
  }
  if (node.calls("set") || !(overwrites(node) || node.op->returns_view)) {
    return node.inputs();
  }
  std::vector<Node*> first;
  for_each_node(node.arguments().at(0), [&](Node& source) { first.push_back(&source); });
  return first;
}

}  // namespace

bool holds_tensor(const Node& node) {
  return node.kind == Kind::constant || node.kind == Kind::parameter || node.kind == Kind::buffer;
}

bool calls_any(const Node& node, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view name) { return node.calls(name); });
}

bool overwrites(const Node& node) {
  return node.kind == Kind::call &&
         (node.in_place || (is_set(node, "inplace", true) && !is_idle_dropout(node)));
}

bool is_fresh(const Node& node) {
  // A sparse tensor keeps the dense ones that it is made of.
  return node.kind == Kind::call && !overwrites(node) && !node.op->returns_view &&
         node.op->name.find("sparse") == std::string::npos &&
         (node.op->kind != dispatch::Kind::composite || is_fresh_composite(node));
}

bool is_idle_dropout(const Node& node) {
  return calls_any(node, {"nn.dropout", "nn.dropout1d", "nn.dropout2d", "nn.dropout3d",
                          "nn.alpha_dropout", "nn.feature_alpha_dropout"}) &&
         (is_set(node, "training", false) || is_set(node, "p", 0.0) || is_set(node, "p", 0));
}

Aliases::Aliases(const Graph& graph) : memories_(graph.size()) {
  const Node* first_input = nullptr;
  std::unordered_map<const Storage*, const Node*> holders;
  for (const Node* node : graph.nodes()) {
    const std::size_t now = parents_.size();
    times_[node] = now;
    parents_.push_back(now);
    memories_[now].lasts = node->kind == Kind::input || holds_tensor(*node);
    if (node->kind == Kind::input) {
      // A caller may pass one tensor twice.
      first_input = first_input == nullptr ? node : first_input;
      join(*node, *first_input);
    } else if (holds_tensor(*node)) {
      join(*node, *holders.try_emplace(node->tensor.storage().get(), node).first->second);
    }
    for (const Node* source : sources_of(*node)) {
      join(*node, *source);
    }
    for (const Node* read : node->inputs()) {
      Memory& memory = memories_[root(*read)];
      memory.last_use = now;
      memory.is_returned = memory.is_returned || node->kind == Kind::output;
    }
    for (const Node* written : node->written()) {
      memories_[root(*written)].writes.push_back(now);
    }
  }
}

bool Aliases::is_written_later(const Node& node) const {
  return std::ranges::any_of(memory(node).writes, [&](std::size_t at) { return at > time(node); });
}

bool Aliases::may_run_at(const Node& node, const Node& later) const {
  return std::ranges::none_of(node.inputs(), [&](const Node* input) {
    return std::ranges::any_of(memory(*input).writes,
                               [&](std::size_t at) { return at > time(node) && at < time(later); });
  });
}

Tensor Aliases::fixed_tensor(const Term& term) const {
  const Node* node = term.node();
  return node != nullptr && holds_tensor(*node) && !is_written(*node) ? node->tensor : Tensor();
}

void Aliases::join(const Node& a, const Node& b) {
  const std::size_t kept = std::min(root(a), root(b));
  const std::size_t gone = std::max(root(a), root(b));
  if (kept == gone) {
    return;
  }
  parents_[gone] = kept;
  Memory& memory = memories_[kept];
  const Memory& other = memories_[gone];
  memory.lasts = memory.lasts || other.lasts;
  memory.is_returned = memory.is_returned || other.is_returned;
  memory.last_use = std::max(memory.last_use, other.last_use);
  memory.writes.insert(memory.writes.end(), other.writes.begin(), other.writes.end());
}

std::size_t Aliases::root(const Node& node) const {
  std::size_t at = time(node);
  while (parents_[at] != at) {
    parents_[at] = parents_[parents_[at]];
    at = parents_[at];
  }
  return at;
}

}  // namespace hr::graph::passes

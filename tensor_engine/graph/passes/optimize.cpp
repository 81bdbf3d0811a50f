#include "tensor_engine/graph/passes/optimize.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string_view>
#include <unordered_map>

#include "base/text.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/graph/passes/aliases.h"
#include "tensor_engine/graph/passes/passes.h"

namespace hr::graph {
namespace {

struct Pass {
  std::string_view name;
  void (*run)(Graph&);
};

constexpr std::array kPasses{
    Pass{"drop_dropout", passes::drop_dropout},
    Pass{"remove_dead_nodes", passes::remove_dead_nodes},
    Pass{"fold_constants", passes::fold_constants},
    Pass{"remove_repeated_nodes", passes::remove_repeated_nodes},
    Pass{"fold_batch_norm", passes::fold_batch_norm},
    Pass{"fuse_activations", passes::fuse_activations},
    Pass{"prepack_weights", passes::prepack_weights},
    Pass{"plan_memory", passes::plan_memory},
};

void check_names(const std::vector<std::string>& blocklist) {
  for (const std::string& name : blocklist) {
    if (std::ranges::find(kPasses, name, &Pass::name) == kPasses.end()) {
      std::string known;
      for (const Pass& pass : kPasses) {
        known.append(known.empty() ? "" : ", ").append(pass.name);
      }
      throw std::invalid_argument("optimize_for_mobile: the blocklist names " + quote(name) +
                                  ", but the passes are " + known);
    }
  }
}

/// Tensors that shared memory share its copy, so that a write to one is still seen in the other.
void freeze(Graph& graph) {
  std::unordered_map<std::shared_ptr<Storage>, std::shared_ptr<Storage>> copies;
  for (Node* node : graph.nodes()) {
    node->no_grad = node->kind == Kind::call;
    if (!passes::holds_tensor(*node)) {
      continue;
    }
    const Tensor tensor = node->tensor;
    node->kind = Kind::constant;
    node->target.clear();
    if (tensor.is_sparse() || tensor.impl()->names || tensor.impl()->is_number) {
      node->tensor = clone(tensor);
      node->tensor.impl()->is_number = tensor.impl()->is_number;
      continue;
    }
    std::shared_ptr<Storage>& copy = copies[tensor.storage()];
    if (!copy) {
      const auto size = static_cast<std::int64_t>(tensor.storage()->size());
      copy = clone(Tensor(tensor.storage(), DType::uint8, {size}, {1})).storage();
    }
    node->tensor =
        Tensor(copy, tensor.dtype(), tensor.shape(), tensor.strides(), tensor.storage_offset());
  }
}

}  // namespace

Graph optimize_for_mobile(Graph graph, const std::vector<std::string>& blocklist) {
  check_names(blocklist);
  graph.check();
  // Neither a trace that is running nor autocast has any business with these calls.
  const dispatch::Scoped plain(dispatch::modes(), dispatch::Modes{.grad_enabled = false});
  freeze(graph);
  for (const Pass& pass : kPasses) {
    if (std::ranges::find(blocklist, pass.name) == blocklist.end()) {
      pass.run(graph);
      graph.erase_dead_nodes([](const Node& node) { return node.kind != Kind::constant; });
    }
  }
  graph.insert_before(nullptr);
  // An erased node keeps its tensor, and a copy has none of those.
  return {graph};
}

}  // namespace hr::graph

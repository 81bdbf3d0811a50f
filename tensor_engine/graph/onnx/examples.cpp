#include "tensor_engine/graph/onnx/examples.h"

#include <algorithm>

#include "base/error.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/dispatch/modes.h"

namespace hr::onnx {
namespace {

using graph::Node;
using graph::Term;
using Int = std::int64_t;

/// Fills `values` as far as the run gets.
void record(const graph::Interpreter& interpreter, const std::vector<Term>& inputs,
            Examples& values) {
  const NoGradGuard unrecorded;
  std::vector<Term> copies;
  copies.reserve(inputs.size());
  for (const Term& input : inputs) {
    copies.push_back(map_tensors(input, "", [](const Tensor& x, auto&) { return clone(x); }));
  }
  interpreter.run(std::move(copies), {}, [&](const Node& node, const Term& value) {
    values[&node] = map_tensors(value, "", [](const Tensor& x, auto&) { return detached(x); });
  });
}

/// Its slices are repeated or dropped, so that its values stay valid.
Tensor resized(Tensor tensor, const Dims& axes, Int (*resize)(Int)) {
  for (const Int axis : axes) {
    if (const Int size = tensor.size(axis); size > 0) {
      const Tensor all = arange(std::max<Int>(resize(size), 1), {.device = tensor.device()});
      tensor = index_select(tensor, axis, remainder(all, size));
    }
  }
  return tensor;
}

}  // namespace

graph::Graph rehearsal_of(const graph::Graph& graph) {
  graph::Graph copy = graph;
  copy.erase_dead_nodes();
  std::unordered_map<const TensorImpl*, Tensor> buffers;
  for (Node* node : copy.nodes()) {
    if (node->kind == graph::Kind::buffer) {
      Tensor& own = buffers[node->tensor.impl().get()];
      node->tensor = own = own.defined() ? own : clone(detached(node->tensor));
    }
  }
  return copy;
}

Examples values_for(const graph::Interpreter& interpreter, const std::vector<Term>& inputs) {
  Examples values;
  record(interpreter, inputs, values);
  return values;
}

Examples values_at_other_sizes(const graph::Interpreter& interpreter,
                               const std::vector<Term>& inputs, const std::vector<Dims>& axes) {
  std::string cause;
  // A model may have a longest sequence, or need even sizes.
  for (const auto resize : {+[](Int n) { return 2 * n; }, +[](Int n) { return n > 1 ? n / 2 : 3; },
                            +[](Int n) { return n + 1; }}) {
    std::vector<Term> others;
    others.reserve(inputs.size());
    auto next = axes.begin();
    for (const Term& input : inputs) {
      others.push_back(map_tensors(input, "", [&](const Tensor& x, auto&) {
        return resized(detached(x), *next++, resize);
      }));
    }
    Examples values;
    try {
      record(interpreter, others, values);
      return values;
    } catch (const std::exception& error) {
      cause = cause.empty() ? error.what() : cause;
    }
    // An expectation that fails for one size cannot be left out because it holds for another.
    if (interpreter.graph()
            .nodes()
            .at(std::min(values.size(), interpreter.graph().size() - 1))
            ->kind == graph::Kind::builtin) {
      break;
    }
  }
  throw Error("the model does not run with other sizes on its dynamic axes: " + cause);
}

}  // namespace hr::onnx

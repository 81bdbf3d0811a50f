/// Runs a graph to learn the dtype, shape and aliases of each value, and which sizes may vary.
#pragma once

#include <unordered_map>
#include <vector>

#include "tensor_engine/graph/interpreter.h"
#include "tensor_engine/graph/tensors.h"

namespace hr::onnx {

using Examples = std::unordered_map<const graph::Node*, graph::Term>;

/// A copy of `graph` that only has what its output needs, and buffers of its own to write to.
graph::Graph rehearsal_of(const graph::Graph& graph);

/// The value of each node, as it was when it was made. `inputs` has a value for each input.
Examples values_for(const graph::Interpreter& interpreter, const std::vector<graph::Term>& inputs);

/// The same with other sizes on some axes: for each tensor among `inputs`, those in `axes`.
/// Throws Error if the graph takes no other.
Examples values_at_other_sizes(const graph::Interpreter& interpreter,
                               const std::vector<graph::Term>& inputs,
                               const std::vector<Dims>& axes);

}  // namespace hr::onnx

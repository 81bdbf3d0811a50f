/// Records the operators that a program calls, as a graph.
///
///   const graph::Graph graph = graph::trace(model, example);
///   const Tensor logits = graph::Interpreter(graph).run({batch}).tensor();
///
/// Only the outermost call is recorded, so a composite stays whole. What the program does with
/// plain numbers is not seen: in C++ a size is a constant, so write -1 for one that may vary.
#pragma once

#include <functional>
#include <span>

#include "tensor_engine/graph/graph.h"

namespace hr::nn {
class Module;
}

namespace hr::graph {

/// Runs `function` on the examples, which may be nested. Its inputs are "input0" and so on.
Graph trace(const std::function<Term(std::span<const Term>)>& function,
            std::span<const Term> examples);

/// The graph shares the module's parameters and buffers, and has its children's paths. No other
/// thread may use the module meanwhile.
Graph trace(nn::Module& module, const Tensor& example);

}  // namespace hr::graph

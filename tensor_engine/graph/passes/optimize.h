/// Rewrites a graph for inference.
#pragma once

#include <string>
#include <vector>

#include "tensor_engine/graph/graph.h"

namespace hr::graph {

/// A graph with the results of `graph`, but for rounding and strides, on inputs of the dtypes that
/// it was recorded with. Its tensors are constants that share no memory with the original's, and it
/// records no gradients.
///
/// `blocklist` names the passes to leave out. They are, in order: drop_dropout, remove_dead_nodes,
/// fold_constants, remove_repeated_nodes, fold_batch_norm, fuse_activations, prepack_weights and
/// plan_memory. Throws std::invalid_argument for another name, and what `graph.check()` does.
Graph optimize_for_mobile(Graph graph, const std::vector<std::string>& blocklist = {});

}  // namespace hr::graph

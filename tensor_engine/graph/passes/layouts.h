/// Where a pass may give a value other strides than it had.
#pragma once

#include <unordered_set>

#include "tensor_engine/graph/passes/aliases.h"

namespace hr::graph::passes {

using Nodes = std::unordered_set<const Node*>;

/// The values whose strides can change a result, directly or through the strides of later values:
/// as_strided reads them, random operators draw in their order, and they decide whether a reshape
/// copies, which a write can tell.
Nodes with_visible_strides(const Graph& graph, const Aliases& aliases);

/// Mends what follows the values that have other strides now, none of them visible: a `view`
/// becomes a `reshape`, and an output is made contiguous.
void allow_for_strides(Graph& graph, Nodes changed);

}  // namespace hr::graph::passes

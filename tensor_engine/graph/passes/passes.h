/// The passes of `optimize_for_mobile`. Each takes a checked graph whose tensors are constants.
#pragma once

#include "tensor_engine/graph/graph.h"

namespace hr::graph::passes {

/// Only where it would drop nothing, as in a module in eval mode.
void drop_dropout(Graph& graph);
void remove_dead_nodes(Graph& graph);

/// Unless the constant would be large, and larger than what it is made from.
void fold_constants(Graph& graph);
void remove_repeated_nodes(Graph& graph);

/// Into the convolution or the linear layer before it.
void fold_batch_norm(Graph& graph);

/// A convolution or a linear layer takes in a residual sum, and then an activation that clamps.
void fuse_activations(Graph& graph);

/// See Note [Packed weights]. A max pool after a packed convolution stops recording its places.
void prepack_weights(Graph& graph);

/// A result takes over the memory of an argument that nothing reads again.
void plan_memory(Graph& graph);

}  // namespace hr::graph::passes

/// Trading time for memory: a segment's tensors are computed again when the backward pass needs
/// them, and not kept until then.
#pragma once

#include <functional>
#include <vector>

#include "tensor_engine/core/tensor.h"

namespace hr::autograd {

struct CheckpointOptions {
  /// The second run gets the default generator's draws of the first, and leaves it undisturbed.
  bool preserve_rng_state = true;
};

/// The part of a computation that is run twice.
using Segment = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;

/// `segment(inputs)`, with the same results and gradients. The graph keeps `segment` and `inputs`,
/// so what it refers to must outlive the graph. It must do the same each time it is called, and not
/// write to `inputs`; Error is thrown where that is seen not to hold.
std::vector<Tensor> checkpoint(Segment segment, const std::vector<Tensor>& inputs,
                               const CheckpointOptions& options = {});

/// The same for one input and one result.
Tensor checkpoint(std::function<Tensor(const Tensor&)> segment, const Tensor& input,
                  const CheckpointOptions& options = {});

/// Runs `steps` in turn, cut into `segments` parts, of which all but the last are checkpointed.
Tensor checkpoint_sequential(const std::vector<std::function<Tensor(const Tensor&)>>& steps,
                             int segments, Tensor input, const CheckpointOptions& options = {});

}  // namespace hr::autograd

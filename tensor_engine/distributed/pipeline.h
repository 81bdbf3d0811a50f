/// Runs the stages of a model at once, each on a thread of its own and on another micro-batch.
///
/// Note [Pipeline]
/// A backward pass runs on one thread. So that stages overlap there too, each stage's work on each
/// micro-batch, a cell, is a graph of its own that starts from detached inputs, and the whole grid
/// is one node of the outer graph. That node runs the cells' passes on threads, last micro-batch
/// first. A parameter's gradients are summed before they reach it, so its hooks run once.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "tensor_engine/core/tensor.h"

namespace hr::distributed {

/// A result of a stage, and the later stage that gets it. One past the last is the caller.
struct Parcel {
  Tensor tensor;
  std::size_t stage = 0;
};

/// A part of a model, and the device that it runs on.
struct PipelineStage {
  Device device;

  /// `inputs` are copies on `device` of the parcels for this stage, in the order of their making.
  /// `again` is true when it is called a second time, for the backward pass.
  std::function<std::vector<Parcel>(std::size_t micro_batch, const std::vector<Tensor>& inputs,
                                    bool again)>
      run;
};

/// Which micro-batches keep only their stages' inputs for the backward pass.
enum class Recompute : std::uint8_t { always, except_last, never };

/// The results of each micro-batch, whose tensors go to the first stage. They can be differentiated
/// once. Random draws do not depend on the threads' timing. The first error of a stage is thrown.
std::vector<std::vector<Tensor>> run_pipeline(const std::vector<PipelineStage>& stages,
                                              const std::vector<std::vector<Tensor>>& micro_batches,
                                              Recompute recompute);

}  // namespace hr::distributed

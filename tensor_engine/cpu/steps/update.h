/// One step of an optimiser, in one pass over each parameter and its state.
#pragma once

#include <array>
#include <span>

#include "tensor_engine/core/tensor.h"
#include "tensor_engine/cpu/steps/rules.h"

namespace hr::cpu {

struct Update {
  StepSettings settings;

  /// By `StepArray`. The caller vouches that those which are defined have one shape and one
  /// floating or complex dtype, and that all but the gradient can be written.
  std::array<Tensor, kStepArrays> tensors;
};

/// The threads share all the updates at once. Parameters that share memory are updated in turn.
/// Denormal numbers count as zero.
void update(std::span<const Update> updates);

}  // namespace hr::cpu

/// Brings parameters and their state to the loops that update them, on any device.
#pragma once

#include <array>
#include <span>

#include "tensor_engine/core/tensor.h"
#include "tensor_engine/cpu/steps/rules.h"

namespace hr::ops {

struct Update {
  cpu::StepSettings settings;

  /// By `StepArray`. The caller vouches that those which are defined have one device, shape and
  /// floating or complex dtype, and that all but the gradient can be written.
  std::array<Tensor, cpu::kStepArrays> tensors;
};

/// Parameters that share memory are updated in turn.
void update(std::span<const Update> updates);

/// Multiplies floating or complex tensors by a number on any device. Unless `found` is undefined,
/// it is a float32 beside them, which becomes 1 if an element was not finite. Nothing waits for a
/// GPU.
void scale_all(std::span<const Tensor> tensors, const Tensor& factor, const Tensor& found = {});

}  // namespace hr::ops

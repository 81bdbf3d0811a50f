/// One step of an optimiser, in one pass over each parameter and its state.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "tensor_engine/core/dtype.h"
#include "tensor_engine/cpu/steps/rules.h"

namespace hr::cpu {

/// An update as arrays of real numbers, which are the numbers [begin, end) of the whole step.
struct StepJob {
  const StepSettings* settings;
  DType dtype;
  std::array<std::byte*, kStepArrays> data;
  std::int64_t begin;
  std::int64_t end;
};

/// The threads share all the jobs at once, which follow one another and share no memory. Denormal
/// numbers count as zero.
void run_jobs(std::span<const StepJob> jobs);

}  // namespace hr::cpu

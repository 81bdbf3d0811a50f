/// Work on many parameters of the working device, in few launches. No two may share memory.
#pragma once

#include <span>

#include "tensor_engine/cpu/steps/update.h"

namespace hr::cuda {

void run_jobs(std::span<const cpu::StepJob> jobs);

/// Multiplies each job's `kParameter` array by `*factor`, and sets `*found` to 1 if an element was
/// not finite. Both are on the device, and `found` may be null.
void scale_jobs(std::span<const cpu::StepJob> jobs, const double* factor, float* found);

}  // namespace hr::cuda

/// The step of a call that converts its arguments under autocast.
#pragma once

#include "tensor_engine/dispatch/op.h"

namespace hr::dispatch {

/// An operator's own precision is the CPU's. On a GPU, more of them have one, as in PyTorch.
Precision precision_on_gpu(const Op& op);

/// Calls `op` with its floating arguments in `dtype`, but for those of float64.
Results call_autocast(const Op& op, Arguments arguments, DType dtype);

}  // namespace hr::dispatch

/// The step of a call that converts its arguments under autocast.
#pragma once

#include "tensor_engine/dispatch/op.h"

namespace hr::dispatch {

/// For Definition::autocast: precisions that hold on a GPU alone, as in PyTorch. float16 has too
/// little range for the results of many operators, or for what they sum on the way.
inline constexpr Precision kLowOnGpu{0x80};
inline constexpr Precision kSingleOnGpu{0x81};

/// `given`, `low` or `single`.
Precision precision_of(const Op& op, Device device);

/// Calls `op` with its floating arguments in `dtype`, but for those of float64.
Results call_autocast(const Op& op, Arguments arguments, DType dtype);

}  // namespace hr::dispatch

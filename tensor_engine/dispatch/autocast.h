/// The step of a call that converts its arguments under autocast.
#pragma once

#include "tensor_engine/dispatch/op.h"

namespace hr::dispatch {

/// Calls `op`, whose precision is not `given`, with its floating arguments in that precision.
/// `low` is the dtype that autocast has for their device.
Results call_autocast(const Op& op, Arguments arguments, DType low);

}  // namespace hr::dispatch

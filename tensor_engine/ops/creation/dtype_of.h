/// The dtype of a new tensor.
#pragma once

#include "tensor_engine/core/arguments.h"
#include "tensor_engine/core/promotion.h"

namespace hr::ops {

/// The one that is asked for, else that of `out=`, which may be undefined, else `usual`.
inline DType dtype_of(const TensorOptions& options, const Tensor& out,
                      DType usual = get_default_dtype()) {
  return options.dtype.value_or(out.defined() ? out.dtype() : usual);
}

}  // namespace hr::ops

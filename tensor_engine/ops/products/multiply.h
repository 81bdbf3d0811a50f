/// Products of matrices on the working device, for the bodies that serve every device.
#pragma once

#include "tensor_engine/cpu/reduce/gemm.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cuda/libraries/products.h"
#include "tensor_engine/ops/device.h"

namespace hr::device {

/// The dtype in which `gemm` and the poolings take tensors of `dtype`. A GPU reads 16-bit floats
/// as they are, and sums them in float32 too.
inline DType operand_dtype(DType dtype) {
  return working_device().is_cpu() || dtype <= DType::int64 ? cpu::accumulator_dtype(dtype) : dtype;
}

inline void gemm(const Tensor& c, const Tensor& a, const Tensor& b, const Scalar& alpha,
                 const Scalar& beta) {
  (c.device().is_cpu() ? cpu::gemm : cuda::gemm)(c, a, b, alpha, beta);
}

}  // namespace hr::device

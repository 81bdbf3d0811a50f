/// Products of matrices on the working GPU.
#pragma once

#include "tensor_engine/core/scalar.h"
#include "tensor_engine/core/tensor.h"

namespace hr::cuda {

/// As `cpu::gemm`, on cuBLAS but for int64. The factors may have 16 bits too, and `c` then has
/// their dtype or float32. Its rows and matrices may lie apart.
void gemm(const Tensor& c, const Tensor& a, const Tensor& b, const Scalar& alpha,
          const Scalar& beta);

}  // namespace hr::cuda

/// Products of matrices.
#pragma once

#include "tensor_engine/core/scalar.h"
#include "tensor_engine/core/tensor.h"

namespace hr::cpu {

/// `c = beta * c + alpha * a * b`, for three matrices or three batches of them, all of one
/// `accumulator_dtype`. `c` is contiguous, overlaps neither factor, and is not read if `beta` is 0.
///
/// The result is the same for any number of threads.
void gemm(const Tensor& c, const Tensor& a, const Tensor& b, const Scalar& alpha,
          const Scalar& beta);

}  // namespace hr::cpu

#include "tensor_engine/cpu/layers/softmax.h"

#include <algorithm>

#include "tensor_engine/core/layout.h"
#include "tensor_engine/cpu/reduce/fold_kernels.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cpu/simd.h"
#include "tensor_engine/elements/layer_math.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;

template <class T>
T sum_of(const T* row, Int length, FoldKernels::Loop add) {
  double total = 0;
  for (Int i = 0; i < length; i += kRowPiece) {
    T part{};
    add(&part, row + i, std::min(kRowPiece, length - i), 1, 0);
    total += part;
  }
  return static_cast<T>(total);
}

template <class T>
void differentiate_row(T* __restrict result, const T* grad, const T* output, Int length,
                       bool logarithm, FoldKernels::Loop add) {
  if (logarithm) {
    const T total = sum_of(grad, length, add);
    for (Int i = 0; i < length; ++i) {
      result[i] = grad[i] - math::decay(output[i]) * total;
    }
    return;
  }
  for (Int i = 0; i < length; ++i) {
    result[i] = grad[i] * output[i];
  }
  const T total = sum_of(result, length, add);
  for (Int i = 0; i < length; ++i) {
    result[i] = output[i] * (grad[i] - total);
  }
}

}  // namespace

Tensor softmax_rows_backward(const Tensor& grad, const Tensor& output, bool logarithm) {
  Tensor result = allocate(output.shape(), output.dtype());
  if (result.numel() == 0) {
    return result;
  }
  const Int length = output.dim() == 0 ? 1 : output.size(-1);
  const FoldKernels::Loop add = fold_kernels(Fold::sum, output.dtype()).rows;
  switch_dtype<kFloats>("softmax", output.dtype(), [&]<class T>(T) {
    const auto row = at_best_level<differentiate_row<T>>();
    T* results = result.data<T>();
    const T* grads = grad.data<T>();
    const T* outputs = output.data<T>();
    parallel_for(output.numel() / length, grain_for(length), [&](Int begin, Int end) {
      for (Int at = begin * length; at < end * length; at += length) {
        row(results + at, grads + at, outputs + at, length, logarithm, add);
      }
    });
  });
  return result;
}

}  // namespace hr::cpu

#include "tensor_engine/cpu/norms/rows.h"

#include <algorithm>

#include "tensor_engine/core/layout.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cpu/simd.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;

template <class T>
struct Rows {
  const T* input;
  const T* weight;
  T* mean;
  T* scale;
  T* out;
  Int width;
  bool centered;
};

/// A few rows are summed before any is written, so that their roots and quotients overlap in time.
Int rows_together(Int width) {
  return width <= 1024 ? 4 : 1;
}

template <class T>
void forward(Rows<T> rows, const T* bias, double eps, Int begin, Int end) {
  const Int width = rows.width;
  for (Int first = begin; first < end; first += rows_together(width)) {
    const Int last = std::min(end, first + rows_together(width));
    for (Int row = first; row < last; ++row) {
      const T* x = rows.input + row * width;
      const double origin = rows.centered ? x[0] : 0;
      LaneSums sums;
      sums.add(width, [&](Int i) { return deviation_of(x[i], origin); });
      const SumPair total = sums.total();
      const Moments moments({rows.centered ? total.first : 0, total.second}, origin,
                            static_cast<double>(width));
      rows.mean[row] = static_cast<T>(moments.mean);
      rows.scale[row] = static_cast<T>(1 / std::sqrt(moments.variance + eps));
    }
    for (Int row = first; row < last; ++row) {
      const T* x = rows.input + row * width;
      T* out = rows.out + row * width;
      const T mean = rows.mean[row];
      const T scale = rows.scale[row];
      HR_INDEPENDENT
      for (Int i = 0; i < width; ++i) {
        out[i] = (x[i] - mean) * scale * rows.weight[i] + bias[i];
      }
    }
  }
}

/// `parts` is a row that the weight's gradient is added to, and one for the bias's.
template <class T>
void backward(Rows<T> rows, const T* grads, T* parts, Int begin, Int end) {
  const Int width = rows.width;
  const double share = 1 / static_cast<double>(width);
  for (Int row = begin; row < end; ++row) {
    const T* x = rows.input + row * width;
    const T* grad = grads + row * width;
    T* out = rows.out + row * width;
    const T mean = rows.mean[row];
    const T scale = rows.scale[row];
    LaneSums sums;
    sums.add(width, [&](Int i) {
      const T weighted = grad[i] * rows.weight[i];
      return SumPair{weighted, weighted * (x[i] - mean)};
    });
    const SumPair total = sums.total();
    const auto offset = static_cast<T>(rows.centered ? total.first * share : 0);
    const auto slope = static_cast<T>(total.second * share * scale);
    HR_INDEPENDENT
    for (Int i = 0; i < width; ++i) {
      const T standard = (x[i] - mean) * scale;
      const T given = grad[i];
      out[i] = (given * rows.weight[i] - offset - standard * slope) * scale;
      parts[i] += given * standard;
      parts[width + i] += given;
    }
  }
}

template <class T>
Rows<T> rows_of(const Tensor& input, const Tensor& weight, const Normalized& with, bool centered) {
  return {input.data<T>(),
          weight.data<T>(),
          with.mean.data<T>(),
          with.scale.data<T>(),
          with.output.data<T>(),
          weight.numel(),
          centered};
}

}  // namespace

Normalized normalize_rows(const Tensor& input, const Tensor& weight, const Tensor& bias, double eps,
                          bool centered) {
  const Int count = input.numel() / weight.numel();
  Normalized result{allocate(input.shape(), input.dtype()), allocate({count}, input.dtype()),
                    allocate({count}, input.dtype())};
  switch_dtype<kFloats>("normalisation", input.dtype(), [&]<class T>(T) {
    const Rows<T> rows = rows_of<T>(input, weight, result, centered);
    const T* biases = bias.data<T>();
    const auto run = at_best_level<forward<T>>();
    parallel_for(count, grain_for(rows.width),
                 [&](Int begin, Int end) { run(rows, biases, eps, begin, end); });
  });
  return result;
}

NormGradients normalize_rows_backward(const Tensor& grad, const Tensor& input, const Tensor& weight,
                                      const Tensor& mean, const Tensor& scale, bool centered) {
  const Int width = weight.numel();
  const Int count = input.numel() / width;
  // The blocks depend on the shape alone, so that sums do not depend on the threads.
  const Int height = std::max({Int{16}, grain_for(2 * width), pieces_of(count, 128)});
  const Int blocks = pieces_of(count, height);
  // A gap keeps the sums of two threads out of one cache line.
  const Int pitch = 2 * width + 2 * Int{kSumLanes};
  const Tensor parts = allocate({blocks, pitch}, input.dtype());
  NormGradients result{allocate(input.shape(), input.dtype()),
                       allocate(weight.shape(), input.dtype()),
                       allocate(weight.shape(), input.dtype())};
  switch_dtype<kFloats>("normalisation", input.dtype(), [&]<class T>(T) {
    const Rows<T> rows = rows_of<T>(input, weight, {result.input, mean, scale}, centered);
    const T* grads = grad.data<T>();
    T* total = parts.data<T>();
    const auto run = at_best_level<backward<T>>();
    parallel_for(blocks, grain_for(height * width), [&](Int begin, Int end) {
      for (Int block = begin; block < end; ++block) {
        std::fill_n(total + block * pitch, 2 * width, T{});
        run(rows, grads, total + block * pitch, block * height,
            std::min(count, (block + 1) * height));
      }
    });
    for (Int block = 1; block < blocks; ++block) {
      for (Int i = 0; i < 2 * width; ++i) {
        total[i] += total[block * pitch + i];
      }
    }
    std::copy_n(total, width, result.weight.data<T>());
    std::copy_n(total + width, width, result.bias.data<T>());
  });
  return result;
}

}  // namespace hr::cpu

/// Changes the size of one dimension, as `interpolate` does.
#pragma once

#include <cstdint>

#include "tensor_engine/core/tensor.h"

namespace hr::cpu {

/// The last three widen when they shrink, so that every input element counts.
enum class Filter : std::uint8_t {
  nearest,
  nearest_exact,
  area,
  linear,
  cubic,
  smooth_linear,
  smooth_cubic,
  lanczos,
};

struct Resampling {
  Filter filter{};

  /// How much longer the result is. 0 stands for the ratio of the sizes.
  double scale = 0;
  bool align_corners = false;

  /// Applies the transpose of the linear map from `result`'s size to `input`'s.
  bool transposed = false;
};

/// The linear map as a sparse matrix on the CPU, row by row.
struct ResamplingTaps {
  /// Of int64: the number of each row's first tap, the count of all, and then each tap's source.
  Tensor places;
  Tensor weights;
};

/// From a size of `from` to one of `to`. `dtype` is float32 or float64.
ResamplingTaps resampling_taps(std::int64_t from, std::int64_t to, const Resampling& resampling,
                               DType dtype);

/// Both are dense with their strides in one order, have elements, and are float32 or float64.
void resample(const Tensor& result, const Tensor& input, std::int64_t dim,
              const Resampling& resampling);

}  // namespace hr::cpu

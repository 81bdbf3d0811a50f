/// What the normalisations share around their kernels.
#pragma once

#include <initializer_list>
#include <string_view>
#include <tuple>

#include "tensor_engine/ops/kit.h"

namespace hr::ops {

using ThreeTensors = std::tuple<Tensor, Tensor, Tensor>;

struct NamedParameter {
  std::string_view name;
  const Tensor& tensor;
};

/// Throws Error unless the defined ones have `shape` and one dtype, which is that of the floating
/// `input`, or float32 if that has 16 bits.
void check_parameters(std::string_view name, const Tensor& input, const Dims& shape,
                      std::initializer_list<NamedParameter> parameters);

/// For a kernel: `parameter` packed in `dtype`, or `shape` filled with `value` if it is undefined.
Tensor packed_or(const Tensor& parameter, double value, const Dims& shape, DType dtype);

/// A normalisation over `dims` in plain operators, for the gradients of gradients.
struct Standardized {
  Standardized(const Tensor& input, Dims over, double eps, bool subtracts_mean);

  /// The gradient of the input, for that of `values`.
  Tensor gradient(const Tensor& grad) const;

  Dims dims;
  bool centered;
  Tensor scale;
  Tensor values;
};

}  // namespace hr::ops

/// The checks that the float32 and the int8 layers share. Their arguments may come from a file.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "tensor_engine/cpu/inference/layer.h"

namespace hr::ops {

using Limit = std::optional<double>;

/// Throws Error if one is NaN, or `min` is more than `max`.
cpu::Bounds bounds_of(std::string_view name, Limit min, Limit max);

/// Throws Error unless `tensor` is undefined or of that dtype.
void require_dtype_of(std::string_view name, std::string_view argument, const Tensor& tensor,
                      DType dtype);

/// A convolution or a linear layer whose shapes fit. The constructors throw Error. Of the dtypes
/// they check only the bias's.
class CheckedLayer {
 public:
  CheckedLayer(std::string_view name, const Tensor& input, const Tensor& weight,
               const Tensor& bias);
  CheckedLayer(std::string_view name, const Tensor& input, const Tensor& weight, const Tensor& bias,
               const Dims& stride, const Dims& padding, const Dims& dilation, std::int64_t groups);

  /// Of the result, whose channels are last.
  const Dims& shape() const { return shape_; }
  const Dims& strides() const { return strides_; }

  /// Whether `tensor` has the shape and the layout of the result.
  bool is_like_result(const Tensor& tensor) const;

  /// Fills and returns `result`, which `is_like_result`.
  Tensor compute_into(const Tensor& result);

  /// All but the sizes, the input, the weight and the bias are the caller's to set.
  cpu::Layer layer;

 private:
  void take(std::string_view name, const Tensor& weight, const Tensor& bias);

  Dims shape_;
  Dims strides_;
};

}  // namespace hr::ops

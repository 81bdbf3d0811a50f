/// The functions of cpu/reduce/order.h, for the device that their input is on.
#pragma once

#include <cstdint>

#include "tensor_engine/core/tensor.h"

namespace hr::device {

Tensor ranked(const Tensor& input, std::int64_t dim, bool descending, std::int64_t first,
              std::int64_t count);
Tensor median_indices(const Tensor& input, std::int64_t dim, bool ignore_nan);
Tensor mode_indices(const Tensor& input, std::int64_t dim);
Tensor row_order(const Tensor& matrix);
Tensor insertion_points(const Tensor& sorted, const Tensor& values, DType dtype, bool right);

}  // namespace hr::device

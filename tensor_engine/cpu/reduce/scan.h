/// Running sums, products and extremes along one dimension.
#pragma once

#include <cstdint>
#include <tuple>

#include "tensor_engine/core/tensor.h"

namespace hr::cpu {

enum class Scan : std::uint8_t { sum, product, log_sum_exp };

/// `input` is contiguous and of an `accumulator_dtype`. Floats run in double precision.
Tensor scan(Scan kind, const Tensor& input, std::int64_t dim);

/// The values, and where each last occurred. `input` is contiguous and of a `comparison_dtype`.
std::tuple<Tensor, Tensor> scan_extreme(const Tensor& input, std::int64_t dim, bool largest);

}  // namespace hr::cpu

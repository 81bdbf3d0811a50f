/// The order of the elements of each line: the indices for sorting and selecting.
///
/// NaN is the largest value, the two zeros are equal, and equal elements keep their order.
#pragma once

#include <cstdint>

#include "tensor_engine/core/tensor.h"

namespace hr::cpu {

// `input` has any strides and an ordered dtype, and `dim` counts from the front. A result has the
// shape of `input` but for the size of `dim`.

/// The indices of the elements of ranks [first, first + count).
Tensor ranked(const Tensor& input, std::int64_t dim, bool descending, std::int64_t first,
              std::int64_t count);

/// The lower median's index. Unless NaN is ignored, a line that has one gives the first.
Tensor median_indices(const Tensor& input, std::int64_t dim, bool ignore_nan);

/// The last index of the smallest of the most frequent values.
Tensor mode_indices(const Tensor& input, std::int64_t dim);

/// The indices of a matrix's rows in lexicographic order.
Tensor row_order(const Tensor& matrix);

/// For each value, how many elements of its row of `sorted` are less, or with `right` not greater.
/// `sorted` is one row for all, or has a row for each row of `values`. Both are converted to
/// `dtype`.
Tensor insertion_points(const Tensor& sorted, const Tensor& values, DType dtype, bool right);

/// Adds to the int64 `counts` of equal bins from `low` to `high`. `values` is contiguous, and
/// float32 or float64.
void tally(const Tensor& counts, const Tensor& values, double low, double high);

}  // namespace hr::cpu

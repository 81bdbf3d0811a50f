/// The histogram of a tensor, in the form that TensorBoard keeps.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "tensor_engine/core/tensor.h"

namespace hr::summary {

struct Histogram {
  double min = 0;
  double max = 0;
  double num = 0;
  double sum = 0;
  double sum_squares = 0;

  /// The right edge of each bucket, and how many values are in it.
  std::vector<double> bucket_limits;
  std::vector<double> bucket_counts;
};

struct HistogramOptions {
  /// A rule, a number of equal bins, or their edges. The rule "tensorflow" makes each bin a tenth
  /// wider than the one nearer to zero. The others are NumPy's: "auto", "fd", "rice", "scott",
  /// "sqrt" and "sturges".
  std::variant<std::string, std::int64_t, std::vector<double>> bins = "tensorflow";

  /// Each `bins / max_bins` neighbours are joined.
  std::optional<std::int64_t> max_bins;
};

/// A value outside the edges, as NaN is, counts in no bucket. Throws std::invalid_argument if all
/// are, if `values` is complex, or if equal bins would have to span values that are not finite.
Histogram histogram_of(const Tensor& values, const HistogramOptions& options = {});

}  // namespace hr::summary

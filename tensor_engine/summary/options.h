/// Where an event stands, and how a number is stored.
#pragma once

#include <cstdint>
#include <optional>

namespace hr::summary {

/// Where an event stands on TensorBoard's axes.
struct When {
  std::int64_t step = 0;

  /// Seconds since 1970. Now, if absent.
  std::optional<double> walltime;
};

/// A plain float32, or a tensor of that dtype: PyTorch's `new_style` and `double_precision`.
enum class ScalarStyle : std::uint8_t { simple, float32, float64 };

}  // namespace hr::summary

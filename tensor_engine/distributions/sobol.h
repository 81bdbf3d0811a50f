/// Sobol's quasirandom points, from Joe and Kuo's direction numbers.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tensor_engine/core/tensor.h"

namespace hr::quasirandom {

/// Points of [0, 1)^dimension that fill it more evenly than random ones. A bad argument, and a draw
/// past the last of the 2^30 points, is a std::invalid_argument. One thread uses it at a time.
class SobolEngine {
 public:
  static constexpr int kBits = 30;
  static constexpr std::int64_t kMaxDimension = 21201;

  /// Scrambling is a random linear map of the digits and a digital shift (Matoušek, 1998). Without
  /// a `seed`, it takes one from the default generator.
  explicit SobolEngine(std::int64_t dimension, bool scramble = false,
                       std::optional<std::uint64_t> seed = {});

  /// The next `n` points, one a row.
  Tensor draw(std::int64_t n = 1, std::optional<DType> dtype = {});

  /// The next 2^m points, which must bring the total to a power of two.
  Tensor draw_base2(std::int64_t m, std::optional<DType> dtype = {});

  SobolEngine& reset();
  SobolEngine& fast_forward(std::int64_t n);

  std::int64_t dimension() const { return dimension_; }
  std::int64_t num_generated() const { return position_; }

  /// The seed that scrambled it, if one did.
  std::optional<std::uint64_t> seed() const { return seed_; }

 private:
  void check_room(std::int64_t n) const;

  template <class T>
  void fill(T* points, std::int64_t first, std::int64_t count, T highest) const;

  std::int64_t dimension_;
  std::optional<std::uint64_t> seed_;
  std::int64_t position_ = 0;

  /// A row for each bit of a point's Gray code, and the first point.
  std::vector<std::uint32_t> directions_;
  std::vector<std::uint32_t> shift_;
};

}  // namespace hr::quasirandom

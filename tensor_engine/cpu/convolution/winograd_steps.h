/// The vector arithmetic of Note [Winograd]. Lengths along a vector are multiples of 16.
#pragma once

#include <array>
#include <cstdint>

namespace hr::cpu::winograd {

/// Each maps a square of one side to a square of another.
enum class Transform : std::uint8_t {
  input,        // 4 to 4
  weight,       // 3 to 4
  weight_back,  // 4 to 3, the transpose of `weight`
  output,       // 4 to 2
  output_back,  // 2 to 4, the transpose of `output`
};

/// Where each element of a square has its channels, row by row.
using Square = std::array<float*, 16>;

void transform(Transform kind, const Square& to, const Square& from, std::int64_t channels);

/// `c = start + a * b`. The rows of `b` and `c` have no gaps. Each sum is taken in order.
struct Product {
  /// Even.
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
  const float* a;
  std::int64_t a_pitch;
  std::int64_t a_step;
  const float* b;
  float* c;

  /// It may be `c`, or one row with a pitch of 0.
  const float* start;
  std::int64_t start_pitch;
};

void multiply(const Product& product);

}  // namespace hr::cpu::winograd

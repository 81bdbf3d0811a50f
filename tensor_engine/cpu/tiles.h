/// Moves a rectangle of elements from one strided place to another.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hr::cpu {

/// In bytes: `step` leads to the next column, and `pitch` to the next row.
struct Place {
  std::byte* data;
  std::int64_t step;
  std::int64_t pitch;
};

/// The two must not overlap. `size` is that of an element.
void move_tile(const Place& target, const Place& source, std::int64_t columns, std::int64_t rows,
               std::int64_t size);

}  // namespace hr::cpu

#include "tensor_engine/cpu/tiles.h"

#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include "tensor_engine/cpu/lanes.h"
#include "tensor_engine/cpu/simd.h"

namespace hr::cpu {
namespace {

template <class T>
T load(const std::byte* place) {
  T value;
  std::memcpy(&value, place, sizeof(T));
  return value;
}

/// The source's step is a constant, so that the loop can be vectorised.
template <class T, int kStride>
void gather_row(std::byte* target, const std::byte* source, std::int64_t count) {
  constexpr std::int64_t kSize = sizeof(T);
  const T first = load<T>(source);
  HR_INDEPENDENT
  for (std::int64_t i = 0; i < count; ++i) {
    const T value = kStride == 0 ? first : load<T>(source + i * kStride * kSize);
    std::memcpy(target + i * kSize, &value, kSize);
  }
}

/// Three planes to pixels of three channels.
template <class T>
void interleave(std::byte* target, const std::byte* source, std::int64_t plane,
                std::int64_t count) {
  constexpr std::int64_t kSize = sizeof(T);
  HR_INDEPENDENT
  for (std::int64_t i = 0; i < count; ++i) {
    for (std::int64_t c = 0; c < 3; ++c) {
      const T value = load<T>(source + c * plane + i * kSize);
      std::memcpy(target + (3 * i + c) * kSize, &value, kSize);
    }
  }
}

template <class T>
void move_as(Place target, Place source, std::int64_t columns, std::int64_t rows) {
  constexpr std::int64_t kSize = sizeof(T);
  if (columns == 3 && target.step == kSize && target.pitch == 3 * kSize && source.pitch == kSize) {
    interleave<T>(target.data, source.data, source.step, rows);
    return;
  }
  if (columns < 8 && rows > columns) {
    std::swap(columns, rows);
    std::swap(target.step, target.pitch);
    std::swap(source.step, source.pitch);
  }
  const bool adjacent = target.step == kSize;
  for (std::int64_t r = 0; r < rows; ++r) {
    std::byte* to = target.data + r * target.pitch;
    const std::byte* from = source.data + r * source.pitch;
    if (adjacent && source.step == kSize) {
      std::memcpy(to, from, static_cast<std::size_t>(columns * kSize));
    } else if (adjacent && source.step == 0) {
      gather_row<T, 0>(to, from, columns);
    } else if (adjacent && source.step == 2 * kSize) {
      gather_row<T, 2>(to, from, columns);
    } else if (adjacent && source.step == 3 * kSize) {
      gather_row<T, 3>(to, from, columns);
    } else if (adjacent && source.step == -kSize) {
      gather_row<T, -1>(to, from, columns);
    } else {
#pragma GCC unroll 4
      for (std::int64_t c = 0; c < columns; ++c) {
        std::memcpy(to + c * target.step, from + c * source.step, kSize);
      }
    }
  }
}

}  // namespace

void move_tile(const Place& target, const Place& source, std::int64_t columns, std::int64_t rows,
               std::int64_t size) {
  if (target.step == size && source.pitch == size && source.step != size && source.step != 0 &&
      size <= 8 && columns >= 4 && rows >= 4) {
    lanes::transpose(target.data, target.pitch, source.data, source.step, columns, rows, size);
    return;
  }
  static const std::array movers{
      at_best_level<move_as<std::uint8_t>>(), at_best_level<move_as<std::uint16_t>>(),
      at_best_level<move_as<std::uint32_t>>(), at_best_level<move_as<std::uint64_t>>(),
      &move_as<std::array<std::uint64_t, 2>>};
  movers[std::countr_zero(static_cast<std::uint64_t>(size))](target, source, columns, rows);
}

}  // namespace hr::cpu

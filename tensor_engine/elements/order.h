/// The order of elements, for sorts, searches and histograms. See Note [Code for any device].
#pragma once

#include "tensor_engine/elements/types.h"

namespace hr::element {

/// An unsigned number in the order of the values, which have 4 or 8 bytes. Every NaN has the
/// largest.
template <class T>
Bits<T> key_of(T value) {
  using Key = Bits<T>;
  constexpr Key kSign = Key{1} << (8 * sizeof(T) - 1);
  if constexpr (std::is_integral_v<T>) {
    return static_cast<Key>(value) ^ kSign;
  } else {
    // Adding zero turns -0 into 0.
    const auto bits = std::bit_cast<Key>(value + T{0});
    const Key flipped = bits ^ ((Key{0} - (bits >> (8 * sizeof(T) - 1))) | kSign);
    return std::isnan(value) ? ~Key{0} : flipped;
  }
}

/// A search without branches, which would be mispredicted half of the time.
template <class T>
std::int64_t insertion_point(const T* sorted, std::int64_t length, T value, bool right) {
  using Int = std::int64_t;
  const auto key = key_of(value);
  const auto precedes = [&](Int i) {
    const auto other = key_of(sorted[i]);
    return static_cast<Int>(other < key) | static_cast<Int>(right && other == key);
  };
  if (std::isnan(value) || length == 0) {
    return length;
  }
  Int low = 0;
  for (; length > 1; length -= length / 2) {
    low += precedes(low + length / 2 - 1) * (length / 2);
  }
  return low + precedes(low);
}

/// Among `bins` equal ones from `first` to `last`, or -1 if the value is in none.
template <class T>
std::int64_t bin_of(T value, T first, T last, std::int64_t bins) {
  if (value >= first && value <= last) {
    const T place = (value - first) * static_cast<T>(bins) / (last - first);
    return std::clamp<std::int64_t>(cast<std::int64_t>(place), 0, bins - 1);
  }
  return -1;
}

}  // namespace hr::element

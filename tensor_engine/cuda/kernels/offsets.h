/// From the number of an element to its place in each of several strided operands. The host fills
/// these in (cuda/maps/levels.h), and passes them to a kernel by value.
#pragma once

#include "tensor_engine/elements/types.h"

namespace hr::gpu {

/// Division by a number that only the host knows, as a product and a shift (Granlund and
/// Montgomery, 1994). `Index` is int32 or int64. The divisor is positive, and no dividend negative.
template <class Index>
struct Divisor {
  using Unsigned = element::Bits<Index>;

  Divisor() = default;
#ifndef __CUDACC_RTC__
  explicit Divisor(Index divisor)
      : value(divisor), shift(static_cast<int>(std::bit_width(Unsigned(divisor) - 1))) {
    using Double = std::conditional_t<sizeof(Index) == 4, std::uint64_t, __uint128_t>;
    const Double excess = (Double{1} << shift) - Unsigned(divisor);
    multiplier = static_cast<Unsigned>((excess << (8 * sizeof(Index))) / Unsigned(divisor) + 1);
  }
#endif

  Index quotient(Index dividend) const {
    const auto n = static_cast<Unsigned>(dividend);
    return static_cast<Index>((element::high_product(n, multiplier) + n) >> shift);
  }

  Index value;
  Unsigned multiplier;
  int shift;
};

/// Nested loops, the innermost first. Few tensors have more levels than the 32-bit form holds, and
/// no machine could visit one that has more than the 64-bit form does.
template <class Index, int kOperands>
struct Offsets {
  static constexpr int kMaxDepth = sizeof(Index) == 4 ? 6 : 40;

  /// In the units of `steps`, which are bytes if they come from a cpu::Plan.
  std::array<Index, kOperands> operator()(Index number) const {
    std::array<Index, kOperands> places{};
#ifdef __CUDA_ARCH__
#pragma unroll(sizeof(Index) == 4 ? kMaxDepth : 1)
#endif
    for (int level = 0; level < kMaxDepth; ++level) {
      const bool last = level + 1 >= depth;
      const Index outer = last ? 0 : counts[level].quotient(number);
      const Index at = number - outer * counts[level].value;
      for (int k = 0; k < kOperands; ++k) {
        places[k] += at * steps[level][k];
      }
      if (last) {
        break;
      }
      number = outer;
    }
    return places;
  }

  int depth;
  Divisor<Index> counts[kMaxDepth];
  Index steps[kMaxDepth][kOperands];
};

/// Adjacent elements that one instruction loads or stores. They must be aligned to its size,
/// or to 16 bytes if that is less.
template <class T, int kWidth>
struct alignas(kWidth == 1 ? alignof(T) : std::min<int>(kWidth * sizeof(T), 16)) Pack {
  element::Stored<T> items[kWidth];
};

}  // namespace hr::gpu

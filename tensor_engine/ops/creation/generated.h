/// Vectors that a functor of elements/ranges.h makes.
#pragma once

#include <algorithm>
#include <array>

#include "tensor_engine/core/layout.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cpu/dtypes.h"
#include "tensor_engine/cpu/parallel.h"
#include "tensor_engine/cpu/simd.h"
#include "tensor_engine/cuda/maps/each.h"
#include "tensor_engine/elements/ranges.h"

namespace hr::ops {

inline constexpr int kGeneratedBlock = 512;

/// Positions count as doubles, which is exact below 2^53, since int64 has no vector conversion.
template <class T, class ValueAt>
void generate_block(T* out, ValueAt value_at, std::int64_t first, int length) {
  const auto start = static_cast<double>(first);
  const auto generate = [&](int count) {
    for (int i = 0; i < count; ++i) {
      out[i] = value_at(first + i, start + i);
    }
  };
  if (length == kGeneratedBlock) {
    generate(kGeneratedBlock);
  } else {
    generate(length);
  }
}

/// The vector, on the working device, whose element i is `value_at(i, i as a double)`, converted.
template <class ValueAt>
Tensor generated(std::int64_t count, DType dtype, ValueAt value_at) {
  using T = decltype(value_at(count, 0.0));
  Tensor result = allocate({count}, dtype);
  if (!result.device().is_cpu()) {
    cuda::generate("tensor_engine/elements/ranges.h", result,
                   element::AtPositions<ValueAt>{value_at});
    return result;
  }
  std::byte* data = result.raw_data();
  const auto size = static_cast<std::int64_t>(item_size(dtype));
  const auto generate = cpu::at_best_level<generate_block<T, ValueAt>>();
  cpu::parallel_for(count, cpu::kGrain, [=](std::int64_t begin, std::int64_t end) {
    std::array<T, kGeneratedBlock> block;
    for (std::int64_t first = begin; first < end; first += kGeneratedBlock) {
      const auto length = static_cast<int>(std::min<std::int64_t>(kGeneratedBlock, end - first));
      if (dtype == kDTypeOf<T>) {
        generate(reinterpret_cast<T*>(data) + first, value_at, first, length);
      } else {
        generate(block.data(), value_at, first, length);
        cpu::convert(data + first * size, dtype, block.data(), kDTypeOf<T>, length);
      }
    }
  });
  return result;
}

}  // namespace hr::ops

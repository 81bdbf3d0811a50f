#include "tensor_engine/cpu/quantized/elements.h"

#include <algorithm>

#include "tensor_engine/cpu/parallel.h"
#include "tensor_engine/cpu/simd.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;
using Byte = std::uint8_t;

void round_run(Byte* to, const float* from, Int count, Rounding rounding) {
  HR_INDEPENDENT
  for (Int i = 0; i < count; ++i) {
    to[i] = static_cast<Byte>(rounding(from[i]));
  }
}

/// With its top bit flipped, an int8 is the uint8 that is 128 more.
void scale_run(float* to, const Byte* from, Int count, Grid grid, std::int32_t flip) {
  HR_INDEPENDENT
  for (Int i = 0; i < count; ++i) {
    to[i] = static_cast<float>((from[i] ^ flip) - flip - grid.zero) * grid.scale;
  }
}

void add_run(Byte* to, const Byte* a, const Byte* b, Int count, Grid of_a, Grid of_b,
             Rounding rounding) {
  HR_INDEPENDENT
  for (Int i = 0; i < count; ++i) {
    to[i] = static_cast<Byte>(rounding(static_cast<float>(a[i] - of_a.zero) * of_a.scale +
                                       static_cast<float>(b[i] - of_b.zero) * of_b.scale));
  }
}

/// Calls `visit(first, count, grid)` for pieces that each have one grid.
template <class Visit>
void for_each_run(Int count, std::span<const Grid> grids, Int run, const Visit& visit) {
  parallel_for(count, kGrain, [&](Int begin, Int end) {
    while (begin < end) {
      const Int length = std::min(end - begin, run - begin % run);
      visit(begin, length, grids[begin / run % std::ssize(grids)]);
      begin += length;
    }
  });
}

}  // namespace

void quantize(const Tensor& result, const Tensor& input, std::span<const Grid> grids, Int run) {
  const auto round = at_best_level<round_run>();
  const std::int32_t least = result.dtype() == DType::int8 ? -128 : 0;
  for_each_run(input.numel(), grids, run, [&](Int first, Int count, Grid grid) {
    round(reinterpret_cast<Byte*>(result.raw_data()) + first, input.data<float>() + first, count,
          Rounding(grid, {}, least));
  });
}

void dequantize(const Tensor& result, const Tensor& input, std::span<const Grid> grids, Int run) {
  const auto scale = at_best_level<scale_run>();
  const std::int32_t flip = input.dtype() == DType::int8 ? 128 : 0;
  for_each_run(input.numel(), grids, run, [&](Int first, Int count, Grid grid) {
    scale(result.data<float>() + first, reinterpret_cast<Byte*>(input.raw_data()) + first, count,
          grid, flip);
  });
}

void add_quantized(const Quantized& result, const Quantized& a, const Quantized& b, Bounds bounds) {
  const auto add = at_best_level<add_run>();
  parallel_for(result.values.numel(), 2 * kGrain, [&](Int begin, Int end) {
    add(result.values.data<Byte>() + begin, a.values.data<Byte>() + begin,
        b.values.data<Byte>() + begin, end - begin, a.grid, b.grid, Rounding(result.grid, bounds));
  });
}

}  // namespace hr::cpu

#include "tensor_engine/cpu/quantized/elements.h"

#include <algorithm>
#include <vector>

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

void take_largest(Byte* to, const Byte* image, std::span<const Int> places, Int channels) {
  std::fill_n(to, channels, 0);
  for (const Int place : places) {
    const Byte* const from = image + place;
    HR_INDEPENDENT
    for (Int c = 0; c < channels; ++c) {
      to[c] = std::max(to[c], from[c]);
    }
  }
}

void take_sums(Int* sums, const Byte* image, std::span<const Int> places, Int channels) {
  std::fill_n(sums, channels, 0);
  for (const Int place : places) {
    const Byte* const from = image + place;
    HR_INDEPENDENT
    for (Int c = 0; c < channels; ++c) {
      sums[c] += from[c];
    }
  }
}

/// Calls `visit(result's pixel, input's image, places of the window in it, share, scratch)`.
template <class Visit>
void for_each_window(const Tensor& result, const Tensor& input, const PooledAxes& axes,
                     const Visit& visit) {
  const Int channels = input.size(1);
  const PooledAxis& depth = axes[0];
  const PooledAxis& height = axes[1];
  const PooledAxis& width = axes[2];
  const Int rows = std::ssize(height.windows);
  const Int planes = std::ssize(depth.windows);
  const Int lines = input.size(0) * planes * rows;
  parallel_for(lines, kGrain * lines / input.numel() + 1, [&](Int begin, Int end) {
    std::vector<Int> places;
    std::vector<Int> scratch(channels);
    Byte* to = result.data<Byte>() + begin * std::ssize(width.windows) * channels;
    for (Int line = begin; line < end; ++line) {
      const Byte* image =
          input.data<Byte>() + line / rows / planes * (input.numel() / input.size(0));
      const Window& d = depth.windows[line / rows % planes];
      const Window& h = height.windows[line % rows];
      for (const Window& w : width.windows) {
        places.clear();
        for (Int z = 0; z < d.count; ++z) {
          for (Int y = 0; y < h.count; ++y) {
            const Int row = (d.first + z * depth.step) * height.size + h.first + y * height.step;
            for (Int x = 0; x < w.count; ++x) {
              places.push_back((row * width.size + w.first + x * width.step) * channels);
            }
          }
        }
        const double share = static_cast<double>(d.share) * static_cast<double>(h.share) *
                             static_cast<double>(w.share);
        visit(to, image, std::span<const Int>(places), share, scratch.data());
        to += channels;
      }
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

void pool_largest_bytes(const Tensor& result, const Tensor& input, const PooledAxes& axes) {
  const auto largest = at_best_level<take_largest>();
  const Int channels = input.size(1);
  for_each_window(result, input, axes,
                  [&](Byte* to, const Byte* image, std::span<const Int> places, double /*share*/,
                      Int* /*scratch*/) { largest(to, image, places, channels); });
}

void pool_mean_bytes(const Tensor& result, const Tensor& input, const PooledAxes& axes,
                     std::int32_t zero) {
  const auto sum = at_best_level<take_sums>();
  const Int channels = input.size(1);
  const Rounding rounding({1, zero});
  for_each_window(
      result, input, axes,
      [&](Byte* to, const Byte* image, std::span<const Int> places, double share, Int* sums) {
        sum(sums, image, places, channels);
        for (Int c = 0; c < channels; ++c) {
          const auto total = static_cast<double>(sums[c] - zero * std::ssize(places));
          to[c] = static_cast<Byte>(rounding(static_cast<float>(total / share)));
        }
      });
}

}  // namespace hr::cpu

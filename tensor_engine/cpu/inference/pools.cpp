#include "tensor_engine/cpu/inference/pools.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "tensor_engine/cpu/parallel.h"
#include "tensor_engine/cpu/quantized/grid.h"
#include "tensor_engine/cpu/simd.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;
using Byte = std::uint8_t;

bool is_nan(float value) {
  return std::isnan(value);
}

bool is_nan(Byte /*value*/) {
  return false;
}

template <class T>
void take_largest(T* to, const T* image, std::span<const Int> places, Int channels) {
  // For bytes this is 0.
  std::fill_n(to, channels, -std::numeric_limits<T>::infinity());
  for (const Int place : places) {
    const T* const from = image + place;
    HR_INDEPENDENT
    for (Int c = 0; c < channels; ++c) {
      to[c] = is_nan(from[c]) ? from[c] : std::max(to[c], from[c]);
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
template <class T, class Visit>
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
    T* to = result.data<T>() + begin * std::ssize(width.windows) * channels;
    for (Int line = begin; line < end; ++line) {
      const T* image = input.data<T>() + line / rows / planes * (input.numel() / input.size(0));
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

template <class T>
void pool_largest_of(const Tensor& result, const Tensor& input, const PooledAxes& axes) {
  const auto largest = at_best_level<take_largest<T>>();
  const Int channels = input.size(1);
  for_each_window<T>(result, input, axes,
                     [&](T* to, const T* image, std::span<const Int> places, double /*share*/,
                         Int* /*scratch*/) { largest(to, image, places, channels); });
}

}  // namespace

void pool_largest_values(const Tensor& result, const Tensor& input, const PooledAxes& axes) {
  (input.dtype() == DType::uint8 ? pool_largest_of<Byte> : pool_largest_of<float>)(result, input,
                                                                                   axes);
}

void pool_mean_bytes(const Tensor& result, const Tensor& input, const PooledAxes& axes,
                     std::int32_t zero) {
  const auto sum = at_best_level<take_sums>();
  const Int channels = input.size(1);
  const Rounding rounding({1, zero});
  for_each_window<Byte>(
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

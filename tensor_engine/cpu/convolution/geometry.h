/// The sizes of a convolution.
///
/// Note [Three convolutions]
/// An input element, a weight and an output element belong together if, along each axis,
///
///   input place = output place * stride + kernel place * dilation - padding.
///
/// Any one of the three tensors can be made from the other two, as the sum of the products that
/// belong to each of its elements. These are the convolution, its transpose and the gradient of its
/// weight, and each one's derivatives are the other two. All three shapes are given, so the padding
/// after an axis is whatever they imply.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace hr::cpu {

/// Depth, height and width. A convolution of fewer dimensions has the last of them.
using Axes = std::array<std::int64_t, 3>;

constexpr std::int64_t volume_of(const Axes& sizes) {
  return sizes[0] * sizes[1] * sizes[2];
}

/// One of the three tensors.
enum class Role : std::uint8_t { input, weight, output };

struct ConvolutionSizes {
  std::int64_t rank = 0;
  std::int64_t batch = 0;
  std::int64_t groups = 1;

  /// Of one group.
  std::int64_t in_channels = 0;
  std::int64_t out_channels = 0;
  Axes input{1, 1, 1};
  Axes kernel{1, 1, 1};
  Axes output{1, 1, 1};
  Axes stride{1, 1, 1};
  Axes dilation{1, 1, 1};
  Axes padding{0, 0, 0};

  std::size_t first_axis() const { return static_cast<std::size_t>(3 - rank); }

  /// How much of the input one output element spans.
  std::int64_t reach(std::size_t axis) const { return (kernel[axis] - 1) * dilation[axis] + 1; }

  /// Negative if no output element reaches the end of the input.
  std::int64_t padding_after(std::size_t axis) const {
    return (output[axis] - 1) * stride[axis] + reach(axis) - padding[axis] - input[axis];
  }

  friend bool operator==(const ConvolutionSizes&, const ConvolutionSizes&) = default;
};

}  // namespace hr::cpu

#include "tensor_engine/cpu/convolution/winograd.h"

#include <algorithm>
#include <array>
#include <functional>

#include "tensor_engine/core/layout.h"
#include "tensor_engine/cpu/convolution/winograd_steps.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cpu/simd.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;
using winograd::Square;
using winograd::Transform;

constexpr Int kMostChannels = 2048;

/// The element of a transformed tile that counts once in each of its outputs, as a bias does.
constexpr Int kCentre = 5;

/// What the padding reads as.
alignas(64) constexpr std::array<float, kMostChannels> kZeros{};

/// A matrix for each element of a square.
class Matrices {
 public:
  // An odd number of cache lines apart, they do not evict each other.
  Matrices(Int rows, Int columns)
      : columns_(columns),
        pitch_(rows * columns | 16),
        memory_(allocate({16 * pitch_}, DType::float32)),
        data_(memory_.data<float>()) {}

  float* operator[](Int element) const { return data_ + element * pitch_; }

  Square row(Int number) const {
    Square square;
    for (Int i = 0; i < 16; ++i) {
      square[i] = (*this)[i] + number * columns_;
    }
    return square;
  }

 private:
  Int columns_;
  Int pitch_;
  Tensor memory_;
  float* data_;
};

/// How the tiles cover a batch of outputs.
struct Tiling {
  explicit Tiling(const Tensor& output)
      : rows(pieces_of(output.size(2), 2)),
        columns(pieces_of(output.size(3), 2)),
        count(output.size(0) * rows * columns) {}

  Int rows;
  Int columns;
  Int count;
};

/// A batch with its channels last, seen as a square for each tile.
class Tiles {
 public:
  Tiles(const Tensor& images, const Tiling& tiling, const Dims& padding)
      : data_(images.data<float>()),
        channels_(images.size(1)),
        height_(images.size(2)),
        width_(images.size(3)),
        tiling_(tiling),
        top_(padding[0]),
        left_(padding[1]) {}

  /// Calls `visit(i, square)` for `count` tiles. What is not in the image is at `outside`.
  template <Int kSide, class Visit>
  void for_each(Int first, Int count, Int channel, float* outside, const Visit& visit) const {
    Int column = first % tiling_.columns;
    Int row = first / tiling_.columns % tiling_.rows;
    Int image = first / tiling_.columns / tiling_.rows;
    Square square{};
    for (Int tile = 0; tile < count; ++tile) {
      const Int y = 2 * row - top_;
      const Int x = 2 * column - left_;
      const Int corner = ((image * height_ + y) * width_ + x) * channels_ + channel;
      const bool whole = y >= 0 && y + kSide <= height_ && x >= 0 && x + kSide <= width_;
      for (Int i = 0; i < kSide; ++i) {
        for (Int j = 0; j < kSide; ++j) {
          const bool inside =
              whole || (y + i >= 0 && y + i < height_ && x + j >= 0 && x + j < width_);
          square[i * kSide + j] =
              inside ? data_ + (corner + (i * width_ + j) * channels_) : outside;
        }
      }
      visit(tile, square);
      if (++column == tiling_.columns) {
        column = 0;
        row = row + 1 == tiling_.rows ? 0 : row + 1;
        image += row == 0 ? 1 : 0;
      }
    }
  }

  /// Transforms some `channels` of `count` tiles into the first rows of `to`.
  template <Int kSide>
  void read(const Matrices& to, Int first, Int count, Int channel, Int channels) const {
    for_each<kSide>(first, count, channel, const_cast<float*>(kZeros.data()),
                    [&](Int i, const Square& square) {
                      transform(kSide == 4 ? Transform::input : Transform::output_back, to.row(i),
                                square, channels);
                    });
  }

  /// Asks the cache for the pixels of `count` tiles that no earlier tile has. Between products of
  /// matrices, the wait for memory then costs nothing.
  template <Int kSide>
  void prefetch(Int first, Int count, Int channel, Int channels) const {
    Tiles corners = *this;
    corners.top_ -= kSide - 2;
    corners.left_ -= kSide - 2;
    count = std::min(count, tiling_.count - first);
    corners.for_each<2>(first, count, channel, nullptr, [&](Int, const Square& square) {
      for (Int i = 0; i < 4; ++i) {
        for (Int c = 0; square[i] != nullptr && c < channels; c += 16) {
          __builtin_prefetch(square[i] + c, 0, 2);
          // Without an effect, the compiler drops the whole loop.
          asm volatile("");
        }
      }
    });
  }

 private:
  float* data_;
  Int channels_;
  Int height_;
  Int width_;
  Tiling tiling_;
  Int top_;
  Int left_;
};

/// The taps of one input channel in a contiguous weight of [3, 3, input channels, output channels].
Square taps_of(const Tensor& weight, Int channel, bool flipped) {
  float* const first = weight.data<float>() + channel * weight.size(3);
  const Int pitch = weight.stride(1);
  Square square{};
  for (Int i = 0; i < 9; ++i) {
    square[flipped ? 8 - i : i] = first + i * pitch;
  }
  return square;
}

/// `weight` is [3, 3, input channels, output channels], with any strides.
Matrices transformed(const Tensor& weight, bool flipped) {
  const Tensor taps = packed(weight, DType::float32);
  Matrices result(taps.size(2), taps.size(3));
  for (Int c = 0; c < taps.size(2); ++c) {
    transform(Transform::weight, result.row(c), taps_of(taps, c, flipped), taps.size(3));
  }
  return result;
}

/// A task makes a slice of the channels for a part of the tiles. No sum depends on the parts.
void correlate(const Tensor& output, const Tensor& input, const Tensor& weight, bool flipped,
               const Tensor& bias, const Dims& padding) {
  constexpr Int kSlice = 64;
  constexpr Int kBlock = 12;
  const Tiling tiling(output);
  const Tiles inputs(input, tiling, padding);
  const Tiles outputs(output, tiling, {0, 0});
  const Int depth = input.size(1);
  const Int slices = pieces_of(output.size(1), kSlice);
  const Int parts =
      std::min(pieces_of(4 * get_num_threads(), slices), pieces_of(tiling.count, 128));
  const auto run = [&](Int channel, Int begin, Int end) {
    const Int width = std::min(kSlice, output.size(1) - channel);
    const Matrices filters = transformed(weight.narrow(3, channel, width), flipped);
    const Matrices terms(kBlock, depth);
    const Matrices sums(kBlock, width);
    std::array<float, kSlice> unused;
    for (Int first = begin; first < end; first += kBlock) {
      const Int count = std::min(kBlock, end - first);
      inputs.read<4>(terms, first, count, 0, depth);
      for (Int i = 0; i < 16; ++i) {
        if (i < count) {
          inputs.prefetch<4>(first + kBlock + i, 1, 0, depth);
          outputs.prefetch<2>(first + i, 1, channel, width);
        }
        std::fill_n(terms[i] + count * depth, count % 2 * depth, 0.0F);
        const bool biased = i == kCentre && bias.defined();
        winograd::multiply({count + count % 2, width, depth, terms[i], depth, 1, filters[i],
                            sums[i], biased ? bias.data<float>() + channel : kZeros.data(), 0});
      }
      outputs.for_each<2>(first, count, channel, unused.data(), [&](Int i, const Square& square) {
        transform(Transform::output, square, sums.row(i), width);
      });
    }
  };
  parallel_for(slices * parts, 1, [&](Int begin, Int end) {
    for (Int task = begin; task < end; ++task) {
      const Int part = task / slices;
      run(task % slices * kSlice, part * tiling.count / parts, (part + 1) * tiling.count / parts);
    }
  });
}

/// Overwrites `taps`, of [3, 3, some input channels, some output channels], and `bias` unless it is
/// null, with the sums over the tiles from `begin` to `end`.
void sum_tiles(const Tensor& taps, float* bias, const Tiles& inputs, Int in, const Tiles& outputs,
               Int out, Int begin, Int end) {
  constexpr Int kBlock = 48;
  const Int rows = taps.size(2);
  const Int width = taps.size(3);
  const Matrices left(kBlock, rows);
  const Matrices right(kBlock, width);
  const Matrices sums(rows, width);
  std::fill_n(bias, bias == nullptr ? 0 : width, 0.0F);
  for (Int first = begin; first < end; first += kBlock) {
    const Int count = std::min(kBlock, end - first);
    inputs.read<4>(left, first, count, in, rows);
    outputs.read<2>(right, first, count, out, width);
    for (Int i = 0; i < 16; ++i) {
      const Int ahead = first + kBlock + i * kBlock / 16;
      inputs.prefetch<4>(ahead, kBlock / 16, in, rows);
      outputs.prefetch<2>(ahead, kBlock / 16, out, width);
      winograd::multiply({rows, width, count, left[i], 1, rows, right[i], sums[i],
                          first == begin ? kZeros.data() : sums[i], first == begin ? 0 : width});
    }
    for (Int tile = 0; bias != nullptr && tile < count; ++tile) {
      std::transform(bias, bias + width, right[kCentre] + tile * width, bias, std::plus());
    }
  }
  for (Int c = 0; c < rows; ++c) {
    transform(Transform::weight_back, taps_of(taps, c, false), sums.row(c), width);
  }
}

/// Adds the later parts of a contiguous tensor to the first, in order, and returns that.
Tensor total(const Tensor& parts) {
  float* const sums = parts.data<float>();
  const Int size = parts.numel() / parts.size(0);
  for (Int part = 1; part < parts.size(0); ++part) {
    std::transform(sums, sums + size, sums + part * size, sums, std::plus());
  }
  return parts.select(0, 0);
}

/// A task sums a part of the tiles for a block of the weight. The parts depend on the sizes alone.
void make_weight(const Tensor& weight, const Tensor& bias, const Tensor& input,
                 const Tensor& output, const Dims& padding) {
  constexpr Int kIn = 256;
  constexpr Int kOut = 64;
  const Tiling tiling(output);
  const Tiles inputs(input, tiling, padding);
  const Tiles outputs(output, tiling, {0, 0});
  const Int ins = pieces_of(input.size(1), kIn);
  const Int blocks = ins * pieces_of(output.size(1), kOut);
  const Int parts = std::min(pieces_of(16, blocks), pieces_of(tiling.count, 512));
  const Tensor weights =
      parts > 1 ? allocate(weight.shape().prepended(parts), DType::float32) : Tensor();
  const Tensor biases = allocate({parts, output.size(1)}, DType::float32);
  parallel_for(blocks * parts, 1, [&](Int begin, Int end) {
    for (Int task = begin; task < end; ++task) {
      const Int part = task / blocks;
      const Int in = task % ins * kIn;
      const Int out = task % blocks / ins * kOut;
      const Tensor block = (parts > 1 ? weights.select(0, part) : weight)
                               .slice(2, in, std::min(in + kIn, input.size(1)), 1)
                               .slice(3, out, std::min(out + kOut, output.size(1)), 1);
      const Tensor taps = allocate(block.shape(), DType::float32);
      float* const sums = biases.data<float>() + part * output.size(1) + out;
      sum_tiles(taps, bias.defined() && in == 0 ? sums : nullptr, inputs, in, outputs, out,
                part * tiling.count / parts, (part + 1) * tiling.count / parts);
      copy(block, taps);
    }
  });
  if (parts > 1) {
    copy(weight, total(weights));
  }
  if (bias.defined()) {
    copy(bias, total(biases));
  }
}

Tensor with_channels_last(const Tensor& images) {
  return in_format(images, true, DType::float32);
}

}  // namespace

bool suits_winograd(const ConvolutionSizes& sizes) {
  const auto fits = [](Int channels) {
    return channels % 16 == 0 && channels >= 32 && channels <= kMostChannels;
  };
  const Int height = sizes.output[1];
  const Int width = sizes.output[2];
  // Tiles should be mostly inside the image, and enough to pay for the transform of the weight.
  return sizes.rank == 2 && sizes.groups == 1 && sizes.kernel == Axes{1, 3, 3} &&
         sizes.stride == Axes{1, 1, 1} && sizes.dilation == Axes{1, 1, 1} &&
         fits(sizes.in_channels) && fits(sizes.out_channels) && std::min(height, width) >= 4 &&
         sizes.batch * height * width >= 512 && simd_level() != SimdLevel::baseline;
}

void convolve_by_winograd(const Convolution& convolution, Role made) {
  const Dims& padding = convolution.padding;
  if (made == Role::weight) {
    make_weight(convolution.weight.permute({2, 3, 1, 0}), convolution.bias,
                with_channels_last(convolution.input), with_channels_last(convolution.output),
                padding);
    return;
  }
  const Tensor& wanted = made == Role::output ? convolution.output : convolution.input;
  const Tensor result =
      wanted.is_contiguous() ? allocate_images(wanted.shape(), true, DType::float32) : wanted;
  if (made == Role::output) {
    correlate(result, with_channels_last(convolution.input),
              convolution.weight.permute({2, 3, 1, 0}), false, convolution.bias, padding);
  } else {
    correlate(result, with_channels_last(convolution.output),
              convolution.weight.permute({2, 3, 0, 1}), true, {}, {2 - padding[0], 2 - padding[1]});
  }
  if (!result.is_same(wanted)) {
    copy(wanted, result);
  }
}

}  // namespace hr::cpu

#include "tensor_engine/cpu/convolution/pieces.h"

#include <algorithm>
#include <atomic>

#include "base/plugin.h"
#include "tensor_engine/cpu/reduce/lines.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;

/// So many elements stay in a core's own cache.
constexpr Int kCached = 1 << 16;

/// As many multiplications as outweigh the cost of a call.
constexpr Int kPieceWork = 1 << 21;

/// Enough pieces for the threads to share evenly.
constexpr Int kPieces = 16;

/// A multiple of the channels that any of oneDNN's kernels makes at a time.
constexpr Int kChannelBlock = 64;

std::atomic<const DnnlProvider*> provider = nullptr;

/// Whether oneDNN can be trusted with it: its kernels count bytes in 32 bits, and expect every
/// window to hold some of the input.
bool is_ordinary(const ConvolutionSizes& sizes) {
  constexpr Int kMost = Int{1} << 28;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const Int reach = sizes.reach(axis);
    const Int after = sizes.padding_after(axis);
    if (sizes.padding[axis] < 0 || sizes.padding[axis] >= reach || after >= reach ||
        after <= -sizes.stride[axis] || reach > 1 << 16 || sizes.stride[axis] > 1 << 10 ||
        sizes.dilation[axis] > std::min<Int>(sizes.input[axis], 1 << 14)) {
      return false;
    }
  }
  const Int planes = sizes.batch * sizes.groups;
  return planes * sizes.in_channels * volume_of(sizes.input) < kMost &&
         planes * sizes.out_channels * volume_of(sizes.output) < kMost &&
         sizes.groups * sizes.out_channels * sizes.in_channels * volume_of(sizes.kernel) < kMost;
}

/// The most images, and rows of an image, in one piece.
struct Cut {
  Int images;
  Int rows;
};

/// The rows that bands divide: the input's if it is made, and else the output's.
Int rows_of(const DnnlProblem& problem) {
  const ConvolutionSizes& sizes = problem.sizes;
  return (problem.made == Role::input ? sizes.input : sizes.output)[sizes.first_axis()];
}

Int evened(Int count, Int most) {
  return pieces_of(count, pieces_of(count, most));
}

Cut cut_for(const DnnlProblem& problem, Int slices) {
  const ConvolutionSizes& sizes = problem.sizes;
  const Int pixels = volume_of(sizes.output);
  const Int weights =
      sizes.groups * sizes.out_channels * sizes.in_channels * volume_of(sizes.kernel);
  const Int per_pixel =
      sizes.groups *
      (sizes.out_channels + pieces_of(sizes.in_channels * volume_of(sizes.input), pixels));
  // Each piece passes over the whole weight, and a gradient of the weight does so three times.
  const Int least = problem.made == Role::weight ? 512 : 128;
  const Int shared =
      std::max(sizes.batch * pixels / pieces_of(kPieces, slices), kPieceWork / weights);
  const Int wanted = std::max(least, std::min(kCached / per_pixel, shared));
  const Int rows = rows_of(problem);
  if (2 * wanted >= pixels) {
    return {evened(sizes.batch, pieces_of(wanted, pixels)), rows};
  }
  // Bands overlap by the reach of the kernel, so they should be much higher than that.
  const Int lowest = 2 * sizes.reach(sizes.first_axis());
  return {1, evened(rows, std::max(pieces_of(rows, pixels / wanted), lowest))};
}

/// Narrows a piece to the rows from `begin` to `end`, and to those of the other tensor that belong
/// to them. False if there are none.
bool narrow_to_band(DnnlProblem& problem, Piece& piece, Int begin, Int end) {
  ConvolutionSizes& sizes = problem.sizes;
  const std::size_t axis = sizes.first_axis();
  const Int stride = sizes.stride[axis];
  const Int padding = sizes.padding[axis];
  Int first_in = begin;
  Int end_in = end;
  Int first_out = begin;
  Int end_out = end;
  if (problem.made == Role::input) {
    first_out = pieces_of(std::max<Int>(begin + padding - sizes.reach(axis) + 1, 0), stride);
    end_out = std::min(sizes.output[axis], (end - 1 + padding) / stride + 1);
  } else {
    first_in = std::max<Int>(begin * stride - padding, 0);
    end_in = std::min(sizes.input[axis], (end - 1) * stride + sizes.reach(axis) - padding);
  }
  sizes.input[axis] = end_in - first_in;
  sizes.output[axis] = end_out - first_out;
  sizes.padding[axis] = first_in + padding - first_out * stride;
  piece.input_offset += first_in * problem.input_strides[2];
  piece.output_offset += first_out * problem.output_strides[2];
  return first_in < end_in && first_out < end_out;
}

bool cut_slice(Slice& slice, const Cut& cut) {
  const DnnlProblem& whole = slice.problem;
  const Int rows = rows_of(whole);
  slice.pieces.clear();
  DnnlProblem previous;
  for (Int image = 0; image < whole.sizes.batch; image += cut.images) {
    for (Int row = 0; row < rows; row += cut.rows) {
      DnnlProblem problem = whole;
      problem.sizes.batch = std::min(cut.images, whole.sizes.batch - image);
      Piece piece{.input_offset = slice.input_offset + image * whole.input_strides[0],
                  .output_offset = slice.output_offset + image * whole.output_strides[0]};
      if ((cut.rows < rows &&
           !narrow_to_band(problem, piece, row, std::min(rows, row + cut.rows))) ||
          !is_ordinary(problem.sizes)) {
        return false;
      }
      piece.kernel = problem == previous ? slice.pieces.back().kernel
                                         : dnnl_provider().prepare(problem, slice.packer.get());
      if (!piece.kernel) {
        return false;
      }
      slice.packer = slice.packer ? slice.packer : piece.kernel;
      slice.pieces.push_back(std::move(piece));
      previous = problem;
    }
  }
  return true;
}

}  // namespace

const DnnlProvider& dnnl_provider() {
  if (provider == nullptr) {
    provider = reinterpret_cast<decltype(&headrace_dnnl_provider_1)>(
        plugin_entry("dnnl", "headrace_dnnl_provider_1", "convolutions"))();
  }
  return *provider;
}

std::vector<Slice> slices_of(const DnnlProblem& problem) {
  const ConvolutionSizes& sizes = problem.sizes;
  const bool by_group = sizes.groups > 1;
  const bool by_input = !by_group && problem.made == Role::input;
  Int ConvolutionSizes::* const divided = by_group   ? &ConvolutionSizes::groups
                                          : by_input ? &ConvolutionSizes::in_channels
                                                     : &ConvolutionSizes::out_channels;
  const Int count = sizes.*divided;
  const Int taps = volume_of(sizes.kernel);
  const Int each = sizes.groups * sizes.out_channels * sizes.in_channels * taps / count;
  // Each slice of one group reads all of the other tensor, so it must have enough to do with it.
  const Int least = std::max(kCached / each, by_group ? 1 : 256 / taps);
  const Int block = by_group && sizes.out_channels % 16 == 0 ? 1 : kChannelBlock;
  const Int width = pieces_of(std::max<Int>(least, 1), block) * block;
  std::vector<Slice> slices;
  for (Int first = 0; first < count; first += width) {
    const Int in = by_group ? first * sizes.in_channels : by_input ? first : 0;
    const Int out = by_group ? first * sizes.out_channels : by_input ? 0 : first;
    slices.push_back({.problem = problem,
                      .input_offset = in * problem.input_strides[1],
                      .weight_offset = by_input ? in * problem.weight_strides[1]
                                                : out * problem.weight_strides[0],
                      .output_offset = out * problem.output_strides[1],
                      .bias_offset = out});
    slices.back().problem.sizes.*divided = std::min(width, count - first);
  }
  return slices;
}

bool cut_into_pieces(std::vector<Slice>& slices) {
  const DnnlProblem& first = slices.front().problem;
  const auto all_cut = [&](const Cut& cut) {
    return std::ranges::all_of(slices, [&](Slice& slice) { return cut_slice(slice, cut); });
  };
  const Cut cut = cut_for(first, std::ssize(slices));
  return all_cut(cut) || (cut.rows < rows_of(first) && all_cut({1, rows_of(first)}));
}

}  // namespace hr::cpu

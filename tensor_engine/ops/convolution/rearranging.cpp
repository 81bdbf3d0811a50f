/// Moves the pixels of images into windows or channels, and back.
#include <string_view>

#include "tensor_engine/api/convolution_operators.h"
#include "tensor_engine/cpu/convolution/patches.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cuda/picks/images.h"
#include "tensor_engine/ops/convolution/windows.h"
#include "tensor_engine/ops/device.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

using Int = std::int64_t;

/// The windows of an image of `size`.
cpu::ConvolutionSizes windows_in(std::string_view name, const Dims& size, const Dims& kernel_size,
                                 const Dims& dilation, const Dims& padding, const Dims& stride) {
  const Dims kernel = per_dimension(name, "kernel_size", kernel_size, 2, 1);
  const Dims gaps = per_dimension(name, "dilation", dilation, 2, 1);
  const Dims border = per_dimension(name, "padding", padding, 2, 0);
  const Dims steps = per_dimension(name, "stride", stride, 2, 1);
  const Dims counts = window_counts(name, size, kernel, steps, border, gaps);
  require(counts[0] <= (Int{1} << 58) / counts[1], "{}: {} windows do not fit a tensor", name,
          to_string(counts));
  return {.rank = 2,
          .input = cpu::axes_of(size),
          .kernel = cpu::axes_of(kernel),
          .output = cpu::axes_of(counts),
          .stride = cpu::axes_of(steps),
          .dilation = cpu::axes_of(gaps),
          .padding = cpu::axes_of(border, 0, 0)};
}

Tensor widened(std::string_view name, const Tensor& input) {
  cpu::require_dtype(name, input.dtype(), cpu::kBool | cpu::kInexact);
  return device::packed(input, cpu::accumulator_dtype(input.dtype()));
}

/// A product that throws Error if no tensor is so long.
Int times(std::string_view name, Int size, Int factor) {
  return span_of(name, size + 1, factor) - 1;
}

Tensor unfolded(const Tensor& input, const Dims& kernel_size, const Dims& dilation,
                const Dims& padding, const Dims& stride) {
  require((input.dim() == 3 || input.dim() == 4) && element_count(last_of(input.shape(), 3)) > 0,
          "unfold: the input must be an image or a batch of them, but has shape {}",
          to_string(input.shape()));
  const auto sizes =
      windows_in("unfold", last_of(input.shape(), 2), kernel_size, dilation, padding, stride);
  const Tensor images = widened("unfold", input);
  const Int taps = cpu::volume_of(sizes.kernel);
  const Int rows = times("unfold", input.size(-3), taps);
  const Tensor columns = allocate(
      joined(leading(input.shape(), 3), {rows, cpu::volume_of(sizes.output)}), images.dtype());
  (input.device().is_cpu() ? cpu::unfold_patches : cuda::unfold_patches)(columns, images, sizes);
  return device::converted(columns, input.dtype());
}

Tensor folded(const Tensor& input, const Dims& output_size, const Dims& kernel_size,
              const Dims& dilation, const Dims& padding, const Dims& stride) {
  require((input.dim() == 2 || input.dim() == 3) && element_count(last_of(input.shape(), 2)) > 0,
          "fold: the input must be a matrix of windows or a batch of them, but has shape {}",
          to_string(input.shape()));
  const Dims size = per_dimension("fold", "output_size", output_size, 2, 0);
  const auto sizes = windows_in("fold", size, kernel_size, dilation, padding, stride);
  const Int taps = cpu::volume_of(sizes.kernel);
  require(input.size(-2) % taps == 0 && input.size(-1) == cpu::volume_of(sizes.output),
          "fold: the input has shape {}, but needs a multiple of {} rows and {} columns",
          to_string(input.shape()), taps, cpu::volume_of(sizes.output));
  const Tensor columns = widened("fold", input);
  const Tensor images =
      allocate(joined(leading(input.shape(), 2), {input.size(-2) / taps, size[0], size[1]}),
               columns.dtype());
  (input.device().is_cpu() ? cpu::fold_patches : cuda::fold_patches)(images, columns, sizes);
  return device::converted(images, input.dtype());
}

/// Splits the last three dimensions into `parts`, and joins those in `order` into `result`.
Tensor shuffled(const Tensor& input, const Dims& parts, const Dims& order, const Dims& result) {
  const Dims front = leading(input.shape(), 3);
  const Tensor moved = permute(reshape(input, parts.prepended(element_count(front))), order);
  const Tensor images = reshape(moved, joined(front, result));
  const MemoryFormat format = input.dim() == 4 ? suggested_format(input) : MemoryFormat::contiguous;
  return images.storage() == input.storage() ? clone(images, format) : contiguous(images, format);
}

Int checked_factor(std::string_view name, const Tensor& input, Int factor) {
  require(input.dim() >= 3, "{}: the input must have channels, height and width, but has shape {}",
          name, to_string(input.shape()));
  return per_dimension(name, "the factor", {factor}, 1, 1)[0];
}

const Definitions kDefinitions([] {
  define(
      "nn.unfold(Tensor input, int[] kernel_size, int[] dilation=1, int[] padding=0, "
      "int[] stride=1)",
      "Each window of an image as a column.")
      .kernel(unfolded)
      .anywhere()
      .derivative("input: input.shape, kernel_size, dilation, padding, stride",
                  [](const Tensor& grad, const Dims& shape, const Dims& kernel,
                     const Dims& dilation, const Dims& padding, const Dims& stride) {
                    return nn::functional::fold(grad, last_of(shape, 2), kernel, dilation, padding,
                                                stride);
                  });

  define(
      "nn.fold(Tensor input, int[] output_size, int[] kernel_size, int[] dilation=1, "
      "int[] padding=0, int[] stride=1)",
      "The image that is the sum of the windows in the columns.")
      .kernel(folded)
      .anywhere()
      .derivative("input: kernel_size, dilation, padding, stride",
                  [](const Tensor& grad, const Dims& kernel, const Dims& dilation,
                     const Dims& padding, const Dims& stride) {
                    return nn::functional::unfold(grad, kernel, dilation, padding, stride);
                  });

  define("nn.pixel_shuffle(Tensor input, int upscale_factor)",
         "Spreads channels over squares of pixels.")
      .composite([](const Tensor& input, Int upscale_factor) {
        constexpr std::string_view kName = "pixel_shuffle";
        const Int r = checked_factor(kName, input, upscale_factor);
        require(input.size(-3) % (r * r) == 0, "{}: {} channels do not fill squares of {} by {}",
                kName, input.size(-3), r, r);
        const Int channels = input.size(-3) / (r * r);
        const Int height = input.size(-2);
        const Int width = input.size(-1);
        return shuffled(input, {channels, r, r, height, width}, {0, 1, 4, 2, 5, 3},
                        {channels, times(kName, height, r), times(kName, width, r)});
      });

  define("nn.pixel_unshuffle(Tensor input, int downscale_factor)",
         "Gathers squares of pixels into channels.")
      .composite([](const Tensor& input, Int downscale_factor) {
        constexpr std::string_view kName = "pixel_unshuffle";
        const Int r = checked_factor(kName, input, downscale_factor);
        require(input.size(-2) % r == 0 && input.size(-1) % r == 0,
                "{}: an image of {} by {} cannot be cut into squares of {} by {}", kName,
                input.size(-2), input.size(-1), r, r);
        const Int height = input.size(-2) / r;
        const Int width = input.size(-1) / r;
        return shuffled(input, {input.size(-3), height, r, width, r}, {0, 1, 3, 5, 2, 4},
                        {times(kName, input.size(-3), r * r), height, width});
      });

  define("nn.channel_shuffle(Tensor input, int groups)",
         "Takes the channels from each group in turn.")
      .composite([](const Tensor& input, Int groups) {
        require(input.dim() >= 3 && groups > 0 && input.size(1) % groups == 0,
                "channel_shuffle: an input of shape {} is no batch of images whose channels make "
                "{} groups",
                to_string(input.shape()), groups);
        const Tensor parts = unflatten(input, 1, {groups, input.size(1) / groups});
        return clone(flatten(transpose(parts, 1, 2), 1, 2), suggested_format(input));
      });
});

}  // namespace
}  // namespace hr::ops

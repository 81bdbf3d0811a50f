/// Resizes signals, images and volumes, one dimension at a time.
#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "tensor_engine/api/convolution_operators.h"
#include "tensor_engine/cpu/convolution/convolve.h"
#include "tensor_engine/cpu/convolution/resample.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cuda/picks/images.h"
#include "tensor_engine/ops/convolution/windows.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

using Int = std::int64_t;
using cpu::Filter;

struct Mode {
  std::string_view name;

  /// The spatial dimensions that it is for, or 0 if it only picks or averages, in any number.
  Int rank;

  /// Without antialiasing and with it.
  std::optional<Filter> plain;
  std::optional<Filter> smooth;
};

constexpr std::array<Mode, 8> kModes{{
    {"nearest", 0, Filter::nearest, {}},
    {"nearest-exact", 0, Filter::nearest_exact, {}},
    {"area", 0, Filter::area, {}},
    {"linear", 1, Filter::linear, {}},
    {"bilinear", 2, Filter::linear, Filter::smooth_linear},
    {"trilinear", 3, Filter::linear, {}},
    {"bicubic", 2, Filter::cubic, Filter::smooth_cubic},
    {"lanczos", 2, {}, Filter::lanczos},
}};

void require_value(bool condition, std::string_view message) {
  if (!condition) {
    throw std::invalid_argument(fmt::format("interpolate: {}", message));
  }
}

Filter filter_for(const Tensor& input, const std::string& name, std::optional<bool> align_corners,
                  bool antialias) {
  const auto* mode = std::ranges::find(kModes, name, &Mode::name);
  require(mode != kModes.end(),
          "interpolate: mode must be nearest, nearest-exact, area, linear, bilinear, trilinear, "
          "bicubic or lanczos, not {}",
          quote(name));
  require_value(mode->rank > 0 || !align_corners.has_value(),
                fmt::format("align_corners has no meaning in mode '{}'", name));
  require_value(!antialias || (mode->smooth && input.dim() == 4),
                "antialias is for batches of images in mode 'bilinear', 'bicubic' or 'lanczos'");
  require_value(antialias || mode->plain.has_value(), "mode 'lanczos' needs antialias=True");
  require_value(name != "lanczos" || align_corners != true, "mode 'lanczos' cannot align corners");
  require(mode->rank == 0 || input.dim() == mode->rank + 2,
          "interpolate: mode '{}' takes {} dimensions, but the input has shape {}", name,
          mode->rank + 2, to_string(input.shape()));
  return *(antialias ? mode->smooth : mode->plain);
}

Dims size_for(const Tensor& input, const std::optional<Dims>& size,
              const std::vector<double>& scales) {
  const Int rank = input.dim() - 2;
  const Int given = size ? std::ssize(*size) : std::ssize(scales);
  require_value(given == 1 || given == rank,
                fmt::format("{} has {} entries, but an input of shape {} has {} spatial dimensions",
                            size ? "size" : "scale_factor", given, to_string(input.shape()), rank));
  if (size) {
    return per_dimension("interpolate", "size", *size, rank, 1);
  }
  Dims scaled;
  for (Int i = 0; i < rank; ++i) {
    const double scale = scales[given == 1 ? 0 : i];
    const double length = static_cast<double>(input.size(2 + i)) * scale;
    require(length >= 1 && length < 0x1p31,
            "interpolate: a scale_factor of {} makes a size of {} into {}", scale,
            input.size(2 + i), std::floor(length));
    scaled.push_back(static_cast<Int>(length));
  }
  return scaled;
}

/// The spatial dimensions from the last on, but those that shrink before the others, so that no
/// step is larger than both the input and the result. Bytes are rounded at each step, and so keep
/// PyTorch's order.
Dims order_of_steps(const Tensor& input, const Dims& wanted, bool rounds) {
  Dims order = last_of({4, 3, 2}, std::ssize(wanted));
  std::stable_partition(order.begin(), order.end(),
                        [&](Int dim) { return rounds || wanted[dim - 2] < input.size(dim); });
  return order;
}

Tensor interpolated(const Tensor& input, const std::optional<Dims>& size,
                    const std::vector<double>& scales, const std::string& mode,
                    std::optional<bool> align_corners, std::optional<bool> recompute,
                    bool antialias) {
  require_value(size.has_value() == scales.empty(), "give either size or scale_factor");
  require_value(!size || recompute != true, "recompute_scale_factor needs a scale_factor");
  const Filter filter = filter_for(input, mode, align_corners, antialias);
  require(input.dim() >= 3 && input.dim() <= 5 && element_count(input.shape().without(0)) > 0,
          "interpolate: the input must be a batch of signals, images or volumes, but has shape {}",
          to_string(input.shape()));
  const Dims wanted = size_for(input, size, scales);
  const bool picks = filter == Filter::nearest || filter == Filter::nearest_exact;
  const bool bytes =
      input.dtype() == DType::uint8 && (picks || (input.dim() == 4 && filter != Filter::area));
  if (!bytes) {
    cpu::require_dtype("interpolate", input.dtype(), cpu::kReals);
  }
  const bool rounds = bytes && !picks;
  const bool last = suggests_channels_last(input);
  // A result that cannot be had is refused before its first steps fill the memory.
  allocate(joined({input.size(0), input.size(1)}, wanted), input.dtype());
  Tensor result = to(input, bytes ? DType::float32 : cpu::compute_dtype(input.dtype()));
  for (const Int dim : order_of_steps(input, wanted, rounds)) {
    const double scale = size || recompute == true ? 0 : scales[scales.size() == 1 ? 0 : dim - 2];
    // These two heed a scale that is too near 1 to change the size.
    const bool shifts =
        (filter == Filter::cubic || filter == Filter::nearest_exact) && scale != 0 && scale != 1;
    if (wanted[dim - 2] != input.size(dim) || shifts) {
      result = _resample(result, dim, wanted[dim - 2], static_cast<Int>(filter), scale,
                         align_corners.value_or(false), false, last);
      result = rounds ? floor_(clamp_(add_(result, 0.5), 0, 255)) : result;
    }
  }
  if (!result.is_same(input)) {
    return to(result, input.dtype());
  }
  return clone(input, suggested_format(input));
}

Tensor resampled(const Tensor& input, Int dim, Int size, Int filter, double scale,
                 bool align_corners, bool transposed, bool channels_last) {
  Dims shape = input.shape();
  shape[dim] = size;
  Tensor result = cpu::allocate_images(shape, channels_last, input.dtype());
  if (result.numel() == 0) {
    return result;
  }
  const cpu::Resampling resampling{static_cast<Filter>(filter), scale, align_corners, transposed};
  if (input.device().is_cpu()) {
    cpu::resample(result, cpu::in_format(input, channels_last, input.dtype()), dim, resampling);
    return result;
  }
  const Dims strides = cpu::strides_with_channels(input.shape(), channels_last);
  const Tensor source = input.strides() == strides
                            ? input
                            : copy_(allocate(input.shape(), strides, input.dtype()), input);
  cuda::resample(result, source, dim, resampling);
  return result;
}

const Definitions kDefinitions([] {
  define(
      "_resample(Tensor input, int dim, int size, int filter, float scale, bool align_corners, "
      "bool transposed, bool channels_last)",
      "`dim` resized by a `cpu::Filter`, or by the transpose of one.")
      .kernel(resampled)
      .anywhere()
      .derivative(
          "input: input.shape, dim, filter, scale, align_corners, transposed, channels_last",
          [](const Tensor& grad, const Dims& shape, Int dim, Int filter, double scale,
             bool align_corners, bool transposed, bool channels_last) {
            return _resample(grad, dim, shape[dim], filter, scale, align_corners, !transposed,
                             channels_last);
          });

  define(
      "nn.interpolate(Tensor input, int[]? size=None, float? scale_factor=None, "
      "str mode='nearest', bool? align_corners=None, bool? recompute_scale_factor=None, "
      "bool antialias=False)",
      "Resized in the dimensions after the batch and the channels.")
      .composite([](const Tensor& input, const std::optional<Dims>& size,
                    std::optional<double> scale, const std::string& mode,
                    std::optional<bool> align_corners, std::optional<bool> recompute,
                    bool antialias) {
        return interpolated(input, size, std::vector(scale ? 1 : 0, scale.value_or(0)), mode,
                            align_corners, recompute, antialias);
      });

  define(
      "_interpolate(Tensor input, int[]? size, Tensor scale_factors, str mode='nearest', "
      "bool? align_corners=None, bool? recompute_scale_factor=None, bool antialias=False)",
      "`interpolate` with a scale factor for each dimension.")
      .composite([](const Tensor& input, const std::optional<Dims>& size, const Tensor& factors,
                    const std::string& mode, std::optional<bool> align_corners,
                    std::optional<bool> recompute, bool antialias) {
        const Tensor scales = cpu::packed(to(factors, Device::cpu()), DType::float64);
        return interpolated(input, size,
                            {scales.data<double>(), scales.data<double>() + scales.numel()}, mode,
                            align_corners, recompute, antialias);
      });
});

}  // namespace
}  // namespace hr::ops

#include "tensor_engine/ops/pooling/shapes.h"

#include <algorithm>
#include <limits>

#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/ops/convolution/windows.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

using Int = std::int64_t;

cpu::Window adaptive_window(Int i, Int size, Int count) {
  const Int first = i * size / count;
  const Int length = cpu::pieces_of((i + 1) * size, count) - first;
  return {first, length, length};
}

cpu::Window sliding_window(Int i, Int size, const Int* settings, bool counts_padding) {
  const Int kernel = settings[0];
  const Int padding = settings[2];
  const Int dilation = settings[3];
  const Int start = i * settings[1] - padding;
  const Int skipped = cpu::pieces_of(std::max<Int>(-start, 0), dilation);
  const Int count = std::min(kernel, cpu::pieces_of(size - start, dilation)) - skipped;
  if (count <= 0) {
    return {0, 0, 1};
  }
  return {start + skipped * dilation, count,
          counts_padding ? std::min(kernel, size + padding - start) : count};
}

}  // namespace

Pooling::Pooling(const char* kind, Int rank, const Tensor& input)
    : name_(fmt::format("{}_pool{}d", kind, rank)), batched_(input.dim() == rank + 2) {
  require(batched_ || input.dim() == rank + 1,
          "{}: the input must have {} dimensions, or {} without a batch, but has shape {}", name_,
          rank + 2, rank + 1, to_string(input.shape()));
  input_ = batched_ ? input : unsqueeze(input, 0);
  const Int pixels = element_count(last_of(input.shape(), rank));
  require(pixels > 0 && pixels <= std::numeric_limits<std::int32_t>::max(),
          "{}: each channel must have from 1 to 2^31 - 1 elements, but the input has shape {}",
          name_, to_string(input.shape()));
  shape_ = {input_.size(0), input_.size(1)};
}

Pooling::Pooling(const char* kind, Int rank, const Tensor& input, const Sliding& sliding)
    : Pooling(kind, rank, input) {
  require(shape_[1] > 0, "{}: an input of shape {} has no channels", name_,
          to_string(input.shape()));
  const Dims kernel = per_dimension(name_, "kernel_size", sliding.kernel, rank, 1);
  const bool adjacent = !sliding.stride || sliding.stride->empty();
  const Dims stride = adjacent ? kernel : per_dimension(name_, "stride", *sliding.stride, rank, 1);
  const Dims padding = per_dimension(name_, "padding", sliding.padding, rank, 0);
  const Dims dilation = per_dimension(name_, "dilation", sliding.dilation, rank, 1);
  for (Int i = 0; i < rank; ++i) {
    require(padding[i] <= kernel[i] / 2, "{}: padding {} is more than half of kernel_size {}",
            name_, to_string(padding), to_string(kernel));
    const Int size = input_.size(2 + i);
    const Int room = size + 2 * padding[i] - span_of(name_, kernel[i], dilation[i]) +
                     (sliding.ceil_mode ? stride[i] - 1 : 0);
    require(room >= 0,
            "{}: kernel_size {} with dilation {} is too large for an input of shape {} with "
            "padding {}",
            name_, to_string(kernel), to_string(dilation), to_string(input.shape()),
            to_string(padding));
    // No window starts past the input.
    shape_.push_back(std::min(room, size + padding[i] - 1) / stride[i] + 1);
    windows_ = joined(windows_, {kernel[i], stride[i], padding[i], dilation[i]});
  }
}

Pooling::Pooling(const char* kind, Int rank, const Tensor& input, const Dims& output_size)
    : Pooling(kind, rank, input) {
  shape_ = joined(shape_, per_dimension(name_, "output_size", output_size, rank, 0));
}

bool Pooling::channels_last() const {
  return batched_ && suggests_channels_last(input_);
}

Tensor Pooling::returned(const Tensor& result) const {
  return batched_ ? result : squeeze(result, 0);
}

cpu::PooledAxes pooled_axes(const Dims& images, const Dims& pooled, const Dims& windows,
                            bool counts_padding, Int divisor) {
  cpu::PooledAxes axes;
  const Int rank = std::ssize(images) - 2;
  for (Int dim = 0; dim < rank; ++dim) {
    cpu::PooledAxis& axis = axes[3 - rank + dim];
    const Int count = pooled[2 + dim];
    axis.size = images[2 + dim];
    axis.step = windows.empty() ? 1 : windows[4 * dim + 3];
    axis.windows.resize(count);
    for (Int i = 0; i < count; ++i) {
      cpu::Window& window = axis.windows[i];
      window = windows.empty()
                   ? adaptive_window(i, axis.size, count)
                   : sliding_window(i, axis.size, windows.begin() + 4 * dim, counts_padding);
      if (divisor != 0) {
        window.share = dim == 0 ? divisor : 1;
      }
    }
  }
  return axes;
}

}  // namespace hr::ops

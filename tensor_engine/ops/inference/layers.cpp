#include "tensor_engine/ops/inference/layers.h"

#include <algorithm>

#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/ops/convolution/windows.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

using Int = std::int64_t;

cpu::Axes axes_of(const Dims& values, Int missing) {
  cpu::Axes axes{missing, missing, missing};
  std::ranges::copy(values, axes.end() - values.size());
  return axes;
}

}  // namespace

cpu::Bounds bounds_of(std::string_view name, Limit min, Limit max) {
  cpu::Bounds bounds;
  bounds.low = min ? static_cast<float>(*min) : bounds.low;
  bounds.high = max ? static_cast<float>(*max) : bounds.high;
  require(bounds.low <= bounds.high, "{}: min must not be more than max, but they are {} and {}",
          name, bounds.low, bounds.high);
  return bounds;
}

void require_dtype_of(std::string_view name, std::string_view argument, const Tensor& tensor,
                      DType dtype) {
  if (tensor.defined()) {
    require(tensor.dtype() == dtype, "{}: {} must be {}, not {}", name, argument, name_of(dtype),
            name_of(tensor.dtype()));
  }
}

CheckedLayer::CheckedLayer(std::string_view name, const Tensor& input, const Tensor& weight,
                           const Tensor& bias) {
  if (input.dim() == 0 || weight.dim() != 2 || input.size(-1) != weight.size(1)) {
    throw Error(fmt::format("{}: an input of shape {} does not fit a weight of shape {}", name,
                            to_string(input.shape()), to_string(weight.shape())));
  }
  take(name, weight, bias);
  const Int rows = input.numel() / weight.size(1);
  layer.sizes = {.batch = rows, .in_channels = weight.size(1), .out_channels = weight.size(0)};
  layer.input = cpu::packed(input, input.dtype()).reshape({rows, weight.size(1)});
  shape_ = joined(leading(input.shape(), 1), {weight.size(0)});
  strides_ = strides_in(shape_, MemoryFormat::contiguous);
}

CheckedLayer::CheckedLayer(std::string_view name, const Tensor& input, const Tensor& weight,
                           const Tensor& bias, const Dims& stride, const Dims& padding,
                           const Dims& dilation, Int groups) {
  const Int rank = weight.dim() - 2;
  const bool batched = input.dim() == weight.dim();
  if (rank < 1 || rank > 3 || (!batched && input.dim() != rank + 1) || groups < 1 ||
      weight.size(0) % groups != 0 || input.size(-rank - 1) % groups != 0 ||
      input.size(-rank - 1) / groups != weight.size(1)) {
    throw Error(
        fmt::format("{}: an input of shape {} does not fit a weight of shape {} with groups={}",
                    name, to_string(input.shape()), to_string(weight.shape()), groups));
  }
  take(name, weight, bias);
  const Dims size = last_of(input.shape(), rank);
  if (std::ranges::min(size) == 0) {
    throw Error(fmt::format("{}: only the batch may be empty, but the input has shape {}", name,
                            to_string(input.shape())));
  }
  const Dims kernel = last_of(weight.shape(), rank);
  const Dims steps = per_dimension(name, "stride", stride, rank, 1);
  const Dims margins = per_dimension(name, "padding", padding, rank, 0);
  const Dims gaps = per_dimension(name, "dilation", dilation, rank, 1);
  const Dims counts = window_counts(name, size, kernel, steps, margins, gaps);
  layer.input = batched ? input
                        : view_of(input, input.shape().prepended(1), input.strides().prepended(0),
                                  input.storage_offset());
  layer.sizes = {.rank = rank,
                 .batch = layer.input.size(0),
                 .groups = groups,
                 .in_channels = weight.size(1),
                 .out_channels = weight.size(0) / groups,
                 .input = axes_of(size, 1),
                 .kernel = axes_of(kernel, 1),
                 .output = axes_of(counts, 1),
                 .stride = axes_of(steps, 1),
                 .dilation = axes_of(gaps, 1),
                 .padding = axes_of(margins, 0)};
  const Dims batch = leading(input.shape(), rank + 1);
  shape_ = joined(joined(batch, {weight.size(0)}), counts);
  strides_ = strides_in(joined(joined(batch, counts), {weight.size(0)}), MemoryFormat::contiguous);
  std::rotate(strides_.begin() + batch.size(), strides_.end() - 1, strides_.end());
}

void CheckedLayer::take(std::string_view name, const Tensor& weight, const Tensor& bias) {
  if (weight.numel() == 0) {
    throw Error(fmt::format("{}: a weight of shape {} is empty", name, to_string(weight.shape())));
  }
  layer.weight = weight;
  if (bias.defined()) {
    require_dtype_of(name, "bias", bias, DType::float32);
    if (bias.shape() != Dims{weight.size(0)}) {
      throw Error(fmt::format("{}: the bias must have shape [{}], not {}", name, weight.size(0),
                              to_string(bias.shape())));
    }
    layer.bias = cpu::packed(bias, DType::float32);
  }
}

bool CheckedLayer::is_like_result(const Tensor& tensor) const {
  if (!tensor.defined() || tensor.shape() != shape_) {
    return false;
  }
  for (std::size_t dim = 0; dim < shape_.size(); ++dim) {
    if (shape_[dim] > 1 && tensor.strides()[dim] != strides_[dim]) {
      return false;
    }
  }
  return true;
}

Tensor CheckedLayer::compute_into(const Tensor& result) {
  layer.output = result;
  cpu::compute(layer);
  return result;
}

}  // namespace hr::ops

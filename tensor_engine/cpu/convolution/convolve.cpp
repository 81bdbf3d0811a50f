#include "tensor_engine/cpu/convolution/convolve.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/error.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/cpu/convolution/on_dnnl.h"
#include "tensor_engine/cpu/convolution/patches.h"
#include "tensor_engine/cpu/convolution/winograd.h"
#include "tensor_engine/cpu/copy.h"
#include "tensor_engine/cpu/reduce/gemm.h"

namespace hr::cpu {
namespace {

using Int = std::int64_t;

bool has_strides(const Tensor& tensor, const Dims& strides) {
  for (std::size_t i = 0; i < strides.size(); ++i) {
    if (tensor.shape()[i] > 1 && tensor.strides()[i] != strides[i]) {
      return false;
    }
  }
  return true;
}

DnnlStrides dnnl_strides(const Dims& shape, bool last) {
  DnnlStrides strides{};
  std::ranges::copy(strides_with_channels(shape, last), strides.begin());
  return strides;
}

/// A dimension of size 1 may have any stride in a tensor, but not for oneDNN.
DnnlStrides dnnl_strides(const Tensor& tensor) {
  return dnnl_strides(tensor.shape(), !tensor.is_contiguous());
}

/// Those that the weight and the options give.
ConvolutionSizes weight_sizes(const Convolution& convolution) {
  const Tensor& weight = convolution.weight;
  return {.rank = weight.dim() - 2,
          .groups = convolution.groups,
          .in_channels = weight.size(1),
          .out_channels = weight.size(0) / convolution.groups,
          .kernel = axes_of(weight.shape(), 2),
          .stride = axes_of(convolution.stride),
          .dilation = axes_of(convolution.dilation),
          .padding = axes_of(convolution.padding, 0, 0)};
}

ConvolutionSizes sizes_of(const Convolution& convolution) {
  ConvolutionSizes sizes = weight_sizes(convolution);
  sizes.batch = convolution.input.size(0);
  sizes.input = axes_of(convolution.input.shape(), 2);
  sizes.output = axes_of(convolution.output.shape(), 2);
  return sizes;
}

bool is_empty(const Convolution& convolution) {
  return convolution.input.numel() == 0 || convolution.weight.numel() == 0 ||
         convolution.output.numel() == 0;
}

std::vector<Slice> slices_for(const Convolution& convolution, Role made) {
  return slices_of({sizes_of(convolution), made, convolution.bias.defined() ? kWithBias : 0U,
                    dnnl_strides(convolution.input), dnnl_strides(convolution.weight),
                    dnnl_strides(convolution.output)});
}

Operands operands_of(const Convolution& convolution) {
  return {convolution.input.data<float>(), convolution.weight.data<float>(),
          convolution.output.data<float>(),
          convolution.bias.defined() ? convolution.bias.data<float>() : nullptr};
}

/// With the packers for an image of a usual size. Empty if oneDNN has none.
std::vector<Slice> usual_slices(const Convolution& convolution) {
  constexpr Int kSide = 28;
  if (convolution.weight.numel() == 0) {
    return {};
  }
  ConvolutionSizes sizes = weight_sizes(convolution);
  Dims input{1, sizes.groups * sizes.in_channels};
  Dims output{1, sizes.groups * sizes.out_channels};
  sizes.batch = 1;
  for (std::size_t axis = sizes.first_axis(); axis < 3; ++axis) {
    if (sizes.reach(axis) > 1 << 12 || sizes.stride[axis] > 1 << 6) {
      return {};
    }
    sizes.padding[axis] = 0;
    sizes.output[axis] = kSide;
    sizes.input[axis] = (kSide - 1) * sizes.stride[axis] + sizes.reach(axis);
    input.push_back(sizes.input[axis]);
    output.push_back(kSide);
  }
  std::vector<Slice> slices =
      slices_of({sizes, Role::output, 0, dnnl_strides(input, false),
                 dnnl_strides(convolution.weight), dnnl_strides(output, false)});
  return cut_into_pieces(slices) ? slices : std::vector<Slice>();
}

Tensor transposed(const Tensor& matrices) {
  return matrices.permute({0, 2, 1});
}

/// Contiguous memory for a result, which is its own if it can be.
Tensor room_for(const Tensor& result) {
  return result.is_contiguous() ? result : allocate(result.shape(), result.dtype());
}

/// One image at a time, as the product of each group's weight and unfolded input.
void convolve_plainly(const Convolution& convolution, Role made) {
  const ConvolutionSizes sizes = sizes_of(convolution);
  const DType dtype = convolution.weight.dtype();
  const Int depth = sizes.in_channels * volume_of(sizes.kernel);
  const Int pixels = volume_of(sizes.output);
  const Tensor weight =
      made == Role::weight ? room_for(convolution.weight) : packed(convolution.weight, dtype);
  const Tensor filters = weight.reshape({sizes.groups, sizes.out_channels, depth});
  const Tensor columns = allocate({sizes.groups, depth, pixels}, dtype);
  const Dims by_group{sizes.groups, sizes.out_channels, pixels};
  // The bias is the weight of an input that is all ones.
  Tensor bias;
  Tensor ones;
  if (convolution.bias.defined()) {
    bias = convolution.bias.reshape({sizes.groups, sizes.out_channels, 1});
    ones = allocate({sizes.groups, pixels, 1}, dtype);
    fill(ones, 1);
  }
  for (Int image = 0; image < sizes.batch; ++image) {
    const Tensor input = convolution.input.select(0, image);
    const Tensor output = convolution.output.select(0, image);
    if (made == Role::input) {
      const Tensor result = room_for(input);
      gemm(columns, transposed(filters), packed(output, dtype).reshape(by_group), 1, 0);
      fold_patches(result, columns, sizes);
      copy(input, result);
      continue;
    }
    unfold_patches(columns, packed(input, dtype), sizes);
    if (made == Role::output) {
      const Tensor result = room_for(output);
      if (bias.defined()) {
        copy(result.reshape(by_group), bias);
      }
      gemm(result.reshape(by_group), filters, columns, 1, bias.defined() ? 1 : 0);
      copy(output, result);
      continue;
    }
    const Tensor terms = packed(output, dtype).reshape(by_group);
    gemm(filters, terms, transposed(columns), 1, image > 0 ? 1 : 0);
    if (bias.defined()) {
      gemm(bias, terms, ones, 1, image > 0 ? 1 : 0);
    }
  }
  if (made == Role::weight) {
    copy(convolution.weight, weight);
  }
}

/// The slices that `packed` was made for.
std::vector<Slice> slices_in(const Tensor& packed, const Convolution& convolution) {
  std::vector<Slice> slices = usual_slices(convolution);
  if (packed.dtype() != DType::float32 || packed.dim() != 1 || !packed.is_contiguous() ||
      packed.numel() != (slices.empty() ? convolution.weight.numel() : packed_size(slices)) ||
      reinterpret_cast<std::uintptr_t>(packed.raw_data()) % 64 != 0) {
    throw Error("the packed weight of a convolution has been changed. Call to_mkldnn again.");
  }
  return slices;
}

}  // namespace

Dims strides_with_channels(const Dims& shape, bool last) {
  if (!last) {
    return strides_in(shape, MemoryFormat::contiguous);
  }
  Dims moved = shape.without(1);
  moved.push_back(shape[1]);
  Dims strides = strides_in(moved, MemoryFormat::contiguous);
  std::rotate(strides.begin() + 1, strides.end() - 1, strides.end());
  return strides;
}

Tensor allocate_images(const Dims& shape, bool last, DType dtype) {
  return allocate(shape, strides_with_channels(shape, last), dtype);
}

Tensor in_some_format(const Tensor& tensor, DType dtype) {
  return in_format(tensor, !tensor.is_contiguous() && tensor.stride(1) == 1, dtype);
}

Tensor in_format(const Tensor& tensor, bool last, DType dtype) {
  const Dims strides = strides_with_channels(tensor.shape(), last);
  if (tensor.dtype() == dtype && has_strides(tensor, strides)) {
    return tensor;
  }
  Tensor result = allocate(tensor.shape(), strides, dtype);
  copy(result, tensor);
  return result;
}

void convolve(const Convolution& convolution, Role made) {
  if (convolution.output.numel() == 0) {
    if (made != Role::output) {
      fill(made == Role::input ? convolution.input : convolution.weight, 0);
    }
    if (made == Role::weight && convolution.bias.defined()) {
      fill(convolution.bias, 0);
    }
    return;
  }
  if (convolution.weight.dtype() == DType::float32 && !is_empty(convolution)) {
    if (suits_winograd(sizes_of(convolution))) {
      convolve_by_winograd(convolution, made);
      return;
    }
    if (std::vector<Slice> slices = slices_for(convolution, made); cut_into_pieces(slices)) {
      if (made == Role::weight) {
        sum_slices(slices, operands_of(convolution));
      } else {
        run_slices(slices, operands_of(convolution), nullptr);
      }
      return;
    }
  }
  convolve_plainly(convolution, made);
}

Tensor pack_weight(const Convolution& convolution) {
  const std::vector<Slice> slices = usual_slices(convolution);
  const Tensor& weight = convolution.weight;
  Tensor result = allocate({slices.empty() ? weight.numel() : packed_size(slices)}, DType::float32);
  if (slices.empty()) {
    copy(result.reshape(weight.shape()), weight);
  } else {
    fill(result, 0);
    pack_slices(slices, result.data<float>(), weight.data<float>());
  }
  return result;
}

void unpack_weight(const Convolution& convolution, const Tensor& packed) {
  const std::vector<Slice> slices = slices_in(packed, convolution);
  if (slices.empty()) {
    copy(convolution.weight, packed.reshape(convolution.weight.shape()));
  } else {
    unpack_slices(slices, convolution.weight.data<float>(), packed.data<float>());
  }
}

void convolve_packed(const Convolution& convolution, const Tensor& packed) {
  const std::vector<Slice> usual = slices_in(packed, convolution);
  // On a large batch, fewer multiplications save more than the packed layout does.
  if (!usual.empty() && !is_empty(convolution) && !suits_winograd(sizes_of(convolution))) {
    std::vector<Slice> slices = slices_for(convolution, Role::output);
    for (std::size_t i = 0; i < slices.size(); ++i) {
      slices[i].packer = usual[i].packer;
    }
    if (cut_into_pieces(slices)) {
      run_slices(slices, operands_of(convolution), packed.data<float>());
      return;
    }
  }
  unpack_weight(convolution, packed);
  convolve(convolution, Role::output);
}

}  // namespace hr::cpu

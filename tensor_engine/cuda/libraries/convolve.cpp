#include "tensor_engine/cuda/libraries/convolve.h"

#include "tensor_engine/core/promotion.h"
#include "tensor_engine/cpu/convolution/patches.h"
#include "tensor_engine/cpu/determinism.h"
#include "tensor_engine/cuda/folds/grids.h"
#include "tensor_engine/cuda/kernels/products.h"
#include "tensor_engine/cuda/libraries/call.h"
#include "tensor_engine/cuda/maps/copy.h"

namespace hr::cuda {
namespace {

using Int = std::int64_t;
using cpu::Role;
using gpu::kInputRole;
using gpu::kOutputRole;
using gpu::kWeightRole;

static_assert(Role{kInputRole} == Role::input && Role{kWeightRole} == Role::weight);

/// The tensors and their shapes, by role. The tensor that is `made` is undefined.
struct Roles {
  std::array<Tensor, 3> tensors;
  std::array<Dims, 3> shapes;
  int made;
  DType dtype;
};

Tensor convolve_plainly(const cpu::Convolution& convolution, Roles roles) {
  static Kernels kernels("tensor_engine/cuda/kernels/products.h");
  const DType dtype = cpu::accumulator_dtype(roles.dtype);
  const Dims& weight = roles.shapes[kWeightRole];
  gpu::PlainConvolution p{.made = roles.made,
                          .count = element_count(roles.shapes[roles.made]),
                          .batch = roles.shapes[kInputRole][0],
                          .groups = convolution.groups,
                          .in_channels = weight[1],
                          .out_channels = weight[0] / convolution.groups};
  for (int role = 0; role < 3; ++role) {
    Tensor& tensor = roles.tensors[role];
    tensor = role == roles.made ? allocate(roles.shapes[role], dtype) : packed(tensor, dtype);
    p.data[role] = tensor.raw_data();
  }
  for (std::size_t i = 0; i < 3; ++i) {
    const auto size = [&](int role) { return cpu::axes_of(roles.shapes[role], 2)[i]; };
    p.axes[i] = {{size(kInputRole), size(kWeightRole), size(kOutputRole)},
                 cpu::axes_of(convolution.stride)[i],
                 cpu::axes_of(convolution.dilation)[i],
                 cpu::axes_of(convolution.padding, 0, 0)[i]};
  }
  // Integers wrap around, which only unsigned ones may do.
  launch_typed(kernels, "convolve", dtype == DType::int64 ? DType::uint64 : dtype,
               grid_for(p.count), p);
  return roles.tensors[roles.made];
}

/// cuDNN pads both ends alike. Where the shapes imply otherwise, the input or the output is made
/// longer by zeros.
std::array<Dims, 3> evenly_padded(const cpu::Convolution& convolution, std::array<Dims, 3> shapes) {
  for (std::size_t i = 0; i < convolution.stride.size(); ++i) {
    Int& input = shapes[kInputRole][2 + i];
    Int& output = shapes[kOutputRole][2 + i];
    const Int least =
        (shapes[kWeightRole][2 + i] - 1) * convolution.dilation[i] + 1 - 2 * convolution.padding[i];
    input = std::max(input, least + (output - 1) * convolution.stride[i]);
    output = (input - least) / convolution.stride[i] + 1;
  }
  return shapes;
}

Tensor corner_of(const Tensor& tensor, const Dims& shape) {
  return tensor.shape() == shape
             ? tensor
             : view_of(tensor, shape, tensor.strides(), tensor.storage_offset());
}

Tensor convolve_on_cudnn(const cpu::Convolution& convolution, Roles roles, bool last) {
  ConvolutionProblem problem{
      .made = static_cast<Role>(roles.made),
      .dtype = roles.dtype,
      .stride = {1, 1, 1},
      .dilation = {1, 1, 1},
      .tf32 = backends().cudnn_tf32,
      .deterministic = backends().cudnn_deterministic || are_deterministic_algorithms_enabled(),
      .benchmark = backends().cudnn_benchmark};
  const int first = convolution.stride.size() == 1 ? 1 : 0;
  std::ranges::copy(convolution.stride, problem.stride.begin() + first);
  std::ranges::copy(convolution.padding, problem.padding.begin() + first);
  std::ranges::copy(convolution.dilation, problem.dilation.begin() + first);
  const std::array<Dims, 3> shapes = evenly_padded(convolution, roles.shapes);
  std::array<void*, 3> data{};
  for (int role = 0; role < 3; ++role) {
    Tensor& tensor = roles.tensors[role];
    if (role != roles.made && shapes[role] == tensor.shape()) {
      tensor = in_format(tensor, last, roles.dtype);
    } else if (const Tensor given =
                   std::exchange(tensor, cpu::allocate_images(shapes[role], last, roles.dtype));
               given.defined()) {
      fill(tensor, 0);
      copy(corner_of(tensor, given.shape()), given);
    }
    problem.tensors[role] = images_of(shapes[role], last);
    data[role] = tensor.raw_data();
  }
  call_library(&Libraries::convolve, problem, data);
  return corner_of(roles.tensors[roles.made], roles.shapes[roles.made]);
}

}  // namespace

bool convolves_on_cudnn(DType dtype) {
  return backends().cudnn && is_floating(dtype);
}

Tensor convolve(const cpu::Convolution& convolution, Role made, const Dims& shape,
                bool channels_last) {
  Roles roles{.tensors = {convolution.input, convolution.weight, convolution.output},
              .made = static_cast<int>(made),
              .dtype = (made == Role::output ? convolution.input : convolution.output).dtype()};
  bool empty = false;
  for (int role = 0; role < 3; ++role) {
    roles.shapes[role] = role == roles.made ? shape : roles.tensors[role].shape();
    empty = empty || element_count(roles.shapes[role]) == 0;
  }
  // The weight is small, so the images choose the format in which it is made.
  const Tensor& input = convolution.input;
  const bool last =
      made == Role::weight ? !input.is_contiguous() && input.stride(1) == 1 : channels_last;
  Tensor found = empty                             ? Tensor()
                 : convolves_on_cudnn(roles.dtype) ? convolve_on_cudnn(convolution, roles, last)
                                                   : convolve_plainly(convolution, roles);
  const Dims strides = cpu::strides_with_channels(shape, channels_last);
  if (!empty && !found.impl()->base && found.dtype() == roles.dtype && found.strides() == strides) {
    return found;
  }
  Tensor result = allocate(shape, strides, roles.dtype);
  if (empty) {
    fill(result, 0);
  } else {
    copy(result, found);
  }
  return result;
}

}  // namespace hr::cuda

#include "tensor_engine/cuda/folds/norms.h"

#include "tensor_engine/cuda/folds/fold.h"
#include "tensor_engine/cuda/folds/grids.h"
#include "tensor_engine/cuda/kernels/norms.h"

namespace hr::cuda {
namespace {

using Int = std::int64_t;

constexpr const char* kHeader = "tensor_engine/cuda/kernels/norms.h";

/// The rows of one call. Without groups each element of a row has its own weight.
class NormRows {
 public:
  NormRows(const Tensor& input, const Tensor& weight, Int length, Int groups, bool centered)
      : input_(input), weight_(weight), lines_({input.numel() / length, length}, 1) {
    p_.sizes = {lines_.count(), length, 1};
    p_.input = input.raw_data();
    p_.weight = address_of(weight);
    p_.centered = centered;
    p_.groups = groups;
    p_.plane = gpu::Divisor<Int>(groups == 0 ? length : length * groups / input.size(1));
  }

  cpu::Normalized forward(const Tensor& bias, double eps, const Tensor& variance) {
    static Kernels kernels(kHeader);
    const DType work = cpu::compute_dtype(input_.dtype());
    cpu::Normalized result{allocate(input_.shape(), input_.dtype()),
                           allocate({lines_.count()}, work), allocate({lines_.count()}, work)};
    p_.out = result.output.raw_data();
    p_.bias = address_of(bias);
    p_.variance = static_cast<double*>(address_of(variance));
    p_.mean = result.mean.raw_data();
    p_.scale = result.scale.raw_data();
    p_.eps = eps;
    launch_lines(kernels, "normalize", plan_with(bias), p_, grouped());
    return result;
  }

  /// `shape` is that of the weight.
  cpu::NormGradients backward(const Tensor& grad, const Tensor& mean, const Tensor& scale,
                              const Dims& shape) {
    static Kernels kernels(kHeader);
    const Tensor to_input = allocate(input_.shape(), input_.dtype());
    p_.grad = grad.raw_data();
    p_.out = to_input.raw_data();
    p_.mean = mean.raw_data();
    p_.scale = scale.raw_data();
    launch_lines(kernels, "normalize_backward", plan_with(grad), p_, grouped());
    const Tensor parts = p_.groups == 0 ? column_sums(scale.dtype()) : plane_sums(grad);
    const Tensor sums =
        parts.size(0) == 1 ? parts : cuda::fold(cpu::Fold::sum, parts, 1, true, parts.dtype());
    const Dims strides = contiguous_strides(shape);
    return {to_input, view_of(sums, shape, strides, 0),
            view_of(sums, shape, strides, sums.size(2))};
  }

 private:
  std::string_view grouped() const { return p_.groups > 0 ? ", true" : ", false"; }

  LinePlan plan_with(const Tensor& other) const {
    return {lines_, p_.plane.value, {&input_, &weight_, &other}};
  }

  Tensor column_sums(DType work) {
    static Kernels kernels(kHeader);
    const Grid grid = column_grid(lines_.length, lines_.count());
    Tensor parts = allocate({grid.blocks.y, 2, lines_.length}, work);
    p_.out = parts.raw_data();
    launch_typed(kernels, "sum_columns", input_.dtype(), grid, p_);
    return parts;
  }

  Tensor plane_sums(const Tensor& grad) {
    static Kernels kernels(kHeader);
    Tensor parts =
        allocate({input_.size(0), 2, input_.size(1)}, cpu::compute_dtype(input_.dtype()));
    const cpu::Lines planes({input_.size(0) * input_.size(1), p_.plane.value}, 1);
    p_.out = parts.raw_data();
    launch_lines(kernels, "sum_planes", LinePlan(planes, planes.length, {&input_, &grad}), p_);
    return parts;
  }

  const Tensor& input_;
  const Tensor& weight_;
  cpu::Lines lines_;
  gpu::NormArguments p_{};
};

NormRows groups_of(const Tensor& input, const Tensor& weight, Int groups) {
  return {input, weight, input.numel() / input.size(0) / groups, groups, true};
}

}  // namespace

cpu::Normalized normalize_rows(const Tensor& input, const Tensor& weight, const Tensor& bias,
                               const Dims& row, double eps, bool centered) {
  return NormRows(input, weight, element_count(row), 0, centered).forward(bias, eps, {});
}

cpu::NormGradients normalize_rows_backward(const Tensor& grad, const Tensor& input,
                                           const Tensor& weight, const Tensor& mean,
                                           const Tensor& scale, const Dims& row, bool centered) {
  return NormRows(input, weight, element_count(row), 0, centered).backward(grad, mean, scale, row);
}

cpu::Normalized normalize_groups(const Tensor& input, const Tensor& weight, const Tensor& bias,
                                 Int groups, double eps, const Tensor& variance) {
  return groups_of(input, weight, groups).forward(bias, eps, variance);
}

cpu::NormGradients normalize_groups_backward(const Tensor& grad, const Tensor& input,
                                             const Tensor& weight, const Tensor& mean,
                                             const Tensor& scale, Int groups) {
  return groups_of(input, weight, groups).backward(grad, mean, scale, {input.size(1)});
}

}  // namespace hr::cuda

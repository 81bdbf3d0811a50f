#include "tensor_engine/ops/sorting/orders.h"

#include "tensor_engine/cpu/reduce/order.h"
#include "tensor_engine/cuda/picks/order.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/ops/kit.h"

namespace hr::device {
namespace {

using Int = std::int64_t;

Int length_of(const Tensor& input, Int dim) {
  return input.dim() == 0 ? 1 : input.size(dim);
}

Tensor whole_order(const Tensor& input, Int dim) {
  return cuda::ranked(input, dim, false, 0, length_of(input, dim));
}

}  // namespace

Tensor ranked(const Tensor& input, Int dim, bool descending, Int first, Int count) {
  return (input.device().is_cpu() ? cpu::ranked : cuda::ranked)(input, dim, descending, first,
                                                                count);
}

Tensor median_indices(const Tensor& input, Int dim, bool ignore_nan) {
  if (input.device().is_cpu()) {
    return cpu::median_indices(input, dim, ignore_nan);
  }
  const dispatch::Scoped inside(dispatch::modes().in_kernel, true);
  const Int length = length_of(input, dim);
  // The NaNs come last, in their order.
  const Tensor numbers = length - sum(isnan(input), dim, true);
  const Tensor middle = floor_divide(clamp_min(numbers - 1, 0), 2);
  return gather(whole_order(input, dim), dim,
                ignore_nan ? middle : where(numbers < length, numbers, middle));
}

Tensor mode_indices(const Tensor& input, Int dim) {
  if (input.device().is_cpu()) {
    return cpu::mode_indices(input, dim);
  }
  const dispatch::Scoped inside(dispatch::modes().in_kernel, true);
  Tensor order = whole_order(input, dim);
  if (length_of(input, dim) == 1) {
    return order;
  }
  const Tensor sorted = gather(input, dim, order);
  const Tensor earlier = slice(sorted, dim, 0, -1);
  const Tensor starts = ones_like(order, {.dtype = DType::boolean});
  copy_(slice(starts, dim, 1), (slice(sorted, dim, 1) != earlier) & ~isnan(earlier));
  const Tensor ranks = cumsum(ones_like(order), dim);
  const Tensor run_so_far = ranks - std::get<0>(cummax(where(starts, ranks, 0), dim));
  return gather(order, dim, argmax(run_so_far, dim, true));
}

Tensor row_order(const Tensor& matrix) {
  if (matrix.device().is_cpu()) {
    return cpu::row_order(matrix);
  }
  // Stable sorts by each column, from the last.
  Tensor order = arange(matrix.size(0), {.dtype = DType::int64});
  for (Int column = matrix.size(1); column-- > 0;) {
    order = take(order, whole_order(take(select(matrix, 1, column), order), 0));
  }
  return order;
}

Tensor insertion_points(const Tensor& sorted, const Tensor& values, DType dtype, bool right) {
  return (working_device().is_cpu() ? cpu::insertion_points : cuda::insertion_points)(
      sorted, values, dtype, right);
}

}  // namespace hr::device

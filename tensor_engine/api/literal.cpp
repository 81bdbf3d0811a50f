#include "tensor_engine/api/literal.h"

#include <fmt/core.h>

#include <stdexcept>

#include "tensor_engine/api/operators.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/core/promotion.h"
#include "tensor_engine/cpu/copy.h"

namespace hr {
namespace {

DType dtype_for(const std::vector<Scalar>& numbers) {
  DType widest = numbers.empty() ? DType::float64 : DType::boolean;
  for (const Scalar& number : numbers) {
    widest = promote_types(widest, number.dtype());
  }
  if (is_integral(widest)) {
    return widest;
  }
  return is_complex(widest) ? complex_dtype(get_default_dtype()) : get_default_dtype();
}

}  // namespace

Literal::Literal(std::initializer_list<Literal> items) : Literal() {
  for (const Literal& item : items) {
    append(item);
  }
}

void Literal::append(const Literal& item) {
  if (shape_[0] > 0 && item.shape_ != shape_.without(0)) {
    throw std::invalid_argument(fmt::format("tensor: item {} has shape {}, but the first has {}",
                                            shape_[0], to_string(item.shape_),
                                            to_string(shape_.without(0))));
  }
  shape_ = item.shape_.prepended(shape_[0] + 1);
  numbers_.insert(numbers_.end(), item.numbers_.begin(), item.numbers_.end());
}

Tensor tensor(const Literal& data, const TensorOptions& options) {
  const DType dtype = options.dtype ? *options.dtype : dtype_for(data.numbers());
  Tensor result = empty(data.shape(), {dtype, Device::cpu()});
  std::byte* next = result.raw_data();
  for (const Scalar& number : data.numbers()) {
    cpu::check_fits("tensor", number, dtype);
    cpu::store_scalar(next, dtype, number);
    next += item_size(dtype);
  }
  result = to(result, options.device.value_or(working_device()));
  return result.requires_grad_(options.requires_grad);
}

}  // namespace hr

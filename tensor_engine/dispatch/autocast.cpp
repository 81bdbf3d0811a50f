#include "tensor_engine/dispatch/autocast.h"

#include <algorithm>

#include "tensor_engine/core/promotion.h"
#include "tensor_engine/dispatch/modes.h"

namespace hr::dispatch {
namespace {

Tensor converted(const Tensor& tensor, DType dtype) {
  if (!tensor.defined() || !is_floating(tensor.dtype()) || tensor.dtype() == DType::float64 ||
      tensor.dtype() == dtype || tensor.impl()->is_number) {
    return tensor;
  }
  static const Op& convert = find_operator("_convert");
  const std::array<const void*, 3> arguments{&tensor, &dtype, nullptr};
  return call(convert, arguments.data()).one;
}

}  // namespace

Precision precision_of(const Op& op, Device device) {
  if (op.precision != kLowOnGpu && op.precision != kSingleOnGpu) {
    return op.precision;
  }
  if (device.is_cpu()) {
    return Precision::given;
  }
  return op.precision == kLowOnGpu ? Precision::low : Precision::single;
}

Results call_autocast(const Op& op, Arguments arguments, DType dtype) {
  const Scoped off(modes().autocast, {});
  std::array<const void*, kMaxParameters> list{};
  std::copy_n(arguments, op.parameters.size(), list.begin());
  std::array<std::vector<Tensor>, kMaxParameters> kept;
  for (const std::uint8_t i : op.tensor_parameters) {
    if (list[i] == nullptr) {
      continue;
    }
    if (op.parameters[i].is_tensor()) {
      list[i] = &kept[i].emplace_back(converted(*static_cast<const Tensor*>(list[i]), dtype));
      continue;
    }
    for (const Tensor& tensor : *static_cast<const std::vector<Tensor>*>(list[i])) {
      kept[i].push_back(converted(tensor, dtype));
    }
    list[i] = &kept[i];
  }
  return call(op, list.data());
}

}  // namespace hr::dispatch

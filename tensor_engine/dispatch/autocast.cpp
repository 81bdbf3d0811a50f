#include "tensor_engine/dispatch/autocast.h"

#include <algorithm>
#include <string_view>
#include <unordered_set>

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

Precision precision_on_gpu(const Op& op) {
  // float16 has too little range for their results, or for what they sum on the way.
  static const auto& single = *new std::unordered_set<std::string_view>{
      "acos",        "asin",       "cosh",       "cosine_similarity",
      "cumprod",     "cumsum",     "dist",       "erfinv",
      "exp",         "expm1",      "group_norm", "layer_norm",
      "log",         "log10",      "log1p",      "log2",
      "log_softmax", "logsumexp",  "norm",       "normalize",
      "pow",         "reciprocal", "renorm",     "rsqrt",
      "sinh",        "softmax",    "softmin",    "softplus",
      "sum",         "tan"};
  if (op.precision != Precision::given) {
    return op.precision;
  }
  if (op.name == "mv" || op.name == "addmv" || op.name == "addr") {
    return Precision::low;
  }
  return single.contains(op.name) ? Precision::single : Precision::given;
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

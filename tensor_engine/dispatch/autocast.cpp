#include "tensor_engine/dispatch/autocast.h"

#include <algorithm>
#include <string_view>
#include <unordered_map>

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

using Precisions = std::unordered_map<std::string_view, Precision>;

Precisions further_precisions() {
  Precisions all;
  // Each is looked up, so that a name which is out of date is an error.
  const auto give = [&](Precision precision, std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) {
      all.emplace(find_operator(name).name, precision);
    }
  };
  give(Precision::low, {"addmv", "addr", "mv"});
  // float16 has too little range for their results, or for what they sum on the way.
  give(Precision::single,
       {"acos", "asin", "cosh", "erfinv", "exp", "expm1", "log", "log10", "log1p", "log2",
        "nn.softplus", "pow", "reciprocal", "rsqrt", "sinh", "tan"});
  give(Precision::single,
       {"cumprod", "cumsum", "log_softmax", "logsumexp", "nn.softmin", "softmax", "sum"});
  give(Precision::single, {"dist", "linalg.vector_norm", "nn.cosine_similarity", "nn.group_norm",
                           "nn.layer_norm", "nn.normalize", "norm"});
  return all;
}

}  // namespace

Precision precision_on_gpu(const Op& op) {
  static const Precisions& more = *new Precisions(further_precisions());
  const auto found = more.find(op.name);
  return found == more.end() ? op.precision : found->second;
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

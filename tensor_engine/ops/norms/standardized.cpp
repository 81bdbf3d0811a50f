#include "tensor_engine/ops/norms/standardized.h"

#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/ops/device.h"

namespace hr::ops {

void check_parameters(std::string_view name, const Tensor& input, const Dims& shape,
                      std::initializer_list<NamedParameter> parameters) {
  cpu::require_dtype(name, input.dtype(), cpu::kReals);
  std::optional<DType> dtype;
  for (const auto& [title, tensor] : parameters) {
    if (!tensor.defined()) {
      continue;
    }
    if (tensor.shape() != shape) {
      throw Error(fmt::format("{}: {} has shape {}, but an input of shape {} needs {}", name, title,
                              to_string(tensor.shape()), to_string(input.shape()),
                              to_string(shape)));
    }
    if (!dtype) {
      const bool wider = tensor.dtype() == cpu::compute_dtype(input.dtype());
      dtype = wider ? tensor.dtype() : input.dtype();
    }
    require(tensor.dtype() == *dtype, "{}: {} is {}, but must be {} for an input of {}", name,
            title, name_of(tensor.dtype()), name_of(*dtype), name_of(input.dtype()));
  }
}

Tensor packed_or(const Tensor& parameter, double value, const Dims& shape, DType dtype) {
  if (parameter.defined()) {
    return device::packed(parameter, dtype);
  }
  Tensor filled = allocate(shape, dtype);
  device::fill(filled, value);
  return filled;
}

Standardized::Standardized(const Tensor& input, Dims over, double eps, bool subtracts_mean)
    : dims(std::move(over)), centered(subtracts_mean) {
  const Tensor deviations = centered ? input - mean(input, dims, true) : input;
  scale = rsqrt(mean(square(deviations), dims, true) + eps);
  values = deviations * scale;
}

Tensor Standardized::gradient(const Tensor& grad) const {
  const Tensor across = grad - values * mean(grad * values, dims, true);
  return (centered ? across - mean(grad, dims, true) : across) * scale;
}

}  // namespace hr::ops

#include "tensor_engine/ops/reductions/reduced.h"

namespace hr::ops {

cpu::DimSet reduced_dims(std::string_view name, const Dims& shape, const MaybeDims& dim) {
  require(shape.size() <= 64, "{} takes at most 64 dimensions, not {}", name, shape.size());
  if (!dim || dim->empty()) {
    return ~cpu::DimSet{0};
  }
  cpu::DimSet dims = 0;
  for (const std::int64_t given : *dim) {
    const std::int64_t wrapped = wrap_dim(given, static_cast<std::int64_t>(shape.size()));
    require(!cpu::has_dim(dims, wrapped), "{}: dimension {} is listed twice", name, wrapped);
    dims |= cpu::DimSet{1} << wrapped;
  }
  return dims;
}

std::int64_t reduced_count(const Dims& shape, cpu::DimSet dims) {
  std::int64_t count = 1;
  for (std::size_t d = 0; d < shape.size(); ++d) {
    count *= cpu::has_dim(dims, d) ? shape[d] : 1;
  }
  return count;
}

Tensor restored(const Tensor& result, const Dims& shape, const MaybeDims& dim) {
  if (result.dim() == 0 || result.shape().size() == shape.size()) {
    return result;
  }
  return reshape(result, cpu::folded_shape(shape, reduced_dims("backward", shape, dim), true));
}

Tensor shared_by_ties(const Tensor& grad, const Tensor& self, const Tensor& result,
                      const MaybeDims& dim) {
  const Tensor ties = (self == restored(result, self.shape(), dim)) | isnan(self);
  return where(ties, restored(grad, self.shape(), dim) / sum(ties, dim, true), 0);
}

DType total_dtype(std::string_view name, const Tensor& self, std::optional<DType> dtype) {
  const DType result = dtype.value_or(is_integral(self.dtype()) ? DType::int64 : self.dtype());
  cpu::require_dtype(name, result, cpu::kNumbers);
  return result;
}

}  // namespace hr::ops

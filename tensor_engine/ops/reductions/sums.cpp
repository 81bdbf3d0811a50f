/// Sums, means, products and tests of truth.
#include "tensor_engine/dispatch/autocast.h"
#include "tensor_engine/ops/reductions/reduced.h"

namespace hr::ops {
namespace {

using cpu::Fold;

/// The fold of `self` as converted to `dtype`, still in the dtype that it accumulates in.
Tensor accumulate(Fold kind, const Tensor& self, cpu::DimSet dims, bool keepdim, DType dtype) {
  const DType work = cpu::accumulator_dtype(dtype);
  return device::fold(kind, work == dtype ? self : device::converted(self, dtype), dims, keepdim,
                      work);
}

Tensor total(std::string_view name, Fold kind, const Tensor& self, const MaybeDims& dim,
             bool keepdim, std::optional<DType> dtype) {
  const DType result = total_dtype(name, self, dtype);
  const cpu::DimSet dims = reduced_dims(name, self.shape(), dim);
  return device::converted(accumulate(kind, self, dims, keepdim, result), result);
}

Tensor mean_of(const Tensor& self, const MaybeDims& dim, bool keepdim, std::optional<DType> dtype) {
  const DType result = dtype.value_or(self.dtype());
  require(!is_integral(result), "mean needs a floating or complex dtype, not {}. Pass dtype=.",
          name_of(result));
  const cpu::DimSet dims = reduced_dims("mean", self.shape(), dim);
  const std::int64_t count = reduced_count(self.shape(), dims);
  const DType work = cpu::compute_dtype(result);
  if (self.device().is_cuda() && count > 0) {
    const auto divisor = static_cast<double>(count);
    return cuda::converted(cuda::divided_sum(self, dims, keepdim, work, divisor), result);
  }
  const Tensor sums = device::fold(Fold::sum, self, dims, keepdim, work);
  if (sums.numel() == 1 && sums.dtype() == DType::float32 && count > 0) {
    *sums.data<float>() /= static_cast<float>(count);
  } else {
    div_(sums, count);
  }
  return device::converted(sums, result);
}

Tensor without_nan(const Tensor& self) {
  return is_integral(self.dtype()) ? self : masked_fill(self, isnan(self), 0);
}

/// For each element, the product of those before it.
Tensor product_before(const Tensor& self, std::int64_t dim) {
  const Tensor first = ones_like(narrow(self, dim, 0, 1));
  return cumprod(cat({first, narrow(self, dim, 0, self.size(dim) - 1)}, dim), dim);
}

Tensor prod_gradient(const Tensor& grad, const Tensor& self, const Tensor& result,
                     std::optional<std::int64_t> dim) {
  const auto spread = [&](const Tensor& t) { return restored(t, self.shape(), listed(dim)); };
  if (self.dim() == 0) {
    return grad;
  }
  if (all(self).item().to_bool()) {
    return spread(grad) * conj(spread(result) / self);
  }
  const Tensor lines = dim ? self : reshape(self, -1);
  const std::int64_t along = dim.value_or(0);
  const Tensor after = flip(product_before(flip(lines, along), along), along);
  return spread(grad) * conj(reshape(product_before(lines, along) * after, self.shape()));
}

/// Here alone an empty list of dimensions reduces none.
Tensor truth(std::string_view name, Fold kind, const Tensor& self, const MaybeDims& dim,
             bool keepdim) {
  const cpu::DimSet dims = dim && dim->empty() ? 0 : reduced_dims(name, self.shape(), dim);
  const Tensor result = device::fold(kind, self, dims, keepdim, DType::boolean);
  return self.dtype() == DType::uint8 ? device::converted(result, DType::uint8) : result;
}

const Definitions kDefinitions([] {
  define("sum(Tensor self, int[]? dim=None, bool keepdim=False, *, DType? dtype=None)",
         "The sum over `dim`, or of everything.")
      .kernel(
          [](const Tensor& self, const MaybeDims& dim, bool keepdim, std::optional<DType> dtype) {
            return total("sum", Fold::sum, self, dim, keepdim, dtype);
          })
      .anywhere()
      .derivative("self: self.shape, dim",
                  [](const Tensor& grad, const Dims& shape, const MaybeDims& dim) {
                    return expand(restored(grad, shape, dim), shape);
                  })
      .names(names::reduce)
      .autocast(dispatch::kSingleOnGpu);

  define("nansum(Tensor self, int[]? dim=None, bool keepdim=False, *, DType? dtype=None)",
         "The sum, with NaN counted as zero.")
      .composite(
          [](const Tensor& self, const MaybeDims& dim, bool keepdim, std::optional<DType> dtype) {
            return sum(without_nan(self), dim, keepdim, dtype);
          })
      .names(names::reduce);

  define("mean(Tensor self, int[]? dim=None, bool keepdim=False, *, DType? dtype=None)",
         "The mean over `dim`, or of everything.")
      .kernel(mean_of)
      .anywhere()
      .derivative(
          "self: self.shape, dim",
          [](const Tensor& grad, const Dims& shape, const MaybeDims& dim) {
            const std::int64_t count = reduced_count(shape, reduced_dims("mean", shape, dim));
            return expand(restored(grad, shape, dim) / std::max<std::int64_t>(count, 1), shape);
          })
      .names(names::reduce);

  define("nanmean(Tensor self, int[]? dim=None, bool keepdim=False, *, DType? dtype=None)",
         "The mean of the elements that are not NaN.")
      .composite(
          [](const Tensor& self, const MaybeDims& dim, bool keepdim, std::optional<DType> dtype) {
            cpu::require_dtype("nanmean", self.dtype(), cpu::kInexact);
            const DType result = dtype.value_or(self.dtype());
            cpu::require_dtype("nanmean", result, cpu::kInexact);
            const Tensor sums = nansum(self, dim, keepdim, cpu::compute_dtype(result));
            return to(sums / sum(~isnan(self), dim, keepdim), result);
          })
      .names(names::reduce);

  define("prod(Tensor self, int? dim=None, bool keepdim=False, *, DType? dtype=None)",
         "The product over `dim`, or of everything.")
      .kernel([](const Tensor& self, std::optional<std::int64_t> dim, bool keepdim,
                 std::optional<DType> dtype) {
        return total("prod", Fold::product, self, listed(dim), keepdim, dtype);
      })
      .anywhere()
      .derivative("self: self, result, dim", prod_gradient)
      .names(names::reduce)
      .autocast(Precision::single);

  define("all(Tensor self, int[]? dim=None, bool keepdim=False)",
         "Whether every element is nonzero.")
      .kernel([](const Tensor& self, const MaybeDims& dim, bool keepdim) {
        return truth("all", Fold::min, self, dim, keepdim);
      })
      .anywhere()
      .constant()
      .names(names::reduce);

  define("any(Tensor self, int[]? dim=None, bool keepdim=False)",
         "Whether some element is nonzero.")
      .kernel([](const Tensor& self, const MaybeDims& dim, bool keepdim) {
        return truth("any", Fold::max, self, dim, keepdim);
      })
      .anywhere()
      .constant()
      .names(names::reduce);

  define("count_nonzero(Tensor self, int[]? dim=None)", "The number of nonzero elements.")
      .composite([](const Tensor& self, const MaybeDims& dim) {
        return sum(to(self, DType::boolean), dim);
      })
      .constant()
      .names(names::reduce);

  define("trace(Tensor self)", "The sum of a matrix's diagonal.").composite([](const Tensor& self) {
    require(self.dim() == 2, "trace needs a matrix, not the shape {}", to_string(self.shape()));
    return sum(diagonal(self));
  });
});

}  // namespace
}  // namespace hr::ops

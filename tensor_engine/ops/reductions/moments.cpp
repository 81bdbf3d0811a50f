/// Variances and norms.
#include <cmath>

#include "base/text.h"
#include "tensor_engine/api/linalg_operators.h"
#include "tensor_engine/dispatch/autocast.h"
#include "tensor_engine/ops/reductions/reduced.h"

namespace hr::ops {
namespace {

using MaybeScalar = std::optional<Scalar>;

/// In the dtype that it is computed in.
Tensor sum_of_squares(const Tensor& self, cpu::DimSet dims, bool keepdim) {
  const Tensor input = is_complex(self.dtype()) ? abs(self) : self;
  return device::fold(cpu::Fold::squares, input, dims, keepdim, cpu::compute_dtype(input.dtype()));
}

double degrees_of_freedom(std::string_view name, const Dims& shape, const MaybeDims& dim,
                          std::optional<bool> unbiased, const MaybeScalar& correction) {
  require(!unbiased || !correction, "{} takes unbiased or correction, not both", name);
  const double lost = correction ? correction->to_double() : unbiased.value_or(true) ? 1 : 0;
  const std::int64_t count = reduced_count(shape, reduced_dims(name, shape, dim));
  return std::max(static_cast<double>(count) - lost, 0.0);
}

/// Two passes, since the mean of squares less the squared mean cancels.
Tensor variance(std::string_view name, const Tensor& self, const MaybeDims& dim,
                std::optional<bool> unbiased, bool keepdim, const MaybeScalar& correction) {
  cpu::require_dtype(name, self.dtype(), cpu::kInexact);
  const double divisor = degrees_of_freedom(name, self.shape(), dim, unbiased, correction);
  const cpu::DimSet dims = reduced_dims(name, self.shape(), dim);
  if (self.device().is_cuda() && self.numel() > 0 && !is_complex(self.dtype())) {
    return cuda::variance(self, dims, keepdim, divisor);
  }
  const Tensor input = device::converted(self, cpu::compute_dtype(self.dtype()));
  return div_(sum_of_squares(input - mean(input, dim, true), dims, keepdim), divisor);
}

Tensor variance_gradient(const Tensor& grad, const Tensor& self, const MaybeDims& dim,
                         std::optional<bool> unbiased, const MaybeScalar& correction) {
  const double divisor = degrees_of_freedom("var", self.shape(), dim, unbiased, correction);
  return restored(grad * 2 / divisor, self.shape(), dim) * (self - mean(self, dim, true));
}

/// `numerator / denominator`, but 0 where that is 0, with no infinity in a higher derivative.
Tensor quotient_or_zero(const Tensor& numerator, const Tensor& denominator) {
  const Tensor zero = denominator == 0;
  return masked_fill(numerator / masked_fill(denominator, zero, 1), zero, 0);
}

Tensor norm_of(const Tensor& self, const MaybeScalar& order, const MaybeDims& dim, bool keepdim,
               std::optional<DType> dtype) {
  cpu::require_dtype("norm", self.dtype(), cpu::kInexact);
  const DType chosen = dtype.value_or(self.dtype());
  require(is_complex(chosen) == is_complex(self.dtype()) &&
              promote_types(self.dtype(), chosen) == chosen,
          "norm: dtype={} cannot hold a tensor of {}", name_of(chosen), name_of(self.dtype()));
  const double p = order.value_or(2).to_double();
  const cpu::DimSet dims = reduced_dims("norm", self.shape(), dim);
  require(reduced_count(self.shape(), dims) > 0 || (p >= 0 && !std::isinf(p)),
          "norm: there is no norm of order {} over no elements", p);
  const Tensor input = device::converted(self, cpu::compute_dtype(chosen));
  Tensor result;
  if (p == 2) {
    result = sqrt_(sum_of_squares(input, dims, keepdim));
  } else if (p == 0) {
    result = sum(input != 0, dim, keepdim);
  } else if (p == 1) {
    result = sum(abs(input), dim, keepdim);
  } else if (std::isinf(p)) {
    result = p > 0 ? amax(abs(input), dim, keepdim) : amin(abs(input), dim, keepdim);
  } else {
    result = pow(sum(pow_(abs(input), p), dim, keepdim), 1 / p);
  }
  return device::converted(result, real_dtype(chosen));
}

Tensor norm_gradient(const Tensor& grad, const Tensor& self, const Tensor& result,
                     const MaybeScalar& order, const MaybeDims& dim) {
  const auto spread = [&](const Tensor& t) { return restored(t, self.shape(), dim); };
  const double p = order.value_or(2).to_double();
  if (p == 2) {
    return self * spread(quotient_or_zero(grad, result));
  }
  if (p == 0) {
    return {};
  }
  if (p == 1) {
    return sgn(self) * spread(grad);
  }
  if (std::isinf(p)) {
    return sgn(self) * shared_by_ties(grad, abs(self), result, dim);
  }
  const Tensor ratio = quotient_or_zero(abs(self), spread(result));
  const Tensor zero = ratio == 0;
  return sgn(self) * masked_fill(pow(masked_fill(ratio, zero, 1), p - 1), zero, 0) * spread(grad);
}

const Definitions kDefinitions([] {
  define(
      "var(Tensor self, int[]? dim=None, bool? unbiased=None, bool keepdim=False, *, Scalar? "
      "correction=None)",
      "The variance, with a divisor of the count less `correction`, which is 1 by default.")
      .kernel([](const Tensor& self, const MaybeDims& dim, std::optional<bool> unbiased,
                 bool keepdim, const MaybeScalar& correction) {
        return device::converted(variance("var", self, dim, unbiased, keepdim, correction),
                                 real_dtype(self.dtype()));
      })
      .anywhere()
      .derivative("self: self, dim, unbiased, correction", variance_gradient)
      .formerly("var(Tensor self, bool unbiased)")
      .names(names::reduce);

  define(
      "std(Tensor self, int[]? dim=None, bool? unbiased=None, bool keepdim=False, *, Scalar? "
      "correction=None)",
      "The square root of `var`.")
      .kernel([](const Tensor& self, const MaybeDims& dim, std::optional<bool> unbiased,
                 bool keepdim, const MaybeScalar& correction) {
        return device::converted(sqrt_(variance("std", self, dim, unbiased, keepdim, correction)),
                                 real_dtype(self.dtype()));
      })
      .anywhere()
      .derivative(
          "self: self, result, dim, unbiased, correction",
          [](const Tensor& grad, const Tensor& self, const Tensor& result, const MaybeDims& dim,
             std::optional<bool> unbiased, const MaybeScalar& correction) {
            return variance_gradient(quotient_or_zero(grad, result * 2), self, dim, unbiased,
                                     correction);
          })
      .formerly("std(Tensor self, bool unbiased)")
      .names(names::reduce);

  define(
      "var_mean(Tensor self, int[]? dim=None, bool? unbiased=None, bool keepdim=False, *, Scalar? "
      "correction=None) -> (var, mean)",
      "`var` and `mean` together.")
      .composite([](const Tensor& self, const MaybeDims& dim, std::optional<bool> unbiased,
                    bool keepdim, const MaybeScalar& correction) {
        const Tensor spread = hr::var(self, dim, unbiased, keepdim, correction);
        return std::tuple(spread, mean(self, dim, keepdim));
      })
      .formerly("var_mean(Tensor self, bool unbiased)")
      .names(names::reduce);

  define(
      "std_mean(Tensor self, int[]? dim=None, bool? unbiased=None, bool keepdim=False, *, Scalar? "
      "correction=None) -> (std, mean)",
      "`std` and `mean` together.")
      .composite([](const Tensor& self, const MaybeDims& dim, std::optional<bool> unbiased,
                    bool keepdim, const MaybeScalar& correction) {
        const Tensor spread = hr::std(self, dim, unbiased, keepdim, correction);
        return std::tuple(spread, mean(self, dim, keepdim));
      })
      .formerly("std_mean(Tensor self, bool unbiased)")
      .names(names::reduce);

  define(
      "norm(Tensor self, Scalar? p=2, int[]? dim=None, bool keepdim=False, *, DType? dtype=None)",
      "The p-norm of the elements, taken as a vector.")
      .kernel(norm_of)
      .anywhere()
      .derivative("self: self, result, p, dim", norm_gradient)
      .names(names::reduce)
      .autocast(dispatch::kSingleOnGpu);

  define("norm(Tensor self, str p, int[]? dim=None, bool keepdim=False, *, DType? dtype=None)",
         "The Frobenius or the nuclear norm, for 'fro' or 'nuc'.")
      .composite([](const Tensor& self, const std::string& p, const MaybeDims& dim, bool keepdim,
                    std::optional<DType> dtype) {
        if (p == "nuc") {
          return linalg::norm(self, p, dim, keepdim, dtype);
        }
        require(p == "fro", "norm: p must be a number, 'fro' or 'nuc', not {}", quote(p));
        return norm(self, Scalar(2), dim, keepdim, dtype);
      })
      .names(names::reduce)
      .autocast(dispatch::kSingleOnGpu);

  define("dist(Tensor self, Tensor other, Scalar p=2)", "The p-norm of the difference.")
      .composite([](const Tensor& self, const Tensor& other, const Scalar& p) {
        return norm(self - other, p);
      })
      .autocast(dispatch::kSingleOnGpu);
});

}  // namespace
}  // namespace hr::ops

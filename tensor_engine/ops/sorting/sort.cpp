/// Sorting and order statistics. Each finds indices, and `gather` gives the values their gradient.
#include <cmath>
#include <limits>
#include <stdexcept>

#include "base/text.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/ops/kit.h"
#include "tensor_engine/ops/sorting/orders.h"

namespace hr::ops {
namespace {

using Selected = std::tuple<Tensor, Tensor>;

struct Along {
  std::int64_t dim;
  std::int64_t length;
};

Along along(std::string_view name, const Tensor& self, std::int64_t dim) {
  cpu::require_dtype(name, self.dtype(), cpu::kOrdered);
  dim = wrap_dim(dim, self.dim());
  return {dim, self.dim() == 0 ? 1 : self.size(dim)};
}

Along along_nonempty(std::string_view name, const Tensor& self, std::int64_t dim) {
  const Along line = along(name, self, dim);
  if (line.length == 0) {
    throw std::out_of_range(fmt::format("{}: cannot reduce a dimension of size 0, in the shape {}",
                                        name, to_string(self.shape())));
  }
  return line;
}

Tensor order_of(std::string_view name, const Tensor& self, std::int64_t dim, bool descending) {
  const Along line = along(name, self, dim);
  return device::ranked(self, line.dim, descending, 0, line.length);
}

Selected selected(const Tensor& self, std::int64_t dim, const Tensor& indices,
                  bool keepdim = true) {
  const Tensor values = gather(self, dim, indices);
  if (keepdim || self.dim() == 0) {
    return {values, indices};
  }
  return {squeeze(values, dim), squeeze(indices, dim)};
}

Selected median_along(const Tensor& self, std::int64_t dim, bool keepdim, bool ignore_nan) {
  dim = along_nonempty(ignore_nan ? "nanmedian" : "median", self, dim).dim;
  return selected(self, dim, device::median_indices(self, dim, ignore_nan), keepdim);
}

Tensor overall_median(const Tensor& self, bool ignore_nan) {
  if (self.numel() == 0) {
    return to(full({}, std::numeric_limits<double>::quiet_NaN()), self.dtype());
  }
  return std::get<0>(median_along(reshape(self, -1), 0, false, ignore_nan));
}

/// Elements that equal the median share its gradient.
Tensor median_gradient(const Tensor& grad, const Tensor& self, const Tensor& result) {
  const Tensor ties = (self == result) | (isnan(self) & isnan(result));
  return where(ties, grad / sum(ties), 0);
}

/// The quantiles of the last dimension, in its place.
Tensor quantiles_of_rows(const Tensor& rows, const Tensor& q, const std::string& interpolation,
                         bool ignore_nan) {
  const Tensor sorted = std::get<0>(sort(rows));
  const std::int64_t last = rows.size(-1) - 1;
  const Tensor nans = sum(isnan(rows), -1, true);
  // Ranks past 2^24 need double precision, but PyTorch's rounding decides between neighbours.
  const Tensor fractions = last > (1 << 24) ? to(q, DType::float64) : q;
  const Tensor ranks =
      ignore_nan ? fractions * clamp_min(last - nans, 0) : where(nans > 0, last, fractions * last);
  const auto at = [&](const Tensor& rank) { return gather(sorted, -1, to(rank, DType::int64)); };
  if (interpolation == "lower" || interpolation == "higher" || interpolation == "nearest") {
    return at(interpolation == "lower"    ? floor(ranks)
              : interpolation == "higher" ? ceil(ranks)
                                          : round(ranks));
  }
  const Tensor below = floor(detach(ranks));
  const Operand weight =
      interpolation == "midpoint" ? Operand(0.5) : Operand(to(ranks - below, rows.dtype()));
  return lerp(at(below), at(ceil(ranks)), weight);
}

template <bool kIgnoreNan>
Tensor quantiles(const Tensor& self, const Tensor& q, std::optional<std::int64_t> dim, bool keepdim,
                 const std::string& interpolation) {
  const std::string_view name = kIgnoreNan ? "nanquantile" : "quantile";
  cpu::require_dtype(name, self.dtype(), cpu::kFloats);
  require(self.numel() > 0, "{} needs a tensor with elements", name);
  require(
      q.dim() <= 1 && (q.impl()->is_number ? !is_complex(q.dtype()) : q.dtype() == self.dtype()),
      "{}: q must be a number, or a vector of {}", name, name_of(self.dtype()));
  require(all((q >= 0) & (q <= 1)).item().to_bool(), "{}: q must be from 0 to 1", name);
  require(interpolation == "linear" || interpolation == "lower" || interpolation == "higher" ||
              interpolation == "midpoint" || interpolation == "nearest",
          "{}: interpolation is linear, lower, higher, midpoint or nearest, not {}", name,
          quote(interpolation));
  const std::int64_t axis = wrap_dim(dim.value_or(0), self.dim());
  const Tensor rows = dim && self.dim() > 0 ? movedim(self, axis, -1) : reshape(self, -1);
  const Tensor found = quantiles_of_rows(
      rows, reshape(to(q, q.dim() == 0 ? self.device() : q.device(), self.dtype()), -1),
      interpolation, kIgnoreNan);
  Dims shape = q.shape();
  for (std::int64_t d = 0; d < self.dim(); ++d) {
    const bool reduced = !dim || d == axis;
    if (keepdim || !reduced) {
      shape.push_back(reduced ? 1 : self.size(d));
    }
  }
  return reshape(movedim(found, -1, 0), shape);
}

const Definitions kDefinitions([] {
  define(
      "sort(Tensor self, int dim=-1, bool descending=False, *, bool stable=False) -> (values, "
      "indices)",
      "Sorts along `dim`, always stably. NaN counts as the largest value.")
      .composite([](const Tensor& self, std::int64_t dim, bool descending, bool /*stable*/) {
        return selected(self, dim, order_of("sort", self, dim, descending));
      })
      .names(names::same);

  define("argsort(Tensor self, int dim=-1, bool descending=False, *, bool stable=False)",
         "The indices that `sort` gives.")
      .kernel([](const Tensor& self, std::int64_t dim, bool descending, bool /*stable*/) {
        return order_of("argsort", self, dim, descending);
      })
      .anywhere()
      .constant()
      .names(names::same);

  define("msort(Tensor self)", "The values sorted along the first dimension.")
      .composite([](const Tensor& self) { return std::get<0>(sort(self, 0)); })
      .names(names::same);

  define(
      "topk(Tensor self, int k, int dim=-1, bool largest=True, bool sorted=True) -> (values, "
      "indices)",
      "The `k` largest or smallest elements along `dim`, in order.")
      .composite(
          [](const Tensor& self, std::int64_t k, std::int64_t dim, bool largest, bool /*sorted*/) {
            const Along line = along("topk", self, dim);
            require(k >= 0 && k <= line.length, "topk: k is {}, but there are {} elements", k,
                    line.length);
            return selected(self, dim,
                            device::ranked(self, line.dim, largest, 0, self.dim() == 0 ? 1 : k));
          })
      .names(names::same);

  define("kthvalue(Tensor self, int k, int dim=-1, bool keepdim=False) -> (values, indices)",
         "The `k`th smallest element along `dim`, counted from 1.")
      .composite([](const Tensor& self, std::int64_t k, std::int64_t dim, bool keepdim) {
        const Along line = along_nonempty("kthvalue", self, dim);
        require(k >= 1 && k <= line.length, "kthvalue: k is {}, but there are {} elements", k,
                line.length);
        return selected(self, dim, device::ranked(self, line.dim, false, k - 1, 1), keepdim);
      })
      .names(names::reduce);

  define("median(Tensor self)", "The median, the lower of two. It is NaN if any element is.")
      .kernel([](const Tensor& self) { return overall_median(self, false); })
      .anywhere()
      .derivative("self: self, result", median_gradient)
      .names(names::reduce);

  define("median(Tensor self, int dim, bool keepdim=False) -> (values, indices)",
         "The medians along `dim`, and where they are.")
      .composite([](const Tensor& self, std::int64_t dim, bool keepdim) {
        return median_along(self, dim, keepdim, false);
      })
      .names(names::reduce);

  define("nanmedian(Tensor self)", "The median of the elements that are not NaN.")
      .kernel([](const Tensor& self) { return overall_median(self, true); })
      .anywhere()
      .derivative("self: self, result", median_gradient)
      .names(names::reduce);

  define("nanmedian(Tensor self, int dim, bool keepdim=False) -> (values, indices)",
         "The same along `dim`, and where they are.")
      .composite([](const Tensor& self, std::int64_t dim, bool keepdim) {
        return median_along(self, dim, keepdim, true);
      })
      .names(names::reduce);

  define("mode(Tensor self, int dim=-1, bool keepdim=False) -> (values, indices)",
         "The smallest of the most frequent values along `dim`, and where it last occurs.")
      .composite([](const Tensor& self, std::int64_t dim, bool keepdim) {
        dim = along_nonempty("mode", self, dim).dim;
        return selected(self, dim, device::mode_indices(self, dim), keepdim);
      })
      .names(names::reduce);

  define(
      "quantile(Tensor self, Operand q, int? dim=None, bool keepdim=False, *, str "
      "interpolation='linear')",
      "The quantiles `q`, each from 0 to 1.")
      .composite(quantiles<false>);

  define(
      "nanquantile(Tensor self, Operand q, int? dim=None, bool keepdim=False, *, str "
      "interpolation='linear')",
      "The quantiles of the elements that are not NaN.")
      .composite(quantiles<true>);
});

}  // namespace
}  // namespace hr::ops

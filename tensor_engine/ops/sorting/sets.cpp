/// Distinct values, searches and counts.
#include <cmath>
#include <limits>

#include "base/text.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cpu/reduce/order.h"
#include "tensor_engine/cuda/picks/order.h"
#include "tensor_engine/ops/device.h"
#include "tensor_engine/ops/kit.h"
#include "tensor_engine/ops/sorting/orders.h"

namespace hr::ops {
namespace {

Tensors distinct(const Tensor& self, bool sorts, bool return_inverse, bool return_counts,
                 std::optional<std::int64_t> dim) {
  const std::string_view name = sorts ? "unique" : "unique_consecutive";
  cpu::require_dtype(name, self.dtype(), cpu::kOrdered);
  Tensor items = dim ? movedim(self, *dim, 0) : reshape(self, -1);
  const std::int64_t count = items.size(0);
  require(count == 0 || items.numel() > 0, "{}: the slices of the shape {} have no elements", name,
          to_string(self.shape()));
  const Dims as_rows{count, count == 0 ? 0 : items.numel() / count};
  Tensor order;
  if (sorts) {
    order = items.dim() == 1 ? argsort(items) : device::row_order(reshape(items, as_rows));
    items = index_select(items, 0, order);
  }
  const Tensor rows = reshape(items, as_rows);
  const Tensor is_first = ones(count, {.dtype = DType::boolean});
  copy_(slice(is_first, 0, 1), any(slice(rows, 0, 1) != slice(rows, 0, 0, -1), 1));
  const Tensor firsts = reshape(nonzero(is_first), -1);
  const Tensor values = index_select(items, 0, firsts);
  Tensors results{dim ? contiguous(movedim(values, 0, *dim)) : values};
  if (return_inverse) {
    const Tensor groups = sub_(cumsum(is_first, 0), 1);
    const Tensor inverse = sorts ? scatter_(empty_like(groups), 0, order, groups) : groups;
    results.push_back(dim ? inverse : reshape(inverse, self.shape()));
  }
  if (return_counts) {
    results.push_back(diff(firsts, 1, 0, {}, full({1}, count)));
  }
  return results;
}

Tensor search(std::string_view name, const Tensor& sorted, const Tensor& values, bool out_int32,
              bool right) {
  require(sorted.dim() > 0, "{}: the sorted sequence needs a dimension", name);
  require(sorted.dim() == 1 || (values.dim() == sorted.dim() &&
                                std::equal(sorted.shape().begin(), sorted.shape().end() - 1,
                                           values.shape().begin())),
          "{}: sequences of shape {} and values of shape {} may differ only in the last size", name,
          to_string(sorted.shape()), to_string(values.shape()));
  require(!out_int32 || sorted.size(-1) < std::numeric_limits<std::int32_t>::max(),
          "{}: the sequence is too long for out_int32", name);
  const DType dtype = result_type({&sorted, &values});
  cpu::require_dtype(name, dtype, cpu::kOrdered);
  const Tensor points = device::insertion_points(sorted, values, dtype, right);
  return out_int32 ? device::converted(points, DType::int32) : points;
}

Tensor search_sorted(const Tensor& sorted, const Tensor& values, bool out_int32, bool right,
                     const std::optional<std::string>& side, const Tensor& sorter) {
  if (side) {
    require(side == "right" || (side == "left" && !right),
            "searchsorted: side must be 'right', or 'left' without right=True, not {}",
            quote(*side));
  }
  if (sorter.defined()) {
    require(sorter.dtype() == DType::int64 && sorter.shape() == sorted.shape(),
            "searchsorted: sorter must be int64 and have the shape {}", to_string(sorted.shape()));
  }
  return search("searchsorted", sorter.defined() ? gather(sorted, -1, sorter) : sorted, values,
                out_int32, right || side == "right");
}

Tensor is_among(const Tensor& elements, const Tensor& tests, bool /*assume_unique*/, bool invert) {
  for (const DType dtype : {elements.dtype(), tests.dtype()}) {
    cpu::require_dtype("isin", dtype, cpu::kIntegers | cpu::kReals);
  }
  if (tests.numel() == 0) {
    return full(elements.shape(), invert);
  }
  const DType dtype = result_type({&elements, &tests});
  const Tensor sorted = msort(reshape(device::packed(tests, dtype), -1));
  const Tensor points = device::insertion_points(sorted, elements, dtype, false);
  const Tensor nearest = take(sorted, clamp_max_(points, tests.numel() - 1));
  const Tensor wanted = device::converted(elements, dtype);
  return invert ? nearest != wanted : nearest == wanted;
}

Tensor count_integers(const Tensor& self, const Tensor& weights, std::int64_t minlength) {
  cpu::require_dtype("bincount", self.dtype(), cpu::kIntegers);
  require(self.dim() == 1, "bincount needs a vector, not the shape {}", to_string(self.shape()));
  require(minlength >= 0, "bincount: minlength must not be negative, but is {}", minlength);
  if (self.numel() == 0) {
    return zeros(minlength, {.dtype = DType::int64});
  }
  const std::int64_t largest = max(self).item().to_int();
  require(min(self).item().to_int() >= 0 && largest < std::numeric_limits<std::int64_t>::max(),
          "bincount: the integers must not be negative, nor the largest int64");
  const Tensor bins = device::packed(self, DType::int64);
  const std::int64_t size = std::max(minlength, largest + 1);
  if (!weights.defined()) {
    const Tensor one = ones({1}, {.dtype = DType::int64});
    return scatter_add_(new_zeros(one, size), 0, bins, expand(one, self.shape()));
  }
  require(weights.shape() == self.shape(), "bincount: the weights have the shape {}, not {}",
          to_string(weights.shape()), to_string(self.shape()));
  const Tensor terms =
      weights.dtype() == DType::float32 ? weights : device::converted(weights, DType::float64);
  return scatter_add_(new_zeros(terms, size), 0, bins, terms);
}

Tensor histogram(const Tensor& self, std::int64_t bins, const Scalar& from, const Scalar& until) {
  cpu::require_dtype("histc", self.dtype(), cpu::kIntegers | cpu::kReals);
  require(bins > 0, "histc: bins must be positive, but is {}", bins);
  double low = from.to_double();
  double high = until.to_double();
  if (low == high && self.numel() > 0) {
    low = min(self).item().to_double();
    high = max(self).item().to_double();
  }
  if (low == high) {
    --low;
    ++high;
  }
  require(std::isfinite(low) && std::isfinite(high) && low < high,
          "histc: the range from {} to {} must be finite and ascending", low, high);
  const Tensor counts = zeros(bins, {.dtype = DType::int64});
  const DType work = is_floating(self.dtype()) ? cpu::compute_dtype(self.dtype()) : DType::float64;
  (self.device().is_cpu() ? cpu::tally : cuda::tally)(counts, device::packed(self, work), low,
                                                      high);
  return device::converted(counts, self.dtype());
}

const Definitions kDefinitions([] {
  define(
      "unique(Tensor self, bool sorted=True, bool return_inverse=False, bool return_counts=False, "
      "int? dim=None) -> Tensor[]",
      "The distinct elements or slices in order, then the inverse indices and the counts if asked.")
      .kernel([](const Tensor& self, bool /*sorted*/, bool return_inverse, bool return_counts,
                 std::optional<std::int64_t> dim) {
        return distinct(self, true, return_inverse, return_counts, dim);
      })
      .anywhere()
      .constant();

  define(
      "unique_consecutive(Tensor self, bool return_inverse=False, bool return_counts=False, int? "
      "dim=None) -> Tensor[]",
      "Like `unique`, but it merges only equal neighbours.")
      .kernel([](const Tensor& self, bool return_inverse, bool return_counts,
                 std::optional<std::int64_t> dim) {
        return distinct(self, false, return_inverse, return_counts, dim);
      })
      .anywhere()
      .constant();

  define(
      "searchsorted(Tensor sorted_sequence, Operand input, *, bool out_int32=False, bool "
      "right=False, str? side=None, Tensor? sorter=None)",
      "Where each value would be inserted to keep the last dimension sorted.")
      .kernel(search_sorted)
      .anywhere()
      .constant();

  define("bucketize(Operand input, Tensor boundaries, *, bool out_int32=False, bool right=False)",
         "The number of the bucket that each value falls in.")
      .kernel([](const Tensor& values, const Tensor& boundaries, bool out_int32, bool right) {
        require(boundaries.dim() == 1,
                "bucketize: the boundaries must be a vector, not of shape {}",
                to_string(boundaries.shape()));
        return search("bucketize", boundaries, values, out_int32, right);
      })
      .anywhere()
      .constant();

  define(
      "isin(Operand elements, Operand test_elements, *, bool assume_unique=False, bool "
      "invert=False)",
      "Whether each element is among `test_elements`.")
      .kernel(is_among)
      .anywhere()
      .constant();

  define("bincount(Tensor self, Tensor? weights=None, int minlength=0)",
         "How often each integer from 0 on occurs, or the sum of its weights.")
      .kernel(count_integers)
      .anywhere()
      .derivative("weights: self", [](const Tensor& grad, const Tensor& self) {
        return index_select(grad, 0, to(self, DType::int64));
      });

  define("histc(Tensor self, int bins=100, Scalar min=0, Scalar max=0)",
         "Counts in equal bins from `min` to `max`, or over the data's range if they are equal.")
      .kernel(histogram)
      .anywhere()
      .constant();
});

}  // namespace
}  // namespace hr::ops

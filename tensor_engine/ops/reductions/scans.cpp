/// Running totals and extremes, and the differences and integrals of neighbours.
#include "tensor_engine/cpu/reduce/scan.h"
#include "tensor_engine/cuda/folds/scan.h"
#include "tensor_engine/dispatch/autocast.h"
#include "tensor_engine/ops/reductions/reduced.h"

namespace hr::ops {
namespace {

using cpu::Scan;

Tensor running(Scan kind, const Tensor& self, std::int64_t dim, DType dtype) {
  const Tensor input =
      device::packed(device::converted(self, dtype), cpu::accumulator_dtype(dtype));
  const auto scan = self.device().is_cpu() ? cpu::scan : cuda::scan;
  return device::converted(scan(kind, input, wrap_dim(dim, self.dim())), dtype);
}

/// In place, the result has the tensor's own dtype.
template <Scan kKind>
Tensor running_total(const Tensor& offer, const Tensor& self, std::int64_t dim,
                     std::optional<DType> dtype) {
  const std::string_view name = kKind == Scan::sum ? "cumsum" : "cumprod";
  if (offer.defined() && offer.is_same(self)) {
    require(!dtype || dtype == self.dtype(), "{}_: dtype must be the tensor's own", name);
    dtype = self.dtype();
  }
  return running(kKind, self, dim, total_dtype(name, self, dtype));
}

std::tuple<Tensor, Tensor> running_extreme(const Tensor& self, std::int64_t dim, bool largest) {
  cpu::require_dtype(largest ? "cummax" : "cummin", self.dtype(), cpu::kOrdered);
  const Tensor input = device::packed(self, cpu::comparison_dtype(self.dtype()));
  const auto scan = self.device().is_cpu() ? cpu::scan_extreme : cuda::scan_extreme;
  const auto [values, indices] = scan(input, wrap_dim(dim, self.dim()), largest);
  return {device::converted(values, self.dtype()), indices};
}

Tensor extreme_gradient(const Tensor& grad, std::int64_t dim, const Tensor& indices) {
  return scatter_add(zeros_like(grad), dim, indices, grad);
}

bool is_trivial(const Tensor& grad, std::int64_t dim) {
  return grad.numel() <= 1 || grad.size(dim) == 1;
}

Tensor sum_from_end(const Tensor& grad, std::int64_t dim) {
  return is_trivial(grad, dim) ? grad : flip(cumsum(flip(grad, dim), dim), dim);
}

Tensor without_first(const Tensor& self, std::int64_t dim, std::int64_t count = 1) {
  return slice(self, dim, count);
}

Tensor without_last(const Tensor& self, std::int64_t dim, std::int64_t count = 1) {
  return slice(self, dim, 0, -count);
}

/// Solves `s[k] = terms[k] + links[k] * s[k + 1]` by doubling the reach of each step. It never
/// divides, so zeros are safe at every order. `links` is one shorter than `terms`.
Tensor linked_sum_from_end(Tensor terms, Tensor links, std::int64_t dim) {
  const std::int64_t length = terms.size(dim);
  for (std::int64_t reach = 1; reach < length; reach *= 2) {
    const Tensor head = without_last(terms, dim, reach) + links * without_first(terms, dim, reach);
    terms = cat({head, without_first(terms, dim, length - reach)}, dim);
    links = without_last(links, dim, reach) * without_first(links, dim, reach);
  }
  return terms;
}

Tensor cumprod_gradient(const Tensor& grad, const Tensor& self, const Tensor& result,
                        std::int64_t dim) {
  if (is_trivial(grad, dim)) {
    return grad;
  }
  const Tensor input = conj(to(self, result.dtype()));
  if (all(self).item().to_bool()) {
    return sum_from_end(grad * conj(result), dim) / input;
  }
  const Tensor before = cat({ones_like(narrow(result, dim, 0, 1)), without_last(result, dim)}, dim);
  return conj(before) * linked_sum_from_end(grad, without_first(input, dim), dim);
}

Tensor logcumsumexp_gradient(const Tensor& grad, const Tensor& self, const Tensor& result,
                             std::int64_t dim) {
  if (is_trivial(grad, dim)) {
    return grad;
  }
  const Tensor links = exp(without_last(result, dim) - without_first(result, dim));
  return conj(exp(self - result)) * linked_sum_from_end(grad, conj(links), dim);
}

Tensor differences(const Tensor& self, std::int64_t n, std::int64_t dim, const Tensor& prepend,
                   const Tensor& append) {
  require(self.dim() > 0, "diff needs a tensor with a dimension");
  require(n >= 0, "diff: n must not be negative, but is {}", n);
  dim = wrap_dim(dim, self.dim());
  if (n == 0) {
    return clone(self);
  }
  Tensors parts;
  for (const Tensor* part : {&prepend, &self, &append}) {
    if (part->defined()) {
      require(part->dim() == self.dim(), "diff: cannot join the shapes {} and {}",
              to_string(part->shape()), to_string(self.shape()));
      parts.push_back(*part);
    }
  }
  Tensor result = parts.size() == 1 ? self : cat(parts, dim);
  for (n = std::min(n, std::max<std::int64_t>(result.size(dim), 1)); n > 0; --n) {
    const Tensor later = without_first(result, dim);
    const Tensor earlier = without_last(result, dim);
    result = result.dtype() == DType::boolean ? later ^ earlier : later - earlier;
  }
  return result;
}

/// The sums of neighbours.
Tensor paired(const Tensor& y, std::int64_t dim) {
  require(y.dtype() != DType::boolean, "trapezoid does not support bool");
  return without_last(y, dim) + without_first(y, dim);
}

Tensor trapezoid_at(const Tensor& y, const Tensor& x, std::int64_t dim) {
  const Tensor heights = paired(y, dim);
  require(x.dtype() != DType::boolean, "trapezoid does not support bool");
  dim = wrap_dim(dim, y.dim());
  Dims shape = x.shape();
  if (x.dim() == 1) {
    require(x.size(0) == y.size(dim), "trapezoid: there are {} points for {} values", x.size(0),
            y.size(dim));
    shape = y.shape();
    std::fill(shape.begin(), shape.end(), 1);
    shape[dim] = x.size(0);
  }
  while (shape.size() < y.shape().size()) {
    shape = shape.prepended(1);
  }
  return sum(heights * diff(reshape(x, shape), 1, dim), dim) / 2.0;
}

const Definitions kDefinitions([] {
  define("cumsum[_](Tensor self, int dim, *, DType? dtype=None)", "The running sum along `dim`.")
      .writer(running_total<Scan::sum>)
      .anywhere()
      .derivative("self: dim", sum_from_end)
      .names(names::same)
      .autocast(dispatch::kSingleOnGpu);

  define("cumprod[_](Tensor self, int dim, *, DType? dtype=None)",
         "The running product along `dim`.")
      .writer(running_total<Scan::product>)
      .anywhere()
      .derivative("self: self, result, dim", cumprod_gradient)
      .names(names::same)
      .autocast(dispatch::kSingleOnGpu);

  define("cummax(Tensor self, int dim) -> (values, indices)",
         "The running maximum along `dim`, and where it last occurred.")
      .kernel([](const Tensor& self, std::int64_t dim) { return running_extreme(self, dim, true); })
      .anywhere()
      .derivative("self: dim, indices", extreme_gradient)
      .names(names::same);

  define("cummin(Tensor self, int dim) -> (values, indices)",
         "The running minimum along `dim`, and where it last occurred.")
      .kernel(
          [](const Tensor& self, std::int64_t dim) { return running_extreme(self, dim, false); })
      .anywhere()
      .derivative("self: dim, indices", extreme_gradient)
      .names(names::same);

  define("logcumsumexp(Tensor self, int dim)", "The running `logsumexp` along `dim`.")
      .kernel([](const Tensor& self, std::int64_t dim) {
        cpu::require_dtype("logcumsumexp", self.dtype(), cpu::kInexact);
        return running(Scan::log_sum_exp, self, dim, self.dtype());
      })
      .anywhere()
      .derivative("self: self, result, dim", logcumsumexp_gradient)
      .names(names::same);

  define("diff(Tensor self, int n=1, int dim=-1, Tensor? prepend=None, Tensor? append=None)",
         "The differences of neighbours along `dim`, taken `n` times.")
      .composite(differences);

  define("trapezoid(Tensor y, Tensor x, *, int dim=-1)",
         "The integral of `y` over the points `x`, by the trapezoidal rule.")
      .composite(trapezoid_at)
      .also("trapz");

  define("trapezoid(Tensor y, *, Scalar dx=1, int dim=-1)",
         "The same, for points that are `dx` apart.")
      .composite([](const Tensor& y, const Scalar& dx, std::int64_t dim) {
        // The sum of two narrow integers would wrap.
        const bool widens = is_integral(y.dtype()) && y.dtype() != DType::boolean;
        return sum(paired(widens ? to(y, DType::int64) : y, dim), dim) * (dx.to_double() / 2);
      })
      .also("trapz");
});

}  // namespace
}  // namespace hr::ops

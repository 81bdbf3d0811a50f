/// The largest and smallest elements, and where they are.
#include <stdexcept>

#include "tensor_engine/ops/reductions/reduced.h"

namespace hr::ops {
namespace {

using cpu::Fold;

DType work_dtype(std::string_view name, DType dtype) {
  cpu::require_dtype(name, dtype, cpu::kOrdered);
  return dtype <= DType::uint8 ? dtype : cpu::comparison_dtype(dtype);
}

cpu::DimSet nonempty_dims(std::string_view name, const Tensor& self, const MaybeDims& dim) {
  const cpu::DimSet dims = reduced_dims(name, self.shape(), dim);
  if (self.numel() == 0 && reduced_count(self.shape(), dims) == 0) {
    require(dim && !dim->empty(), "{}: a tensor without elements needs a dim to reduce", name);
    throw std::out_of_range(fmt::format("{}: cannot reduce a dimension of size 0, in the shape {}",
                                        name, to_string(self.shape())));
  }
  return dims;
}

Tensor extreme(std::string_view name, Fold kind, const Tensor& self, const MaybeDims& dim,
               bool keepdim) {
  const cpu::DimSet dims = nonempty_dims(name, self, dim);
  const DType work = work_dtype(name, self.dtype());
  return device::converted(device::fold(kind, self, dims, keepdim, work), self.dtype());
}

std::tuple<Tensor, Tensor> located(std::string_view name, Fold kind, const Tensor& self,
                                   std::int64_t dim, bool keepdim) {
  const cpu::DimSet dims = nonempty_dims(name, self, Dims{dim});
  const DType work = work_dtype(name, self.dtype());
  if (self.device().is_cuda()) {
    const auto [values, indices] = cuda::located(kind, self, dims, keepdim, work);
    return {cuda::converted(values, self.dtype()), indices};
  }
  const Tensor input = cpu::packed(self, work);
  const Tensor values = cpu::fold(kind, input, dims, keepdim, input.dtype());
  return {cpu::converted(values, self.dtype()),
          cpu::locate(input, wrap_dim(dim, self.dim()), values)};
}

Tensor position(std::string_view name, Fold kind, const Tensor& self,
                std::optional<std::int64_t> dim, bool keepdim) {
  if (is_complex(self.dtype())) {
    throw TypeError(fmt::format("{}: complex numbers have no order", name));
  }
  cpu::require_dtype(name, self.dtype(), cpu::kIntegers | cpu::kReals);
  if (dim) {
    return std::get<1>(located(name, kind, self, *dim, keepdim));
  }
  const Tensor index = std::get<1>(located(name, kind, reshape(self, -1), 0, false));
  return keepdim ? reshape(index, cpu::folded_shape(self.shape(), ~cpu::DimSet{0}, true)) : index;
}

Tensor overall_gradient(const Tensor& grad, const Tensor& self, const Tensor& result) {
  return shared_by_ties(grad, self, result, {});
}

Tensor located_gradient(const Tensor& grad, const Dims& shape, std::int64_t dim,
                        const Tensor& indices) {
  if (shape.empty()) {
    return grad;
  }
  const Dims kept = cpu::folded_shape(shape, reduced_dims("backward", shape, Dims{dim}), true);
  return scatter(new_zeros(grad, shape), dim, reshape(indices, kept), reshape(grad, kept));
}

const Definitions kDefinitions([] {
  define("max(Tensor self)", "The largest element.")
      .kernel([](const Tensor& self) { return extreme("max", Fold::max, self, {}, false); })
      .anywhere()
      .derivative("self: self, result", overall_gradient)
      .names(names::reduce);

  define("max(Tensor self, int dim, bool keepdim=False) -> (values, indices)",
         "The largest elements along `dim`, and where each first occurs.")
      .kernel([](const Tensor& self, std::int64_t dim, bool keepdim) {
        return located("max", Fold::max, self, dim, keepdim);
      })
      .anywhere()
      .derivative("self: self.shape, dim, indices", located_gradient)
      .names(names::reduce);

  define("max(Tensor self, Tensor other)", "The same as `maximum`.")
      .composite([](const Tensor& self, const Tensor& other) { return maximum(self, other); })
      .names(names::broadcast);

  define("min(Tensor self)", "The smallest element.")
      .kernel([](const Tensor& self) { return extreme("min", Fold::min, self, {}, false); })
      .anywhere()
      .derivative("self: self, result", overall_gradient)
      .names(names::reduce);

  define("min(Tensor self, int dim, bool keepdim=False) -> (values, indices)",
         "The smallest elements along `dim`, and where each first occurs.")
      .kernel([](const Tensor& self, std::int64_t dim, bool keepdim) {
        return located("min", Fold::min, self, dim, keepdim);
      })
      .anywhere()
      .derivative("self: self.shape, dim, indices", located_gradient)
      .names(names::reduce);

  define("min(Tensor self, Tensor other)", "The same as `minimum`.")
      .composite([](const Tensor& self, const Tensor& other) { return minimum(self, other); })
      .names(names::broadcast);

  define("amax(Tensor self, int[]? dim=None, bool keepdim=False)",
         "The largest elements over `dim`. Ties share the gradient.")
      .kernel([](const Tensor& self, const MaybeDims& dim, bool keepdim) {
        return extreme("amax", Fold::max, self, dim, keepdim);
      })
      .anywhere()
      .derivative("self: self, result, dim", shared_by_ties)
      .names(names::reduce);

  define("amin(Tensor self, int[]? dim=None, bool keepdim=False)",
         "The smallest elements over `dim`. Ties share the gradient.")
      .kernel([](const Tensor& self, const MaybeDims& dim, bool keepdim) {
        return extreme("amin", Fold::min, self, dim, keepdim);
      })
      .anywhere()
      .derivative("self: self, result, dim", shared_by_ties)
      .names(names::reduce);

  define("aminmax(Tensor self, *, int? dim=None, bool keepdim=False) -> (min, max)",
         "`amin` and `amax` together.")
      .composite([](const Tensor& self, std::optional<std::int64_t> dim, bool keepdim) {
        return std::tuple(amin(self, listed(dim), keepdim), amax(self, listed(dim), keepdim));
      })
      .names(names::reduce);

  define("argmax(Tensor self, int? dim=None, bool keepdim=False)",
         "The index of the first largest element.")
      .kernel([](const Tensor& self, std::optional<std::int64_t> dim, bool keepdim) {
        return position("argmax", Fold::max, self, dim, keepdim);
      })
      .anywhere()
      .constant()
      .names(names::reduce);

  define("argmin(Tensor self, int? dim=None, bool keepdim=False)",
         "The index of the first smallest element.")
      .kernel([](const Tensor& self, std::optional<std::int64_t> dim, bool keepdim) {
        return position("argmin", Fold::min, self, dim, keepdim);
      })
      .anywhere()
      .constant()
      .names(names::reduce);
});

}  // namespace
}  // namespace hr::ops

/// Products of matrices and vectors, as in BLAS.
#include "tensor_engine/dispatch/autocast.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/ops/kit.h"
#include "tensor_engine/ops/products/multiply.h"

namespace hr::ops {
namespace {

void check_dtypes(std::string_view name, const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype()) {
    throw Error(fmt::format("{} needs tensors of one dtype, not {} and {}", name,
                            name_of(a.dtype()), name_of(b.dtype())));
  }
  cpu::require_dtype(name, a.dtype(), cpu::kIntegers | cpu::kInexact);
}

[[noreturn]] void refuse_shapes(std::string_view name, const Tensor& a, const Tensor& b) {
  throw Error(fmt::format("{}: the shapes {} and {} cannot be multiplied", name,
                          to_string(a.shape()), to_string(b.shape())));
}

void check_factors(std::string_view name, const Tensor& a, const Tensor& b, std::int64_t a_dims,
                   std::int64_t b_dims) {
  require(a.dim() == a_dims && b.dim() == b_dims,
          "{} needs tensors of {} and {} dimensions, not of {} and {}", name, a_dims, b_dims,
          a.dim(), b.dim());
  if (a.size(-1) != b.size(b_dims == 3 ? 1 : 0) || (a_dims == 3 && a.size(0) != b.size(0))) {
    refuse_shapes(name, a, b);
  }
  check_dtypes(name, a, b);
}

Dims product_shape(const Tensor& a, const Tensor& b) {
  Dims shape = a.shape();
  shape[shape.size() - 1] = b.size(-1);
  return shape;
}

Tensor product(const Tensor& offer, const Tensor& a, const Tensor& b) {
  const DType work = device::operand_dtype(a.dtype());
  const Dims shape = product_shape(a, b);
  const bool takes_offer = offer.defined() && offer.dtype() == a.dtype() && a.dtype() == work &&
                           offer.shape() == shape && offer.is_contiguous() &&
                           overlap(offer, a) == Overlap::none && overlap(offer, b) == Overlap::none;
  const Tensor result = takes_offer ? offer : allocate(shape, work);
  device::gemm(result, device::converted(a, work), device::converted(b, work), 1, 0);
  return device::converted(result, a.dtype());
}

void check_addend(std::string_view name, const Tensor& self, const Dims& shape) {
  if (broadcast_shapes(self.shape(), shape) != shape) {
    throw Error(fmt::format("{}: cannot add the shape {} to a product of shape {}", name,
                            to_string(self.shape()), to_string(shape)));
  }
}

Tensor scaled_sum(std::string_view name, const Tensor& self, const Tensor& a, const Tensor& b,
                  const Scalar& beta, const Scalar& alpha) {
  check_dtypes(name, self, a);
  const Dims shape = product_shape(a, b);
  check_addend(name, self, shape);
  require(
      is_complex(a.dtype()) || (beta.to_complex().imag() == 0 && alpha.to_complex().imag() == 0),
      "{}: beta and alpha must be real for tensors of {}", name, name_of(a.dtype()));
  const DType work = device::operand_dtype(a.dtype());
  const Tensor result = allocate(shape, work);
  if (beta.to_bool()) {
    device::copy(result, self);
  }
  device::gemm(result, device::converted(a, work), device::converted(b, work), alpha, beta);
  return device::converted(result, a.dtype());
}

Tensor scaled(const Tensor& grad, const Scalar& factor) {
  if (factor == Scalar(1)) {
    return grad;
  }
  return factor.to_complex().imag() == 0 ? grad * factor.to_complex().real()
                                         : grad * std::conj(factor.to_complex());
}

Tensor left_gradient(const Tensor& grad, const Tensor& b) {
  return matmul(grad, adjoint(b));
}

Tensor right_gradient(const Tensor& grad, const Tensor& a) {
  return matmul(adjoint(a), grad);
}

Tensor scaled_left_gradient(const Tensor& grad, const Tensor& b, const Scalar& alpha) {
  return scaled(left_gradient(grad, b), alpha);
}

Tensor scaled_right_gradient(const Tensor& grad, const Tensor& a, const Scalar& alpha) {
  return scaled(right_gradient(grad, a), alpha);
}

/// On the CPU a long one is a batch of short ones, which the threads share and which are summed
/// pairwise.
Tensor inner_product(const Tensor& a, const Tensor& b) {
  constexpr std::int64_t kPiece = 4096;
  check_factors("dot", a, b, 1, 1);
  const DType work = cpu::accumulator_dtype(a.dtype());
  const Tensor left = device::converted(a, work);
  const Tensor right = device::converted(b, work);
  if (a.numel() < 8 * kPiece || !a.device().is_cpu()) {
    return device::converted(sum(left * right), a.dtype());
  }
  const std::int64_t whole = a.numel() / kPiece * kPiece;
  const Tensor pieces = bmm(reshape(slice(left, 0, 0, whole), {-1, 1, kPiece}),
                            reshape(slice(right, 0, 0, whole), {-1, kPiece, 1}));
  return device::converted(sum(pieces) + sum(slice(left, 0, whole) * slice(right, 0, whole)),
                           a.dtype());
}

Dims batch_of(const Tensor& matrices) {
  return Dims(std::span(matrices.shape().begin(), matrices.shape().end() - 2));
}

Dims followed_by(Dims dims, std::int64_t rows, std::int64_t columns) {
  dims.push_back(rows);
  dims.push_back(columns);
  return dims;
}

/// Both have two dimensions or more.
Tensor batched_product(const Tensor& a, const Tensor& b) {
  const std::int64_t m = a.size(-2);
  const std::int64_t k = a.size(-1);
  const std::int64_t n = b.size(-1);
  const Dims batch = broadcast_shapes(batch_of(a), batch_of(b));
  const std::int64_t count = element_count(batch);
  // With one matrix on the right, the batch is just more rows.
  const Tensor result = b.dim() == 2
                            ? mm(reshape(a, {count * m, k}), b)
                            : bmm(reshape(expand(a, followed_by(batch, m, k)), {count, m, k}),
                                  reshape(expand(b, followed_by(batch, k, n)), {count, k, n}));
  return reshape(result, followed_by(batch, m, n));
}

Tensor general_product(const Tensor& a, const Tensor& b) {
  if (a.dim() == 0 || b.dim() == 0 || a.size(-1) != b.size(b.dim() == 1 ? 0 : -2)) {
    refuse_shapes("matmul", a, b);
  }
  check_dtypes("matmul", a, b);
  if (a.dim() == b.dim() && (a.dim() < 3 || (a.dim() == 3 && a.size(0) == b.size(0)))) {
    return a.dim() == 1 ? dot(a, b) : a.dim() == 2 ? mm(a, b) : bmm(a, b);
  }
  if (a.dim() == 1) {
    return squeeze(general_product(unsqueeze(a, 0), b), -2);
  }
  return b.dim() == 1 ? squeeze(general_product(a, unsqueeze(b, 1)), -1) : batched_product(a, b);
}

Tensor add_outer(const Tensor& self, const Tensor& a, const Tensor& b, const Scalar& beta,
                 const Scalar& alpha) {
  const DType dtype = promote_types(self.dtype(), promote_types(a.dtype(), b.dtype()));
  for (const Scalar* factor : {&beta, &alpha}) {
    require(can_cast(factor->dtype(), dtype) || (dtype == DType::boolean && factor->is_integral()),
            "addr: beta and alpha must not be {} for tensors of {}", name_of(factor->dtype()),
            name_of(dtype));
  }
  const DType work = cpu::compute_dtype(dtype);
  const auto times = [&](const Tensor& tensor, const Scalar& factor) {
    return factor == Scalar(1) ? tensor : to(tensor * factor, work);
  };
  const Tensor result = times(outer(to(a, work), to(b, work)), alpha);
  check_addend("addr", self, result.shape());
  return to(beta.to_bool() ? result + times(to(self, work), beta) : result, dtype);
}

const Definitions kDefinitions([] {
  define("mm(Tensor self, Tensor mat2)", "The product of two matrices.")
      .writer([](const Tensor& offer, const Tensor& a, const Tensor& b) {
        check_factors("mm", a, b, 2, 2);
        return product(offer, a, b);
      })
      .anywhere()
      .derivative("self: mat2", left_gradient)
      .derivative("mat2: self", right_gradient)
      .names(names::product)
      .autocast(Precision::low);

  define("bmm(Tensor self, Tensor mat2)", "The products of two batches of matrices.")
      .writer([](const Tensor& offer, const Tensor& a, const Tensor& b) {
        check_factors("bmm", a, b, 3, 3);
        return product(offer, a, b);
      })
      .anywhere()
      .derivative("self: mat2", left_gradient)
      .derivative("mat2: self", right_gradient)
      .names(names::product)
      .autocast(Precision::low);

  define("mv(Tensor self, Tensor vec)", "The product of a matrix and a vector.")
      .composite([](const Tensor& a, const Tensor& b) {
        check_factors("mv", a, b, 2, 1);
        // Unlike the product of matrices that it uses, it is left alone by the CPU's autocast.
        const dispatch::Scoped as_given(dispatch::modes().autocast, {});
        return squeeze(mm(a, unsqueeze(b, 1)), 1);
      })
      .names(names::product)
      .autocast(dispatch::kLowOnGpu);

  define("dot(Tensor self, Tensor tensor)", "The inner product of two vectors.")
      .kernel(inner_product)
      .anywhere()
      .derivative("self: tensor",
                  [](const Tensor& grad, const Tensor& b) { return grad * conj(b); })
      .derivative("tensor: self",
                  [](const Tensor& grad, const Tensor& a) { return grad * conj(a); })
      .names(names::product);

  define("vdot(Tensor self, Tensor other)",
         "The inner product of two vectors, the first conjugated.")
      .composite([](const Tensor& a, const Tensor& b) {
        check_factors("vdot", a, b, 1, 1);
        return dot(conj(a), b);
      })
      .names(names::product);

  define("matmul(Tensor self, Tensor other)",
         "The matrix product, with vectors promoted and batches broadcast.")
      .composite(general_product)
      .names(names::product)
      .autocast(Precision::low);

  define("addmm[_](Tensor self, Tensor mat1, Tensor mat2, *, Scalar beta=1, Scalar alpha=1)",
         "`beta * self + alpha * (mat1 @ mat2)`. If `beta` is 0, `self` is not read.")
      .kernel([](const Tensor& self, const Tensor& a, const Tensor& b, const Scalar& beta,
                 const Scalar& alpha) {
        check_factors("addmm", a, b, 2, 2);
        return scaled_sum("addmm", self, a, b, beta, alpha);
      })
      .anywhere()
      .derivative("self: beta", scaled)
      .derivative("mat1: mat2, alpha", scaled_left_gradient)
      .derivative("mat2: mat1, alpha", scaled_right_gradient)
      .formerly("addmm(Scalar beta, Tensor self, Scalar alpha, Tensor mat1, Tensor mat2)")
      .formerly("addmm(Scalar beta, Tensor self, Tensor mat1, Tensor mat2)")
      .names(names::product)
      .autocast(Precision::low);

  define("baddbmm[_](Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1)",
         "`addmm` for each matrix of a batch.")
      .kernel([](const Tensor& self, const Tensor& a, const Tensor& b, const Scalar& beta,
                 const Scalar& alpha) {
        check_factors("baddbmm", a, b, 3, 3);
        return scaled_sum("baddbmm", self, a, b, beta, alpha);
      })
      .anywhere()
      .derivative("self: beta", scaled)
      .derivative("batch1: batch2, alpha", scaled_left_gradient)
      .derivative("batch2: batch1, alpha", scaled_right_gradient)
      .formerly("baddbmm(Scalar beta, Tensor self, Scalar alpha, Tensor batch1, Tensor batch2)")
      .formerly("baddbmm(Scalar beta, Tensor self, Tensor batch1, Tensor batch2)")
      .names(names::product)
      .autocast(Precision::low);

  define("addbmm[_](Tensor self, Tensor batch1, Tensor batch2, *, Scalar beta=1, Scalar alpha=1)",
         "`addmm` with the sum of a batch of products.")
      .composite([](const Tensor& self, const Tensor& a, const Tensor& b, const Scalar& beta,
                    const Scalar& alpha) {
        check_factors("addbmm", a, b, 3, 3);
        return addmm(self, flatten(transpose(a, 0, 1), 1), flatten(b, 0, 1), beta, alpha);
      })
      .formerly("addbmm(Scalar beta, Tensor self, Scalar alpha, Tensor batch1, Tensor batch2)")
      .formerly("addbmm(Scalar beta, Tensor self, Tensor batch1, Tensor batch2)")
      .autocast(Precision::low);

  define("addmv[_](Tensor self, Tensor mat, Tensor vec, *, Scalar beta=1, Scalar alpha=1)",
         "`beta * self + alpha * (mat @ vec)`.")
      .composite([](const Tensor& self, const Tensor& a, const Tensor& b, const Scalar& beta,
                    const Scalar& alpha) {
        check_factors("addmv", a, b, 2, 1);
        // Unlike the product of matrices that it uses, it is left alone by the CPU's autocast.
        const dispatch::Scoped as_given(dispatch::modes().autocast, {});
        check_addend("addmv", self, {a.size(0)});
        return squeeze(addmm(unsqueeze(self, -1), a, unsqueeze(b, 1), beta, alpha), 1);
      })
      .formerly("addmv(Scalar beta, Tensor self, Scalar alpha, Tensor mat, Tensor vec)")
      .formerly("addmv(Scalar beta, Tensor self, Tensor mat, Tensor vec)")
      .names(names::product)
      .autocast(dispatch::kLowOnGpu);

  define("addr[_](Tensor self, Tensor vec1, Tensor vec2, *, Scalar beta=1, Scalar alpha=1)",
         "`beta * self + alpha * outer(vec1, vec2)`.")
      .composite(add_outer)
      .formerly("addr(Scalar beta, Tensor self, Scalar alpha, Tensor vec1, Tensor vec2)")
      .formerly("addr(Scalar beta, Tensor self, Tensor vec1, Tensor vec2)")
      .autocast(dispatch::kLowOnGpu);
});

}  // namespace
}  // namespace hr::ops

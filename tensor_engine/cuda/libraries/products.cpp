#include "tensor_engine/cuda/libraries/products.h"

#include <optional>

#include "tensor_engine/cuda/folds/grids.h"
#include "tensor_engine/cuda/kernels/products.h"
#include "tensor_engine/cuda/libraries/call.h"
#include "tensor_engine/cuda/maps/copy.h"

namespace hr::cuda {
namespace {

using Int = std::int64_t;

Int batch_stride(const Tensor& a) {
  return a.dim() == 3 && a.size(0) > 1 ? a.stride(0) : 0;
}

/// None if cuBLAS cannot read the matrices where they lie.
std::optional<Factor> factor_of(const Tensor& a) {
  for (const Int along : {-1, -2}) {
    const Int across = -3 - along;
    const Int length = a.size(along);
    const Int pitch = a.size(across) > 1 ? a.stride(across) : length;
    if ((length == 1 || a.stride(along) == 1) && pitch >= length && batch_stride(a) >= 0) {
      return Factor{a.raw_data(), along == -2, pitch, batch_stride(a)};
    }
  }
  return std::nullopt;
}

Tensor readable(const Tensor& a) {
  return factor_of(a) ? a : packed(a, a.dtype());
}

/// Zeros like `a`, but with one row or one column.
Tensor zeros_with(const Tensor& a, Int single) {
  Dims shape = a.shape();
  shape.end()[single] = 1;
  Tensor zeros = allocate(shape, a.dtype());
  fill(zeros, 0);
  return zeros;
}

std::array<double, 2> parts_of(const Scalar& number) {
  return {number.to_complex().real(), number.to_complex().imag()};
}

void multiply_integers(const Tensor& c, const Tensor& a, const Tensor& b, const Scalar& alpha,
                       const Scalar& beta) {
  static Kernels kernels("tensor_engine/cuda/kernels/products.h");
  const auto matrices = [](const Tensor& x) {
    return gpu::IntegerMatrices{reinterpret_cast<std::uint64_t*>(x.raw_data()), batch_stride(x),
                                x.stride(-2), x.stride(-1)};
  };
  launch(kernels.get(0, [] { return "multiply_integers"; }), grid_for(c.numel()),
         gpu::IntegerProduct{matrices(a), matrices(b), matrices(c), c.numel(), c.size(-2),
                             c.size(-1), a.size(-1), static_cast<std::uint64_t>(alpha.to_int()),
                             static_cast<std::uint64_t>(beta.to_int())});
}

}  // namespace

void gemm(const Tensor& c, const Tensor& a, const Tensor& b, const Scalar& alpha,
          const Scalar& beta) {
  if (c.numel() == 0) {
    return;
  }
  if (a.size(-1) == 0 || !alpha.to_bool()) {
    // `c` is scaled all the same, and a NaN among the factors stays unread.
    gemm(c, zeros_with(a, -1), zeros_with(b, -2), 1, beta);
    return;
  }
  if (c.dtype() == DType::int64) {
    multiply_integers(c, a, b, alpha, beta);
    return;
  }
  Product product{.factor_dtype = a.dtype(),
                  .dtype = c.dtype(),
                  .batch = c.dim() == 3 ? c.size(0) : 1,
                  .rows = c.size(-2),
                  .columns = c.size(-1),
                  .depth = a.size(-1),
                  .alpha = parts_of(alpha),
                  .beta = parts_of(beta),
                  .tf32 = backends().matmul_tf32,
                  .narrow_sums = a.dtype() == DType::bfloat16 ? backends().bfloat16_sums
                                                              : backends().float16_sums};
  const Tensor left = readable(a);
  const Tensor right = readable(b);
  product.a = factor_of(left).value();
  product.b = factor_of(right).value();
  product.c = factor_of(c).value();
  call_library(&Libraries::multiply, product);
}

}  // namespace hr::cuda

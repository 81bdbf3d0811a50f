#include "tensor_engine/ops/linalg/factorizations.h"

#include <limits>

#include "tensor_engine/cpu/linalg/lapack_abi.h"
#include "tensor_engine/cuda/kernels/pivots.h"
#include "tensor_engine/cuda/launch.h"
#include "tensor_engine/cuda/libraries/call.h"
#include "tensor_engine/ops/device.h"
#include "tensor_engine/ops/linalg/matrices.h"

namespace hr::ops {
namespace {
namespace on_gpu {

using cpu::new_matrices;
using cuda::Libraries;
using Int = std::int64_t;

Int shorter_side(const Tensor& a) {
  return std::min(a.size(-2), a.size(-1));
}

int narrowed(Int size) {
  require(size <= std::numeric_limits<int>::max(),
          "linalg: a size of {} is too large for cuSOLVER's 32-bit integers", size);
  return static_cast<int>(size);
}

Tensor by_columns(const Tensor& a) {
  Tensor result = new_matrices(a.shape(), a.dtype());
  cuda::copy(result, a);
  return result;
}

/// For a tensor that lies by columns without gaps. An empty one has null data.
cuda::Matrices matrices_of(const Tensor& a) {
  return {a.dtype(), a.numel() == 0 ? nullptr : a.raw_data(), narrowed(a.size(-2)),
          narrowed(a.size(-1)), narrowed(element_count(batch_of(a.shape())))};
}

/// Runs a routine on `a`, unless that is empty, and returns its `info`.
template <class Routine, class... Argument>
Tensor run(Routine routine, const Tensor& a, const Argument&... arguments) {
  Tensor info = allocate(batch_of(a.shape()), DType::int32);
  cuda::fill(info, 0);
  if (a.numel() > 0) {
    cuda::call_library(routine, matrices_of(a), arguments..., info.data<std::int32_t>());
  }
  return info;
}

void require_success(std::string_view name, const Tensor& info) {
  cpu::require_success(name, to(info, Device::cpu()));
}

/// An iteration on anything else might never end.
void require_finite(std::string_view name, const Tensor& a) {
  require_success(name, to(where(all(isfinite(a), {-2, -1}), 0, cpu::kNotFinite), DType::int32));
}

TensorPair cholesky(const Tensor& a) {
  const Tensor factor = by_columns(a);
  const Tensor info = run(&Libraries::cholesky, factor);
  // cuSOLVER takes a NaN for a positive pivot, and every later one is then NaN too.
  const Tensor lost = sum(isnan(diagonals(factor)), -1);
  return {tril_(factor),
          where((info == 0) & (lost > 0), to(a.size(-1) + 1 - lost, DType::int32), info)};
}

TensorTriple lu(const Tensor& a) {
  const Tensor factors = by_columns(a);
  const Tensor pivots = allocate(batch_of(a.shape(), {shorter_side(a)}), DType::int32);
  return {factors, pivots, run(&Libraries::lu, factors, pivots.data<std::int32_t>())};
}

Tensor pivoted_rows(std::string_view name, const Tensor& pivots, Int rows) {
  static cuda::Kernels kernels("tensor_engine/cuda/kernels/pivots.h");
  const Tensor given = cuda::packed(pivots, DType::int32);
  Tensor order = allocate(batch_of(pivots.shape(), {rows}, 1), DType::int64);
  if (order.numel() > 0) {
    const Int count = order.numel() / rows;
    cuda::launch(
        kernels.get(0, [] { return "order_rows"; }), cuda::grid_for(count, 32),
        gpu::PivotArguments{
            order.data<Int>(), given.data<std::int32_t>(), count, rows, given.size(-1),
            cuda::alarm(name, "pivots must be from 1 to {1}, not {0}", cuda::Fault::bad_value)});
  }
  return order;
}

Tensor solve_triangular(const Tensor& a, const Tensor& b, bool upper, bool unit_diagonal) {
  const Dims batch = broadcast_shapes(batch_of(a.shape()), batch_of(b.shape()));
  Tensor x = by_columns(expand(b, batch_of(batch, {b.size(-2), b.size(-1)}, 0)));
  if (x.numel() == 0) {
    return x;
  }
  // For one matrix, a batch of right-hand sides is just more columns.
  const bool single = element_count(batch_of(a.shape())) == 1;
  const Tensor each = single ? a : expand(a, batch_of(batch, {a.size(-2), a.size(-1)}, 0));
  // Read by columns, a matrix in rows is its transpose.
  const bool in_rows = each.is_contiguous();
  const Tensor held = in_rows || transposed(each).is_contiguous() ? each : by_columns(each);
  cuda::Matrices sides = matrices_of(x);
  if (single) {
    sides.columns = narrowed(x.numel() / sides.rows);
    sides.count = 1;
  }
  cuda::call_library(&Libraries::solve_triangular, matrices_of(held),
                     cuda::Triangular{upper != in_rows, unit_diagonal, in_rows}, sides);
  return x;
}

// The `info` of these two tells only of arguments that the call has refused already.

TensorPair reflect(std::string_view /*name*/, const Tensor& a) {
  const Tensor reflectors = by_columns(a);
  const Tensor tau = allocate(batch_of(a.shape(), {shorter_side(a)}), a.dtype());
  run(&Libraries::reflect, reflectors, tau.raw_data());
  return {reflectors, tau};
}

Tensor multiply_reflectors(const Tensor& reflectors, const Tensor& tau, Int columns) {
  const Int count = tau.size(-1);
  Tensor q =
      new_matrices(batch_of(reflectors.shape(), {reflectors.size(-2), columns}), tau.dtype());
  cuda::copy(q, identity_like(q));
  if (count > 0) {
    cuda::copy(q.narrow(-1, 0, count), reflectors.narrow(-1, 0, count));
    run(&Libraries::multiply_reflectors, q, static_cast<int>(count), tau.raw_data());
  }
  return q;
}

TensorPair eigh(std::string_view name, const Tensor& a, bool upper, bool vectors) {
  require_finite(name, upper ? triu(a) : tril(a));
  const Tensor work = by_columns(a);
  if (is_complex(a.dtype())) {
    // LAPACK promises not to read these, but cuSOLVER makes no such promise.
    zero_(imag(diagonals(work)));
  }
  const Tensor values = allocate(batch_of(a.shape(), {a.size(-1)}), real_dtype(a.dtype()));
  require_success(name, run(&Libraries::eigh, work, upper, vectors, values.raw_data()));
  return {values, vectors ? work : allocate({0}, a.dtype())};
}

TensorPair eig(std::string_view name, const Tensor& a, bool vectors) {
  require_finite(name, a);
  const DType dtype = complex_dtype(real_dtype(a.dtype()));
  const Tensor values = allocate(batch_of(a.shape(), {a.size(-1)}), dtype);
  const Tensor basis = new_matrices(vectors ? a.shape() : Dims{0, 0}, a.dtype());
  require_success(name,
                  run(&Libraries::eig, by_columns(a), values.raw_data(), matrices_of(basis).data));
  if (basis.numel() == 0 || a.dtype() == dtype) {
    return {values, cuda::converted(basis, dtype)};
  }
  // Of a conjugate pair, the value above the real axis comes first.
  const Tensor side = unsqueeze(imag(values), -2);
  return {values, by_columns(complex(
                      where(side < 0, roll(basis, {1}, {-1}), basis),
                      where(side > 0, roll(basis, {-1}, {-1}), where(side < 0, -basis, 0))))};
}

TensorTriple svd(std::string_view name, const Tensor& a, bool vectors, bool full) {
  const Int m = a.size(-2);
  const Int n = a.size(-1);
  if (m < n) {
    const auto [u, values, vh] = svd(name, transposed(a), vectors, full);
    return {by_columns(transposed(vh)), values, by_columns(transposed(u))};
  }
  require_finite(name, a);
  const auto factor = [&](const Dims& sides) {
    return new_matrices(vectors ? batch_of(a.shape(), sides) : Dims{0, 0}, a.dtype());
  };
  const Tensor values = allocate(batch_of(a.shape(), {n}), real_dtype(a.dtype()));
  const Tensor u = factor({m, full ? m : n});
  const Tensor vh = factor({n, n});
  if (n == 0) {
    cuda::copy(u, identity_like(u));
  }
  require_success(name, run(&Libraries::svd, by_columns(a), values.raw_data(), matrices_of(u),
                            matrices_of(vh)));
  return {u, values, vh};
}

TensorTriple least_squares(std::string_view name, const Tensor& a, const Tensor& b, double rcond) {
  const auto [u, values, vh] = svd(name, a, true, false);
  const Tensor counts = values > narrow(values, -1, 0, std::min<Int>(values.size(-1), 1)) * rcond;
  const Tensor scaled = unsqueeze(where(counts, 1 / values, 0), -1) * matmul(adjoint(u), b);
  return {by_columns(matmul(adjoint(vh), scaled)), sum(counts, -1), values};
}

constexpr Factorizations kRoutines{
    cholesky, lu,  pivoted_rows, solve_triangular, reflect, multiply_reflectors,
    eigh,     eig, svd,          least_squares};

}  // namespace on_gpu

constexpr Factorizations kOnCpu{cpu::cholesky,     cpu::lu,
                                cpu::pivoted_rows, cpu::solve_triangular,
                                cpu::reflect,      cpu::multiply_reflectors,
                                cpu::eigh,         cpu::eig,
                                cpu::svd,          cpu::least_squares};

}  // namespace

const Factorizations& factorizations() {
  return working_device().is_cpu() ? kOnCpu : on_gpu::kRoutines;
}

cpu::Failure first_failure(const Tensor& info) {
  return cpu::first_failure(info.device().is_cpu() ? info : to(info, Device::cpu()));
}

}  // namespace hr::ops

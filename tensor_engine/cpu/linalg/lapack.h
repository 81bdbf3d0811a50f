/// LAPACK on batches of matrices, which are the last two dimensions. The threads share the batch.
///
/// The caller has checked shapes and dtypes, and made an operand's `check_lapack_size`. Arguments
/// have any strides and are not changed. Matrices come back in column-major order. An `info` holds
/// LAPACK's int32 status for each matrix.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>

#include "tensor_engine/core/tensor.h"

namespace hr::cpu {

using TensorPair = std::tuple<Tensor, Tensor>;
using TensorTriple = std::tuple<Tensor, Tensor, Tensor>;

/// `shape` without its last `dropped` sizes, and with `more` in their place.
Dims batch_of(const Dims& shape, const Dims& more = {}, std::size_t dropped = 2);

/// Uninitialised and in column-major order, on the working device.
Tensor new_matrices(const Dims& shape, DType dtype);

/// Throws Error if LAPACK's 32-bit integers cannot count the elements of one of these matrices, or
/// those of a workspace.
void check_lapack_size(std::string_view name, const Dims& shape, double workspace = 0);

/// The first matrix whose status is not zero: "the matrix" or "batch entry 3", and that status.
struct Failure {
  std::string matrix;
  int status = 0;
};
Failure first_failure(const Tensor& info);

/// Throws a LinAlgError that starts with `name` if an iteration failed, or was not started.
void require_success(std::string_view name, const Tensor& info);

/// The lower factor and `info`.
TensorPair cholesky(const Tensor& a);

/// The factors in one matrix, the pivots, and `info`.
TensorTriple lu(const Tensor& a);

/// The order of `rows` rows after the exchanges in `pivots`. Throws if one is out of range.
Tensor pivoted_rows(std::string_view name, const Tensor& pivots, std::int64_t rows);

/// In both the batches broadcast.
Tensor solve_triangular(const Tensor& a, const Tensor& b, bool upper, bool unit_diagonal);
Tensor solve_lu(const Tensor& lu, const Tensor& pivots, const Tensor& b, bool adjoint);

/// R with the reflectors below it, and their scales. And the first `columns` of their product.
TensorPair reflect(std::string_view name, const Tensor& a);
Tensor multiply_reflectors(const Tensor& reflectors, const Tensor& tau, std::int64_t columns);

// These iterate, and throw a LinAlgError that starts with `name` for a matrix that is not finite.
// Vectors that are not asked for are empty.

TensorPair eigh(std::string_view name, const Tensor& a, bool upper, bool vectors);
TensorPair eig(std::string_view name, const Tensor& a, bool vectors);
TensorTriple svd(std::string_view name, const Tensor& a, bool vectors, bool full);

/// The solution, the ranks and the singular values. `a` and `b` have the same batch.
TensorTriple least_squares(std::string_view name, const Tensor& a, const Tensor& b, double rcond);

}  // namespace hr::cpu

/// What the operators of linear algebra share: checks, and small steps on batches of matrices.
#pragma once

#include <string_view>

#include "tensor_engine/api/linalg_operators.h"
#include "tensor_engine/cpu/linalg/error.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/ops/kit.h"
#include "tensor_engine/ops/linalg/factorizations.h"

namespace hr::ops {

using cpu::batch_of;
using cpu::TensorPair;
using cpu::TensorTriple;

/// An operator that needs LAPACK, which has no 16-bit floats.
inline Definition define_lapack(std::string_view schema, std::string_view summary) {
  return define(schema, summary).autocast(Precision::single);
}

inline void check_has_matrices(std::string_view name, const Tensor& a) {
  if (a.dim() < 2) {
    throw Error(fmt::format("{}: expected a matrix or a batch of them, found shape {}", name,
                            to_string(a.shape())));
  }
}

inline void check_has_squares(std::string_view name, const Tensor& a) {
  check_has_matrices(name, a);
  require(a.size(-2) == a.size(-1), "{}: expected square matrices, found {} by {}", name,
          a.size(-2), a.size(-1));
}

/// These two also ask for a dtype and a size that LAPACK takes.
inline void check_matrices(std::string_view name, const Tensor& a) {
  check_has_matrices(name, a);
  cpu::require_dtype(name, a.dtype(), cpu::kFloats | cpu::kComplexes);
  cpu::check_lapack_size(name, a.shape());
}

inline void check_squares(std::string_view name, const Tensor& a) {
  check_has_squares(name, a);
  check_matrices(name, a);
}

/// For `a x = b`, or `x a = b` unless `left`.
inline void check_system(std::string_view name, const Tensor& a, const Tensor& b, bool left) {
  require(a.dtype() == b.dtype(), "{}: A is {}, but B is {}", name, name_of(a.dtype()),
          name_of(b.dtype()));
  check_matrices(name, b);
  const std::int64_t side = left ? -2 : -1;
  if (a.size(side) != b.size(side)) {
    throw Error(fmt::format("{}: A of shape {} and B of shape {} do not fit in {} = B", name,
                            to_string(a.shape()), to_string(b.shape()), left ? "AX" : "XA"));
  }
  broadcast_shapes(batch_of(a.shape()), batch_of(b.shape()));
}

/// Whether `b` holds one vector for each matrix of `a`, and not matrices.
inline bool holds_vectors(const Tensor& a, const Tensor& b) {
  return b.dim() == 1 || b.shape() == batch_of(a.shape(), {}, 1);
}

inline bool needs_gradient(const Tensor& a) {
  return is_grad_enabled() && a.requires_grad();
}

inline Tensor transposed(const Tensor& a) {
  return transpose(a, -2, -1);
}

inline Tensor diagonals(const Tensor& a) {
  return diagonal(a, 0, -2, -1);
}

/// One identity matrix, with the sides, the dtype and the device of those in `a`.
inline Tensor identity_like(const Tensor& a) {
  return eye(a.size(-2), a.size(-1), {a.dtype(), a.device()});
}

/// A number for each matrix, in a shape that broadcasts to the matrices.
inline Tensor per_matrix(const Tensor& numbers) {
  return unsqueeze(unsqueeze(numbers, -1), -1);
}

inline Tensor from_index(const Tensor& a, std::int64_t dim, std::int64_t start) {
  return narrow(a, dim, start, a.size(dim) - start);
}

inline bool is_any(const Tensor& a) {
  return any(a).item().to_bool();
}

/// The singular values, or the eigenvalues of Hermitian matrices, for the operator `name`.
Tensor singular_values(const std::string& name, const Tensor& a);
Tensor hermitian_values(const std::string& name, const Tensor& a, bool upper);

/// The inverses, or a LinAlgError that starts with `name`.
Tensor inverse_of(std::string_view name, const Tensor& a);

/// Throws a LinAlgError that ends in `fault` if a diagonal holds a zero.
void check_diagonal(std::string_view name, const Tensor& triangle, std::string_view fault);

}  // namespace hr::ops

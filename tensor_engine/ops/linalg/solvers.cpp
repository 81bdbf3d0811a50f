/// Triangular systems, Cholesky's and the LU factorisation, and what is solved with them.
#include "tensor_engine/ops/linalg/matrices.h"

namespace hr::ops {
namespace {

Tensor solved_triangular(const Tensor& a, const Tensor& b, bool upper, bool left = true,
                         bool unit = false) {
  return left ? _solve_triangular(a, b, upper, unit)
              : transposed(_solve_triangular(transposed(a), transposed(b), !upper, unit));
}

/// `-u v^H`, summed to the batch of `shape`. One matrix for a whole batch needs one product.
Tensor negated_outer(const Tensor& u, const Tensor& v, const Dims& shape) {
  if (shape.size() > 2 || u.dim() == 2) {
    return -matmul(u, adjoint(v));
  }
  return -mm(t(flatten(transposed(u), 0, -2)), flatten(adjoint(v), 0, -2));
}

TensorPair triangular_gradients(const Tensor& grad, const Tensor& a, const Tensor& x, bool upper,
                                bool unit, const Dims& wanted) {
  const Tensor of_b = _solve_triangular(adjoint(a), grad, !upper, unit);
  if (wanted[0] == 0) {
    return {Tensor(), of_b};
  }
  const Tensor of_a = negated_outer(of_b, x, a.shape());
  return {upper ? triu(of_a, unit ? 1 : 0) : tril(of_a, unit ? -1 : 0), of_b};
}

TensorPair cholesky_of(std::string_view name, const Tensor& a, bool upper, bool check) {
  check_squares(name, a);
  const auto [factor, info] = _cholesky(a, upper);
  if (const auto [matrix, order] = check ? first_failure(info) : cpu::Failure(); order != 0) {
    throw linalg::LinAlgError(fmt::format(
        "{}: {} is not positive-definite: its leading minor of order {} is not positive", name,
        matrix, order));
  }
  return {factor, info};
}

Tensor cholesky_gradient(const Tensor& grad, const Tensor& l, bool upper) {
  if (upper) {
    return cholesky_gradient(adjoint(grad), adjoint(l), false);
  }
  const Tensor lh = adjoint(l);
  const Tensor half = tril(matmul(lh, grad)) * 0.5;
  const Tensor left = solved_triangular(lh, half + adjoint(tril(half, -1)), true);
  return solved_triangular(l, left, false, false);
}

Tensor solved_cholesky(const Tensor& b, const Tensor& factor, bool upper) {
  const Tensor other = adjoint(factor);
  return solved_triangular(upper ? factor : other,
                           solved_triangular(upper ? other : factor, b, false), true);
}

void require_regular(std::string_view name, const Tensor& info) {
  if (const auto [matrix, pivot] = first_failure(info); pivot != 0) {
    throw linalg::LinAlgError(
        fmt::format("{}: {} is singular: pivot {} of its LU factors is zero", name, matrix, pivot));
  }
}

TensorTriple lu_of(std::string_view name, const Tensor& a, bool pivot, bool check) {
  check_matrices(name, a);
  require(pivot, "{}: pivot=False is not supported", name);
  TensorTriple found = _lu(a);
  if (check) {
    require_regular(name, std::get<2>(found));
  }
  return found;
}

/// `P^T b` for the P of `A = P L U`, or with `back`, `P b`.
Tensor permuted(std::string_view name, const Tensor& b, const Tensor& pivots, bool back) {
  const dispatch::Scoped here(working_device(), pivots.device());
  const Tensor order = factorizations().pivoted_rows(name, pivots, b.size(-2));
  const Tensors both = broadcast_tensors({b, unsqueeze(back ? argsort(order) : order, -1)});
  return gather(both[0], -2, both[1]);
}

/// From `P^T dA = L (L^-1 dL + dU U^-1) U`. Rows or columns past the square are a triangular solve.
Tensor lu_gradient(const Tensor& grad, const Tensor& lu, const Tensor& pivots) {
  const std::int64_t k = pivots.size(-1);
  const auto square = [k](const Tensor& a) { return narrow(narrow(a, -2, 0, k), -1, 0, k); };
  const Tensor lh = adjoint(tril(square(lu), -1)) + identity_like(square(lu));
  const Tensor uh = adjoint(triu(square(lu)));
  const bool wide = lu.size(-1) > k;
  const std::int64_t longer = wide ? -1 : -2;
  const Tensor beyond = adjoint(from_index(lu, longer, k));
  const Tensor rest = solved_triangular(wide ? lh : uh, from_index(grad, longer, k), wide, wide);
  const Tensor of_l = wide ? square(grad) - matmul(rest, beyond) : square(grad);
  const Tensor of_u = wide ? square(grad) : square(grad) - matmul(beyond, rest);
  const Tensor middle = tril(matmul(lh, of_l), -1) + triu(matmul(of_u, uh));
  const Tensor first = solved_triangular(uh, solved_triangular(lh, middle, true), false, false);
  return permuted("linalg.lu_factor", cat({first, rest}, longer), pivots, true);
}

Tensor solved_lu(const Tensor& lu, const Tensor& pivots, const Tensor& b, bool left,
                 bool use_adjoint) {
  constexpr std::string_view kName = "linalg.lu_solve";
  check_squares(kName, lu);
  check_system(kName, lu, b, left);
  require(pivots.dtype() == DType::int32 && pivots.shape() == batch_of(lu.shape(), {}, 1),
          "{}: pivots must be int32 of shape {}, not {} of shape {}", kName,
          to_string(batch_of(lu.shape(), {}, 1)), name_of(pivots.dtype()),
          to_string(pivots.shape()));
  if (!left) {
    return adjoint(solved_lu(lu, pivots, adjoint(b), true, !use_adjoint));
  }
  const Tensor factors = use_adjoint ? adjoint(lu) : lu;
  const Tensor start = use_adjoint ? b : permuted(kName, b, pivots, false);
  const Tensor halfway = _solve_triangular(factors, start, false, !use_adjoint);
  const Tensor x = _solve_triangular(factors, halfway, true, use_adjoint);
  return use_adjoint ? permuted(kName, x, pivots, true) : x;
}

TensorPair solution_of(std::string_view name, const Tensor& a, const Tensor& b, bool left,
                       bool check) {
  check_squares(name, a);
  const bool vectors = holds_vectors(a, b);
  require(left || !vectors, "{}: with left=False, B must hold matrices and not vectors", name);
  const Tensor columns = vectors ? unsqueeze(b, -1) : b;
  check_system(name, a, columns, left);
  const auto [lu, pivots, info] = lu_of(name, detach(a), true, check);
  const Tensor x = _solve(a, left ? columns : adjoint(columns), lu, pivots, !left);
  return {vectors ? squeeze(x, -1) : left ? x : adjoint(x), info};
}

TensorPair inverse_and_info(std::string_view name, const Tensor& a, bool check) {
  check_squares(name, a);
  const auto [lu, pivots, info] = lu_of(name, detach(a), true, check);
  return {_solve(a, identity_like(a), lu, pivots, false), info};
}

void define_triangular() {
  define("_solve_triangular(Tensor A, Tensor B, bool upper, bool unit)",
         "`linalg.solve_triangular` from the left, for checked arguments.")
      .kernel([](const Tensor& a, const Tensor& b, bool upper, bool unit) {
        return factorizations().solve_triangular(a, b, upper, unit);
      })
      .anywhere()
      .derivative("A, B: A, result, upper, unit, wanted", triangular_gradients);

  define_lapack(
      "linalg.solve_triangular(Tensor input, Tensor B, *, bool upper, bool left=True, bool "
      "unitriangular=False)",
      "The X of `input @ X = B`, or of `X @ input = B`, reading one triangle of `input`.")
      .composite([](const Tensor& a, const Tensor& b, bool upper, bool left, bool unit) {
        check_squares("linalg.solve_triangular", a);
        check_system("linalg.solve_triangular", a, b, left);
        return solved_triangular(a, b, upper, left, unit);
      });

  define("_cholesky(Tensor A, bool upper) -> (L, info)", "The Cholesky factor of checked matrices.")
      .kernel([](const Tensor& a, bool upper) {
        const auto [factor, info] = factorizations().cholesky(upper ? transposed(a) : a);
        return std::tuple(upper ? transposed(factor) : factor, info);
      })
      .anywhere()
      .derivative("A: L, upper", cholesky_gradient);

  define_lapack("linalg.cholesky(Tensor input, *, bool upper=False)",
                "The triangular L for which `L @ L.mH` is a positive-definite matrix.")
      .composite([](const Tensor& a, bool upper) {
        return std::get<0>(cholesky_of("linalg.cholesky", a, upper, true));
      });

  define_lapack(
      "linalg.cholesky_ex(Tensor input, *, bool upper=False, bool check_errors=False) -> (L, info)",
      "`cholesky`, with the order of the first minor that is not positive in place of an error.")
      .composite([](const Tensor& a, bool upper, bool check) {
        return cholesky_of("linalg.cholesky_ex", a, upper, check);
      });

  define_lapack("cholesky_solve(Tensor self, Tensor input2, bool upper=False)",
                "The X of `A @ X = self`, given the Cholesky factor of A.")
      .composite([](const Tensor& b, const Tensor& factor, bool upper) {
        check_squares("cholesky_solve", factor);
        check_system("cholesky_solve", factor, b, true);
        return solved_cholesky(b, factor, upper);
      });

  define_lapack("cholesky_inverse(Tensor self, bool upper=False)",
                "The inverse of a matrix, given its Cholesky factor.")
      .composite([](const Tensor& factor, bool upper) {
        check_squares("cholesky_inverse", factor);
        check_diagonal("cholesky_inverse", factor, "is singular: its diagonal holds a zero");
        return solved_cholesky(identity_like(factor), factor, upper);
      });
}

void define_lu() {
  define("_lu(Tensor A) -> (LU, pivots, info)", "The LU factors of checked matrices.")
      .kernel([](const Tensor& a) { return factorizations().lu(a); })
      .anywhere()
      .derivative("A: LU, pivots", lu_gradient);

  define_lapack("linalg.lu_factor(Tensor A, *, bool pivot=True) -> (LU, pivots)",
                "L and U in one matrix, and the exchanges of rows, counted from 1.")
      .composite([](const Tensor& a, bool pivot) {
        const auto [lu, pivots, info] = lu_of("linalg.lu_factor", a, pivot, true);
        return std::tuple(lu, pivots);
      });

  define_lapack(
      "linalg.lu_factor_ex(Tensor A, *, bool pivot=True, bool check_errors=False) -> (LU, pivots, "
      "info)",
      "`lu_factor`, with the number of the first zero pivot in place of an error.")
      .composite([](const Tensor& a, bool pivot, bool check) {
        return lu_of("linalg.lu_factor_ex", a, pivot, check);
      });

  define_lapack("linalg.lu(Tensor A, *, bool pivot=True) -> (P, L, U)",
                "A permutation, a lower and an upper triangle whose product is A.")
      .composite([](const Tensor& a, bool pivot) {
        const auto [lu, pivots, info] = lu_of("linalg.lu", a, pivot, false);
        const Tensor lower = narrow(lu, -1, 0, pivots.size(-1));
        return std::tuple(
            permuted("linalg.lu", eye(a.size(-2), {.dtype = a.dtype()}), pivots, true),
            tril(lower, -1) + identity_like(lower), triu(narrow(lu, -2, 0, pivots.size(-1))));
      });

  define_lapack(
      "linalg.lu_solve(Tensor LU, Tensor pivots, Tensor B, *, bool left=True, bool adjoint=False)",
      "`solve`, given the results of `lu_factor`.")
      .composite(solved_lu);
}

void define_solutions() {
  define("_solve(Tensor A, Tensor B, Tensor LU, Tensor pivots, bool adjoint)",
         "The X of `A @ X = B` or `A.mH @ X = B`, given the factors that `_lu` made of A.")
      .kernel([](const Tensor& /*a*/, const Tensor& b, const Tensor& lu, const Tensor& pivots,
                 bool use_adjoint) { return cpu::solve_lu(lu, pivots, b, use_adjoint); })
      .on_gpu([](const Tensor& /*a*/, const Tensor& b, const Tensor& lu, const Tensor& pivots,
                 bool use_adjoint) {
        // In columns, as on the CPU.
        return transposed(contiguous(transposed(solved_lu(lu, pivots, b, true, use_adjoint))));
      })
      .derivative("A, B: A, result, LU, pivots, adjoint, wanted",
                  [](const Tensor& grad, const Tensor& a, const Tensor& x, const Tensor& lu,
                     const Tensor& pivots, bool use_adjoint, const Dims& wanted) {
                    const Tensor of_b = _solve(a, grad, lu, pivots, !use_adjoint);
                    return std::tuple(wanted[0] == 0 ? Tensor()
                                      : use_adjoint  ? negated_outer(x, of_b, a.shape())
                                                     : negated_outer(of_b, x, a.shape()),
                                      of_b);
                  });

  define_lapack("linalg.solve(Tensor A, Tensor B, *, bool left=True)",
                "The X of `A @ X = B`, or of `X @ A = B`.")
      .composite([](const Tensor& a, const Tensor& b, bool left) {
        return std::get<0>(solution_of("linalg.solve", a, b, left, true));
      });

  define_lapack(
      "linalg.solve_ex(Tensor A, Tensor B, *, bool left=True, bool check_errors=False) -> (result, "
      "info)",
      "`solve`, with the number of the first zero pivot in place of an error.")
      .composite([](const Tensor& a, const Tensor& b, bool left, bool check) {
        return solution_of("linalg.solve_ex", a, b, left, check);
      });

  define_lapack("linalg.inv(Tensor A)", "The inverse of a matrix.").composite([](const Tensor& a) {
    return inverse_of("linalg.inv", a);
  });

  define_lapack("linalg.inv_ex(Tensor A, *, bool check_errors=False) -> (inverse, info)",
                "`inv`, with the number of the first zero pivot in place of an error.")
      .composite(
          [](const Tensor& a, bool check) { return inverse_and_info("linalg.inv_ex", a, check); });

  define_lapack("inverse(Tensor self)", "The inverse of a matrix.").composite([](const Tensor& a) {
    return inverse_of("inverse", a);
  });
}

const Definitions kDefinitions([] {
  define_triangular();
  define_lu();
  define_solutions();
});

}  // namespace

Tensor inverse_of(std::string_view name, const Tensor& a) {
  return std::get<0>(inverse_and_info(name, a, true));
}

void check_diagonal(std::string_view name, const Tensor& triangle, std::string_view fault) {
  const Tensor info = contiguous(to(any(diagonals(triangle) == 0, -1), DType::int32));
  if (const auto [matrix, status] = first_failure(info); status != 0) {
    throw linalg::LinAlgError(fmt::format("{}: {} {}", name, matrix, fault));
  }
}

}  // namespace hr::ops

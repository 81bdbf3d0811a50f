/// The QR factorisation, pseudoinverses, ranks and least squares.
#include <cmath>
#include <limits>

#include "base/text.h"
#include "tensor_engine/ops/linalg/matrices.h"

namespace hr::ops {
namespace {

/// Q has `columns` columns, which is -1 for no Q at all.
TensorPair factor_qr(const Tensor& a, std::int64_t columns) {
  const auto [reflectors, tau] = factorizations().reflect("linalg.qr", a);
  return {columns < 0 ? new_empty(a, {0})
                      : factorizations().multiply_reflectors(reflectors, tau, columns),
          triu(narrow(reflectors, -2, 0, std::max(columns, tau.size(-1))))};
}

Tensor qr_gradient(const Tensors& grads, const Tensor& q, const Tensor& r) {
  const std::int64_t k = q.size(-1);
  require(r.size(-1) >= k,
          "linalg.qr: with mode='complete', a matrix with more rows than columns has no gradient");
  // In a wide matrix the columns past the square are Q times those of R.
  const Tensor rest = matmul(q, from_index(grads[1], -1, k));
  const Tensor of_q =
      grads[0] + matmul(matmul(q, from_index(r, -1, k)), adjoint(from_index(grads[1], -1, k)));
  const Tensor rh = adjoint(narrow(r, -1, 0, k));
  const Tensor mixing = matmul(narrow(grads[1], -1, 0, k), rh) - matmul(adjoint(q), of_q);
  const Tensor above = triu(mixing, 1);
  const Tensor mirrored = above + adjoint(above) + diag_embed(real(diagonals(mixing)));
  return cat({linalg::solve_triangular(rh, of_q + matmul(q, mirrored), false, false), rest}, -1);
}

TensorPair checked_qr(const Tensor& a, const std::string& mode) {
  check_matrices("linalg.qr", a);
  const std::int64_t m = a.size(-2);
  const std::int64_t k = std::min(m, a.size(-1));
  if (mode == "r") {
    return {new_empty(a, {0}), std::get<1>(_qr(a, needs_gradient(a) ? k : -1))};
  }
  require(mode == "reduced" || mode == "complete",
          "linalg.qr: mode must be 'reduced', 'complete' or 'r', not {}", quote(mode));
  const std::int64_t columns = mode == "complete" ? m : k;
  cpu::check_lapack_size("linalg.qr", {m, columns});
  return _qr(a, columns);
}

/// The product of reflectors is `I - V T V^H`, where `T = (I + D triu(V^H V, 1))^-1 D` and D has
/// `tau` on its diagonal. So it takes three products and a solve, which have all derivatives.
Tensor reflectors_product(std::string_view name, const Tensor& a, const Tensor& tau) {
  check_matrices(name, a);
  require(a.size(-2) >= a.size(-1), "{}: input has more columns ({}) than rows ({})", name,
          a.size(-1), a.size(-2));
  require(tau.dim() == a.dim() - 1 && batch_of(tau.shape(), {}, 1) == batch_of(a.shape()) &&
              tau.size(-1) <= a.size(-1),
          "{}: tau of shape {} does not fit an input of shape {}", name, to_string(tau.shape()),
          to_string(a.shape()));
  require(tau.dtype() == a.dtype(), "{}: input is {}, but tau is {}", name, name_of(a.dtype()),
          name_of(tau.dtype()));
  const Tensor used = narrow(a, -1, 0, tau.size(-1));
  const Tensor v = tril(used, -1) + identity_like(used);
  const Tensor scaled = unsqueeze(tau, -1) * adjoint(v);
  const Tensor weights =
      _solve_triangular(matmul(scaled, v), narrow(scaled, -1, 0, a.size(-1)), true, true);
  return identity_like(a) - matmul(v, weights);
}

double epsilon_of(const Tensor& a) {
  return real_dtype(a.dtype()) == DType::float32 ? std::numeric_limits<float>::epsilon()
                                                 : std::numeric_limits<double>::epsilon();
}

/// Below this part of the largest singular value, the others are rounding errors.
double default_rtol(const Tensor& a) {
  return epsilon_of(a) * std::max(a.size(-2), a.size(-1));
}

/// Which of the `magnitudes` of `a` count. Either tolerance may be undefined.
Tensor significant(std::string_view name, const Tensor& a, const Tensor& magnitudes,
                   const Tensor& atol, const Tensor& rtol) {
  const auto as_column = [&](const Tensor& given, double otherwise) {
    if (!given.defined()) {
      return full({1}, otherwise, {.dtype = DType::float64});
    }
    require(!is_complex(given.dtype()), "{}: a tolerance must be real, not {}", name,
            name_of(given.dtype()));
    // A number is on the CPU, and may meet a GPU's tensors only while it has no dimensions.
    return unsqueeze(to(to(given, DType::float64), a.device()), -1);
  };
  const Tensor absolute = as_column(atol, 0);
  const Tensor relative = as_column(rtol, default_rtol(a));
  if (magnitudes.size(-1) == 0) {
    return magnitudes > 0;
  }
  const Tensor share = rtol.defined() ? relative : where(absolute > 0, 0, relative);
  return magnitudes > maximum(absolute, share * amax(magnitudes, -1, true));
}

Tensor rank_of(const Tensor& a, const Tensor& atol, const Tensor& rtol, bool hermitian) {
  const std::string name = "linalg.matrix_rank";
  const Tensor values =
      hermitian ? abs(hermitian_values(name, a, false)) : singular_values(name, a);
  return sum(significant(name, a, values, atol, rtol), -1);
}

Tensor pseudoinverse(const Tensor& a, const Tensor& atol, const Tensor& rtol, bool hermitian) {
  constexpr std::string_view kName = "linalg.pinv";
  const auto inverted = [&](const Tensor& values) {
    return unsqueeze(where(significant(kName, a, abs(values), atol, rtol), 1 / values, 0), -2);
  };
  if (hermitian) {
    check_squares(kName, a);
    const auto [values, v] = factorizations().eigh(kName, a, false, true);
    return matmul(v * inverted(values), adjoint(v));
  }
  check_matrices(kName, a);
  const auto [u, s, vh] = factorizations().svd(kName, a, true, false);
  return matmul(adjoint(vh) * inverted(s), adjoint(u));
}

/// Golub and Pereyra's, which holds while the rank stays. No product is a square of the long side.
Tensor pseudoinverse_gradient(const Tensor& grad, const Tensor& a, const Tensor& p) {
  if (a.size(-2) < a.size(-1)) {
    return transposed(pseudoinverse_gradient(transposed(grad), transposed(a), transposed(p)));
  }
  const Tensor ph = adjoint(p);
  const Tensor inner = matmul(grad, ph);
  const Tensor outer = matmul(adjoint(grad), matmul(p, ph));
  const Tensor unseen = adjoint(inner) - matmul(adjoint(inner), matmul(p, a));
  return matmul(ph, unseen - inner) + outer - matmul(a, matmul(p, outer));
}

/// That of `pinv(a) @ b`, in products no larger than the operands.
TensorPair lstsq_gradients(const Tensor& grad, const Tensor& a, const Tensor& b, const Tensor& x,
                           double rcond, const Dims& wanted) {
  const Tensor p = linalg::pinv(a, Operand(), rcond, false);
  const Tensor of_b = matmul(adjoint(p), grad);
  if (wanted[0] == 0) {
    return {Tensor(), of_b};
  }
  const Tensor residual = b - matmul(a, x);
  const Tensor unseen = grad - matmul(p, matmul(a, grad));
  return {matmul(residual, adjoint(matmul(p, of_b))) - matmul(of_b, adjoint(x)) +
              matmul(matmul(adjoint(p), x), adjoint(unseen)),
          of_b};
}

Tensor full_rank_solution(const Tensor& a, const Tensor& b) {
  // LAPACK's gels makes this one exception.
  if (const Tensor blank = per_matrix(all(a == 0, {-2, -1})); a.numel() > 0 && is_any(blank)) {
    return masked_fill(full_rank_solution(where(blank, identity_like(a), a), b), blank, 0);
  }
  const bool wide = a.size(-2) < a.size(-1);
  const auto [q, r] = linalg::qr(wide ? adjoint(a) : a);
  check_diagonal("linalg.lstsq", r, "does not have the full rank that driver='gels' needs");
  return wide ? matmul(q, _solve_triangular(adjoint(r), b, false, false))
              : _solve_triangular(r, matmul(adjoint(q), b), true, false);
}

std::tuple<Tensor, Tensor, Tensor, Tensor> least_squares(const Tensor& a, const Tensor& given,
                                                         std::optional<double> rcond,
                                                         const std::optional<std::string>& chosen) {
  constexpr std::string_view kName = "linalg.lstsq";
  check_matrices(kName, a);
  const std::string driver = chosen.value_or("gelsy");
  const bool with_values = driver == "gelsd" || driver == "gelss";
  require(with_values || driver == "gels" || driver == "gelsy",
          "{}: driver must be 'gels', 'gelsy', 'gelsd' or 'gelss', not {}", kName, quote(driver));
  require(!std::isnan(rcond.value_or(0)), "{}: rcond is NaN", kName);
  const bool vectors = holds_vectors(a, given);
  const Tensor b = vectors ? unsqueeze(given, -1) : given;
  check_system(kName, a, b, true);
  const Dims batch = broadcast_shapes(batch_of(a.shape()), batch_of(b.shape()));
  const auto spread = [&](const Tensor& m) {
    return expand(m, batch_of(batch, {m.size(-2), m.size(-1)}, 0));
  };
  const Tensor none = empty({0}, {.dtype = real_dtype(a.dtype())});
  Tensor x;
  Tensor rank = empty({0}, {.dtype = DType::int64});
  Tensor values;
  if (driver == "gels") {
    x = full_rank_solution(a, b);
  } else {
    // LAPACK would take 0 or 1 to mean its epsilon.
    const double least = real_dtype(a.dtype()) == DType::float32
                             ? std::numeric_limits<float>::min()
                             : std::numeric_limits<double>::min();
    const double cut = rcond.value_or(default_rtol(a));
    std::tie(x, rank, values) =
        _lstsq(spread(a), spread(b), cut < 0 ? epsilon_of(a) : std::clamp(cut, least, 1 - 1e-7));
  }
  const bool with_residuals =
      driver != "gelsy" && a.size(-2) > a.size(-1) && !is_any(rank != a.size(-1));
  return {vectors ? squeeze(x, -1) : x,
          with_residuals ? sum(square(abs(matmul(a, x) - b)), -2) : none, rank,
          with_values ? detach(values) : clone(none)};
}

void define_qr() {
  define("_qr(Tensor A, int columns) -> (Q, R)", "`linalg.qr` for checked matrices.")
      .kernel(factor_qr)
      .anywhere()
      .derivative("A: Q, R", qr_gradient);

  define_lapack("linalg.qr(Tensor A, str mode='reduced') -> (Q, R)",
                "Orthonormal columns and an upper triangle whose product is A.")
      .composite(checked_qr);

  define_lapack("geqrf(Tensor self) -> (a, tau)",
                "The R of `linalg.qr` with Householder reflectors below it, and their scales.")
      .kernel([](const Tensor& a) {
        check_matrices("geqrf", a);
        return factorizations().reflect("geqrf", a);
      })
      .anywhere();

  define_lapack("linalg.householder_product(Tensor input, Tensor tau)",
                "The first columns of the product of the reflectors that `geqrf` gives.")
      .composite([](const Tensor& a, const Tensor& tau) {
        return reflectors_product("linalg.householder_product", a, tau);
      });

  define_lapack("orgqr(Tensor self, Tensor input2)", "The same as `linalg.householder_product`.")
      .composite(
          [](const Tensor& a, const Tensor& tau) { return reflectors_product("orgqr", a, tau); });
}

const Definitions kDefinitions([] {
  define_qr();

  define_lapack(
      "linalg.pinv(Tensor input, *, Operand? atol=None, Operand? rtol=None, bool hermitian=False)",
      "The pseudoinverse, in which singular values within the tolerance count as zero.")
      .kernel(pseudoinverse)
      .anywhere()
      .derivative("input: input, result", pseudoinverse_gradient)
      .constant("atol")
      .constant("rtol");

  define_lapack("linalg.pinv(Tensor input, Operand rcond, bool hermitian=False)",
                "`rcond` is `rtol`.")
      .composite([](const Tensor& a, const Tensor& rcond, bool hermitian) {
        return linalg::pinv(a, Operand(), rcond, hermitian);
      });

  define_lapack("pinverse(Tensor self, float rcond=1e-15)", "The same as `linalg.pinv`.")
      .composite(
          [](const Tensor& a, double rcond) { return linalg::pinv(a, Operand(), rcond, false); });

  define_lapack(
      "linalg.matrix_rank(Tensor input, *, Operand? atol=None, Operand? rtol=None, bool "
      "hermitian=False)",
      "How many singular values are above the tolerance.")
      .composite(rank_of)
      .constant();

  define_lapack("linalg.matrix_rank(Tensor input, Operand tol, bool hermitian=False)",
                "`tol` is `atol`.")
      .composite([](const Tensor& a, const Tensor& tol, bool hermitian) {
        return rank_of(a, tol, number_tensor(0), hermitian);
      })
      .constant();

  define("_lstsq(Tensor A, Tensor B, float rcond) -> (X, rank, values)",
         "`linalg.lstsq` for checked matrices of one batch. The values have no gradient.")
      .kernel([](const Tensor& a, const Tensor& b, double rcond) {
        return factorizations().least_squares("linalg.lstsq", a, b, rcond);
      })
      .anywhere()
      .derivative("A, B: A, B, X, rcond, wanted", lstsq_gradients);

  define_lapack(
      "linalg.lstsq(Tensor input, Tensor b, float? rcond=None, *, str? driver=None) -> (solution, "
      "residuals, rank, singular_values)",
      "The shortest X among those that bring `input @ X` nearest to b.")
      .composite(least_squares);
});

}  // namespace
}  // namespace hr::ops

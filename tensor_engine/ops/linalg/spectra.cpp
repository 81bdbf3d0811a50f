/// Eigenvalues and singular values, with their vectors.
#include "base/text.h"
#include "tensor_engine/ops/linalg/matrices.h"

namespace hr::ops {
namespace {

/// Whether a result went unused, so that its part of the gradient can be left out.
bool is_unused(const Tensor& grad) {
  return !grad.requires_grad() && !is_any(grad);
}

/// Zero over zero is zero: equal values do no harm while the loss ignores their vectors.
Tensor quotient(const Tensor& numerator, const Tensor& denominator) {
  return numerator / where((numerator == 0) & (denominator == 0), 1, denominator);
}

/// `mixing[i, j] / (values[j] - values[i])`, and zero on the diagonal.
Tensor over_gaps(const Tensor& mixing, const Tensor& values) {
  return quotient(masked_fill(mixing, identity_like(mixing) != 0, 0),
                  unsqueeze(values, -2) - unsqueeze(values, -1));
}

Tensor skew_part(const Tensor& a) {
  return (a - adjoint(a)) * 0.5;
}

/// `mixing` is `V^H grad`, whose imaginary diagonal is the loss's slope along each vector's phase.
void check_phase(std::string_view name, const Tensor& mixing) {
  if (!is_complex(mixing.dtype()) || mixing.numel() == 0) {
    return;
  }
  const NoGradGuard unrecorded;
  const Tensor bound = 1e-2 + 1e-4 * amax(abs(mixing), -2);
  require(!is_any(abs(imag(diagonals(mixing))) > bound),
          "{}: complex vectors are found only up to a phase, and the loss depends on it, so it has "
          "no gradient",
          name);
}

Tensor eigh_gradient(const Tensors& grads, const Tensor& values, const Tensor& v) {
  const Tensor vh = adjoint(v);
  if (is_unused(grads[1])) {
    return matmul(v * unsqueeze(grads[0], -2), vh);
  }
  const Tensor mixing = matmul(vh, grads[1]);
  check_phase("linalg.eigh", mixing);
  return matmul(matmul(v, diag_embed(grads[0]) + over_gaps(skew_part(mixing), values)), vh);
}

Tensor eig_gradient(const Tensors& grads, const Tensor& values, const Tensor& v, DType dtype) {
  const Tensor vh = adjoint(v);
  Tensor middle = diag_embed(grads[0]);
  if (!is_unused(grads[1])) {
    const Tensor mixing = matmul(vh, grads[1]);
    check_phase("linalg.eig", mixing);
    // The vectors keep their length, so the gradient along each is taken out.
    const Tensor along = matmul(vh, v) * unsqueeze(real(diagonals(mixing)), -2);
    middle = middle + over_gaps(mixing - along, conj(values));
  }
  const Tensor gradient = linalg::solve(vh, matmul(middle, vh));
  return is_complex(dtype) ? gradient : real(gradient);
}

Tensor svd_gradient(const Tensors& grads, const Tensor& all_u, const Tensor& s,
                    const Tensor& all_vh) {
  // The further vectors of full matrices are arbitrary, and have no derivative.
  const std::int64_t k = s.size(-1);
  const Tensor u = narrow(all_u, -1, 0, k);
  const Tensor vh = narrow(all_vh, -2, 0, k);
  const Tensor of_u = narrow(grads[0], -1, 0, k);
  const Tensor of_vh = narrow(grads[2], -2, 0, k);
  const Tensor by_column = unsqueeze(s, -2);
  const Tensor by_row = unsqueeze(s, -1);
  if (is_unused(of_u) && is_unused(of_vh)) {
    return matmul(u * unsqueeze(grads[1], -2), vh);
  }
  const Tensor left = matmul(adjoint(u), of_u);
  const Tensor right = matmul(vh, adjoint(of_vh));
  check_phase("linalg.svd", left + right);
  // Turning U and V together is resisted by differences of values, and apart by their sums.
  const Tensor middle = diag_embed(grads[1]) + over_gaps(skew_part(left + right), s) +
                        quotient(skew_part(left - right), by_column + by_row);
  if (u.size(-2) > k) {
    return matmul(matmul(u, middle) + quotient(of_u - matmul(u, left), by_column), vh);
  }
  const Tensor inside = matmul(middle, vh);
  return matmul(
      u, vh.size(-1) > k ? inside + quotient(of_vh - matmul(adjoint(right), vh), by_row) : inside);
}

bool reads_upper(std::string_view name, const std::string& half) {
  require(half == "L" || half == "l" || half == "U" || half == "u",
          "{}: UPLO must be 'L' or 'U', not {}", name, quote(half));
  return half == "U" || half == "u";
}

/// On a GPU each of PyTorch's names gets gesvd, which is the most precise of them.
void check_driver(std::string_view name, const Tensor& a,
                  const std::optional<std::string>& driver) {
  if (driver) {
    require(!a.device().is_cpu(), "{}: driver must be None on the CPU", name);
    require(driver == "gesvd" || driver == "gesvdj" || driver == "gesvda",
            "{}: driver must be 'gesvd', 'gesvdj' or 'gesvda', not {}", name, quote(*driver));
  }
}

void define_eigenvalues() {
  define("_eigh(Tensor A, str name, bool upper, bool vectors) -> (values, V)",
         "`linalg.eigh` for checked matrices. The gradient needs the vectors.")
      .kernel([](const Tensor& a, const std::string& name, bool upper, bool vectors) {
        return factorizations().eigh(name, a, upper, vectors);
      })
      .anywhere()
      .derivative("A: values, V", eigh_gradient);

  define_lapack("linalg.eigh(Tensor input, str UPLO='L') -> (eigenvalues, eigenvectors)",
                "The rising eigenvalues of a Hermitian matrix, and its eigenvectors as columns.")
      .composite([](const Tensor& a, const std::string& half) {
        check_squares("linalg.eigh", a);
        return _eigh(a, "linalg.eigh", reads_upper("linalg.eigh", half), true);
      });

  define_lapack("linalg.eigvalsh(Tensor input, str UPLO='L')",
                "The rising eigenvalues of a Hermitian matrix.")
      .composite([](const Tensor& a, const std::string& half) {
        return hermitian_values("linalg.eigvalsh", a, reads_upper("linalg.eigvalsh", half));
      });

  define("_eig(Tensor A, str name, bool vectors) -> (values, V)",
         "`linalg.eig` for checked matrices. The gradient needs the vectors.")
      .kernel([](const Tensor& a, const std::string& name, bool vectors) {
        return factorizations().eig(name, a, vectors);
      })
      .anywhere()
      .derivative("A: values, V, A.dtype", eig_gradient);

  define_lapack("linalg.eig(Tensor input) -> (eigenvalues, eigenvectors)",
                "The complex eigenvalues of a matrix, and its unit eigenvectors as columns.")
      .composite([](const Tensor& a) {
        check_squares("linalg.eig", a);
        return _eig(a, "linalg.eig", true);
      });

  define_lapack("linalg.eigvals(Tensor input)", "The complex eigenvalues of a matrix.")
      .composite([](const Tensor& a) {
        check_squares("linalg.eigvals", a);
        return std::get<0>(_eig(a, "linalg.eigvals", needs_gradient(a)));
      });
}

void define_singular_values() {
  define("_svd(Tensor A, str name, bool vectors, bool full) -> (U, S, Vh)",
         "`linalg.svd` for checked matrices. The gradient needs the vectors.")
      .kernel([](const Tensor& a, const std::string& name, bool vectors, bool full) {
        return factorizations().svd(name, a, vectors, full);
      })
      .anywhere()
      .derivative("A: U, S, Vh", svd_gradient);

  define_lapack("linalg.svd(Tensor A, bool full_matrices=True, *, str? driver=None) -> (U, S, Vh)",
                "The singular value decomposition: A is `U @ diag(S) @ Vh`.")
      .composite([](const Tensor& a, bool full, const std::optional<std::string>& driver) {
        check_matrices("linalg.svd", a);
        check_driver("linalg.svd", a, driver);
        return _svd(a, "linalg.svd", true, full);
      });

  define_lapack("linalg.svdvals(Tensor A, *, str? driver=None)", "The falling singular values.")
      .composite([](const Tensor& a, const std::optional<std::string>& driver) {
        check_driver("linalg.svdvals", a, driver);
        return singular_values("linalg.svdvals", a);
      });

  define_lapack("svd(Tensor self, bool some=True, bool compute_uv=True) -> (U, S, V)",
                "The singular value decomposition: self is `U @ diag(S) @ V.mH`.")
      .composite([](const Tensor& a, bool some, bool vectors) {
        check_matrices("svd", a);
        if (!vectors) {
          const auto blank = [&](std::int64_t n) {
            return new_zeros(a, batch_of(a.shape(), {n, n}));
          };
          return std::tuple(blank(a.size(-2)), singular_values("svd", a), blank(a.size(-1)));
        }
        const auto [u, s, vh] = _svd(a, "svd", true, !some);
        return std::tuple(u, s, adjoint(vh));
      });
}

const Definitions kDefinitions([] {
  define_eigenvalues();
  define_singular_values();
});

}  // namespace

Tensor singular_values(const std::string& name, const Tensor& a) {
  check_matrices(name, a);
  return std::get<1>(_svd(a, name, needs_gradient(a), false));
}

Tensor hermitian_values(const std::string& name, const Tensor& a, bool upper) {
  check_squares(name, a);
  return std::get<0>(_eigh(a, name, upper, needs_gradient(a)));
}

}  // namespace hr::ops

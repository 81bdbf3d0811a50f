/// Determinants and their logarithms.
#include <limits>

#include "tensor_engine/ops/linalg/matrices.h"

namespace hr::ops {
namespace {

/// The determinant of the permutation: 1 or -1.
Tensor parity(const Tensor& pivots) {
  return 1 - sum(pivots != arange(1, pivots.size(-1) + 1), -1) % 2 * 2;
}

Tensor determinant(std::string_view name, const Tensor& a) {
  check_squares(name, a);
  const auto [lu, pivots, info] = _lu(detach(a));
  return _det(a, lu, pivots);
}

TensorPair sign_and_logarithm(std::string_view name, const Tensor& a) {
  check_squares(name, a);
  const auto [lu, pivots, info] = _lu(detach(a));
  return _slogdet(a, lu, pivots);
}

/// `scale` times the conjugate transpose of the inverse.
Tensor scaled_inverse(const Tensor& scale, const Tensor& a, const Tensor& lu,
                      const Tensor& pivots) {
  return per_matrix(scale) * _solve(a, identity_like(a), lu, pivots, true);
}

/// The conjugates of the cofactors, with no division: each singular value becomes the product of
/// the others.
Tensor cofactors(const Tensor& a) {
  const auto [u, s, vh] = linalg::svd(a);
  const Tensor others = prod(where(identity_like(a) != 0, 1, unsqueeze(s, -2)), -1);
  return per_matrix(conj(det(u) * det(vh))) * matmul(u * unsqueeze(others, -2), vh);
}

Tensor determinant_gradient(const Tensor& grad, const Tensor& a, const Tensor& result,
                            const Tensor& lu, const Tensor& pivots) {
  const Tensor singular = per_matrix(result == 0);
  if (!is_any(singular)) {
    return scaled_inverse(grad * conj(result), a, lu, pivots);
  }
  // Each formula gets a harmless matrix in the place of those that are the other's.
  const Tensor steps = arange(1, a.size(-1) + 1, 1, {.device = a.device()});
  const Tensor harmless = to(diag_embed(steps) / a.size(-1), a.dtype());
  const Tensor inverses = std::get<0>(linalg::inv_ex(where(singular, harmless, a)));
  return per_matrix(grad) * where(singular, cofactors(where(singular, a, harmless)),
                                  adjoint(inverses * per_matrix(result)));
}

const Definitions kDefinitions([] {
  define("_det(Tensor A, Tensor LU, Tensor pivots)", "`det`, given the factors of A.")
      .kernel([](const Tensor& /*a*/, const Tensor& lu, const Tensor& pivots) {
        return prod(diagonals(lu), -1) * parity(pivots);
      })
      .anywhere()
      .derivative("A: A, result, LU, pivots", determinant_gradient);

  define("_slogdet(Tensor A, Tensor LU, Tensor pivots) -> (sign, logabsdet)",
         "`slogdet`, given the factors of A.")
      .kernel([](const Tensor& /*a*/, const Tensor& lu, const Tensor& pivots) {
        return std::tuple(prod(sgn(diagonals(lu)), -1) * parity(pivots),
                          sum(log(abs(diagonals(lu))), -1));
      })
      .anywhere()
      .derivative(
          "A: A, sign, LU, pivots", [](const Tensors& grads, const Tensor& a, const Tensor& sign,
                                       const Tensor& lu, const Tensor& pivots) {
            // A sign can only turn, and a real one not at all.
            const Tensor scale =
                is_complex(a.dtype()) ? complex(grads[1], imag(grads[0] * conj(sign))) : grads[1];
            return scaled_inverse(scale, a, lu, pivots);
          });

  define_lapack("linalg.det(Tensor A)", "The determinant.").composite([](const Tensor& a) {
    return determinant("linalg.det", a);
  });

  define_lapack("det(Tensor self)", "The determinant.").composite([](const Tensor& a) {
    return determinant("det", a);
  });

  define_lapack("linalg.slogdet(Tensor A) -> (sign, logabsdet)",
                "The determinant's sign, and the logarithm of its magnitude.")
      .composite([](const Tensor& a) { return sign_and_logarithm("linalg.slogdet", a); });

  define_lapack("slogdet(Tensor self) -> (sign, logabsdet)",
                "The determinant's sign, and the logarithm of its magnitude.")
      .composite([](const Tensor& a) { return sign_and_logarithm("slogdet", a); });

  define_lapack("logdet(Tensor self)", "The determinant's logarithm, or NaN if it is negative.")
      .composite([](const Tensor& a) {
        const auto [sign, logarithm] = sign_and_logarithm("logdet", a);
        return is_complex(a.dtype())
                   ? log(sign) + logarithm
                   : where(sign < 0, std::numeric_limits<double>::quiet_NaN(), logarithm);
      });
});

}  // namespace
}  // namespace hr::ops

/// Linear algebra through the C++ interface, where the sanitizers watch LAPACK's buffers.
#include <doctest/doctest.h>

#include "tensor_engine/api/linalg_operators.h"
#include "tensor_engine/cpu/linalg/error.h"
#include "tensor_engine/engine.h"

namespace hr {
namespace {

bool is_near(const Tensor& a, const Tensor& b) {
  return allclose(a, to(b, a.dtype()), 1e-8, 1e-8);
}

TEST_CASE("the factors of random matrices multiply back to them") {
  manual_seed(3);
  for (const DType dtype : {DType::float64, DType::complex128}) {
    for (const Dims& shape : {Dims{0, 2}, Dims{3, 1, 4}, Dims{2, 5, 5}, Dims{70, 34}}) {
      CAPTURE(to_string(shape));
      const Tensor a = randn(shape, {}, {.dtype = dtype});
      const auto [q, r] = linalg::qr(a, "complete");
      CHECK(is_near(matmul(q, r), a));
      const auto [p, lower, upper] = linalg::lu(a);
      CHECK(is_near(linalg::matmul(p, matmul(lower, upper)), a));
      const auto [u, s, vh] = linalg::svd(a, false);
      CHECK(is_near(matmul(u * unsqueeze(s, -2), vh), a));
      CHECK(is_near(std::get<0>(linalg::lstsq(a, a)), matmul(linalg::pinv(a), a)));

      const Tensor gram = matmul(adjoint(a), a) + eye(a.size(-1));
      const Tensor factor = linalg::cholesky(gram);
      CHECK(is_near(matmul(factor, adjoint(factor)), gram));
      CHECK(is_near(linalg::solve(gram, gram), eye(a.size(-1))));
      const auto [values, vectors] = linalg::eigh(gram);
      CHECK(is_near(vectors * unsqueeze(values, -2), matmul(gram, vectors)));
      const Tensor square = triu(gram, -1) - tril(gram, -1) * 2;
      const auto [roots, basis] = linalg::eig(square);
      CHECK(is_near(basis * unsqueeze(roots, -2), matmul(to(square, basis.dtype()), basis)));
    }
  }
}

TEST_CASE("a singular matrix is named by its place in the batch") {
  CHECK_THROWS_WITH_AS(linalg::inv(stack({eye(2), ones({2, 2})})),
                       "linalg.inv: batch entry 1 is singular: pivot 2 of its LU factors is zero",
                       linalg::LinAlgError);
}

}  // namespace
}  // namespace hr

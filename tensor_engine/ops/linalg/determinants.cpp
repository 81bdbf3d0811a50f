/// Determinants, and powers and chains of matrices.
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
  const Tensor harmless = to(diag_embed(arange(1, a.size(-1) + 1)) / a.size(-1), a.dtype());
  const Tensor inverses = std::get<0>(linalg::inv_ex(where(singular, harmless, a)));
  return per_matrix(grad) * where(singular, cofactors(where(singular, a, harmless)),
                                  adjoint(inverses * per_matrix(result)));
}

Tensor power_of(std::string_view name, const Tensor& a, std::int64_t exponent) {
  check_has_squares(name, a);
  if (exponent == 0) {
    // Through `where`, so that the gradient is zero and not absent.
    return where(scalar_tensor(true, {.dtype = DType::boolean}), identity_like(a), a);
  }
  Tensor square = exponent < 0 ? inverse_of(name, a) : a;
  Tensor result;
  const auto bits = static_cast<std::uint64_t>(exponent);
  for (std::uint64_t rest = exponent < 0 ? 0 - bits : bits; rest > 0; rest /= 2) {
    if (rest % 2 == 1) {
      result = result.defined() ? matmul(result, square) : square;
    }
    square = rest > 1 ? matmul(square, square) : Tensor();
  }
  return exponent == 1 ? clone(result) : result;
}

/// The product of matrices, in the order that needs the fewest multiplications.
class Chain {
 public:
  explicit Chain(Tensors factors)
      : factors_(std::move(factors)), best_(factors_.size() * factors_.size()) {
    for (std::size_t last = 1; last < factors_.size(); ++last) {
      for (std::size_t first = last; first-- > 0;) {
        choose(first, last);
      }
    }
  }

  Tensor product(std::size_t first, std::size_t last) {
    if (first == last) {
      return factors_[first];
    }
    const std::size_t cut = best(first, last).cut;
    const Tensor left = product(first, cut);
    return mm(left, product(cut + 1, last));
  }

 private:
  struct Choice {
    double cost = 0;
    std::size_t cut = 0;
  };

  Choice& best(std::size_t first, std::size_t last) {
    return best_[first * factors_.size() + last];
  }

  void choose(std::size_t first, std::size_t last) {
    const double area = static_cast<double>(factors_[first].size(0)) * factors_[last].size(1);
    for (std::size_t cut = first; cut < last; ++cut) {
      const double cost =
          best(first, cut).cost + best(cut + 1, last).cost + area * factors_[cut].size(1);
      if (cut == first || cost < best(first, last).cost) {
        best(first, last) = {cost, cut};
      }
    }
  }

  Tensors factors_;
  std::vector<Choice> best_;
};

Tensor chained(const Tensors& given) {
  require(given.size() >= 2, "linalg.multi_dot: expected 2 or more tensors, found {}",
          given.size());
  const bool row = given.front().dim() == 1;
  const bool column = given.back().dim() == 1;
  Tensors factors = given;
  factors.front() = row ? unsqueeze(given.front(), 0) : given.front();
  factors.back() = column ? unsqueeze(given.back(), 1) : given.back();
  for (std::size_t i = 0; i < factors.size(); ++i) {
    require(factors[i].dim() == 2, "linalg.multi_dot: tensor {} has shape {}, and is not a matrix",
            i, to_string(given[i].shape()));
    if (i > 0 && factors[i - 1].size(1) != factors[i].size(0)) {
      throw Error(fmt::format("linalg.multi_dot: tensors {} and {} of shapes {} and {} do not fit",
                              i - 1, i, to_string(given[i - 1].shape()),
                              to_string(given[i].shape())));
    }
  }
  Tensor product = Chain(std::move(factors)).product(0, given.size() - 1);
  product = column ? squeeze(product, 1) : product;
  return row ? squeeze(product, 0) : product;
}

void define_determinants() {
  define("_det(Tensor A, Tensor LU, Tensor pivots)", "`det`, given the factors of A.")
      .kernel([](const Tensor& /*a*/, const Tensor& lu, const Tensor& pivots) {
        return prod(diagonals(lu), -1) * parity(pivots);
      })
      .derivative("A: A, result, LU, pivots", determinant_gradient);

  define("_slogdet(Tensor A, Tensor LU, Tensor pivots) -> (sign, logabsdet)",
         "`slogdet`, given the factors of A.")
      .kernel([](const Tensor& /*a*/, const Tensor& lu, const Tensor& pivots) {
        return std::tuple(prod(sgn(diagonals(lu)), -1) * parity(pivots),
                          sum(log(abs(diagonals(lu))), -1));
      })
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
}

const Definitions kDefinitions([] {
  define_determinants();

  define("linalg.matrix_power(Tensor input, int n)", "A matrix to a whole power.")
      .composite(
          [](const Tensor& a, std::int64_t n) { return power_of("linalg.matrix_power", a, n); });

  define("matrix_power(Tensor self, int n)", "A matrix to a whole power.")
      .composite([](const Tensor& a, std::int64_t n) { return power_of("matrix_power", a, n); });

  define("linalg.multi_dot(Tensor[] tensors)", "The product of matrices, in the cheapest order.")
      .composite(chained);

  define("linalg.matmul(Tensor input, Tensor other)", "The same as `matmul`.")
      .composite([](const Tensor& a, const Tensor& b) { return matmul(a, b); });

  define("linalg.cross(Tensor input, Tensor other, *, int dim=-1)",
         "The cross product, along the last dimension by default.")
      .composite(
          [](const Tensor& a, const Tensor& b, std::int64_t dim) { return cross(a, b, dim); });

  define("linalg.vecdot(Tensor x, Tensor y, *, int dim=-1)",
         "The sums of `x.conj() * y` along a dimension.")
      .composite([](const Tensor& x, const Tensor& y, std::int64_t dim) {
        cpu::require_dtype("linalg.vecdot", x.dtype(), cpu::kInexact);
        require(x.dtype() == y.dtype(), "linalg.vecdot: x is {}, but y is {}", name_of(x.dtype()),
                name_of(y.dtype()));
        return sum(conj(x) * y, dim);
      })
      .autocast(Precision::low);
});

}  // namespace
}  // namespace hr::ops

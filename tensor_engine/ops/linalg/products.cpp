/// Powers, exponentials and chains of matrices, and products of vectors.
#include <cmath>
#include <limits>

#include "tensor_engine/ops/linalg/matrices.h"

namespace hr::ops {
namespace {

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

/// Taylor's series of the exponential to `4 * groups` terms, as a polynomial in the fourth power.
Tensor exponential_series(const Tensor& a, int groups) {
  const Tensor square = matmul(a, a);
  const Tensors powers = {identity_like(a), a, square, matmul(square, a)};
  const Tensor fourth = matmul(square, square);
  Tensor total;
  for (int term = 4 * groups - 1; term >= 0; --term) {
    if (total.defined() && term % 4 == 3) {
      total = matmul(total, fourth);
    }
    const Tensor addend = powers[term % 4] / std::tgamma(term + 1);
    total = total.defined() ? total + addend : addend;
  }
  return total;
}

/// Each matrix is halved until its norm is at most 1, and its exponential squared as often.
Tensor exponential_of(std::string_view name, const Tensor& a) {
  check_has_squares(name, a);
  cpu::require_dtype(name, a.dtype(), cpu::kInexact);
  if (a.numel() == 0 || a.size(-1) == 1) {
    return exp(a);
  }
  if (item_size(a.dtype()) == 2) {
    return to(exponential_of(name, to(a, DType::float32)), a.dtype());
  }
  const DType real = real_dtype(a.dtype());
  const Tensor norms = per_matrix(amax(sum(to(abs(detach(a)), DType::float64), -2), -1));
  const Tensor halvings = where(isfinite(norms) & (norms > 1), ceil(log2(norms)), 0);
  const Tensor scale =
      where(isfinite(norms), exp2(-halvings), std::numeric_limits<double>::quiet_NaN());
  // The first term left out, 1/12! or 1/20!, is below the rounding error.
  Tensor result = exponential_series(a * to(scale, real), real == DType::float32 ? 3 : 5);
  const auto most = static_cast<int>(max(halvings).item().to_double());
  for (int done = 0; done < most; ++done) {
    result = where(halvings > done, matmul(result, result), result);
  }
  return result;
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

const Definitions kDefinitions([] {
  define("linalg.matrix_exp(Tensor input)", "The exponential of a matrix.")
      .composite([](const Tensor& a) { return exponential_of("linalg.matrix_exp", a); })
      .autocast(Precision::single);

  define("matrix_exp(Tensor self)", "The exponential of a matrix.")
      .composite([](const Tensor& a) { return exponential_of("matrix_exp", a); })
      .autocast(Precision::single);

  define("linalg.diagonal(Tensor A, *, int offset=0, int dim1=-2, int dim2=-1)",
         "`diagonal`, of the last two dimensions by default.")
      .composite([](const Tensor& a, std::int64_t offset, std::int64_t dim1, std::int64_t dim2) {
        return diagonal(a, offset, dim1, dim2);
      });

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

/// What the distributions' sources share.
#pragma once

#include <fmt/core.h>

#include <limits>
#include <numbers>
#include <stdexcept>

#include "tensor_engine/api/arithmetic.h"
#include "tensor_engine/api/operators.h"
#include "tensor_engine/core/layout.h"
#include "tensor_engine/core/promotion.h"
#include "tensor_engine/dispatch/modes.h"

namespace hr::distributions {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kLogTwoPi = 1.8378770664093454836;

template <class... T>
[[noreturn]] void refuse(fmt::format_string<T...> message, T&&... values) {
  throw std::invalid_argument(fmt::format(message, std::forward<T>(values)...));
}

struct Limits {
  double epsilon;

  /// The smallest normal number.
  double tiny;
};

/// Of a floating dtype.
Limits limits_of(DType dtype);

Dims joined(Dims front, const Dims& back);

/// `shape` without its last `count` sizes, and those alone.
Dims leading(const Dims& shape, std::int64_t count);
Dims trailing(const Dims& shape, std::int64_t count);

/// The parameters in their common floating dtype, and broadcast to one shape too.
std::vector<Tensor> promote_all(std::string_view owner, std::vector<Tensor> parameters);
std::vector<Tensor> broadcast_all(std::string_view owner, std::vector<Tensor> parameters);

/// `weight * term`, but 0 for a weight of 0 and an infinite term, in the gradient too.
Tensor weighted(const Tensor& weight, const Tensor& term);

/// Draws of float64 in `dtype`, kept off 0 and 1, where a density may be infinite.
Tensor inside_unit(const Tensor& shares, DType dtype);

/// The logarithm of the beta function of each row.
Tensor log_beta(const Tensor& concentration);

/// `solve(factor, right)` for a lower triangular `factor`, in any floating dtype.
Tensor solve_lower(const Tensor& factor, const Tensor& right);

/// The squared length of `solve(factor, vector)`, for each vector of a batch that may be larger.
Tensor mahalanobis(const Tensor& factor, const Tensor& vectors);

/// The logarithm of the determinant of a triangular matrix.
Tensor log_volume(const Tensor& factor);

}  // namespace hr::distributions

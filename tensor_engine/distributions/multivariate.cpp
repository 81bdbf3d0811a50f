#include "tensor_engine/distributions/multivariate.h"

#include "tensor_engine/api/distributions_operators.h"
#include "tensor_engine/api/linalg_operators.h"
#include "tensor_engine/distributions/kit.h"

namespace hr::distributions {
namespace {

using Kind = Constraint::Kind;

Tensor transposed(const Tensor& matrices) {
  return transpose(matrices, -2, -1);
}

/// LAPACK has no 16-bit floats.
Tensor cholesky_of(const Tensor& matrices) {
  const DType dtype = matrices.dtype();
  return to(linalg::cholesky(to(matrices, promote_types(dtype, DType::float32))), dtype);
}

Tensor inverse_of_lower(const Tensor& factor) {
  return solve_lower(factor, eye(factor.size(-1), {factor.dtype(), factor.device()}));
}

/// `apply(factor, columns)` for each vector. The vectors that share a matrix become columns of one
/// product, so that the matrix is not copied for each.
Tensor by_columns(const Tensor& factor, const Tensor& vectors,
                  Tensor (*apply)(const Tensor&, const Tensor&)) {
  const Dims batch = broadcast_shapes(leading(factor.shape(), 2), leading(vectors.shape(), 1));
  const std::int64_t rank = std::ssize(batch);
  Dims own;
  Dims shared;
  Dims own_shape;
  for (std::int64_t i = 0; i < rank; ++i) {
    const std::int64_t dim = i - rank + factor.dim() - 2;
    if (dim < 0 || factor.size(dim) == 1) {
      shared.push_back(i);
    } else {
      own.push_back(i);
      own_shape.push_back(batch[i]);
    }
  }
  const std::int64_t size = factor.size(-1);
  const Dims order = joined(joined(own, {rank}), shared);
  const Tensor moved = permute(expand(vectors, joined(batch, {size})), order);
  const std::int64_t count = element_count(trailing(moved.shape(), std::ssize(shared)));
  const Tensor columns = apply(reshape(factor, joined(own_shape, {size, size})),
                               reshape(moved, joined(own_shape, {size, count})));
  Dims back = order;
  for (std::int64_t i = 0; i <= rank; ++i) {
    back[order[i]] = i;
  }
  return permute(reshape(columns, moved.shape()), back);
}

}  // namespace

Tensor log_beta(const Tensor& concentration) {
  return sum(lgamma(concentration), -1) - lgamma(sum(concentration, -1));
}

Tensor solve_lower(const Tensor& factor, const Tensor& right) {
  const DType dtype = promote_types(factor.dtype(), right.dtype());
  const DType work = promote_types(dtype, DType::float32);
  // A batch of the same rank cannot be taken for a batch of vectors.
  const Dims batch = broadcast_shapes(leading(factor.shape(), 2), leading(right.shape(), 2));
  const Tensor columns = expand(to(right, work), joined(batch, trailing(right.shape(), 2)));
  return to(linalg::solve_triangular(to(factor, work), columns, false), dtype);
}

Tensor mahalanobis(const Tensor& factor, const Tensor& vectors) {
  return sum(square(by_columns(factor, vectors, solve_lower)), -1);
}

Tensor log_volume(const Tensor& factor) {
  return sum(log(diagonal(factor, 0, -2, -1)), -1);
}

Dirichlet::Dirichlet(const Tensor& concentration, bool validate_args)
    : Distribution("Dirichlet", promote_all("Dirichlet", {concentration}), validate_args, 1) {
  if (concentration.dim() == 0 || concentration.size(-1) == 0) {
    refuse("Dirichlet: concentration needs a last dimension of categories, but has the shape {}",
           to_string(concentration.shape()));
  }
  check("concentration", this->concentration(), {Kind::greater_than});
}

std::shared_ptr<Distribution> Dirichlet::expand(const Dims& batch_shape) const {
  return expanded(*this, batch_shape);
}

Constraint Dirichlet::support() const {
  return {Kind::simplex};
}

Tensor Dirichlet::mean() const {
  return concentration() / sum(concentration(), -1, true);
}

Tensor Dirichlet::mode() const {
  // If every corner has an infinite density, the first stands for them.
  const Tensor first = arange(event_shape_[0], {.device = options().device}) == 0;
  const Tensor excess =
      clamp(concentration() - 1, 0) + (all(concentration() < 1, -1, true) & first);
  return excess / sum(excess, -1, true);
}

Tensor Dirichlet::variance() const {
  const Tensor total = sum(concentration(), -1, true);
  return mean() * ((total - concentration()) / total) / (total + 1);
}

Tensor Dirichlet::entropy() const {
  const Tensor& a = concentration();
  return log_beta(a) - sum((a - 1) * (digamma(a) - digamma(sum(a, -1, true))), -1);
}

Tensor Dirichlet::draw(const Dims& sample_shape, const MaybeGenerator& generator) const {
  const Tensor rows = hr::expand(concentration(), shape_of(sample_shape));
  return inside_unit(softmax(_dirichlet_logits(rows, generator), -1), rows.dtype());
}

Tensor Dirichlet::log_density(const Tensor& value) const {
  return sum(xlogy(concentration() - 1, value), -1) - log_beta(concentration());
}

MultivariateNormal::MultivariateNormal(const Tensor& loc, const Spread& spread, bool validate_args)
    : Distribution("MultivariateNormal", promote_all("MultivariateNormal", {loc}), validate_args,
                   1),
      given_(spread) {
  const std::array choices{std::pair("covariance_matrix", &given_.covariance_matrix),
                           std::pair("precision_matrix", &given_.precision_matrix),
                           std::pair("scale_tril", &given_.scale_tril)};
  const auto is_given = [](const auto& choice) { return choice.second->defined(); };
  if (std::ranges::count_if(choices, is_given) != 1) {
    refuse("{} needs exactly one of covariance_matrix, precision_matrix and scale_tril", name());
  }
  const auto chosen = *std::ranges::find_if(choices, is_given);
  Tensor& matrices = *chosen.second;
  if (loc.dim() == 0 || trailing(matrices.shape(), 2) != Dims{loc.size(-1), loc.size(-1)}) {
    refuse("{}: loc and {} must end in the shapes [n] and [n, n], but have {} and {}", name(),
           chosen.first, to_string(loc.shape()), to_string(matrices.shape()));
  }
  const std::vector<Tensor> promoted = promote_all(name(), {loc, matrices});
  // A view of its own keeps its shape, whatever the caller does to the tensor.
  matrices = hr::expand(promoted[1], matrices.shape());
  batch_shape_ = broadcast_shapes(batch_shape_, leading(matrices.shape(), 2));
  parameters_[0] = hr::expand(promoted[0], shape_of({}));
  check("loc", promoted[0], {Kind::real});
  check(chosen.first, matrices,
        {given_.scale_tril.defined() ? Kind::lower_cholesky : Kind::positive_definite});
  if (given_.precision_matrix.defined()) {
    // In reverse order the factor is upper triangular, and so its inverse transpose is lower.
    const Tensor upper = flip(cholesky_of(flip(matrices, {-2, -1})), {-2, -1});
    factor_ = inverse_of_lower(transposed(upper));
  } else {
    factor_ = given_.scale_tril.defined() ? matrices : cholesky_of(matrices);
  }
}

Tensor MultivariateNormal::for_batch(const Tensor& matrices) const {
  return hr::expand(matrices, joined(shape_of({}), event_shape_));
}

Tensor MultivariateNormal::covariance_matrix() const {
  const Tensor& given = given_.covariance_matrix;
  return for_batch(given.defined() ? given : matmul(factor_, transposed(factor_)));
}

Tensor MultivariateNormal::precision_matrix() const {
  if (given_.precision_matrix.defined()) {
    return for_batch(given_.precision_matrix);
  }
  const Tensor inverse = inverse_of_lower(factor_);
  return for_batch(matmul(transposed(inverse), inverse));
}

Tensor MultivariateNormal::scale_tril() const {
  return for_batch(factor_);
}

std::shared_ptr<Distribution> MultivariateNormal::expand(const Dims& batch_shape) const {
  return expanded(*this, batch_shape);
}

Constraint MultivariateNormal::support() const {
  return {Kind::real_vector};
}

Tensor MultivariateNormal::mean() const {
  return loc();
}

Tensor MultivariateNormal::mode() const {
  return loc();
}

Tensor MultivariateNormal::variance() const {
  return hr::expand(sum(square(factor_), -1), shape_of({}));
}

Tensor MultivariateNormal::entropy() const {
  const auto size = static_cast<double>(event_shape_[0]);
  return hr::expand(log_volume(factor_) + size * (1 + kLogTwoPi) / 2, batch_shape_);
}

Tensor MultivariateNormal::draw(const Dims& sample_shape, const MaybeGenerator& generator) const {
  const Tensor noise = randn(shape_of(sample_shape), generator, options());
  return contiguous(loc() + by_columns(factor_, noise, matmul));
}

Tensor MultivariateNormal::log_density(const Tensor& value) const {
  const auto size = static_cast<double>(event_shape_[0]);
  return mahalanobis(factor_, value - loc()) * -0.5 - (log_volume(factor_) + size * kLogTwoPi / 2);
}

}  // namespace hr::distributions

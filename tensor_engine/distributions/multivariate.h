/// Continuous distributions of vectors.
#pragma once

#include "tensor_engine/distributions/distribution.h"

namespace hr::distributions {

/// Shares that add up to 1. None that is drawn is 0 or 1.
class Dirichlet : public Distribution {
 public:
  explicit Dirichlet(const Tensor& concentration, bool validate_args = true);

  const Tensor& concentration() const { return parameters_[0]; }

  std::shared_ptr<Distribution> expand(const Dims& batch_shape) const override;
  Constraint support() const override;
  Tensor mean() const override;
  Tensor mode() const override;
  Tensor variance() const override;
  Tensor entropy() const override;

 private:
  Tensor draw(const Dims& sample_shape, const MaybeGenerator& generator) const override;
  Tensor log_density(const Tensor& value) const override;
};

/// Exactly one of the three is given. `scale_tril` is the Cholesky factor of the covariance.
struct Spread {
  Tensor covariance_matrix;
  Tensor precision_matrix;
  Tensor scale_tril;
};

/// `MultivariateNormal(loc, {.covariance_matrix = c})`. The batches of the two broadcast.
class MultivariateNormal : public Distribution {
 public:
  MultivariateNormal(const Tensor& loc, const Spread& spread, bool validate_args = true);

  const Tensor& loc() const { return parameters_[0]; }
  Tensor covariance_matrix() const;
  Tensor precision_matrix() const;
  Tensor scale_tril() const;

  /// `scale_tril` before it is broadcast to the batch.
  const Tensor& factor() const { return factor_; }

  std::shared_ptr<Distribution> expand(const Dims& batch_shape) const override;
  Constraint support() const override;
  Tensor mean() const override;
  Tensor mode() const override;
  Tensor variance() const override;
  Tensor entropy() const override;

 private:
  Tensor draw(const Dims& sample_shape, const MaybeGenerator& generator) const override;
  Tensor log_density(const Tensor& value) const override;
  Tensor for_batch(const Tensor& matrices) const;

  Spread given_;
  Tensor factor_;
};

}  // namespace hr::distributions

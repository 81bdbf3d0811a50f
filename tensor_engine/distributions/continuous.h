/// Continuous distributions of single numbers. Their parameters broadcast together.
#pragma once

#include "tensor_engine/distributions/distribution.h"

namespace hr::distributions {

/// `scale` is the standard deviation.
class Normal : public Distribution {
 public:
  Normal(const Operand& loc, const Operand& scale, bool validate_args = true);

  const Tensor& loc() const { return parameters_[0]; }
  const Tensor& scale() const { return parameters_[1]; }

  std::shared_ptr<Distribution> expand(const Dims& batch_shape) const override;
  Constraint support() const override;
  Tensor mean() const override;
  Tensor mode() const override;
  Tensor variance() const override;
  Tensor entropy() const override;
  Tensor stddev() const override;
  Tensor icdf(const Tensor& value) const override;

 private:
  Tensor draw(const Dims& sample_shape, const MaybeGenerator& generator) const override;
  Tensor log_density(const Tensor& value) const override;
  Tensor cumulative(const Tensor& value) const override;
};

/// On [low, high).
class Uniform : public Distribution {
 public:
  Uniform(const Operand& low, const Operand& high, bool validate_args = true);

  const Tensor& low() const { return parameters_[0]; }
  const Tensor& high() const { return parameters_[1]; }

  std::shared_ptr<Distribution> expand(const Dims& batch_shape) const override;
  Constraint support() const override;
  Tensor mean() const override;
  Tensor mode() const override;
  Tensor variance() const override;
  Tensor entropy() const override;
  Tensor stddev() const override;
  Tensor icdf(const Tensor& value) const override;

 private:
  Tensor draw(const Dims& sample_shape, const MaybeGenerator& generator) const override;
  Tensor log_density(const Tensor& value) const override;
  Tensor cumulative(const Tensor& value) const override;
};

/// Its mean is `1 / rate`.
class Exponential : public Distribution {
 public:
  explicit Exponential(const Operand& rate, bool validate_args = true);

  const Tensor& rate() const { return parameters_[0]; }

  std::shared_ptr<Distribution> expand(const Dims& batch_shape) const override;
  Constraint support() const override;
  Tensor mean() const override;
  Tensor mode() const override;
  Tensor variance() const override;
  Tensor entropy() const override;
  Tensor stddev() const override;
  Tensor icdf(const Tensor& value) const override;

 private:
  Tensor draw(const Dims& sample_shape, const MaybeGenerator& generator) const override;
  Tensor log_density(const Tensor& value) const override;
  Tensor cumulative(const Tensor& value) const override;
};

/// Its mean is `concentration / rate`. No draw is below the dtype's smallest normal number.
class Gamma : public Distribution {
 public:
  Gamma(const Operand& concentration, const Operand& rate, bool validate_args = true);

  const Tensor& concentration() const { return parameters_[0]; }
  const Tensor& rate() const { return parameters_[1]; }

  std::shared_ptr<Distribution> expand(const Dims& batch_shape) const override;
  Constraint support() const override;
  Tensor mean() const override;
  Tensor mode() const override;
  Tensor variance() const override;
  Tensor entropy() const override;

 private:
  Tensor draw(const Dims& sample_shape, const MaybeGenerator& generator) const override;
  Tensor log_density(const Tensor& value) const override;
  Tensor cumulative(const Tensor& value) const override;
};

/// Its mean is `concentration1 / (concentration1 + concentration0)`. No draw is 0 or 1.
class Beta : public Distribution {
 public:
  Beta(const Operand& concentration1, const Operand& concentration0, bool validate_args = true);

  const Tensor& concentration1() const { return parameters_[0]; }
  const Tensor& concentration0() const { return parameters_[1]; }

  /// The two along a new last dimension, as a Dirichlet distribution has them.
  Tensor concentration() const;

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

}  // namespace hr::distributions

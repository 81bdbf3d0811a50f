/// Distributions of counts and choices: `Categorical({.logits = scores})`.
#pragma once

#include "tensor_engine/distributions/distribution.h"

namespace hr::distributions {

/// Exactly one of the two is given.
struct Chances {
  Tensor probs;
  Tensor logits;
};

/// Keeps its chances in the form that it was given, and works out the other on demand.
class Discrete : public Distribution {
 public:
  Tensor probs() const;

  /// If they come from `probs`, those are first kept the dtype's epsilon away from 0 and 1.
  Tensor logits() const;
  bool has_rsample() const override { return false; }

 protected:
  /// With `rows`, the last dimension counts categories, and the chances are normalised along it.
  Discrete(std::string_view name, const Chances& chances, bool rows, bool validate_args);

  /// The integers below `count`, as `enumerate_support` gives them.
  Tensor enumerated(std::int64_t count, DType dtype, bool expanded) const;
  std::int64_t categories() const { return parameters_[0].size(-1); }

 private:
  bool rows_;
  bool has_logits_;
};

/// 1 with the chance given, and otherwise 0.
class Bernoulli : public Discrete {
 public:
  explicit Bernoulli(const Chances& chances, bool validate_args = true);

  std::shared_ptr<Distribution> expand(const Dims& batch_shape) const override;
  Constraint support() const override;
  Tensor mean() const override;
  Tensor mode() const override;
  Tensor variance() const override;
  Tensor entropy() const override;
  Tensor enumerate_support(bool expanded = true) const override;

 private:
  Tensor draw(const Dims& sample_shape, const MaybeGenerator& generator) const override;
  Tensor log_density(const Tensor& value) const override;
};

/// An index, as int64. It has no mean or variance, and gives NaN for them.
class Categorical : public Discrete {
 public:
  explicit Categorical(const Chances& chances, bool validate_args = true);

  std::shared_ptr<Distribution> expand(const Dims& batch_shape) const override;
  Constraint support() const override;
  Tensor mean() const override;
  Tensor mode() const override;
  Tensor variance() const override;
  Tensor entropy() const override;
  Tensor enumerate_support(bool expanded = true) const override;

 private:
  Tensor draw(const Dims& sample_shape, const MaybeGenerator& generator) const override;
  Tensor log_density(const Tensor& value) const override;
};

/// How often each category comes up in `total_count` trials.
class Multinomial : public Discrete {
 public:
  Multinomial(std::int64_t total_count, const Chances& chances, bool validate_args = true);

  std::int64_t total_count() const { return total_count_; }

  std::shared_ptr<Distribution> expand(const Dims& batch_shape) const override;
  Constraint support() const override;
  Tensor mean() const override;
  Tensor variance() const override;
  Tensor entropy() const override;

 private:
  Tensor draw(const Dims& sample_shape, const MaybeGenerator& generator) const override;
  Tensor log_density(const Tensor& value) const override;

  std::int64_t total_count_;
};

}  // namespace hr::distributions

/// Batches of probability distributions, with the meaning of `torch.distributions`:
///
///   const distributions::Normal policy(mean, exp(log_scale));
///   const Tensor loss = -policy.log_prob(policy.sample()) * reward;
///
/// A distribution is immutable, and shares its parameters with its maker. Unless it is made with
/// `validate_args` false, a parameter or value outside its constraint is a std::invalid_argument.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "tensor_engine/core/generator.h"
#include "tensor_engine/distributions/constraints.h"

namespace hr::distributions {

/// A distribution lacks what was asked of it. It is NotImplementedError in Python.
class NotImplemented : public Error {
 public:
  using Error::Error;
};

/// The base of all distributions. What one of them lacks throws NotImplemented.
class Distribution {
 public:
  using MaybeGenerator = std::optional<Generator>;

  virtual ~Distribution() = default;

  std::string_view name() const { return name_; }
  const Dims& batch_shape() const { return batch_shape_; }
  const Dims& event_shape() const { return event_shape_; }

  /// The shape of each starts with `batch_shape`.
  const std::vector<Tensor>& parameters() const { return parameters_; }

  /// A distribution of the same class, on views of these parameters.
  virtual std::shared_ptr<Distribution> expand(const Dims& batch_shape) const = 0;
  virtual Constraint support() const = 0;

  virtual Tensor mean() const = 0;
  virtual Tensor mode() const;
  virtual Tensor variance() const = 0;
  virtual Tensor stddev() const;
  virtual Tensor entropy() const = 0;

  /// Draws of the shape `sample_shape + batch_shape + event_shape`. Gradients flow from those of
  /// `rsample` to the parameters.
  Tensor sample(const Dims& sample_shape = {}, const MaybeGenerator& generator = {}) const;
  Tensor rsample(const Dims& sample_shape = {}, const MaybeGenerator& generator = {}) const;
  virtual bool has_rsample() const { return true; }

  Tensor log_prob(const Tensor& value) const;
  Tensor cdf(const Tensor& value) const;
  virtual Tensor icdf(const Tensor& value) const;

  /// Every value, along a new first dimension. Unless `expanded`, the batch has sizes of 1.
  virtual Tensor enumerate_support(bool expanded = true) const;

 protected:
  /// The last `own_dims` dimensions of the first parameter are not the batch's.
  Distribution(std::string_view name, std::vector<Tensor> parameters, bool validate_args,
               std::int64_t own_dims = 0);
  Distribution(const Distribution&) = default;
  Distribution& operator=(const Distribution&) = default;

  virtual Tensor draw(const Dims& sample_shape, const MaybeGenerator& generator) const = 0;
  virtual Tensor log_density(const Tensor& value) const = 0;
  virtual Tensor cumulative(const Tensor& value) const;

  void check(std::string_view argument, const Tensor& value, const Constraint& constraint) const;
  Dims shape_of(const Dims& sample_shape) const;
  TensorOptions options() const {
    return {parameters_.front().dtype(), parameters_.front().device()};
  }

  /// The body of `expand`.
  template <class Self>
  static std::shared_ptr<Distribution> expanded(const Self& self, const Dims& batch_shape) {
    std::shared_ptr<Distribution> copy = std::make_shared<Self>(self);
    copy->expand_parameters(batch_shape);
    return copy;
  }

  std::vector<Tensor> parameters_;
  Dims batch_shape_;
  Dims event_shape_;
  bool validate_args_;

 private:
  void expand_parameters(const Dims& batch_shape);
  void check_value(const Tensor& value) const;
  [[noreturn]] void lacks(std::string_view what) const;

  std::string_view name_;
};

/// Takes the last dimensions of another distribution's batch for part of its event.
class Independent : public Distribution {
 public:
  Independent(std::shared_ptr<const Distribution> base, std::int64_t reinterpreted_batch_ndims);

  const Distribution& base_dist() const { return *base_; }
  std::int64_t reinterpreted_batch_ndims() const { return count_; }

  std::shared_ptr<Distribution> expand(const Dims& batch_shape) const override;

  /// That of the base, which holds for each part of an event.
  Constraint support() const override { return base_->support(); }
  Tensor mean() const override { return base_->mean(); }
  Tensor mode() const override { return base_->mode(); }
  Tensor variance() const override { return base_->variance(); }
  Tensor entropy() const override;
  bool has_rsample() const override { return base_->has_rsample(); }

 private:
  Tensor draw(const Dims& sample_shape, const MaybeGenerator& generator) const override;
  Tensor log_density(const Tensor& value) const override;

  std::shared_ptr<const Distribution> base_;
  std::int64_t count_;
};

/// The Kullback-Leibler divergence of `p` from `q`, for each pair of their broadcast batches.
/// Throws NotImplemented unless both are of one class other than Multinomial, or both are
/// continuous distributions of single numbers.
Tensor kl_divergence(const Distribution& p, const Distribution& q);

/// The sum over the last `count` dimensions.
Tensor sum_rightmost(const Tensor& value, std::int64_t count);

/// Throws std::invalid_argument unless `value` ends in `event_shape` and broadcasts with the batch.
void check_value_shape(std::string_view owner, const Tensor& value, const Dims& batch_shape,
                       const Dims& event_shape);

}  // namespace hr::distributions

#include "tensor_engine/distributions/distribution.h"

#include "tensor_engine/distributions/kit.h"

namespace hr::distributions {
namespace {

const std::vector<Tensor>& parameters_of(const std::shared_ptr<const Distribution>& base) {
  if (base == nullptr) {
    refuse("Independent: base_distribution is null");
  }
  return base->parameters();
}

}  // namespace

Limits limits_of(DType dtype) {
  switch (dtype) {
    case DType::float16:
      return {0x1p-10, 0x1p-14};
    case DType::bfloat16:
      return {0x1p-7, 0x1p-126};
    case DType::float32:
      return {0x1p-23, 0x1p-126};
    default:
      return {0x1p-52, 0x1p-1022};
  }
}

Dims joined(Dims front, const Dims& back) {
  for (const std::int64_t size : back) {
    front.push_back(size);
  }
  return front;
}

Dims leading(const Dims& shape, std::int64_t count) {
  return Dims(std::span(shape.begin(), shape.end() - std::min(count, std::ssize(shape))));
}

Dims trailing(const Dims& shape, std::int64_t count) {
  return Dims(std::span(shape.end() - std::min(count, std::ssize(shape)), shape.end()));
}

std::vector<Tensor> promote_all(std::string_view owner, std::vector<Tensor> parameters) {
  std::optional<DType> common;
  Device device;
  for (const Tensor& each : parameters) {
    if (!each.defined() || is_complex(each.dtype())) {
      throw TypeError(fmt::format("{} needs real parameters, but one is {}", owner,
                                  each.defined() ? name_of(each.dtype()) : "undefined"));
    }
    device = device.is_cpu() ? each.device() : device;
    if (is_floating(each.dtype()) && !each.impl()->is_number) {
      common = promote_types(common.value_or(each.dtype()), each.dtype());
    }
  }
  const DType dtype = common.value_or(get_default_dtype());
  for (Tensor& each : parameters) {
    each = to(each, each.dim() == 0 ? device : each.device(), dtype, false, each.impl()->is_number);
  }
  return parameters;
}

std::vector<Tensor> broadcast_all(std::string_view owner, std::vector<Tensor> parameters) {
  return broadcast_tensors(promote_all(owner, std::move(parameters)));
}

Tensor weighted(const Tensor& weight, const Tensor& term) {
  return weight * where((weight == 0) & isinf(term), 0, term);
}

Tensor inside_unit(const Tensor& shares, DType dtype) {
  const Limits limits = limits_of(dtype);
  return to(clamp(shares, limits.tiny, 1 - limits.epsilon / 2), dtype);
}

Tensor sum_rightmost(const Tensor& value, std::int64_t count) {
  if (count < 0 || count > value.dim()) {
    refuse("cannot add up the last {} dimensions of the shape {}", count, to_string(value.shape()));
  }
  return count == 0 ? value : sum(flatten(value, -count), -1);
}

void check_value_shape(std::string_view owner, const Tensor& value, const Dims& batch_shape,
                       const Dims& event_shape) {
  if (trailing(value.shape(), std::ssize(event_shape)) != event_shape) {
    refuse("{}: value has the shape {}, which does not end in the event shape {}", owner,
           to_string(value.shape()), to_string(event_shape));
  }
  try {
    broadcast_shapes(leading(value.shape(), std::ssize(event_shape)), batch_shape);
  } catch (const Error&) {
    refuse("{}: value has the shape {}, which does not broadcast with the batch shape {}", owner,
           to_string(value.shape()), to_string(batch_shape));
  }
}

Distribution::Distribution(std::string_view name, std::vector<Tensor> parameters,
                           bool validate_args, std::int64_t own_dims)
    : parameters_(std::move(parameters)),
      batch_shape_(leading(parameters_.front().shape(), own_dims)),
      event_shape_(trailing(parameters_.front().shape(), own_dims)),
      validate_args_(validate_args),
      name_(name) {}

Tensor Distribution::mode() const {
  lacks("mode");
}

Tensor Distribution::stddev() const {
  return sqrt(variance());
}

Tensor Distribution::sample(const Dims& sample_shape, const MaybeGenerator& generator) const {
  const NoGradGuard unrecorded;
  return draw(sample_shape, generator);
}

Tensor Distribution::rsample(const Dims& sample_shape, const MaybeGenerator& generator) const {
  if (!has_rsample()) {
    lacks("rsample");
  }
  return draw(sample_shape, generator);
}

Tensor Distribution::log_prob(const Tensor& value) const {
  check_value(value);
  return log_density(value);
}

Tensor Distribution::cdf(const Tensor& value) const {
  check_value(value);
  return cumulative(value);
}

Tensor Distribution::icdf(const Tensor& /*value*/) const {
  lacks("icdf");
}

Tensor Distribution::enumerate_support(bool /*expanded*/) const {
  lacks("enumerate_support");
}

Tensor Distribution::cumulative(const Tensor& /*value*/) const {
  lacks("cdf");
}

void Distribution::check(std::string_view argument, const Tensor& value,
                         const Constraint& constraint) const {
  if (validate_args_) {
    constraint.enforce(name_, argument, value);
  }
}

Dims Distribution::shape_of(const Dims& sample_shape) const {
  if (std::ranges::any_of(sample_shape, [](std::int64_t size) { return size < 0; })) {
    throw Error(fmt::format("{}: sample_shape {} is negative", name_, to_string(sample_shape)));
  }
  return joined(joined(sample_shape, batch_shape_), event_shape_);
}

void Distribution::expand_parameters(const Dims& batch_shape) {
  for (Tensor& each : parameters_) {
    const Dims own = trailing(each.shape(), each.dim() - std::ssize(batch_shape_));
    each = hr::expand(each, joined(batch_shape, own));
  }
  batch_shape_ =
      leading(parameters_.front().shape(), parameters_.front().dim() - std::ssize(batch_shape));
}

void Distribution::check_value(const Tensor& value) const {
  if (validate_args_) {
    check_value_shape(name_, value, batch_shape_, event_shape_);
    support().enforce(name_, "value", value);
  }
}

void Distribution::lacks(std::string_view what) const {
  throw NotImplemented(fmt::format("{} has no {}", name_, what));
}

Independent::Independent(std::shared_ptr<const Distribution> base,
                         std::int64_t reinterpreted_batch_ndims)
    : Distribution("Independent", parameters_of(base), false),
      base_(std::move(base)),
      count_(reinterpreted_batch_ndims) {
  const Dims& whole = base_->batch_shape();
  if (count_ < 0 || count_ > std::ssize(whole)) {
    refuse("Independent: reinterpreted_batch_ndims is {}, but the batch shape is {}", count_,
           to_string(whole));
  }
  batch_shape_ = leading(whole, count_);
  event_shape_ = joined(trailing(whole, count_), base_->event_shape());
}

std::shared_ptr<Distribution> Independent::expand(const Dims& batch_shape) const {
  const Dims whole = joined(batch_shape, trailing(base_->batch_shape(), count_));
  return std::make_shared<Independent>(base_->expand(whole), count_);
}

Tensor Independent::entropy() const {
  return sum_rightmost(base_->entropy(), count_);
}

Tensor Independent::draw(const Dims& sample_shape, const MaybeGenerator& generator) const {
  return has_rsample() ? base_->rsample(sample_shape, generator)
                       : base_->sample(sample_shape, generator);
}

Tensor Independent::log_density(const Tensor& value) const {
  return sum_rightmost(base_->log_prob(value), count_);
}

}  // namespace hr::distributions

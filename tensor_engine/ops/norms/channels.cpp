/// Batch, instance and group normalisation.
#include "tensor_engine/cpu/norms/channels.h"

#include <stdexcept>

#include "tensor_engine/api/norms_operators.h"
#include "tensor_engine/cpu/reduce/lines.h"
#include "tensor_engine/cuda/folds/fold.h"
#include "tensor_engine/cuda/folds/norms.h"
#include "tensor_engine/cuda/libraries/batch_norm.h"
#include "tensor_engine/dispatch/autocast.h"
#include "tensor_engine/dispatch/modes.h"
#include "tensor_engine/ops/device.h"
#include "tensor_engine/ops/norms/standardized.h"
#include "tensor_engine/ops/shape/formats.h"

namespace hr::ops {
namespace {

using Int = std::int64_t;
using cpu::kWholeBatch;

Tensor laid_out(const Tensor& tensor, MemoryFormat format, DType dtype) {
  if (tensor.dtype() == dtype && is_contiguous(tensor, format)) {
    return tensor;
  }
  Tensor result = allocate(tensor.shape(), strides_in(tensor.shape(), format), dtype);
  device::copy(result, tensor);
  return result;
}

/// Moves `running` towards `factor` times the mean of `found`, which has a row for each sample.
/// No derivative keeps a running statistic, so this is not counted as a write: a checkpointed
/// function may have one among its inputs.
void update(const Tensor& running, const Tensor& found, double factor, double momentum) {
  if (!running.defined()) {
    return;
  }
  const Tensor before = cpu::packed(running, DType::float64);
  const Tensor rows = cpu::packed(found, DType::float64);
  const Int channels = running.numel();
  const Int samples = rows.numel() / channels;
  auto* values = before.data<double>();
  const auto* news = rows.data<double>();
  for (Int channel = 0; channel < channels; ++channel) {
    double total = 0;
    for (Int sample = 0; sample < samples; ++sample) {
      total += news[sample * channels + channel];
    }
    values[channel] =
        (1 - momentum) * values[channel] + momentum * factor * total / static_cast<double>(samples);
  }
  if (!before.is_same(running)) {
    cpu::copy(running, before);
  }
}

ThreeTensors normalized(const Tensor& input, const Tensor& weight, const Tensor& bias,
                        const Tensor& running_mean, const Tensor& running_var, Int groups,
                        bool from_input, double momentum, double eps) {
  const DType work = cpu::compute_dtype(input.dtype());
  if (input.numel() == 0) {
    return {allocate(input.shape(), input.dtype()), allocate({0}, work), allocate({0}, work)};
  }
  const Dims channels{input.size(1)};
  const Tensor x = laid_out(input, format_of(input), work);
  const Tensor weights = packed_or(weight, 1, channels, work);
  const Tensor biases = packed_or(bias, 0, channels, work);
  cpu::Normalized result;
  if (from_input) {
    const Int sets = groups == kWholeBatch ? channels[0] : input.size(0) * groups;
    const Tensor variance = allocate({sets}, DType::float64);
    result = cpu::normalize_channels(x, weights, biases, groups, eps, variance);
    const double count = static_cast<double>(input.numel()) / static_cast<double>(sets);
    update(running_mean, result.mean, 1, momentum);
    update(running_var, variance, count / (count - 1), momentum);
  } else {
    result.mean = allocate(channels, work);
    cpu::copy(result.mean, running_mean);
    result.scale = rsqrt_(cpu::packed(running_var, work) + eps);
    result.output = cpu::scale_channels(x, weights, biases, result.mean, result.scale);
  }
  return {cpu::converted(result.output, input.dtype()), result.mean, result.scale};
}

ThreeTensors fused_gradients(const Tensor& grad, const Tensor& input, const Tensor& weight,
                             const Tensor& center, const Tensor& scale, Int groups, bool from_input,
                             double /*eps*/) {
  const DType work = scale.dtype();
  const MemoryFormat format = format_of(input);
  const cpu::NormGradients found = cpu::normalize_channels_backward(
      laid_out(grad, format, work), laid_out(input, format, work),
      packed_or(weight, 1, {input.size(1)}, work), center, scale, groups, from_input);
  return {found.input, found.weight, found.bias};
}

/// `update` on a GPU.
void update_on_gpu(const Tensor& running, const Tensor& found, double factor, double momentum) {
  if (running.defined()) {
    const Tensor news = mean(reshape(found, {-1, running.numel()}), 0) * (momentum * factor);
    cuda::copy(running, add(news, to(running, news.dtype()), 1 - momentum));
  }
}

cpu::Normalized trained_on_cudnn(const Tensor& x, const Tensor& weights, const Tensor& biases,
                                 const Tensor& running_mean, const Tensor& running_var,
                                 double momentum, double eps) {
  if (!running_mean.defined()) {
    return cuda::normalize_on_cudnn(x, weights, biases, {}, {}, 0, eps);
  }
  const Tensor means = cuda::packed(running_mean, weights.dtype());
  const Tensor variances = cuda::packed(running_var, weights.dtype());
  cpu::Normalized result =
      cuda::normalize_on_cudnn(x, weights, biases, means, variances, momentum, eps);
  // A tensor is not copied onto itself.
  cuda::copy(running_mean, means);
  cuda::copy(running_var, variances);
  return result;
}

ThreeTensors normalized_on_gpu(const Tensor& input, const Tensor& weight, const Tensor& bias,
                               const Tensor& running_mean, const Tensor& running_var, Int groups,
                               bool from_input, double momentum, double eps) {
  const DType work = cpu::compute_dtype(input.dtype());
  if (input.numel() == 0) {
    return {allocate(input.shape(), input.dtype()), allocate({0}, work), allocate({0}, work)};
  }
  const Dims channels{input.size(1)};
  const MemoryFormat format = format_of(input);
  const Tensor x =
      laid_out(input, groups == kWholeBatch ? format : MemoryFormat::contiguous, input.dtype());
  const Tensor weights = packed_or(weight, 1, channels, work);
  const Tensor biases = packed_or(bias, 0, channels, work);
  if (groups == kWholeBatch && from_input && cuda::normalizes_on_cudnn(x)) {
    const auto [output, center, scale] =
        trained_on_cudnn(x, weights, biases, running_mean, running_var, momentum, eps);
    return {output, center, scale};
  }
  cpu::Normalized result;
  Tensor variance;
  if (groups == kWholeBatch) {
    if (from_input) {
      const cpu::DimSet others = ((cpu::DimSet{1} << x.dim()) - 1) & ~cpu::DimSet{2};
      const double count = static_cast<double>(x.numel()) / static_cast<double>(channels[0]);
      result.mean = cuda::divided_sum(x, others, false, work, count);
      variance = cuda::variance(x, others, false, count);
    } else {
      result.mean = allocate(channels, work);
      cuda::copy(result.mean, running_mean);
      variance = cuda::packed(running_var, work);
    }
    result.scale = rsqrt_(variance + eps);
    result.output = cuda::scale_channels(x, weights, biases, result.mean, result.scale);
  } else {
    variance = running_var.defined() ? allocate({x.size(0) * groups}, DType::float64) : Tensor();
    result = cuda::normalize_groups(x, weights, biases, groups, eps, variance);
  }
  if (from_input) {
    const double count = static_cast<double>(x.numel()) / static_cast<double>(result.mean.numel());
    update_on_gpu(running_mean, result.mean, 1, momentum);
    update_on_gpu(running_var, variance, count / (count - 1), momentum);
  }
  return {laid_out(result.output, format, x.dtype()), result.mean, result.scale};
}

ThreeTensors fused_gradients_on_gpu(const Tensor& grad, const Tensor& input, const Tensor& weight,
                                    const Tensor& center, const Tensor& scale, Int groups,
                                    bool from_input, double eps) {
  const MemoryFormat format = groups == kWholeBatch ? format_of(input) : MemoryFormat::contiguous;
  const Tensor g = laid_out(grad, format, input.dtype());
  const Tensor x = laid_out(input, format, input.dtype());
  const Tensor weights = packed_or(weight, 1, {input.size(1)}, scale.dtype());
  const cpu::NormGradients found =
      groups == kWholeBatch
          ? cuda::normalize_batch_backward(g, x, weights, center, scale, from_input, eps)
          : cuda::normalize_groups_backward(g, x, weights, center, scale, groups);
  return {found.input, found.weight, found.bias};
}

ThreeTensors gradients(const Tensor& grad, const Tensor& input, const Tensor& weight,
                       const Tensor& center, const Tensor& scale, Int groups, bool from_input,
                       double eps) {
  if (input.numel() == 0) {
    return {grad, {}, {}};
  }
  if (!is_grad_enabled()) {
    return _normalize_channels_backward(grad, input, weight, center, scale, groups, from_input,
                                        eps);
  }
  const Dims planes{input.size(0), input.size(1), -1};
  const Tensor x = reshape(to(input, scale.dtype()), planes);
  const Tensor given = reshape(to(grad, scale.dtype()), planes);
  const Tensor weighted = weight.defined() ? given * unsqueeze(weight, 1) : given;
  Tensor values;
  Tensor to_input;
  if (from_input) {
    const Dims sets = groups == kWholeBatch ? planes : Dims{input.size(0), groups, -1};
    const Standardized standard(reshape(x, sets), groups == kWholeBatch ? Dims{0, 2} : Dims{2}, eps,
                                true);
    values = reshape(standard.values, planes);
    to_input = standard.gradient(reshape(weighted, sets));
  } else {
    const Tensor factors = unsqueeze(detach(scale), 1);
    values = (x - unsqueeze(detach(center), 1)) * factors;
    to_input = weighted * factors;
  }
  return {reshape(to_input, input.shape()), sum(given * values, {0, 2}), sum(given, {0, 2})};
}

void check_rank(std::string_view name, const Tensor& input) {
  if (input.dim() < 2) {
    throw Error(fmt::format("{} needs an input of (samples, channels, ...), not of shape {}", name,
                            to_string(input.shape())));
  }
}

void check_running(std::string_view name, std::string_view title, const Tensor& running,
                   bool from_input) {
  if (!running.defined()) {
    require(from_input, "{}: {} is needed, unless the statistics are those of the input", name,
            title);
    return;
  }
  require(!running.requires_grad() || !is_grad_enabled(), "{}: {} cannot require grad", name,
          title);
  require(!from_input || (!running.storage()->read_only() && !overlaps_itself(running)),
          "{}: {} cannot be updated, since it is read-only or expanded. clone() it first.", name,
          title);
}

template <bool kEachSample>
Tensor tracked_norm(const Tensor& input, const Tensor& running_mean, const Tensor& running_var,
                    const Tensor& weight, const Tensor& bias, bool from_input, double momentum,
                    double eps) {
  const std::string_view name = kEachSample ? "instance_norm" : "batch_norm";
  check_rank(name, input);
  const Int samples = kEachSample ? 1 : input.size(0);
  if (from_input && samples == 1 &&
      std::all_of(input.shape().begin() + 2, input.shape().end(), [](Int n) { return n == 1; })) {
    throw std::invalid_argument(
        fmt::format("{} needs more than 1 value for each channel in training, but the input has "
                    "shape {}",
                    name, to_string(input.shape())));
  }
  if (!kEachSample && (eps < 0 || (from_input && eps == 0))) {
    throw std::invalid_argument(fmt::format("{}: eps must be positive, not {}", name, eps));
  }
  check_parameters(name, input, {input.size(1)},
                   {{"running_mean", running_mean},
                    {"running_var", running_var},
                    {"weight", weight},
                    {"bias", bias}});
  check_running(name, "running_mean", running_mean, from_input);
  check_running(name, "running_var", running_var, from_input);
  if (running_mean.defined() != running_var.defined()) {
    throw std::invalid_argument(
        fmt::format("{} takes both running_mean and running_var, or neither", name));
  }
  return std::get<0>(_normalize_channels(
      kEachSample ? contiguous(input) : input, weight, bias, running_mean, running_var,
      kEachSample && from_input ? input.size(1) : kWholeBatch, from_input, momentum, eps));
}

Tensor grouped_norm(const Tensor& input, Int groups, const Tensor& weight, const Tensor& bias,
                    double eps) {
  check_rank("group_norm", input);
  require(groups > 0 && input.size(1) % groups == 0,
          "group_norm: {} channels do not make num_groups={} equal groups", input.size(1), groups);
  check_parameters("group_norm", input, {input.size(1)}, {{"weight", weight}, {"bias", bias}});
  return std::get<0>(_normalize_channels(input, weight, bias, {}, {}, groups, true, 0, eps));
}

const Definitions kDefinitions([] {
  define(
      "_normalize_channels(Tensor input, Tensor? weight, Tensor? bias, Tensor? running_mean, "
      "Tensor? running_var, int groups, bool from_input, float momentum, float eps) -> "
      "(output, center, scale)",
      "Normalises groups of channels, or with no groups each channel over the batch.")
      .kernel(normalized)
      .on_gpu(normalized_on_gpu)
      .derivative("input, weight, bias: input, weight, center, scale, groups, from_input, eps",
                  gradients)
      .constant("running_mean")
      .constant("running_var");
  define(
      "_normalize_channels_backward(Tensor grad, Tensor input, Tensor? weight, Tensor center, "
      "Tensor scale, int groups, bool from_input, float eps) -> (to_input, to_weight, to_bias)",
      "The gradients of `_normalize_channels`, in the dtype of its arithmetic.")
      .kernel(fused_gradients)
      .on_gpu(fused_gradients_on_gpu);

  define(
      "nn.batch_norm(Tensor input, Tensor? running_mean, Tensor? running_var, Tensor? weight=None, "
      "Tensor? bias=None, bool training=False, float momentum=0.1, float eps=1e-05)",
      "Normalises each channel: by the running statistics, or in training by the batch's, which "
      "update those.")
      .composite(tracked_norm<false>);
  define(
      "nn.instance_norm(Tensor input, Tensor? running_mean=None, Tensor? running_var=None, Tensor? "
      "weight=None, Tensor? bias=None, bool use_input_stats=True, float momentum=0.1, float "
      "eps=1e-05)",
      "Normalises each channel of each sample.")
      .composite(tracked_norm<true>);
  define(
      "nn.group_norm(Tensor input, int num_groups, Tensor? weight=None, Tensor? bias=None, float "
      "eps=1e-05)",
      "Normalises each group of channels of each sample.")
      .composite(grouped_norm)
      .autocast(dispatch::kSingleOnGpu);
});

}  // namespace
}  // namespace hr::ops

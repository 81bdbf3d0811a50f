#include "tensor_engine/nn/layers.h"

#include <array>

#include "base/text.h"
#include "tensor_engine/api/convolution_operators.h"
#include "tensor_engine/api/layers_operators.h"
#include "tensor_engine/api/norms_operators.h"
#include "tensor_engine/nn/recurrent.h"
#include "tensor_engine/nn/settings.h"

namespace hr::nn {
namespace {

using Int = std::int64_t;

Dims repeated(std::string_view name, const Dims& values, int rank) {
  const auto count = static_cast<std::size_t>(rank);
  expect(values.size() == 1 || values.size() == count, "{} needs 1 or {} numbers, not {}", name,
         rank, to_string(values));
  Dims all = values;
  while (all.size() < count) {
    all.push_back(values[0]);
  }
  return all;
}

/// The padding as `pad` takes it.
Dims margins(const ConvOptions& options, const Tensor& weight) {
  Dims sides;
  for (std::size_t i = options.padding.size(); i-- > 0;) {
    const Int total = options.same_padding ? options.dilation[i] * (weight.shape()[i + 2] - 1)
                                           : 2 * options.padding[i];
    sides.push_back(total / 2);
    sides.push_back(total - (total / 2));
  }
  return sides;
}

/// `Padding` is numbers or a word.
template <class Padding>
Tensor convolved(const Convolution& layer, const Tensor& x, const Padding& padding) {
  const ConvOptions& o = layer.options();
  using Function = Tensor (*)(const Tensor&, const Tensor&, const Tensor&, const Ints&,
                              const Padding&, const Ints&, Int);
  const std::array<Function, 3> functions{functional::conv1d, functional::conv2d,
                                          functional::conv3d};
  return functions[o.stride.size() - 1](x, layer.weight, layer.bias, o.stride, padding, o.dilation,
                                        o.groups);
}

std::string mode_of(const std::string& kind, const std::string& nonlinearity) {
  expect(nonlinearity == "tanh" || (kind == "RNN" && nonlinearity == "relu"),
         "{} cannot have the nonlinearity {}", kind, quote(nonlinearity));
  if (kind != "RNN") {
    return kind;
  }
  return nonlinearity == "tanh" ? "RNN_TANH" : "RNN_RELU";
}

Int gate_rows(const std::string& kind, Int hidden_size) {
  expect(hidden_size > 0 && hidden_size <= INT32_MAX, "{} cannot have a hidden_size of {}", kind,
         hidden_size);
  return hidden_size * (kind == "LSTM" ? 4 : (kind == "GRU" ? 3 : 1));
}

Tensors listed(const RecurrentState& state) {
  expect(state.h.defined() || !state.c.defined(), "a recurrent state that has c needs h too");
  Tensors tensors{state.h, state.c};
  std::erase_if(tensors, [](const Tensor& tensor) { return !tensor.defined(); });
  return tensors;
}

}  // namespace

Linear::Linear(Int in_features, Int out_features, LinearOptions options)
    : weight(drawn_weight({out_features, in_features}, in_features)),
      bias(drawn_weight({out_features}, in_features, options.bias)) {
  register_parameter("weight", &Linear::weight);
  register_parameter("bias", &Linear::bias);
}

Tensor Linear::forward(const Tensor& input) {
  return functional::linear(input, weight, bias);
}

Convolution::Convolution(int rank, bool transposed, Int in_channels, Int out_channels,
                         const Ints& kernel_size, ConvOptions options)
    : options_(std::move(options)), transposed_(transposed) {
  ConvOptions& o = options_;
  expect(o.groups > 0 && in_channels % o.groups == 0 && out_channels % o.groups == 0,
         "groups must be positive and divide {} and {}, but is {}", in_channels, out_channels,
         o.groups);
  o.stride = repeated("stride", o.stride, rank);
  o.padding = repeated("padding", o.padding, rank);
  o.output_padding = repeated("output_padding", o.output_padding, rank);
  o.dilation = repeated("dilation", o.dilation, rank);
  const std::string& mode = o.padding_mode;
  expect(mode == "zeros" || mode == "reflect" || mode == "replicate" || mode == "circular",
         "there is no padding_mode {}", quote(mode));
  expect(!transposed || (mode == "zeros" && !o.same_padding),
         "a transposed convolution's padding must be numbers, and its padding_mode 'zeros'");
  expect(transposed || std::ranges::count(o.output_padding, 0) == rank,
         "only a transposed convolution has an output_padding");
  expect(!o.same_padding || std::ranges::count(o.stride, 1) == rank,
         "same_padding needs a stride of 1");
  const Dims filter = repeated("kernel_size", kernel_size, rank)
                          .prepended((transposed ? out_channels : in_channels) / o.groups);
  const Int fan = std::ranges::min(filter) > 0 ? element_count(filter) : 0;
  weight = drawn_weight(filter.prepended(transposed ? in_channels : out_channels), fan);
  bias = drawn_weight({out_channels}, fan, o.bias);
  register_parameter("weight", &Convolution::weight);
  register_parameter("bias", &Convolution::bias);
}

Tensor Convolution::forward(const Tensor& input) {
  const ConvOptions& o = options_;
  if (transposed_) {
    const std::array functions{functional::conv_transpose1d, functional::conv_transpose2d,
                               functional::conv_transpose3d};
    return functions[o.stride.size() - 1](input, weight, bias, o.stride, o.padding,
                                          o.output_padding, o.groups, o.dilation);
  }
  if (o.padding_mode != "zeros") {
    return convolved(*this, functional::pad(input, margins(o, weight), o.padding_mode), Ints(0));
  }
  return o.same_padding ? convolved(*this, input, std::optional<std::string>("same"))
                        : convolved(*this, input, o.padding);
}

BatchNorm::BatchNorm(int rank, Int num_features, BatchNormOptions options)
    : options(options),
      weight(constant_weight({num_features}, 1, options.affine)),
      bias(constant_weight({num_features}, 0, options.affine)),
      running_mean(constant_weight({num_features}, 0, options.track_running_stats)),
      running_var(constant_weight({num_features}, 1, options.track_running_stats)),
      num_batches_tracked(options.track_running_stats ? zeros(Dims(), {.dtype = DType::int64})
                                                      : Tensor()),
      rank_(rank) {
  register_parameter("weight", &BatchNorm::weight);
  register_parameter("bias", &BatchNorm::bias);
  register_buffer("running_mean", &BatchNorm::running_mean);
  register_buffer("running_var", &BatchNorm::running_var);
  register_buffer("num_batches_tracked", &BatchNorm::num_batches_tracked);
}

Tensor BatchNorm::forward(const Tensor& input) {
  expect(input.dim() == rank_ + 2 || (rank_ == 1 && input.dim() == 2),
         "BatchNorm{}d cannot take an input of {} dimensions", rank_, input.dim());
  if (!running_mean.defined() || (is_training() && !options.track_running_stats)) {
    return functional::batch_norm(input, {}, {}, weight, bias, true, 0, options.eps);
  }
  double momentum = options.momentum.value_or(0);
  if (is_training() && num_batches_tracked.defined()) {
    add_(num_batches_tracked, 1);
    momentum = options.momentum ? momentum : 1 / num_batches_tracked.item().to_double();
  }
  return functional::batch_norm(input, running_mean, running_var, weight, bias, is_training(),
                                momentum, options.eps);
}

LayerNorm::LayerNorm(const Ints& normalized_shape, LayerNormOptions options)
    : normalized_shape(normalized_shape),
      eps(options.eps),
      weight(constant_weight(normalized_shape, 1, options.elementwise_affine)),
      bias(constant_weight(normalized_shape, 0, options.elementwise_affine && options.bias)) {
  register_parameter("weight", &LayerNorm::weight);
  register_parameter("bias", &LayerNorm::bias);
}

Tensor LayerNorm::forward(const Tensor& input) {
  return functional::layer_norm(input, normalized_shape, weight, bias, eps);
}

GroupNorm::GroupNorm(Int num_groups, Int num_channels, GroupNormOptions options)
    : num_groups(num_groups),
      eps(options.eps),
      weight(constant_weight({num_channels}, 1, options.affine)),
      bias(constant_weight({num_channels}, 0, options.affine)) {
  expect(num_groups > 0 && num_channels % num_groups == 0,
         "GroupNorm: {} channels do not make {} equal groups", num_channels, num_groups);
  register_parameter("weight", &GroupNorm::weight);
  register_parameter("bias", &GroupNorm::bias);
}

Tensor GroupNorm::forward(const Tensor& input) {
  return functional::group_norm(input, num_groups, weight, bias, eps);
}

RMSNorm::RMSNorm(const Ints& normalized_shape, RMSNormOptions options)
    : normalized_shape(normalized_shape),
      eps(options.eps),
      weight(constant_weight(normalized_shape, 1, options.elementwise_affine)) {
  register_parameter("weight", &RMSNorm::weight);
}

Tensor RMSNorm::forward(const Tensor& input) {
  return functional::rms_norm(input, normalized_shape, weight, eps);
}

Embedding::Embedding(Int num_embeddings, Int embedding_dim, EmbeddingOptions options)
    : options(options), weight(init::normal_(new_weight({num_embeddings, embedding_dim}))) {
  if (const std::optional<Int> row = options.padding_idx) {
    expect(*row >= -num_embeddings && *row < num_embeddings, "Embedding: no row of {} is number {}",
           num_embeddings, *row);
    init::zeros_(select(weight, 0, *row));
  }
  register_parameter("weight", &Embedding::weight);
}

Tensor Embedding::forward(const Tensor& input) {
  return functional::embedding(input, weight, options.padding_idx, options.max_norm,
                               options.norm_type, options.scale_grad_by_freq, options.sparse);
}

PReLU::PReLU(Int num_parameters, double init) : weight(constant_weight({num_parameters}, init)) {
  register_parameter("weight", &PReLU::weight);
}

Tensor PReLU::forward(const Tensor& input) {
  return functional::prelu(input, weight);
}

Recurrent::Recurrent(const std::string& kind, Int input_size, Int hidden_size,
                     RecurrentOptions options)
    : mode_(mode_of(kind, options.nonlinearity)), options_(std::move(options)) {
  const RecurrentOptions& o = options_;
  const Int rows = gate_rows(kind, hidden_size);
  expect(input_size > 0 && o.num_layers > 0, "{}: input_size and num_layers must be positive",
         kind);
  expect(o.dropout >= 0 && o.dropout <= 1, "{}: dropout must be from 0 to 1, not {}", kind,
         o.dropout);
  expect(o.proj_size == 0 || (kind == "LSTM" && o.proj_size > 0 && o.proj_size < hidden_size),
         "only an LSTM has a proj_size, from 0 to hidden_size - 1");
  const Int width = o.proj_size > 0 ? o.proj_size : hidden_size;
  const Int directions = o.bidirectional ? 2 : 1;
  for (Int layer = 0; layer < o.num_layers; ++layer) {
    for (Int direction = 0; direction < directions; ++direction) {
      const auto add_weight = [&](std::string_view name, const Dims& shape, bool wanted = true) {
        if (wanted) {
          weights.push_back(drawn_weight(shape, hidden_size));
          register_parameter(fmt::format("{}_l{}{}", name, layer, direction > 0 ? "_reverse" : ""),
                             &Recurrent::weights, weights.size() - 1);
        }
      };
      add_weight("weight_ih", {rows, layer > 0 ? width * directions : input_size});
      add_weight("weight_hh", {rows, width});
      add_weight("bias_ih", {rows}, o.bias);
      add_weight("bias_hh", {rows}, o.bias);
      add_weight("weight_hr", {o.proj_size, hidden_size}, o.proj_size > 0);
    }
  }
}

Tensors Recurrent::run(const Tensor& input, const RecurrentState& state) const {
  const RecurrentOptions& o = options_;
  return _recurrent(mode_, input, listed(state), weights, o.num_layers, o.bias, o.bidirectional,
                    is_training() ? o.dropout : 0, o.batch_first);
}

Recurrent::Result Recurrent::operator()(const Tensor& input, const RecurrentState& state) {
  const Tensors results = with_hooks({input, state.h, state.c},
                                     [this](const Tensors& x) { return run(x[0], {x[1], x[2]}); });
  return {results[0], {results[1], results.size() > 2 ? results[2] : Tensor()}};
}

Tensor Recurrent::forward(const Tensor& input) {
  return run(input, {})[0];
}

RecurrentCell::RecurrentCell(const std::string& kind, Int input_size, Int hidden_size,
                             const CellOptions& options)
    : mode_(mode_of(kind, options.nonlinearity)) {
  const Int rows = gate_rows(kind, hidden_size);
  weight_ih = drawn_weight({rows, input_size}, hidden_size);
  weight_hh = drawn_weight({rows, hidden_size}, hidden_size);
  bias_ih = drawn_weight({rows}, hidden_size, options.bias);
  bias_hh = drawn_weight({rows}, hidden_size, options.bias);
  register_parameter("weight_ih", &RecurrentCell::weight_ih);
  register_parameter("weight_hh", &RecurrentCell::weight_hh);
  register_parameter("bias_ih", &RecurrentCell::bias_ih);
  register_parameter("bias_hh", &RecurrentCell::bias_hh);
}

RecurrentState RecurrentCell::operator()(const Tensor& input, const RecurrentState& state) {
  const Tensors next = with_hooks({input, state.h, state.c}, [this](const Tensors& x) {
    return _recurrent_cell(mode_, x[0], listed({x[1], x[2]}), weight_ih, weight_hh, bias_ih,
                           bias_hh);
  });
  return {next[0], next.size() > 1 ? next[1] : Tensor()};
}

}  // namespace hr::nn

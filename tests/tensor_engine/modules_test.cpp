/// Modules and layers, through the C++ interface.
#include <doctest/doctest.h>

#include <cmath>
#include <limits>
#include <stdexcept>

#include "base/error.h"
#include "tensor_engine/engine.h"
#include "tensor_engine/nn/nn.h"

namespace hr::nn {
namespace {

namespace f = functional;

struct Tied : Module {
  Embedding table{5, 3};
  Linear head{3, 5};
  Tensor scale = ones({1});
  Tensor steps = zeros({1}, {.dtype = DType::int64});
  Tensor cache = zeros({2});

  Tied() {
    head.weight = table.weight;
    register_module("table", &Tied::table);
    register_module("head", &Tied::head);
    register_buffer("steps", &Tied::steps);
    register_buffer("cache", &Tied::cache, false);
    register_parameter("scale", &Tied::scale);
  }

  Tensor forward(const Tensor& x) override { return head(table(x)) * scale; }
};

/// Each name with its shape.
std::string outline(const NamedTensors& tensors) {
  std::string text;
  for (const auto& [name, tensor] : tensors) {
    text += name + to_string(tensor.shape());
  }
  return text;
}

bool close(const Tensor& a, const Tensor& b) {
  return a.shape() == b.shape() && allclose(a, b, 1e-4, 1e-5);
}

TEST_CASE("a module lists a tied parameter once, and saves it under both names") {
  Tied model;
  CHECK(outline(model.named_parameters()) == "scale[1]table.weight[5, 3]head.bias[5]");
  CHECK(outline(model.named_buffers()) == "steps[1]cache[2]");
  CHECK(outline(model.state_dict()) ==
        "scale[1]steps[1]table.weight[5, 3]head.weight[5, 3]head.bias[5]");
  model.eval();
  CHECK(!model.head.is_training());
}

TEST_CASE("layers have the names and shapes that PyTorch gives their state") {
  const Sequential model(ConvTranspose2d(4, 6, {2, 3}, {.groups = 2}), ReLU(), BatchNorm2d(6),
                         Conv1d(6, 2, 3, {.bias = false}), RMSNorm(2), GRU(2, 3, {.bias = false}));
  CHECK(outline(model.state_dict()) ==
        "0.weight[4, 3, 2, 3]0.bias[6]2.weight[6]2.bias[6]2.running_mean[6]2.running_var[6]"
        "2.num_batches_tracked[]3.weight[2, 6, 3]4.weight[2]5.weight_ih_l0[9, 2]"
        "5.weight_hh_l0[9, 3]");
  const LSTM lstm(2, 3, {.bias = false, .bidirectional = true, .proj_size = 1});
  CHECK(outline(lstm.state_dict()) ==
        "weight_ih_l0[12, 2]weight_hh_l0[12, 1]weight_hr_l0[1, 3]weight_ih_l0_reverse[12, 2]"
        "weight_hh_l0_reverse[12, 1]weight_hr_l0_reverse[1, 3]");
  const Transformer transformer(4, 2, 0, 1, {.dim_feedforward = 5, .bias = false});
  CHECK(outline(transformer.decoder.layers.state_dict()) ==
        "0.self_attn.in_proj_weight[12, 4]0.self_attn.out_proj.weight[4, 4]"
        "0.multihead_attn.in_proj_weight[12, 4]0.multihead_attn.out_proj.weight[4, 4]"
        "0.linear1.weight[5, 4]0.linear2.weight[4, 5]0.norm1.weight[4]0.norm2.weight[4]"
        "0.norm3.weight[4]");
}

TEST_CASE("a copy shares its tensors, and a clone has its own that are tied alike") {
  const Tied model;
  const Tied own = clone(model);
  CHECK(Tied(model).scale.is_same(model.scale));
  CHECK(own.head.weight.is_same(own.table.weight));
  CHECK(own.head.weight.requires_grad());
  CHECK(equal(own.head.weight, model.head.weight));
  CHECK(own.head.weight.storage() != model.head.weight.storage());
  const Sequential list(Linear(2, 2));
  CHECK(clone(list).parameters()[0].storage() != list.parameters()[0].storage());
  CHECK_THROWS_AS(clone<ModuleList>(list), std::invalid_argument);
}

TEST_CASE("a state that does not fit is refused whole, with every reason") {
  Linear layer(2, 3);
  const Tensor before = hr::clone(detach(layer.weight));
  CHECK_THROWS_WITH_AS(layer.load_state_dict({{"weight", ones({3, 2})}, {"other", ones({1})}}),
                       "the state does not fit this module:\n  missing: 'bias'\n"
                       "  unexpected: 'other'",
                       Error);
  CHECK_THROWS_WITH_AS(
      layer.load_state_dict({{"weight", ones({3, 2})}, {"bias", ones({1})}}, false),
      doctest::Contains("'bias' has the shape [1], but the module's has [3]"), Error);
  CHECK(equal(layer.weight, before));
  const IncompatibleKeys keys = layer.load_state_dict({{"weight", ones({3, 2})}}, false);
  CHECK(keys.missing_keys == std::vector<std::string>{"bias"});
  CHECK(equal(layer.weight, ones({3, 2})));
}

TEST_CASE("a conversion reaches gradients and earlier handles, but not integers") {
  Tied model;
  const Tensors held = model.parameters();
  sum(model(arange(5))).backward();
  model.to(DType::float64);
  CHECK(held[1].dtype() == DType::float64);
  CHECK(held[1].grad().dtype() == DType::float64);
  CHECK(model.cache.dtype() == DType::float64);
  CHECK(model.steps.dtype() == DType::int64);
  CHECK_THROWS_AS(model.to(DType::int32), TypeError);
  model.zero_grad(false);
  CHECK(equal(held[1].grad(), zeros_like(held[1])));
  model.zero_grad();
  CHECK(!held[1].grad().defined());

  Conv2d conv(3, 4, 2);
  conv.to(MemoryFormat::channels_last);
  CHECK(conv.weight.strides() == Dims{12, 1, 6, 3});
}

TEST_CASE("forward hooks replace inputs and outputs until they are removed") {
  Lambda layer([](const Tensor& x) { return x * 2; });
  const HookHandle first = layer.register_forward_pre_hook([](Tensors& x) { x[0] = x[0] + 1; });
  layer.register_forward_hook([](const Tensors& x, Tensors& y) { y[0] = y[0] + (x[0] * 10); });
  CHECK(layer(ones({1})).item().to_double() == 24);
  first.remove();
  CHECK(layer(ones({1})).item().to_double() == 12);
  layer.register_forward_pre_hook([](Tensors& x) { x.clear(); });
  CHECK_THROWS_AS(layer(ones({1})), Error);
}

TEST_CASE("backward hooks see and replace the gradients at both ends of a call") {
  Linear layer(1, 1);
  init::constant_(layer.weight, 3);
  std::vector<double> entered;
  layer.register_full_backward_pre_hook([](Tensors& outputs) { outputs[0] = outputs[0] * 2; });
  layer.register_full_backward_hook([&](Tensors& inputs, const Tensors& outputs) {
    entered.push_back(outputs[0].item().to_double());
    inputs[0] = inputs[0].defined() ? inputs[0] + 1 : Tensor();
  });
  const Tensor x = ones({1}, {.requires_grad = true});
  layer(x).backward();
  CHECK(x.grad().item().to_double() == 7);
  (layer(ones({1})) * 5).backward();
  CHECK(entered == std::vector<double>{2, 10});
}

TEST_CASE("a convolution pads as its options say") {
  const Tensor x = reshape(arange(1.0, 5.0), {1, 1, 4});
  const auto summed = [&](const ConvOptions& options) {
    Conv1d layer(1, 1, 2, options);
    init::ones_(layer.weight);
    init::zeros_(layer.bias);
    return flatten(layer(x));
  };
  CHECK(close(summed({.stride = 2, .padding = 1}), tensor({1.0, 5.0, 4.0})));
  CHECK(close(summed({.same_padding = true}), tensor({3.0, 5.0, 7.0, 4.0})));
  CHECK(close(summed({.same_padding = true, .padding_mode = "circular"}),
              tensor({3.0, 5.0, 7.0, 5.0})));
  CHECK(close(summed({.padding = 1, .dilation = 2, .padding_mode = "reflect"}),
              tensor({4.0, 4.0, 6.0, 6.0})));
  CHECK(ConvTranspose1d(1, 2, 3, {.stride = 2, .output_padding = 1})(x).shape() == Dims{1, 2, 10});
}

TEST_CASE("a batch norm without momentum averages its batches, and uses that in eval") {
  BatchNorm1d norm(1, {.eps = 1e-9, .momentum = std::nullopt});
  norm(reshape(tensor({0.0, 2.0}), {2, 1}));
  norm(reshape(tensor({3.0, 7.0}), {2, 1}));
  norm.eval();
  CHECK(close(norm(full({1, 1}, 8.0)), full({1, 1}, std::sqrt(5.0))));
  CHECK(norm.num_batches_tracked.item().to_double() == 2);
  CHECK_THROWS_AS(norm(ones({1, 1, 1, 1})), std::invalid_argument);
}

TEST_CASE("an LSTM gives what its cell gives step by step") {
  LSTM layer(3, 4);
  LSTMCell cell(3, 4);
  NamedTensors state = layer.state_dict();
  for (auto& [name, weight] : state) {
    name.resize(name.size() - 3);
  }
  cell.load_state_dict(state);
  const Tensor x = randn({5, 2, 3});
  RecurrentState last;
  for (const Tensor& step : unbind(x)) {
    last = cell(step, last);
  }
  const Recurrent::Result start = layer(narrow(x, 0, 0, 2));
  const Recurrent::Result rest = layer(narrow(x, 0, 2, 3), start.state);
  CHECK(close(rest.output[-1], last.h));
  CHECK(close(rest.state.c[0], last.c));
}

TEST_CASE("a decoder layer is three residual branches") {
  for (const bool norm_first : {false, true}) {
    TransformerDecoderLayer layer(
        4, 2, {.dim_feedforward = 6, .activation = GELU(), .norm_first = norm_first});
    layer.eval();
    for (const Tensor& parameter : layer.parameters()) {
      init::normal_(parameter, 0, 0.5);
    }
    const Tensor tgt = randn({3, 2, 4});
    const Tensor memory = randn({5, 2, 4});
    const Masks later{triu(full({3, 3}, -std::numeric_limits<double>::infinity()), 1)};
    Tensor x = tgt;
    const auto add_branch = [&](LayerNorm& norm, const auto& branch) {
      x = norm_first ? x + branch(norm(x)) : norm(x + branch(x));
    };
    add_branch(layer.norm1,
               [&](const Tensor& y) { return layer.self_attn(y, y, y, later, true).output; });
    add_branch(layer.norm2,
               [&](const Tensor& y) { return layer.multihead_attn(y, memory, memory).output; });
    add_branch(layer.norm3,
               [&](const Tensor& y) { return layer.linear2(f::gelu(layer.linear1(y))); });
    CHECK(close(layer(tgt, memory, {.is_causal = true}), x));
  }
}

TEST_CASE("a Transformer does not see padding, and every parameter gets a gradient") {
  Transformer model(4, 2, 2, 2, {.dim_feedforward = 6, .dropout = 0, .batch_first = true});
  const Tensor src = randn({1, 5, 4});
  const Tensor tgt = randn({1, 3, 4});
  const Masks padded{.key_padding_mask = unsqueeze(arange(5) >= 3, 0)};
  const Tensor y = model(src, tgt, padded, {}, padded);
  CHECK(close(y, model(narrow(src, 1, 0, 3), tgt)));
  sum(y).backward();
  CHECK(model.parameters().size() == 64);
  for (const Tensor& parameter : model.parameters()) {
    CHECK(parameter.grad().defined());
  }
}

TEST_CASE("a small CNN learns its batch by plain gradient descent") {
  manual_seed(0);
  Sequential model(Conv2d(1, 4, 3, {.padding = 1}), GroupNorm(2, 4), PReLU(), MaxPool2d(2),
                   Upsample({.scale_factor = 2}), AvgPool2d(2), AdaptiveAvgPool2d(2), Flatten(),
                   Dropout(0.05), LayerNorm(16), Linear(16, 3));
  const Tensor x = randn({6, 1, 4, 4});
  const Tensor labels = arange(6) % 3;
  CrossEntropyLoss loss;
  for (int step = 0; step < 60; ++step) {
    model.zero_grad();
    loss(model(x), labels).backward();
    const NoGradGuard unrecorded;
    for (const Tensor& parameter : model.parameters()) {
      parameter -= parameter.grad() * 0.2;
    }
  }
  model.eval();
  CHECK(loss(model(x), labels).item().to_double() < 0.1);
}

TEST_CASE("a loss keeps its weights as buffers, and converts them") {
  BCEWithLogitsLoss loss({.reduction = "sum", .pos_weight = full({2}, 3.0)});
  loss.to(DType::float64);
  CHECK(outline(loss.state_dict()) == "pos_weight[2]");
  const Tensor x = zeros({2}, {.dtype = DType::float64});
  CHECK(loss(x, x + 1).item().to_double() == doctest::Approx(6 * std::log(2)));
  CHECK(HuberLoss("mean", 2)(x, x + 3).item().to_double() == 4);
}

TEST_CASE("settings that make no sense are refused when a layer is made") {
  using Refused = std::invalid_argument;
  CHECK_THROWS_AS(Linear(-1, 2), Refused);
  CHECK_THROWS_AS(Conv2d(3, 4, 3, {.groups = 2}), Refused);
  CHECK_THROWS_AS(Conv2d(3, 4, {1, 2, 3}), Refused);
  CHECK_THROWS_AS(Conv2d(3, 4, 3, {.stride = 2, .same_padding = true}), Refused);
  CHECK_THROWS_AS(Embedding(3, 4, {.padding_idx = 3}), Refused);
  CHECK_THROWS_AS(GRU(3, 4, {.proj_size = 2}), Refused);
  CHECK_THROWS_AS(MultiheadAttention(5, 2), Refused);
  CHECK_THROWS_AS(Dropout(1.5), Refused);
  ModuleList list(Linear(1, 1));
  CHECK_THROWS_AS(list.push_back("0", ReLU()), Refused);
  CHECK_THROWS_AS(list.push_back("a.b", ReLU()), Refused);
}

}  // namespace
}  // namespace hr::nn

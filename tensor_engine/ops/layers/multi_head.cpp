/// Multi-head attention with its projections, for the modules of both languages.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "tensor_engine/api/layers_operators.h"
#include "tensor_engine/ops/kit.h"

namespace hr::ops {
namespace {

using Int = std::int64_t;
using Three = std::array<Tensor, 3>;
namespace functional = nn::functional;

constexpr std::string_view kName = "MultiheadAttention";

/// The places in the list of parameters.
enum Place : std::uint8_t {
  kInWeight,
  kQueryWeight,
  kKeyWeight,
  kValueWeight,
  kInBias,
  kKeyBias,
  kValueBias,
  kOutWeight,
  kOutBias,
  kPlaces,
};

void check_inputs(const Three& inputs, const Tensors& parameters, Int heads, bool batch_first) {
  const auto& [query, key, value] = inputs;
  require(parameters.size() == kPlaces && parameters[kOutWeight].defined() &&
              parameters[kKeyBias].defined() == parameters[kValueBias].defined() &&
              (parameters[kInWeight].defined() ||
               (parameters[kQueryWeight].defined() && parameters[kKeyWeight].defined() &&
                parameters[kValueWeight].defined())),
          "{}: a parameter is missing", kName);
  const Int dims = query.dim();
  const Int batch_dim = batch_first ? 0 : 1;
  if (dims < 2 || dims > 3 || key.dim() != dims || value.dim() != dims ||
      key.shape().without(dims - 1) != value.shape().without(dims - 1) ||
      (dims == 3 && key.size(batch_dim) != query.size(batch_dim))) {
    throw Error(fmt::format(
        "{}: a query of shape {}, a key of shape {} and a value of shape {} do not fit together",
        kName, to_string(query.shape()), to_string(key.shape()), to_string(value.shape())));
  }
  const Int width = parameters[kOutWeight].size(-1);
  require(heads > 0 && width % heads == 0, "{}: {} features cannot be shared among {} heads", kName,
          width, heads);
  for (std::size_t i = 0; i < 3; ++i) {
    const Tensor& weight = parameters[parameters[kInWeight].defined() ? 0 : kQueryWeight + i];
    require(inputs[i].size(-1) == weight.size(-1), "{}: the {} has {} features, but must have {}",
            kName, std::array{"query", "key", "value"}[i], inputs[i].size(-1), weight.size(-1));
  }
}

Tensors thirds(const Tensor& tensor) {
  return tensor.defined() ? tensor_split(tensor, Int{3}, 0) : Tensors(3);
}

/// In the layout of the inputs, with the features cut into heads.
Three projected(const Three& inputs, const Tensors& parameters, Int heads) {
  const Int width = parameters[kOutWeight].size(-1) / heads;
  const Tensor& joint = parameters[kInWeight];
  if (joint.defined() && inputs[0].is_same(inputs[1]) && inputs[0].is_same(inputs[2])) {
    const Tensor all = functional::linear(inputs[0], joint, parameters[kInBias]);
    const Tensors parts = unbind(unflatten(all, -1, {3, heads, width}), -3);
    return {parts[0], parts[1], parts[2]};
  }
  const Tensors weights = thirds(joint);
  const Tensors biases = thirds(parameters[kInBias]);
  Three parts;
  for (std::size_t i = 0; i < 3; ++i) {
    const Tensor& weight = joint.defined() ? weights[i] : parameters[kQueryWeight + i];
    parts[i] = unflatten(functional::linear(inputs[i], weight, biases[i]), -1, {heads, width});
  }
  return parts;
}

/// What a mask adds to the scores. Here a boolean one is true for the keys that are left out.
Tensor addend(std::string_view name, const Tensor& mask, std::initializer_list<Dims> shapes,
              DType dtype) {
  if (std::ranges::find(shapes, mask.shape()) == shapes.end()) {
    throw Error(fmt::format("{}: {} has shape {}, but must have {}{}", kName, name,
                            to_string(mask.shape()), to_string(*shapes.begin()),
                            shapes.size() > 1 ? " or " + to_string(shapes.begin()[1]) : ""));
  }
  if (mask.dtype() == DType::boolean) {
    return masked_fill_(zeros_like(mask, {.dtype = dtype}), mask,
                        -std::numeric_limits<double>::infinity());
  }
  require(is_floating(mask.dtype()), "{}: {} must be bool or floating, not {}", kName, name,
          name_of(mask.dtype()));
  return to(mask, dtype);
}

/// For scores of [batch, heads, queries, keys]. It is undefined if both are.
Tensor joint_mask(const Tensor& pairs, const Tensor& padding, const Dims& scores, bool batched,
                  DType dtype) {
  const Int queries = scores[2];
  const Int keys = scores[3];
  Tensor mask;
  if (pairs.defined()) {
    mask = addend("attn_mask", pairs, {{queries, keys}, {scores[0] * scores[1], queries, keys}},
                  dtype);
    mask = mask.dim() == 3 ? reshape(mask, scores) : mask;
  }
  if (padding.defined()) {
    const Dims shape = batched ? Dims{scores[0], keys} : Dims{keys};
    const Tensor more =
        reshape(addend("key_padding_mask", padding, {shape}, dtype), {scores[0], 1, 1, keys});
    mask = mask.defined() ? mask + more : more;
  }
  return mask;
}

/// With `row`, which holds all heads, after the last position of each sequence.
Tensor extended(const Tensor& tensor, const Tensor& row) {
  const Tensor last = reshape(to(row, tensor.dtype()), {1, tensor.size(1), 1, tensor.size(3)});
  return cat({tensor, expand(last, {tensor.size(0), -1, -1, -1})}, 2);
}

Tensors attend(const Tensor& query, const Tensor& key, const Tensor& value,
               const Tensors& parameters, Int heads, const Tensor& padding, const Tensor& attn_mask,
               double dropout, bool add_zero, bool batch_first, bool need_weights, bool average,
               bool causal) {
  check_inputs({query, key, value}, parameters, heads, batch_first);
  const bool batched = query.dim() == 3;
  const bool time_first = batched && !batch_first;
  Three parts = projected({query, key, value}, parameters, heads);
  for (Tensor& part : parts) {
    part = permute(batched ? part : unsqueeze(part, 0),
                   time_first ? Dims{1, 2, 0, 3} : Dims{0, 2, 1, 3});
  }
  auto [q, k, v] = parts;
  const Dims scores{q.size(0), heads, q.size(2), k.size(2)};
  const Int added = (parameters[kKeyBias].defined() ? 1 : 0) + (add_zero ? 1 : 0);
  const bool only_causal = causal && !padding.defined() && !need_weights && added == 0;
  Tensor pairs = only_causal ? Tensor() : attn_mask;
  if (causal && !only_causal && !pairs.defined()) {
    pairs = triu(new_ones(q, {scores[2], scores[3]}, {DType::boolean}), 1);
  }
  Tensor mask = joint_mask(pairs, padding, scores, batched, q.dtype());
  if (parameters[kKeyBias].defined()) {
    k = extended(k, parameters[kKeyBias]);
    v = extended(v, parameters[kValueBias]);
  }
  if (add_zero) {
    k = constant_pad_nd(k, {0, 0, 0, 1});
    v = constant_pad_nd(v, {0, 0, 0, 1});
  }
  mask = mask.defined() && added > 0 ? constant_pad_nd(mask, {0, added}) : mask;

  Tensor mixed;
  Tensor weights;
  if (need_weights) {
    weights = matmul(q / std::sqrt(static_cast<double>(q.size(3))), adjoint(k));
    weights = functional::dropout(softmax(mask.defined() ? weights + mask : weights, -1), dropout);
    mixed = matmul(weights, v);
  } else {
    mixed = functional::scaled_dot_product_attention(q, k, v, mask, dropout, only_causal);
  }
  mixed = flatten(permute(mixed, time_first ? Dims{2, 0, 1, 3} : Dims{0, 2, 1, 3}), 2);
  Tensors results{functional::linear(batched ? mixed : squeeze(mixed, 0), parameters[kOutWeight],
                                     parameters[kOutBias])};
  if (need_weights) {
    weights = average ? mean(weights, 1) : weights;
    results.push_back(batched ? weights : squeeze(weights, 0));
  }
  return results;
}

const Definitions kDefinitions([] {
  define(
      "_multi_head_attention(Tensor query, Tensor key, Tensor value, Tensor?[] parameters, "
      "int num_heads, Tensor? key_padding_mask=None, Tensor? attn_mask=None, float dropout_p=0.0, "
      "bool add_zero_attn=False, bool batch_first=False, bool need_weights=True, "
      "bool average_attn_weights=True, bool is_causal=False) -> Tensor[]",
      "The output of MultiheadAttention, and its weights if they are needed.")
      .composite(attend);
});

}  // namespace
}  // namespace hr::ops

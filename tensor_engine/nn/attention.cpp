#include "tensor_engine/nn/attention.h"

#include "tensor_engine/api/arithmetic.h"
#include "tensor_engine/api/layers_operators.h"
#include "tensor_engine/nn/settings.h"

namespace hr::nn {
namespace {

using Int = std::int64_t;

Int checked_width(Int embed_dim, Int num_heads) {
  expect(embed_dim > 0 && num_heads > 0 && embed_dim % num_heads == 0,
         "MultiheadAttention: an embed_dim of {} does not make {} equal heads", embed_dim,
         num_heads);
  return embed_dim;
}

MultiheadAttention attention_of(Int d_model, Int nhead, const TransformerLayerOptions& options) {
  return {d_model,
          nhead,
          {.dropout = options.dropout, .bias = options.bias, .batch_first = options.batch_first}};
}

LayerNorm norm_of(Int d_model, const TransformerLayerOptions& options) {
  return LayerNorm(d_model, {.eps = options.layer_norm_eps, .bias = options.bias});
}

template <class Layer>
ModuleList clones_of(const Layer& layer, Int count) {
  expect(count >= 0, "num_layers may not be negative, but is {}", count);
  ModuleList layers;
  for (Int i = 0; i < count; ++i) {
    layers.push_back(clone(layer));
  }
  return layers;
}

}  // namespace

MultiheadAttention::MultiheadAttention(Int embed_dim, Int num_heads,
                                       const MultiheadAttentionOptions& options)
    : num_heads(num_heads),
      options(options),
      out_proj(checked_width(embed_dim, num_heads), embed_dim, {.bias = options.bias}) {
  const Int kdim = options.kdim.value_or(embed_dim);
  const Int vdim = options.vdim.value_or(embed_dim);
  if (kdim == embed_dim && vdim == embed_dim) {
    in_proj_weight = init::xavier_uniform_(new_weight({3 * embed_dim, embed_dim}));
  } else {
    q_proj_weight = init::xavier_uniform_(new_weight({embed_dim, embed_dim}));
    k_proj_weight = init::xavier_uniform_(new_weight({embed_dim, kdim}));
    v_proj_weight = init::xavier_uniform_(new_weight({embed_dim, vdim}));
  }
  if (options.bias) {
    in_proj_bias = constant_weight({3 * embed_dim}, 0);
    init::zeros_(out_proj.bias);
  }
  if (options.add_bias_kv) {
    bias_k = init::xavier_normal_(new_weight({1, 1, embed_dim}));
    bias_v = init::xavier_normal_(new_weight({1, 1, embed_dim}));
  }
  register_parameter("in_proj_weight", &MultiheadAttention::in_proj_weight);
  register_parameter("q_proj_weight", &MultiheadAttention::q_proj_weight);
  register_parameter("k_proj_weight", &MultiheadAttention::k_proj_weight);
  register_parameter("v_proj_weight", &MultiheadAttention::v_proj_weight);
  register_parameter("in_proj_bias", &MultiheadAttention::in_proj_bias);
  register_parameter("bias_k", &MultiheadAttention::bias_k);
  register_parameter("bias_v", &MultiheadAttention::bias_v);
  register_module("out_proj", &MultiheadAttention::out_proj);
}

MultiheadAttention::Result MultiheadAttention::operator()(const Tensor& query, const Tensor& key,
                                                          const Tensor& value, const Masks& masks,
                                                          bool need_weights,
                                                          bool average_attn_weights) {
  const Tensors results = with_hooks({query, key, value}, [&](const Tensors& x) {
    return _multi_head_attention(
        x[0], x[1], x[2],
        {in_proj_weight, q_proj_weight, k_proj_weight, v_proj_weight, in_proj_bias, bias_k, bias_v,
         out_proj.weight, out_proj.bias},
        num_heads, masks.key_padding_mask, masks.is_causal ? Tensor() : masks.attn_mask,
        is_training() ? options.dropout : 0, options.add_zero_attn, options.batch_first,
        need_weights, average_attn_weights, masks.is_causal);
  });
  return {results[0], need_weights ? results[1] : Tensor()};
}

TransformerLayer::TransformerLayer(Int d_model, Int nhead, const TransformerLayerOptions& options)
    : self_attn(attention_of(d_model, nhead, options)),
      linear1(d_model, options.dim_feedforward, {.bias = options.bias}),
      linear2(options.dim_feedforward, d_model, {.bias = options.bias}),
      norm1(norm_of(d_model, options)),
      norm2(norm_of(d_model, options)),
      dropout(options.dropout),
      activation_(options.activation),
      norm_first_(options.norm_first) {
  register_module("self_attn", &TransformerLayer::self_attn);
}

void TransformerLayer::register_shared() {
  register_module("linear1", &TransformerLayer::linear1);
  register_module("dropout", &TransformerLayer::dropout);
  register_module("linear2", &TransformerLayer::linear2);
  register_module("norm1", &TransformerLayer::norm1);
  register_module("norm2", &TransformerLayer::norm2);
}

Tensor TransformerLayer::residual(const Tensor& x, LayerNorm& norm,
                                  const std::function<Tensor(const Tensor&)>& branch) {
  return norm_first_ ? x + dropout(branch(norm(x))) : norm(x + dropout(branch(x)));
}

Tensor TransformerLayer::attend_to_self(const Tensor& x, const Masks& masks) {
  return residual(x, norm1, [&](const Tensor& y) { return self_attn(y, y, y, masks).output; });
}

Tensor TransformerLayer::feed_forward(const Tensor& x, LayerNorm& norm) {
  return residual(x, norm, [&](const Tensor& y) {
    const Tensor wide = linear1(y);
    return linear2(dropout(activation_ ? activation_(wide) : relu(wide)));
  });
}

TransformerEncoderLayer::TransformerEncoderLayer(Int d_model, Int nhead,
                                                 const TransformerLayerOptions& options)
    : TransformerLayer(d_model, nhead, options) {
  register_shared();
}

Tensor TransformerEncoderLayer::operator()(const Tensor& src, const Masks& masks) {
  return with_hooks({src}, [&](const Tensors& x) { return Tensors{forward(x[0], masks)}; })[0];
}

Tensor TransformerEncoderLayer::forward(const Tensor& src, const Masks& masks) {
  return feed_forward(attend_to_self(src, masks), norm2);
}

TransformerDecoderLayer::TransformerDecoderLayer(Int d_model, Int nhead,
                                                 const TransformerLayerOptions& options)
    : TransformerLayer(d_model, nhead, options),
      multihead_attn(attention_of(d_model, nhead, options)),
      norm3(norm_of(d_model, options)) {
  register_module("multihead_attn", &TransformerDecoderLayer::multihead_attn);
  register_shared();
  register_module("norm3", &TransformerDecoderLayer::norm3);
}

Tensor TransformerDecoderLayer::operator()(const Tensor& tgt, const Tensor& memory,
                                           const Masks& tgt_masks, const Masks& memory_masks) {
  return with_hooks({tgt, memory}, [&](const Tensors& x) {
    const Tensor informed = residual(attend_to_self(x[0], tgt_masks), norm2, [&](const Tensor& y) {
      return multihead_attn(y, x[1], x[1], memory_masks).output;
    });
    return Tensors{feed_forward(informed, norm3)};
  })[0];
}

TransformerEncoder::TransformerEncoder(const TransformerEncoderLayer& layer, Int num_layers,
                                       std::optional<LayerNorm> norm)
    : layers(clones_of(layer, num_layers)), norm(std::move(norm)) {
  register_module("layers", &TransformerEncoder::layers);
  register_module("norm", &TransformerEncoder::norm);
}

Tensor TransformerEncoder::operator()(const Tensor& src, const Masks& masks) {
  return with_hooks({src}, [&](const Tensors& x) { return Tensors{forward(x[0], masks)}; })[0];
}

Tensor TransformerEncoder::forward(const Tensor& src, const Masks& masks) {
  Tensor x = src;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    x = layers.at<TransformerEncoderLayer>(i)(x, masks);
  }
  return norm ? (*norm)(x) : x;
}

TransformerDecoder::TransformerDecoder(const TransformerDecoderLayer& layer, Int num_layers,
                                       std::optional<LayerNorm> norm)
    : layers(clones_of(layer, num_layers)), norm(std::move(norm)) {
  register_module("layers", &TransformerDecoder::layers);
  register_module("norm", &TransformerDecoder::norm);
}

Tensor TransformerDecoder::operator()(const Tensor& tgt, const Tensor& memory,
                                      const Masks& tgt_masks, const Masks& memory_masks) {
  return with_hooks({tgt, memory}, [&](const Tensors& inputs) {
    Tensor x = inputs[0];
    for (std::size_t i = 0; i < layers.size(); ++i) {
      x = layers.at<TransformerDecoderLayer>(i)(x, inputs[1], tgt_masks, memory_masks);
    }
    return Tensors{norm ? (*norm)(x) : x};
  })[0];
}

Transformer::Transformer(Int d_model, Int nhead, Int num_encoder_layers, Int num_decoder_layers,
                         const TransformerLayerOptions& options)
    : encoder({d_model, nhead, options}, num_encoder_layers, norm_of(d_model, options)),
      decoder({d_model, nhead, options}, num_decoder_layers, norm_of(d_model, options)) {
  register_module("encoder", &Transformer::encoder);
  register_module("decoder", &Transformer::decoder);
  for (const Tensor& parameter : parameters()) {
    if (parameter.dim() > 1) {
      init::xavier_uniform_(parameter);
    }
  }
}

Tensor Transformer::operator()(const Tensor& src, const Tensor& tgt, const Masks& src_masks,
                               const Masks& tgt_masks, const Masks& memory_masks) {
  return with_hooks({src, tgt}, [&](const Tensors& x) {
    return Tensors{decoder(x[1], encoder(x[0], src_masks), tgt_masks, memory_masks)};
  })[0];
}

}  // namespace hr::nn

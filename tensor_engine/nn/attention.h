/// Multi-head attention, and the Transformer that is built from it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "tensor_engine/nn/containers.h"
#include "tensor_engine/nn/layers.h"
#include "tensor_engine/nn/stateless.h"

namespace hr::nn {

/// What a query may not see. A boolean mask hides where it is true, and a floating one is added
/// to the scores. With `is_causal`, later keys are hidden, and `attn_mask` is not read.
struct Masks {
  Tensor attn_mask;
  Tensor key_padding_mask;
  bool is_causal = false;
};

struct MultiheadAttentionOptions {
  double dropout = 0;
  bool bias = true;
  bool add_bias_kv = false;
  bool add_zero_attn = false;
  std::optional<std::int64_t> kdim;
  std::optional<std::int64_t> vdim;
  bool batch_first = false;
};

/// Scaled dot-product attention in `num_heads` heads, between two projections.
struct MultiheadAttention : Module {
  struct Result {
    Tensor output;
    Tensor weights;
  };

  MultiheadAttention(std::int64_t embed_dim, std::int64_t num_heads,
                     const MultiheadAttentionOptions& options = {});

  /// The result has `weights` only if they are needed, which is slower.
  Result operator()(const Tensor& query, const Tensor& key, const Tensor& value,
                    const Masks& masks = {}, bool need_weights = false,
                    bool average_attn_weights = true);

  std::int64_t num_heads;
  MultiheadAttentionOptions options;

  /// The first, or the next three if keys or values have another width than queries.
  Tensor in_proj_weight;
  Tensor q_proj_weight;
  Tensor k_proj_weight;
  Tensor v_proj_weight;
  Tensor in_proj_bias;
  Tensor bias_k;
  Tensor bias_v;
  Linear out_proj;
};

struct TransformerLayerOptions {
  std::int64_t dim_feedforward = 2048;
  double dropout = 0.1;

  /// ReLU, if it is empty. It may be a layer without parameters: `.activation = GELU()`.
  std::function<Tensor(const Tensor&)> activation;
  double layer_norm_eps = 1e-5;
  bool batch_first = false;
  bool norm_first = false;
  bool bias = true;
};

/// What the layers of an encoder and a decoder share.
class TransformerLayer : public Module {
 public:
  MultiheadAttention self_attn;
  Linear linear1;
  Linear linear2;
  LayerNorm norm1;
  LayerNorm norm2;
  Dropout dropout;

 protected:
  TransformerLayer(std::int64_t d_model, std::int64_t nhead,
                   const TransformerLayerOptions& options);

  /// `x` plus what `branch` makes of it, with `norm` before or after.
  Tensor residual(const Tensor& x, LayerNorm& norm,
                  const std::function<Tensor(const Tensor&)>& branch);
  Tensor attend_to_self(const Tensor& x, const Masks& masks);
  Tensor feed_forward(const Tensor& x, LayerNorm& norm);
  void register_shared();

 private:
  std::function<Tensor(const Tensor&)> activation_;
  bool norm_first_;
};

/// Self-attention, and then a feed-forward network.
struct TransformerEncoderLayer : TransformerLayer {
  TransformerEncoderLayer(std::int64_t d_model, std::int64_t nhead,
                          const TransformerLayerOptions& options = {});
  Tensor operator()(const Tensor& src, const Masks& masks = {});
  Tensor forward(const Tensor& src) override { return forward(src, {}); }
  Tensor forward(const Tensor& src, const Masks& masks);
};

/// Self-attention, attention to `memory`, and then a feed-forward network.
struct TransformerDecoderLayer : TransformerLayer {
  TransformerDecoderLayer(std::int64_t d_model, std::int64_t nhead,
                          const TransformerLayerOptions& options = {});
  Tensor operator()(const Tensor& tgt, const Tensor& memory, const Masks& tgt_masks = {},
                    const Masks& memory_masks = {});

  MultiheadAttention multihead_attn;
  LayerNorm norm3;
};

/// Clones of `layer`, and then `norm`.
struct TransformerEncoder : Module {
  TransformerEncoder(const TransformerEncoderLayer& layer, std::int64_t num_layers,
                     std::optional<LayerNorm> norm = {});
  Tensor operator()(const Tensor& src, const Masks& masks = {});
  Tensor forward(const Tensor& src) override { return forward(src, {}); }
  Tensor forward(const Tensor& src, const Masks& masks);

  ModuleList layers;
  std::optional<LayerNorm> norm;
};

/// Clones of `layer`, which all attend to one `memory`, and then `norm`.
struct TransformerDecoder : Module {
  TransformerDecoder(const TransformerDecoderLayer& layer, std::int64_t num_layers,
                     std::optional<LayerNorm> norm = {});
  Tensor operator()(const Tensor& tgt, const Tensor& memory, const Masks& tgt_masks = {},
                    const Masks& memory_masks = {});

  ModuleList layers;
  std::optional<LayerNorm> norm;
};

/// An encoder of `src`, and a decoder of `tgt` that attends to its result.
struct Transformer : Module {
  Transformer(std::int64_t d_model, std::int64_t nhead, std::int64_t num_encoder_layers,
              std::int64_t num_decoder_layers, const TransformerLayerOptions& options = {});
  Tensor operator()(const Tensor& src, const Tensor& tgt, const Masks& src_masks = {},
                    const Masks& tgt_masks = {}, const Masks& memory_masks = {});

  TransformerEncoder encoder;
  TransformerDecoder decoder;
};

}  // namespace hr::nn

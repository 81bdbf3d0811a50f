/// The layers that have weights. Names, defaults and first values are those of Python's classes.
/// A size or a setting that makes no sense is a std::invalid_argument.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tensor_engine/nn/module.h"

namespace hr::nn {

struct LinearOptions {
  bool bias = true;
};

/// `input` times the transpose of `weight`, plus `bias`.
struct Linear : Module {
  Linear(std::int64_t in_features, std::int64_t out_features, LinearOptions options = {});
  Tensor forward(const Tensor& input) override;

  Tensor weight;
  Tensor bias;
};

/// One number stands for all spatial dimensions.
struct ConvOptions {
  Ints stride = 1;
  Ints padding = 0;

  /// Pads so that the output has the input's size, in place of `padding`. Not if transposed.
  bool same_padding = false;

  /// Only if transposed.
  Ints output_padding = 0;
  Ints dilation = 1;
  std::int64_t groups = 1;
  bool bias = true;

  /// Or "reflect", "replicate" or "circular". Not if transposed.
  std::string padding_mode = "zeros";
};

/// The base of the six convolutions.
class Convolution : public Module {
 public:
  Tensor forward(const Tensor& input) override;

  /// With a number for each spatial dimension.
  const ConvOptions& options() const { return options_; }
  bool is_transposed() const { return transposed_; }

  Tensor weight;
  Tensor bias;

 protected:
  Convolution(int rank, bool transposed, std::int64_t in_channels, std::int64_t out_channels,
              const Ints& kernel_size, ConvOptions options);

 private:
  ConvOptions options_;
  bool transposed_;
};

/// A convolution over `kRank` spatial dimensions.
template <int kRank, bool kTransposed>
struct ConvNd : Convolution {
  ConvNd(std::int64_t in_channels, std::int64_t out_channels, const Ints& kernel_size,
         const ConvOptions& options = {})
      : Convolution(kRank, kTransposed, in_channels, out_channels, kernel_size, options) {}
};

/// For [N, C, L], [N, C, H, W] and [N, C, D, H, W].
using Conv1d = ConvNd<1, false>;
using Conv2d = ConvNd<2, false>;
using Conv3d = ConvNd<3, false>;
using ConvTranspose1d = ConvNd<1, true>;
using ConvTranspose2d = ConvNd<2, true>;
using ConvTranspose3d = ConvNd<3, true>;

struct BatchNormOptions {
  double eps = 1e-5;

  /// Without one, the running statistics are plain averages.
  std::optional<double> momentum = 0.1;
  bool affine = true;
  bool track_running_stats = true;
};

/// The base of the three batch norms.
class BatchNorm : public Module {
 public:
  Tensor forward(const Tensor& input) override;

  BatchNormOptions options;
  Tensor weight;
  Tensor bias;
  Tensor running_mean;
  Tensor running_var;
  Tensor num_batches_tracked;

 protected:
  BatchNorm(int rank, std::int64_t num_features, BatchNormOptions options);

 private:
  int rank_;
};

/// Normalises each channel over the batch while training, and else by its running statistics.
template <int kRank>
struct BatchNormNd : BatchNorm {
  explicit BatchNormNd(std::int64_t num_features, BatchNormOptions settings = {})
      : BatchNorm(kRank, num_features, settings) {}
};

/// For [N, C] or [N, C, L], for [N, C, H, W], and for [N, C, D, H, W].
using BatchNorm1d = BatchNormNd<1>;
using BatchNorm2d = BatchNormNd<2>;
using BatchNorm3d = BatchNormNd<3>;

struct LayerNormOptions {
  double eps = 1e-5;
  bool elementwise_affine = true;
  bool bias = true;
};

/// Normalises each sample over its last dimensions, which are `normalized_shape`.
struct LayerNorm : Module {
  explicit LayerNorm(const Ints& normalized_shape, LayerNormOptions options = {});
  Tensor forward(const Tensor& input) override;

  Ints normalized_shape;
  double eps;
  Tensor weight;
  Tensor bias;
};

struct GroupNormOptions {
  double eps = 1e-5;
  bool affine = true;
};

/// Normalises each sample over each group of its channels.
struct GroupNorm : Module {
  GroupNorm(std::int64_t num_groups, std::int64_t num_channels, GroupNormOptions options = {});
  Tensor forward(const Tensor& input) override;

  std::int64_t num_groups;
  double eps;
  Tensor weight;
  Tensor bias;
};

struct RMSNormOptions {
  std::optional<double> eps;
  bool elementwise_affine = true;
};

/// Divides by the root of the mean square over the last dimensions.
struct RMSNorm : Module {
  explicit RMSNorm(const Ints& normalized_shape, RMSNormOptions options = {});
  Tensor forward(const Tensor& input) override;

  Ints normalized_shape;
  std::optional<double> eps;
  Tensor weight;
};

struct EmbeddingOptions {
  std::optional<std::int64_t> padding_idx;
  std::optional<double> max_norm;
  double norm_type = 2;
  bool scale_grad_by_freq = false;
  bool sparse = false;
};

/// The row of `weight` for each index.
struct Embedding : Module {
  Embedding(std::int64_t num_embeddings, std::int64_t embedding_dim, EmbeddingOptions options = {});
  Tensor forward(const Tensor& input) override;

  EmbeddingOptions options;
  Tensor weight;
};

/// A leaky ReLU that learns its slope: one in all, or one for each channel.
struct PReLU : Module {
  explicit PReLU(std::int64_t num_parameters = 1, double init = 0.25);
  Tensor forward(const Tensor& input) override;

  Tensor weight;
};

}  // namespace hr::nn

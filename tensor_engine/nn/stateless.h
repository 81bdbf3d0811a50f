/// The layers that have only settings: activations, pooling, dropout, reshaping and losses.
/// A `Lambda` makes a layer of any other function.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tensor_engine/nn/containers.h"

namespace hr::nn {

// clang-format off
struct Identity : Lambda { Identity(); };
struct Flatten : Lambda { explicit Flatten(std::int64_t start_dim = 1, std::int64_t end_dim = -1); };
struct Unflatten : Lambda { Unflatten(std::int64_t dim, const Ints& sizes); };

/// Each applies the activation of its name, as `nn::functional` has it.
struct ReLU : Lambda { explicit ReLU(bool inplace = false); };
struct ReLU6 : Lambda { ReLU6(); };
struct LeakyReLU : Lambda { explicit LeakyReLU(double negative_slope = 0.01); };
struct ELU : Lambda { explicit ELU(double alpha = 1); };
struct CELU : Lambda { explicit CELU(double alpha = 1); };
struct SELU : Lambda { SELU(); };
struct GELU : Lambda { explicit GELU(const std::string& approximate = "none"); };
struct SiLU : Lambda { SiLU(); };
struct Mish : Lambda { Mish(); };
struct Sigmoid : Lambda { Sigmoid(); };
struct LogSigmoid : Lambda { LogSigmoid(); };
struct Tanh : Lambda { Tanh(); };
struct Hardtanh : Lambda { explicit Hardtanh(double min_val = -1, double max_val = 1); };
struct Hardsigmoid : Lambda { Hardsigmoid(); };
struct Hardswish : Lambda { Hardswish(); };
struct Softplus : Lambda { explicit Softplus(double beta = 1, double threshold = 20); };
struct GLU : Lambda { explicit GLU(std::int64_t dim = -1); };
struct Softmax : Lambda { explicit Softmax(std::int64_t dim); };
struct LogSoftmax : Lambda { explicit LogSoftmax(std::int64_t dim); };
// clang-format on

/// Without a `stride`, it is the kernel's size.
struct MaxPoolOptions {
  MaybeInts stride;
  Ints padding = 0;
  Ints dilation = 1;
  bool ceil_mode = false;
};

struct AvgPoolOptions {
  MaybeInts stride;
  Ints padding = 0;
  bool ceil_mode = false;
  bool count_include_pad = true;
};

/// These have 1, 2 or 3 spatial dimensions.
template <int kRank>
struct MaxPoolNd : Lambda {
  explicit MaxPoolNd(const Ints& kernel_size, const MaxPoolOptions& options = {});
};

/// The mean of each window.
template <int kRank>
struct AvgPoolNd : Lambda {
  explicit AvgPoolNd(const Ints& kernel_size, const AvgPoolOptions& options = {});
};

/// The largest of each window, of as many as make `output_size`.
template <int kRank>
struct AdaptiveMaxPoolNd : Lambda {
  explicit AdaptiveMaxPoolNd(const Ints& output_size);
};

/// The mean of each window, of as many as make `output_size`.
template <int kRank>
struct AdaptiveAvgPoolNd : Lambda {
  explicit AdaptiveAvgPoolNd(const Ints& output_size);
};

/// By PyTorch's names.
using MaxPool1d = MaxPoolNd<1>;
using MaxPool2d = MaxPoolNd<2>;
using MaxPool3d = MaxPoolNd<3>;
using AvgPool1d = AvgPoolNd<1>;
using AvgPool2d = AvgPoolNd<2>;
using AvgPool3d = AvgPoolNd<3>;
using AdaptiveMaxPool1d = AdaptiveMaxPoolNd<1>;
using AdaptiveMaxPool2d = AdaptiveMaxPoolNd<2>;
using AdaptiveMaxPool3d = AdaptiveMaxPoolNd<3>;
using AdaptiveAvgPool1d = AdaptiveAvgPoolNd<1>;
using AdaptiveAvgPool2d = AdaptiveAvgPoolNd<2>;
using AdaptiveAvgPool3d = AdaptiveAvgPoolNd<3>;

/// One of `size` and `scale_factor` is given.
struct UpsampleOptions {
  MaybeInts size;
  std::optional<double> scale_factor;
  std::string mode = "nearest";
  std::optional<bool> align_corners;
};

/// Resizes the spatial dimensions, as `nn::functional::interpolate` does.
struct Upsample : Lambda {
  explicit Upsample(const UpsampleOptions& options);
};

/// Drops elements, or with a `kRank` whole channels of that many spatial dimensions.
template <int kRank>
struct DropoutNd : Module {
  explicit DropoutNd(double p = 0.5);
  Tensor forward(const Tensor& input) override;

  double p;
};

/// By PyTorch's names.
using Dropout = DropoutNd<0>;
using Dropout1d = DropoutNd<1>;
using Dropout2d = DropoutNd<2>;
using Dropout3d = DropoutNd<3>;

/// The base of the losses. A `reduction` is "mean", "sum" or "none".
class Loss : public Module {
 public:
  Tensor operator()(const Tensor& input, const Tensor& target);

  /// Buffers of the losses that take them.
  Tensor weight;
  Tensor pos_weight;

 protected:
  using Function = std::function<Tensor(const Loss&, const Tensor& input, const Tensor& target)>;
  explicit Loss(Function function, Tensor weight = {}, Tensor pos_weight = {});

 private:
  Function function_;
};

struct NLLLossOptions {
  Tensor weight;
  std::int64_t ignore_index = -100;
  std::string reduction = "mean";
};

struct CrossEntropyLossOptions {
  Tensor weight;
  std::int64_t ignore_index = -100;
  std::string reduction = "mean";
  double label_smoothing = 0;
};

struct BCELossOptions {
  Tensor weight;
  std::string reduction = "mean";
};

struct BCEWithLogitsLossOptions {
  Tensor weight;
  std::string reduction = "mean";
  Tensor pos_weight;
};

// clang-format off
/// Absolute and squared errors, and negative log likelihoods of log probabilities and of chances.
struct L1Loss : Loss { explicit L1Loss(const std::string& reduction = "mean"); };
struct MSELoss : Loss { explicit MSELoss(const std::string& reduction = "mean"); };
struct NLLLoss : Loss { explicit NLLLoss(const NLLLossOptions& options = {}); };
struct BCELoss : Loss { explicit BCELoss(const BCELossOptions& options = {}); };
// clang-format on

/// Of logits, against classes or their probabilities.
struct CrossEntropyLoss : Loss {
  explicit CrossEntropyLoss(const CrossEntropyLossOptions& options = {});
};

/// BCELoss of the sigmoid, computed so that large logits keep their precision.
struct BCEWithLogitsLoss : Loss {
  explicit BCEWithLogitsLoss(const BCEWithLogitsLossOptions& options = {});
};

/// Quadratic for errors below `beta`, and with a slope of 1 beyond.
struct SmoothL1Loss : Loss {
  explicit SmoothL1Loss(const std::string& reduction = "mean", double beta = 1);
};

/// Quadratic for errors below `delta`, and with a slope of `delta` beyond.
struct HuberLoss : Loss {
  explicit HuberLoss(const std::string& reduction = "mean", double delta = 1);
};

/// The Kullback-Leibler divergence, of an input that holds log probabilities.
struct KLDivLoss : Loss {
  explicit KLDivLoss(const std::string& reduction = "mean", bool log_target = false);
};

}  // namespace hr::nn

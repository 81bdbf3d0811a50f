#include "tensor_engine/nn/stateless.h"

#include <array>

#include "tensor_engine/api/convolution_operators.h"
#include "tensor_engine/api/layers_operators.h"
#include "tensor_engine/api/losses_operators.h"
#include "tensor_engine/api/pooling_operators.h"
#include "tensor_engine/nn/settings.h"

namespace hr::nn {
namespace {

using Int = std::int64_t;
using In = const Tensor&;
using Text = const std::string&;
namespace f = functional;

/// The function for `kRank` spatial dimensions, of those for one, two and three.
template <int kRank, class Function>
Function* for_rank(Function* one, Function* two, Function* three) {
  return std::array{one, two, three}[kRank - 1];
}

}  // namespace

Identity::Identity() : Lambda([](In x) { return x; }) {}
Flatten::Flatten(Int start_dim, Int end_dim)
    : Lambda([=](In x) { return flatten(x, start_dim, end_dim); }) {}
Unflatten::Unflatten(Int dim, const Ints& sizes)
    : Lambda([=](In x) { return unflatten(x, dim, sizes); }) {}

ReLU::ReLU(bool inplace) : Lambda([=](In x) { return f::relu(x, inplace); }) {}
ReLU6::ReLU6() : Lambda([](In x) { return f::relu6(x); }) {}
LeakyReLU::LeakyReLU(double negative_slope)
    : Lambda([=](In x) { return f::leaky_relu(x, negative_slope); }) {}
ELU::ELU(double alpha) : Lambda([=](In x) { return f::elu(x, alpha); }) {}
CELU::CELU(double alpha) : Lambda([=](In x) { return f::celu(x, alpha); }) {}
SELU::SELU() : Lambda([](In x) { return f::selu(x); }) {}
GELU::GELU(Text approximate) : Lambda([=](In x) { return f::gelu(x, approximate); }) {}
SiLU::SiLU() : Lambda([](In x) { return f::silu(x); }) {}
Mish::Mish() : Lambda([](In x) { return f::mish(x); }) {}
Sigmoid::Sigmoid() : Lambda([](In x) { return f::sigmoid(x); }) {}
LogSigmoid::LogSigmoid() : Lambda([](In x) { return f::logsigmoid(x); }) {}
Tanh::Tanh() : Lambda([](In x) { return f::tanh(x); }) {}
Hardtanh::Hardtanh(double min_val, double max_val)
    : Lambda([=](In x) { return f::hardtanh(x, min_val, max_val); }) {}
Hardsigmoid::Hardsigmoid() : Lambda([](In x) { return f::hardsigmoid(x); }) {}
Hardswish::Hardswish() : Lambda([](In x) { return f::hardswish(x); }) {}
Softplus::Softplus(double beta, double threshold)
    : Lambda([=](In x) { return f::softplus(x, beta, threshold); }) {}
GLU::GLU(Int dim) : Lambda([=](In x) { return f::glu(x, dim); }) {}
Softmax::Softmax(Int dim) : Lambda([=](In x) { return f::softmax(x, dim); }) {}
LogSoftmax::LogSoftmax(Int dim) : Lambda([=](In x) { return f::log_softmax(x, dim); }) {}

template <int kRank>
MaxPoolNd<kRank>::MaxPoolNd(const Ints& kernel_size, const MaxPoolOptions& options)
    : Lambda([=](In x) {
        return for_rank<kRank>(f::max_pool1d, f::max_pool2d, f::max_pool3d)(
            x, kernel_size, options.stride, options.padding, options.dilation, options.ceil_mode);
      }) {}

template <int kRank>
AvgPoolNd<kRank>::AvgPoolNd(const Ints& kernel_size, const AvgPoolOptions& options)
    : Lambda([=](In x) {
        return for_rank<kRank>(f::avg_pool1d, f::avg_pool2d, f::avg_pool3d)(
            x, kernel_size, options.stride, options.padding, options.ceil_mode,
            options.count_include_pad, std::nullopt);
      }) {}

template <int kRank>
AdaptiveMaxPoolNd<kRank>::AdaptiveMaxPoolNd(const Ints& output_size)
    : Lambda([=](In x) {
        return for_rank<kRank>(f::adaptive_max_pool1d, f::adaptive_max_pool2d,
                               f::adaptive_max_pool3d)(x, output_size);
      }) {}

template <int kRank>
AdaptiveAvgPoolNd<kRank>::AdaptiveAvgPoolNd(const Ints& output_size)
    : Lambda([=](In x) {
        return for_rank<kRank>(f::adaptive_avg_pool1d, f::adaptive_avg_pool2d,
                               f::adaptive_avg_pool3d)(x, output_size);
      }) {}

Upsample::Upsample(const UpsampleOptions& options)
    : Lambda([=](In x) {
        return f::interpolate(x, options.size, options.scale_factor, options.mode,
                              options.align_corners);
      }) {}

template <int kRank>
DropoutNd<kRank>::DropoutNd(double p) : p(p) {
  expect(p >= 0 && p <= 1, "Dropout: p must be from 0 to 1, but is {}", p);
}

template <int kRank>
Tensor DropoutNd<kRank>::forward(In input) {
  const std::array functions{f::dropout, f::dropout1d, f::dropout2d, f::dropout3d};
  return functions[kRank](input, p, is_training(), false);
}

template struct MaxPoolNd<1>;
template struct MaxPoolNd<2>;
template struct MaxPoolNd<3>;
template struct AvgPoolNd<1>;
template struct AvgPoolNd<2>;
template struct AvgPoolNd<3>;
template struct AdaptiveMaxPoolNd<1>;
template struct AdaptiveMaxPoolNd<2>;
template struct AdaptiveMaxPoolNd<3>;
template struct AdaptiveAvgPoolNd<1>;
template struct AdaptiveAvgPoolNd<2>;
template struct AdaptiveAvgPoolNd<3>;
template struct DropoutNd<0>;
template struct DropoutNd<1>;
template struct DropoutNd<2>;
template struct DropoutNd<3>;

Loss::Loss(Function function, Tensor weight, Tensor pos_weight)
    : weight(std::move(weight)), pos_weight(std::move(pos_weight)), function_(std::move(function)) {
  register_buffer("weight", &Loss::weight);
  register_buffer("pos_weight", &Loss::pos_weight);
}

Tensor Loss::operator()(In input, In target) {
  return with_hooks({input, target},
                    [this](const Tensors& x) { return Tensors{function_(*this, x[0], x[1])}; })[0];
}

L1Loss::L1Loss(Text reduction)
    : Loss([=](const Loss& /*self*/, In x, In y) { return f::l1_loss(x, y, reduction); }) {}

MSELoss::MSELoss(Text reduction)
    : Loss([=](const Loss& /*self*/, In x, In y) { return f::mse_loss(x, y, reduction); }) {}

SmoothL1Loss::SmoothL1Loss(Text reduction, double beta)
    : Loss([=](const Loss& /*self*/, In x, In y) {
        return f::smooth_l1_loss(x, y, reduction, beta);
      }) {}

HuberLoss::HuberLoss(Text reduction, double delta)
    : Loss([=](const Loss& /*self*/, In x, In y) {
        return f::huber_loss(x, y, reduction, delta);
      }) {}

KLDivLoss::KLDivLoss(Text reduction, bool log_target)
    : Loss([=](const Loss& /*self*/, In x, In y) {
        return f::kl_div(x, y, reduction, log_target);
      }) {}

NLLLoss::NLLLoss(const NLLLossOptions& options)
    : Loss(
          [=](const Loss& self, In x, In y) {
            return f::nll_loss(x, y, self.weight, options.ignore_index, options.reduction);
          },
          options.weight) {}

CrossEntropyLoss::CrossEntropyLoss(const CrossEntropyLossOptions& options)
    : Loss(
          [=](const Loss& self, In x, In y) {
            return f::cross_entropy(x, y, self.weight, options.ignore_index, options.reduction,
                                    options.label_smoothing);
          },
          options.weight) {}

BCELoss::BCELoss(const BCELossOptions& options)
    : Loss([=](const Loss& self, In x,
               In y) { return f::binary_cross_entropy(x, y, self.weight, options.reduction); },
           options.weight) {}

BCEWithLogitsLoss::BCEWithLogitsLoss(const BCEWithLogitsLossOptions& options)
    : Loss(
          [=](const Loss& self, In x, In y) {
            return f::binary_cross_entropy_with_logits(x, y, self.weight, options.reduction,
                                                       self.pos_weight);
          },
          options.weight, options.pos_weight) {}

}  // namespace hr::nn

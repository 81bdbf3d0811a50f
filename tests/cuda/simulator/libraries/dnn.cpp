/// cuDNN's handles and tensors, pooling, and batch normalisation.

#include "tests/cuda/simulator/libraries/dnn.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>

using namespace sim;
using Tensor = cudnnTensorStruct;

constexpr int kBad = CUDNN_STATUS_BAD_PARAM;
constexpr int kUnsupported = CUDNN_STATUS_NOT_SUPPORTED;

void Tensor::describe(cudnnDataType_t of, std::vector<Int> shape, std::vector<Int> steps) {
  type = of == CUDNN_DATA_HALF       ? CUDA_R_16F
         : of == CUDNN_DATA_BFLOAT16 ? CUDA_R_16BF
         : of == CUDNN_DATA_FLOAT    ? CUDA_R_32F
                                     : CUDA_R_64F;
  sizes = std::move(shape);
  strides = std::move(steps);
  require(type != CUDA_R_64F || of == CUDNN_DATA_DOUBLE, kUnsupported, "not a floating type");
  require(sizes.size() == strides.size() && (sizes.size() == 4 || sizes.size() == 5) &&
              std::ranges::min(sizes) > 0 && std::ranges::min(strides) > 0,
          kBad, "a tensor needs four or five positive sizes and strides");
  require(lies(false) || lies(true), kUnsupported, "a tensor is neither NCHW nor NHWC");
}

Int Tensor::count() const {
  Int all = 1;
  for (const Int size : sizes) {
    all *= size;
  }
  return all;
}

bool Tensor::lies(bool channels_last) const {
  bool fits = strides[0] == count() / sizes[0] && strides[1] == (channels_last ? 1 : pixels());
  for (std::size_t i = 2; i < sizes.size(); ++i) {
    const Int inner = channels_last ? sizes[1] : 1;
    fits = fits && strides[i] == (i + 1 < sizes.size() ? strides[i + 1] * sizes[i + 1] : inner);
  }
  return fits;
}

void Windows::check(const Tensor& input, const Tensor& output) const {
  require(input.sizes.size() == kernel.size() + 2 && output.sizes.size() == input.sizes.size() &&
              input.sizes[0] == output.sizes[0] && input.type == output.type,
          kBad, "the ranks, the batches or the types differ");
  for (std::size_t i = 0; i < kernel.size(); ++i) {
    const Int room = input.sizes[2 + i] + 2 * padding[i] - (kernel[i] - 1) * dilation[i] - 1;
    require(stride[i] > 0 && dilation[i] > 0 && padding[i] >= 0 && room >= 0 &&
                output.sizes[2 + i] == room / stride[i] + 1,
            CUDNN_STATUS_BAD_PARAM_SHAPE_MISMATCH,
            "the windows do not make an output of that size");
  }
}

std::vector<std::vector<Int>> Windows::pixels(const Tensor& input, const Tensor& output) const {
  std::vector<std::vector<Int>> all(output.pixels());
  for (Int pixel = 0; pixel < output.pixels(); ++pixel) {
    all[pixel] = {0};
    Int inner = output.pixels();
    for (std::size_t i = 0; i < kernel.size(); ++i) {
      inner /= output.sizes[2 + i];
      const Int size = input.sizes[2 + i];
      const Int start = pixel / inner % output.sizes[2 + i] * stride[i] - padding[i];
      std::vector<Int> longer;
      for (const Int outer : all[pixel]) {
        for (Int at = start; at < start + kernel[i] * dilation[i]; at += dilation[i]) {
          longer.push_back(outer < 0 || at < 0 || at >= size ? -1 : outer * size + at);
        }
      }
      all[pixel] = std::move(longer);
    }
  }
  return all;
}

struct cudnnPoolingStruct : Windows {
  bool counts_padding = false;
};

namespace {

double factor(const void* number, const Tensor& of) {
  return coefficient(number, of.type, false).real();
}

/// With `back`, from `pooled` to `images`.
void pool(cudnnHandle_t handle, const cudnnPoolingStruct& windows, const Tensor& x,
          const void* images, const Tensor& y, const void* pooled, double alpha, double beta,
          bool back) {
  windows.check(x, y);
  require(x.sizes[1] == y.sizes[1], kBad, "the channels differ");
  require(x.type != CUDA_R_16BF, kUnsupported, "pooling takes no bfloat16");
  handle->queue(CUDNN_STATUS_EXECUTION_FAILED, [=] {
    const std::vector<double> from = (back ? y.open(pooled) : x.open(images)).reals();
    std::vector<double> sums((back ? x : y).count());
    const auto all = windows.pixels(x, y);
    for (Int i = 0; i < y.count(); ++i) {
      const Int sample = i / y.pixels() / y.sizes[1];
      const Int channel = i / y.pixels() % y.sizes[1];
      const std::vector<Int>& window = all[i % y.pixels()];
      const Int share =
          std::ssize(window) - (windows.counts_padding ? 0 : std::ranges::count(window, -1));
      const Int in_y = y.place(sample, channel, i % y.pixels());
      for (const Int pixel : window) {
        if (const Int in_x = x.place(sample, channel, pixel); pixel >= 0) {
          sums[back ? in_x : in_y] += from[back ? in_y : in_x] / static_cast<double>(share);
        }
      }
    }
    const Elements to = back ? x.open(images) : y.open(pooled);
    for (Int i = 0; i < std::ssize(sums); ++i) {
      to.blend(i, alpha, sums[i], beta);
    }
  });
}

Tensor channels_of(const Tensor& x) {
  Tensor channels;
  std::vector<Int> sizes(x.sizes.size(), 1);
  std::vector<Int> strides = sizes;
  sizes[1] = strides[0] = x.sizes[1];
  channels.describe(x.type == CUDA_R_64F ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT, sizes, strides);
  return channels;
}

void check_norm(cudnnBatchNormMode_t mode, const Tensor& x, const Tensor& y, const Tensor& channels,
                double eps) {
  require(mode == CUDNN_BATCHNORM_SPATIAL && x.type != CUDA_R_16BF, kUnsupported,
          "only the spatial mode is simulated, and it takes no bfloat16");
  require(x == y && channels == channels_of(x) && eps >= CUDNN_BN_MIN_EPSILON, kBad,
          "the descriptors do not fit, or epsilon is too small");
}

/// The places of one channel's elements.
std::vector<Int> places_of(const Tensor& x, Int channel) {
  std::vector<Int> places(x.count() / x.sizes[1]);
  for (Int i = 0; i < std::ssize(places); ++i) {
    places[i] = x.place(i / x.pixels(), channel, i % x.pixels());
  }
  return places;
}

template <class Term>
double mean_over(const std::vector<Int>& places, const Term& term) {
  double sum = 0;
  for (const Int place : places) {
    sum += term(place);
  }
  return sum / static_cast<double>(places.size());
}

}  // namespace

std::size_t cudnnGetVersion() {
  return CUDNN_VERSION;
}

const char* cudnnGetErrorString(cudnnStatus_t /*status*/) {
  return "CUDNN_STATUS";
}

void cudnnGetLastErrorString(char* message, std::size_t max_size) {
  std::snprintf(message, max_size, "%s", last_reason());
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  return enter_dnn(__func__, [&] { *handle = new cudnnContext; });
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId) {
  return enter_dnn(__func__, [&] { handle->stream = streamId; });
}

cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t* tensorDesc) {
  return enter_dnn(__func__, [&] { *tensorDesc = new Tensor; });
}

cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t tensorDesc) {
  return enter_dnn(__func__, [&] { delete tensorDesc; });
}

cudnnStatus_t cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t tensorDesc,
                                         cudnnDataType_t dataType, int nbDims, const int dimA[],
                                         const int strideA[]) {
  return enter_dnn(__func__, [&] {
    tensorDesc->describe(dataType, {dimA, dimA + nbDims}, {strideA, strideA + nbDims});
  });
}

cudnnStatus_t cudnnCreatePoolingDescriptor(cudnnPoolingDescriptor_t* poolingDesc) {
  return enter_dnn(__func__, [&] { *poolingDesc = new cudnnPoolingStruct; });
}

cudnnStatus_t cudnnDestroyPoolingDescriptor(cudnnPoolingDescriptor_t poolingDesc) {
  return enter_dnn(__func__, [&] { delete poolingDesc; });
}

cudnnStatus_t cudnnSetPoolingNdDescriptor(cudnnPoolingDescriptor_t poolingDesc,
                                          cudnnPoolingMode_t mode,
                                          cudnnNanPropagation_t /*maxpoolingNanOpt*/, int nbDims,
                                          const int windowDimA[], const int paddingA[],
                                          const int strideA[]) {
  return enter_dnn(__func__, [&] {
    const bool counts_padding = mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING;
    require(counts_padding || mode == CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING, kUnsupported,
            "only means are simulated");
    *poolingDesc = {{{windowDimA, windowDimA + nbDims},
                     {strideA, strideA + nbDims},
                     {paddingA, paddingA + nbDims},
                     std::vector<Int>(nbDims, 1)},
                    counts_padding};
  });
}

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t handle, cudnnPoolingDescriptor_t poolingDesc,
                                  const void* alpha, cudnnTensorDescriptor_t xDesc, const void* x,
                                  const void* beta, cudnnTensorDescriptor_t yDesc, void* y) {
  return enter_dnn(__func__, [&] {
    pool(handle, *poolingDesc, *xDesc, x, *yDesc, y, factor(alpha, *xDesc), factor(beta, *xDesc),
         false);
  });
}

cudnnStatus_t cudnnPoolingBackward(cudnnHandle_t handle, cudnnPoolingDescriptor_t poolingDesc,
                                   const void* alpha, cudnnTensorDescriptor_t yDesc,
                                   const void* /*y*/, cudnnTensorDescriptor_t dyDesc,
                                   const void* dy, cudnnTensorDescriptor_t xDesc, const void* /*x*/,
                                   const void* beta, cudnnTensorDescriptor_t dxDesc, void* dx) {
  return enter_dnn(__func__, [&] {
    require(*yDesc == *dyDesc && *xDesc == *dxDesc, kBad, "a gradient differs from its tensor");
    pool(handle, *poolingDesc, *dxDesc, dx, *dyDesc, dy, factor(alpha, *xDesc),
         factor(beta, *xDesc), true);
  });
}

cudnnStatus_t cudnnDeriveBNTensorDescriptor(cudnnTensorDescriptor_t derivedBnDesc,
                                            cudnnTensorDescriptor_t xDesc,
                                            cudnnBatchNormMode_t /*mode*/) {
  return enter_dnn(__func__, [&] { *derivedBnDesc = channels_of(*xDesc); });
}

cudnnStatus_t cudnnBatchNormalizationForwardTraining(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void* alpha, const void* beta,
    cudnnTensorDescriptor_t xDesc, const void* x, cudnnTensorDescriptor_t yDesc, void* y,
    cudnnTensorDescriptor_t bnScaleBiasMeanVarDesc, const void* bnScale, const void* bnBias,
    double exponentialAverageFactor, void* resultRunningMean, void* resultRunningVariance,
    double epsilon, void* resultSaveMean, void* resultSaveInvVariance) {
  return enter_dnn(__func__, [&] {
    const Tensor images = *xDesc;
    const Tensor each = *bnScaleBiasMeanVarDesc;
    check_norm(mode, images, *yDesc, each, epsilon);
    require((resultRunningMean == nullptr) == (resultRunningVariance == nullptr), kBad,
            "only one running statistic is given");
    const double momentum = exponentialAverageFactor;
    handle->queue(CUDNN_STATUS_EXECUTION_FAILED, [=, a = factor(alpha, images),
                                                  b = factor(beta, images)] {
      const std::vector<double> input = images.open(x).reals();
      const Elements output = images.open(y);
      for (Int c = 0; c < each.count(); ++c) {
        const std::vector<Int> places = places_of(images, c);
        const double mean = mean_over(places, [&](Int i) { return input[i]; });
        const double variance =
            mean_over(places, [&](Int i) { return (input[i] - mean) * (input[i] - mean); });
        const double scale = 1 / std::sqrt(variance + epsilon);
        const double slope = scale * each.open(bnScale)[c].real();
        const double bias = each.open(bnBias)[c].real();
        for (const Int i : places) {
          output.blend(i, a, (input[i] - mean) * slope + bias, b);
        }
        each.open(resultSaveMean).set(c, mean);
        each.open(resultSaveInvVariance).set(c, scale);
        if (const auto n = static_cast<double>(places.size()); resultRunningMean != nullptr) {
          each.open(resultRunningMean).blend(c, momentum, mean, 1 - momentum);
          each.open(resultRunningVariance).blend(c, momentum, variance * n / (n - 1), 1 - momentum);
        }
      }
    });
  });
}

cudnnStatus_t cudnnBatchNormalizationBackward(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void* alphaDataDiff,
    const void* betaDataDiff, const void* alphaParamDiff, const void* betaParamDiff,
    cudnnTensorDescriptor_t xDesc, const void* x, cudnnTensorDescriptor_t dyDesc, const void* dy,
    cudnnTensorDescriptor_t dxDesc, void* dx, cudnnTensorDescriptor_t dBnScaleBiasDesc,
    const void* bnScale, void* dBnScaleResult, void* dBnBiasResult, double epsilon,
    const void* savedMean, const void* savedInvVariance) {
  return enter_dnn(__func__, [&] {
    const Tensor images = *xDesc;
    const Tensor each = *dBnScaleBiasDesc;
    check_norm(mode, images, *dyDesc, each, epsilon);
    check_norm(mode, images, *dxDesc, each, epsilon);
    const std::array data{factor(alphaDataDiff, images), factor(betaDataDiff, images)};
    const std::array parameters{factor(alphaParamDiff, images), factor(betaParamDiff, images)};
    handle->queue(CUDNN_STATUS_EXECUTION_FAILED, [=] {
      const std::vector<double> input = images.open(x).reals();
      const std::vector<double> grad = images.open(dy).reals();
      const Elements result = images.open(dx);
      for (Int c = 0; c < each.count(); ++c) {
        const std::vector<Int> places = places_of(images, c);
        const double mean = each.open(savedMean)[c].real();
        const double scale = each.open(savedInvVariance)[c].real();
        const auto standard = [&](Int i) { return (input[i] - mean) * scale; };
        const double offset = mean_over(places, [&](Int i) { return grad[i]; });
        const double slope = mean_over(places, [&](Int i) { return grad[i] * standard(i); });
        const double weight = scale * each.open(bnScale)[c].real();
        for (const Int i : places) {
          result.blend(i, data[0], (grad[i] - offset - standard(i) * slope) * weight, data[1]);
        }
        const auto n = static_cast<double>(places.size());
        each.open(dBnScaleResult).blend(c, parameters[0], slope * n, parameters[1]);
        each.open(dBnBiasResult).blend(c, parameters[0], offset * n, parameters[1]);
      }
    });
  });
}

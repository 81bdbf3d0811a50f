/// cuDNN: its errors and tensors, pooling, and batch normalisation.

#include "plugins/cuda/libraries/dnn.h"

#include <memory>

namespace hr::cuda {
namespace {

// Destroying a descriptor cannot fail.
using TensorDescriptor =
    std::unique_ptr<cudnnTensorStruct, decltype(&cudnnDestroyTensorDescriptor)>;
using PoolingDescriptor =
    std::unique_ptr<cudnnPoolingStruct, decltype(&cudnnDestroyPoolingDescriptor)>;

TensorDescriptor new_tensor() {
  cudnnTensorDescriptor_t made = nullptr;
  HR_CALL(kDnn, cudnnCreateTensorDescriptor, &made);
  return {made, HR_SYMBOL(kDnn, cudnnDestroyTensorDescriptor)};
}

TensorDescriptor describe(DType dtype, const Images& images) {
  const auto narrowed = [](const std::array<std::int64_t, 5>& wide) {
    std::array<int, 5> narrow{};
    std::ranges::transform(wide, narrow.begin(), [](auto size) { return static_cast<int>(size); });
    return narrow;
  };
  TensorDescriptor tensor = new_tensor();
  HR_CALL(kDnn, cudnnSetTensorNdDescriptor, tensor.get(), dnn_type(dtype), images.dims,
          narrowed(images.sizes).data(), narrowed(strides_of(images)).data());
  return tensor;
}

/// The persistent mode is faster for channels last, but may overflow.
constexpr cudnnBatchNormMode_t kNormMode = CUDNN_BATCHNORM_SPATIAL;

/// What both passes of a batch norm are given.
struct NormOperands {
  explicit NormOperands(const BatchNorm& norm)
      : one(norm.dtype, 1), zero(norm.dtype, 0), images(describe(norm.dtype, norm.images)) {
    HR_CALL(kDnn, cudnnDeriveBNTensorDescriptor, channels.get(), images.get(), kNormMode);
  }

  Coefficient one;
  Coefficient zero;
  TensorDescriptor images;
  TensorDescriptor channels = new_tensor();
};

}  // namespace

void must(cudnnStatus_t status, const char* call) {
  if (status != CUDNN_STATUS_SUCCESS) {
    std::array<char, 1024> reason{};
    HR_SYMBOL(kDnn, cudnnGetLastErrorString)(reason.data(), reason.size());
    throw Failure(std::string(call) + ": " + HR_SYMBOL(kDnn, cudnnGetErrorString)(status) +
                      (reason[0] == '\0' ? "" : ": ") + reason.data(),
                  status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED);
  }
}

cudnnDataType_t dnn_type(DType dtype) {
  constexpr std::array kTypes{CUDNN_DATA_HALF, CUDNN_DATA_BFLOAT16, CUDNN_DATA_FLOAT,
                              CUDNN_DATA_DOUBLE};
  return kTypes.at(static_cast<std::size_t>(dtype) - static_cast<std::size_t>(DType::float16));
}

std::array<std::int64_t, 5> strides_of(const Images& images) {
  std::array<std::int64_t, 5> strides{};
  std::int64_t step = images.channels_last ? images.sizes[1] : 1;
  for (int i = images.dims - 1; i > 1; --i) {
    strides[i] = step;
    step *= images.sizes[i];
  }
  strides[1] = images.channels_last ? 1 : step;
  strides[0] = images.channels_last ? step : step * images.sizes[1];
  return strides;
}

Status NvidiaLibraries::cudnn_version(std::size_t& version) {
  return attempt([&] { version = HR_SYMBOL(kDnn, cudnnGetVersion)(); });
}

Status NvidiaLibraries::pool(LibraryCall& call, const MeanPooling& pooling, void* images,
                             void* pooled, bool back) {
  bool declined = false;
  // HR_CALL finds this one first.
  const auto must = [&](cudnnStatus_t answer, const char* name) {
    declined = CUDNN_STATUS_CATEGORY(answer) == CUDNN_STATUS_NOT_SUPPORTED;
    cuda::must(answer, name);
  };
  const Status status = attempt(call.stream.device, [&] {
    cudnnPoolingDescriptor_t made = nullptr;
    HR_CALL(kDnn, cudnnCreatePoolingDescriptor, &made);
    const PoolingDescriptor windows(made, HR_SYMBOL(kDnn, cudnnDestroyPoolingDescriptor));
    HR_CALL(kDnn, cudnnSetPoolingNdDescriptor, made,
            pooling.counts_padding ? CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING
                                   : CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING,
            CUDNN_PROPAGATE_NAN, pooling.images.dims - 2, pooling.kernel.data(),
            pooling.padding.data(), pooling.stride.data());
    const TensorDescriptor x = describe(pooling.dtype, pooling.images);
    const TensorDescriptor y = describe(pooling.dtype, pooling.pooled);
    const Coefficient one(pooling.dtype, 1);
    const Coefficient zero(pooling.dtype, 0);
    Lease<DnnSession> session(call);
    if (back) {
      // The gradient of a mean reads neither x nor y, so theirs stand in for them.
      HR_CALL(kDnn, cudnnPoolingBackward, session->on(call), made, one.get(), y.get(), pooled,
              y.get(), pooled, x.get(), images, zero.get(), x.get(), images);
    } else {
      HR_CALL(kDnn, cudnnPoolingForward, session->on(call), made, one.get(), x.get(), images,
              zero.get(), y.get(), pooled);
    }
  });
  return declined ? Status{Status::Code::unsupported, status.message} : status;
}

Status NvidiaLibraries::normalize(LibraryCall& call, const BatchNorm& norm, const void* bias,
                                  const RunningStatistics& running, void* output) {
  return attempt(call.stream.device, [&] {
    const NormOperands with(norm);
    Lease<DnnSession> session(call);
    HR_CALL(kDnn, cudnnBatchNormalizationForwardTraining, session->on(call), kNormMode,
            with.one.get(), with.zero.get(), with.images.get(), norm.input, with.images.get(),
            output, with.channels.get(), norm.weight, bias, running.momentum, running.mean,
            running.variance, norm.eps, norm.mean, norm.scale);
  });
}

Status NvidiaLibraries::normalize_backward(LibraryCall& call, const BatchNorm& norm,
                                           const void* grad, void* to_input, void* to_weight,
                                           void* to_bias) {
  return attempt(call.stream.device, [&] {
    const NormOperands with(norm);
    Lease<DnnSession> session(call);
    HR_CALL(kDnn, cudnnBatchNormalizationBackward, session->on(call), kNormMode, with.one.get(),
            with.zero.get(), with.one.get(), with.zero.get(), with.images.get(), norm.input,
            with.images.get(), grad, with.images.get(), to_input, with.channels.get(), norm.weight,
            to_weight, to_bias, norm.eps, norm.mean, norm.scale);
  });
}

}  // namespace hr::cuda

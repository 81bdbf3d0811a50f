/// What the oneDNN plugin offers: serial float32 convolutions that any number of threads may run at
/// once.
#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "tensor_engine/cpu/convolution/geometry.h"

namespace hr::cpu {

/// In elements, for each dimension of a tensor.
using DnnlStrides = std::array<std::int64_t, 5>;

/// Bits for what a kernel does besides convolving, while its result is in the cache.
enum DnnlExtra : std::uint32_t {
  /// It adds the bias to the output, or gives the bias's gradient with the weight's.
  kWithBias = 1,
};

struct DnnlProblem {
  ConvolutionSizes sizes;
  Role made = Role::output;
  std::uint32_t extras = 0;
  DnnlStrides input_strides{};
  DnnlStrides weight_strides{};
  DnnlStrides output_strides{};

  friend bool operator==(const DnnlProblem&, const DnnlProblem&) = default;
};

/// The tensor that is made is overwritten. `packed` and `scratch` are aligned to 64 bytes.
struct DnnlCall {
  float* input;
  float* packed;
  float* output;
  float* bias;
  float* scratch;
};

/// Immutable. Its weight is packed, in a layout of oneDNN's choice.
class DnnlKernel {
 public:
  virtual ~DnnlKernel() = default;

  /// In elements, and multiples of 16.
  virtual std::int64_t packed_size() const = 0;
  virtual std::int64_t scratch_size() const = 0;

  virtual void pack(float* packed, const float* weight) const = 0;
  virtual void unpack(float* weight, const float* packed) const = 0;
  virtual void run(const DnnlCall& call) const = 0;
};

struct DnnlProvider {
  /// Null if oneDNN has no fast kernel for it. `like` is null, or a kernel with the same shape of
  /// weight, whose packed layout this one is to share.
  std::shared_ptr<const DnnlKernel> (*prepare)(const DnnlProblem& problem, const DnnlKernel* like);
};

}  // namespace hr::cpu

/// The number changes with the types above.
extern "C" __attribute__((visibility("default"))) const hr::cpu::DnnlProvider*
headrace_dnnl_provider_1();

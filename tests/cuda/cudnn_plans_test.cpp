/// The plugin's convolutions on NVIDIA's own cuDNN, which can build plans for a GPU that is only
/// described to it. It has no handle then, and nothing is executed.

#include <dlfcn.h>
#include <doctest/doctest.h>

#include <string_view>

#include "plugins/cuda/libraries/dnn.h"

namespace hr::cuda {
namespace {

constexpr std::string_view kH100 = R"({
  "deviceName": "H100", "deviceVer": 900, "driverVer": 13000, "cudaDeviceId": 0, "pciDeviceId": 0,
  "isTccDriver": 0, "supportCoopLaunch": 1, "multiProcessorCount": 132, "warpSize": 32,
  "totalGlobalMem": 85000000000, "l2CacheSize": 52428800,
  "smClockRateKHz": 1980000, "memClockRateKHz": 2619000,
  "maxSharedMemoryPerBlock": 49152, "maxSharedMemoryPerBlockOptin": 232448,
  "reservedSharedMemoryPerBlock": 1024, "oversizedSharedMemoryPerBlock": 0,
  "maxRegistersPerSM": 65536, "regsPerBlock": 65536, "maxCtasPerSM": 32,
  "maxThreadsPerBlock": 1024, "maxThreadsPerSM": 2048,
  "maxBlockSize": [1024, 1024, 64], "maxGridSize": [2147483647, 65535, 65535]})";

int executions = 0;

void* real_symbol(const char* name) {
  static void* const kLibrary =
      ::dlopen((std::string(HR_CUDA_LIBRARIES "/") + kDnn).c_str(), RTLD_LAZY);
  if (kLibrary == nullptr) {
    throw Failure(std::string(kDnn) + " is not in " HR_CUDA_LIBRARIES);
  }
  return ::dlsym(kLibrary, name);
}

/// Gives the description where the plugin gives its handle.
cudnnStatus_t set_attribute(void* descriptor, cudnnBackendAttributeName_t name,
                            cudnnBackendAttributeType_t type, std::int64_t count,
                            const void* values) {
  const auto set =
      reinterpret_cast<decltype(&set_attribute)>(real_symbol("cudnnBackendSetAttribute"));
  static const std::array kDevice = [&] {
    void* made = nullptr;
    HR_CALL(kDnn, cudnnBackendCreateDescriptor, CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, &made);
    must(set(made, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, std::ssize(kH100),
             &kH100.front()),
         "the description");
    HR_CALL(kDnn, cudnnBackendFinalize, made);
    return std::array{made};
  }();
  const auto describe = [&](cudnnBackendAttributeName_t as) {
    return set(descriptor, as, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &kDevice);
  };
  if (name == CUDNN_ATTR_ENGINEHEUR_MODE) {
    must(describe(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP), "the heuristic's device");
  }
  return name == CUDNN_ATTR_OPERATIONGRAPH_HANDLE   ? CUDNN_STATUS_SUCCESS
         : name == CUDNN_ATTR_EXECUTION_PLAN_HANDLE ? describe(CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP)
                                                    : set(descriptor, name, type, count, values);
}

template <class... Parameter>
cudnnStatus_t succeed(Parameter... /*ignored*/) {
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t execute(cudnnHandle_t /*handle*/, void* /*plan*/, void* /*pack*/) {
  ++executions;
  return CUDNN_STATUS_SUCCESS;
}

/// Only its addresses are used.
alignas(256) std::array<std::byte, 1024> memory;

struct Call final : LibraryCall {
  void* lend(std::size_t /*size*/) noexcept override { return memory.data(); }
};

struct Shape {
  const char* name;
  int dims;
  std::array<std::array<std::int64_t, 5>, 3> sizes;
  cpu::Axes stride;
  cpu::Axes padding;
  cpu::Axes dilation;
};

constexpr std::array<Shape, 4> kShapes{{
    {"ResNet", 4, {{{32, 64, 56, 56}, {64, 64, 3, 3}, {32, 64, 56, 56}}}, {1, 1}, {1, 1}, {1, 1}},
    {"groups", 4, {{{2, 4, 6, 7}, {6, 2, 3, 2}, {2, 6, 3, 7}}}, {2, 1}, {1, 1}, {1, 2}},
    {"signals", 4, {{{2, 1, 1, 7}, {1, 1, 1, 2}, {2, 1, 1, 14}}}, {1, 1}, {0, 4}, {1, 1}},
    {"volumes", 5, {{{1, 2, 4, 5, 3}, {3, 2, 2, 2, 1}, {1, 3, 2, 2, 2}}}, {2, 2, 2}, {}, {1, 1, 1}},
}};

Status convolve(const Shape& shape, cpu::Role made, DType dtype, bool last, bool strict) {
  const auto images = [&](std::size_t role) { return Images{shape.dims, shape.sizes[role], last}; };
  Call call;
  return nvidia_libraries().convolve(call,
                                     {made,
                                      dtype,
                                      {images(0), images(1), images(2)},
                                      shape.stride,
                                      shape.padding,
                                      shape.dilation,
                                      !strict,
                                      strict,
                                      false},
                                     {&memory[strict ? 264 : 256], &memory[512], &memory[768]});
}

TEST_CASE("cuDNN has a plan for each convolution, also if it is exact, repeatable and misaligned") {
  int count = 0;
  for (const Shape& shape : kShapes) {
    for (const DType dtype : {DType::float16, DType::bfloat16, DType::float32, DType::float64}) {
      for (int kind = 0; kind < 12; ++kind) {
        INFO(std::string(shape.name), ", dtype ", static_cast<int>(dtype), ", kind ", kind);
        const Status status =
            convolve(shape, static_cast<cpu::Role>(kind / 4), dtype, kind % 2 == 1, kind % 4 > 1);
        CHECK(std::string(status.message) == "");
        CHECK(executions == ++count);
      }
    }
  }
}

TEST_CASE("cuDNN refuses an output that its windows do not make") {
  Shape wrong = kShapes[1];
  ++wrong.sizes[2][3];
  const Status status = convolve(wrong, cpu::Role::output, DType::float32, false, false);
  CHECK(std::string(status.message).find("CUDNN_STATUS_BAD_PARAM") != std::string::npos);
}

}  // namespace

// These take the place of calls.cpp and toolkit.cpp, which need a driver.

OnDevice::OnDevice(int /*device*/) {}

OnDevice::~OnDevice() {
  (void)previous_;
}

void must(cudaError_t /*result*/, const char* call) {
  throw Failure(std::string(call) + " needs a GPU");
}

Status caught() {
  static std::string message;
  try {
    throw;
  } catch (const std::exception& error) {
    message = error.what();
  }
  return {Status::Code::failed, message.c_str()};
}

void* find_symbol(const char* /*library*/, const char* name) {
  const std::map<std::string_view, void*> replaced{
      {"cudnnCreate", reinterpret_cast<void*>(&succeed<cudnnHandle_t*>)},
      {"cudnnSetStream", reinterpret_cast<void*>(&succeed<cudnnHandle_t, cudaStream_t>)},
      {"cudnnBackendSetAttribute", reinterpret_cast<void*>(&set_attribute)},
      {"cudnnBackendExecute", reinterpret_cast<void*>(&execute)}};
  return replaced.contains(name) ? replaced.at(name) : real_symbol(name);
}

}  // namespace hr::cuda

/// Devices, errors and the counts of calls.

#include "tests/cuda/simulator/machine.h"

#include <cuda.h>
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <optional>
#include <utility>

#include "plugins/cuda/calls.h"
#include "tests/cuda/simulator/control.h"

namespace sim {
namespace {

struct Function {
  std::int64_t calls = 0;
  int code = 0;
  int skip = 0;
  int times = 0;
};

struct Machine {
  std::map<std::string, Function, std::less<>> functions;
  std::optional<Refusal> failure;
  bool peers[kDevices][kDevices] = {};
  bool has_context[kDevices] = {};
  pid_t process = ::getpid();
};

Machine& machine() {
  static auto* const kMachine = new Machine;
  return *kMachine;
}

thread_local int device_of_thread = -1;
thread_local cudaError_t last_error = cudaSuccess;
thread_local char reason[1024];

void require_device(int device) {
  require(device >= 0 && device < kDevices, cudaErrorInvalidDevice, "invalid device ordinal");
}

CUresult current_context(CUcontext* context) {
  *context = device_of_thread < 0 ? nullptr : reinterpret_cast<CUcontext>(&machine());
  return CUDA_SUCCESS;
}

CUresult device_at(CUdevice* device, int ordinal) {
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult context_state(CUdevice device, unsigned* flags, int* active) {
  const std::scoped_lock lock(machine_lock());
  *flags = 0;
  *active = machine().has_context[device] ? 1 : 0;
  return CUDA_SUCCESS;
}

}  // namespace

std::mutex& machine_lock() {
  static std::mutex mutex;
  return mutex;
}

int enter(const char* function, const std::function<void()>& body) {
  try {
    require(machine().process == ::getpid(), cudaErrorInitializationError, "called after a fork");
    const std::scoped_lock lock(machine_lock());
    Function& known = machine().functions[function];
    ++known.calls;
    if (known.times > 0 && known.skip-- <= 0) {
      --known.times;
      throw Refusal{known.code, "an injected error"};
    }
    body();
    return 0;
  } catch (const Refusal& refusal) {
    std::snprintf(reason, sizeof reason, "%s (simulated error %d)", refusal.reason.c_str(),
                  refusal.code);
    return refusal.code;
  }
}

cudaError_t enter_runtime(const char* function, const std::function<void()>& body) {
  const auto code = static_cast<cudaError_t>(enter(function, [&] {
    jitter();
    throw_if_failed();
    body();
  }));
  last_error = code == cudaSuccess ? last_error : code;
  return code;
}

const char* last_reason() {
  return reason;
}

void fail_for_good(const Refusal& refusal) {
  if (!machine().failure) {
    machine().failure = refusal;
  }
}

void throw_if_failed() {
  if (machine().failure) {
    throw Refusal(*machine().failure);
  }
}

int current_device() {
  device_of_thread = std::max(device_of_thread, 0);
  machine().has_context[device_of_thread] = true;
  return device_of_thread;
}

bool reaches_peer(int device, int peer) {
  return device == peer || machine().peers[device][peer];
}

}  // namespace sim

using namespace sim;

// The plugin finds NVIDIA's libraries here.
std::string hr::cuda::toolkit_folder() {
  return "/simulated";
}

void* hr::cuda::find_symbol(const char* library, const char* name) {
  Dl_info self{};
  ::dladdr(reinterpret_cast<const void*>(&current_context), &self);
  void* address = ::dlsym(::dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD), name);
  if (address == nullptr) {
    throw Failure(std::string("the simulated ") + library + " has no " + name);
  }
  return address;
}

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorMemoryAllocation ? "out of memory" : reason;
}

cudaError_t cudaPeekAtLastError() {
  return last_error;
}

cudaError_t cudaGetLastError() {
  const auto lasting = static_cast<cudaError_t>(enter(__func__, throw_if_failed));
  const cudaError_t last = std::exchange(last_error, cudaSuccess);
  return lasting != cudaSuccess ? lasting : last;
}

cudaError_t cudaDriverGetVersion(int* driverVersion) {
  return enter_runtime(__func__, [&] { *driverVersion = CUDART_VERSION; });
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* symbol, void** funcPtr, unsigned,
                                             unsigned long long, cudaDriverEntryPointQueryResult*) {
  return enter_runtime(__func__, [&] {
    std::map<std::string, void*> known{
        {"cuCtxGetCurrent", reinterpret_cast<void*>(&current_context)},
        {"cuDeviceGet", reinterpret_cast<void*>(&device_at)},
        {"cuDevicePrimaryCtxGetState", reinterpret_cast<void*>(&context_state)}};
    *funcPtr = known[symbol];
  });
}

cudaError_t cudaGetDeviceCount(int* count) {
  return enter_runtime(__func__, [&] { *count = kDevices; });
}

cudaError_t cudaGetDevice(int* device) {
  return enter_runtime(__func__, [&] { *device = std::max(device_of_thread, 0); });
}

cudaError_t cudaSetDevice(int device) {
  return enter_runtime(__func__, [&] {
    require_device(device);
    device_of_thread = device;
    machine().has_context[device] = true;
  });
}

// So few multiprocessors that small tensors take grid-stride loops round more than once.
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int device) {
  return enter_runtime(__func__, [&] {
    require_device(device);
    *prop = {.name = "Simulated GPU"};
    prop->major = 8;
    prop->multiProcessorCount = 2;
    prop->maxThreadsPerMultiProcessor = 1024;
    prop->totalGlobalMem = kTotalMemory;
    prop->sharedMemPerBlock = 48 << 10;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attr, int device) {
  return enter_runtime(__func__, [&] {
    require_device(device);
    require(attr == cudaDevAttrComputeCapabilityMajor || attr == cudaDevAttrComputeCapabilityMinor,
            cudaErrorInvalidValue, "that attribute is not simulated");
    *value = attr == cudaDevAttrComputeCapabilityMajor ? 8 : 0;
  });
}

cudaError_t cudaDeviceCanAccessPeer(int* canAccessPeer, int device, int peerDevice) {
  return enter_runtime(__func__, [&] {
    require_device(device);
    require_device(peerDevice);
    *canAccessPeer = device != peerDevice ? 1 : 0;
  });
}

cudaError_t cudaDeviceEnablePeerAccess(int peerDevice, unsigned flags) {
  return enter_runtime(__func__, [&] {
    require_device(peerDevice);
    require(flags == 0, cudaErrorInvalidValue, "the flags must be 0");
    require(peerDevice != current_device(), cudaErrorInvalidDevice, "a device is not its own peer");
    require(!std::exchange(machine().peers[current_device()][peerDevice], true),
            cudaErrorPeerAccessAlreadyEnabled, "peer access is already enabled");
  });
}

void hr_sim_reset() {
  const std::scoped_lock lock(machine_lock());
  reset_streams();
  reset_memory();
  machine().functions.clear();
  machine().failure.reset();
  std::ranges::fill(machine().has_context, false);
  last_error = cudaSuccess;
}

void hr_sim_fail(const char* function, int code, int skip, int times) {
  const std::scoped_lock lock(machine_lock());
  Function& known = machine().functions[function];
  known = {known.calls, code, skip, times};
}

void hr_sim_leave_pending(int code) {
  last_error = static_cast<cudaError_t>(code);
  std::snprintf(reason, sizeof reason, "a pending error (simulated error %d)", code);
}

bool hr_sim_used(int device) {
  const std::scoped_lock lock(machine_lock());
  return machine().has_context[device];
}

std::int64_t hr_sim_calls(const char* function) {
  const std::scoped_lock lock(machine_lock());
  return machine().functions[function].calls;
}

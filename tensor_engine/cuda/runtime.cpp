#include "tensor_engine/cuda/runtime.h"

#include <fmt/core.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <stdexcept>

#include "base/plugin.h"
#include "tensor_engine/core/layout.h"

namespace hr::cuda {
namespace {

constexpr const char* kForked =
    "this process was forked from one that had already started CUDA, which does not survive a "
    "fork. Start it with the 'spawn' or 'forkserver' method, or fork before CUDA is first used";

std::atomic<bool> was_forked = false;
std::atomic<Runtime*> ready = nullptr;
thread_local std::array<void*, kMaxDevices> current_streams{};

struct Opened {
  Runtime* runtime = nullptr;
  int count = 0;
  std::string problem;
};

Opened open_plugin() {
  const PluginEntry entry = find_plugin_entry("cuda", kEntryName);
  if (entry.address == nullptr) {
    return {.problem = fmt::format(
                "headrace's CUDA plugin cannot be loaded: {}. It is built only where nvcc is "
                "found. Install headrace again with nvcc on the PATH, or set "
                "HEADRACE_CUDA_PLUGIN to the plugin's path",
                entry.problem)};
  }
  Opened opened{reinterpret_cast<Entry*>(entry.address)()};
  if (const Status status = opened.runtime->device_count(opened.count); !status.ok()) {
    return {.problem = status.message};
  }
  opened.count = std::min(opened.count, kMaxDevices);
  // Counting has started the driver.
  ::pthread_atfork(nullptr, nullptr, [] {
    was_forked = true;
    ready = nullptr;
  });
  return opened;
}

const Opened& opened() {
  // Never destroyed, since tensors may be freed while the process exits.
  static const Opened* const kOpened = new Opened(open_plugin());
  return *kOpened;
}

std::size_t slot_of(int device) {
  if (device < 0 || device >= kMaxDevices) {
    throw Error(fmt::format("there is no device cuda:{}", device));
  }
  return static_cast<std::size_t>(device);
}

}  // namespace

int device_count() {
  return forked() ? 0 : opened().count;
}

std::string why_unavailable() {
  return forked() ? kForked : opened().problem;
}

bool is_initialized() {
  return ready != nullptr;
}

bool forked() {
  return was_forked;
}

Runtime& runtime() {
  if (Runtime* known = ready.load(std::memory_order_acquire)) {
    return *known;
  }
  if (device_count() == 0) {
    throw Error("CUDA is not available: " + why_unavailable());
  }
  ready = opened().runtime;
  return *opened().runtime;
}

void fail(Status status) {
  const std::string message = fmt::format("CUDA error: {}", status.message);
  if (status.code == Status::Code::out_of_memory) {
    throw OutOfMemoryError(message);
  }
  throw Error(message);
}

const Properties& properties(int device) {
  static std::array<std::atomic<bool>, kMaxDevices> known{};
  static std::array<Properties, kMaxDevices> all;
  static std::mutex mutex;
  const std::size_t slot = slot_of(device);
  if (!known[slot].load(std::memory_order_acquire)) {
    Runtime& plugin = runtime();
    const std::scoped_lock lock(mutex);
    if (!known[slot]) {
      check(plugin.properties(device, all[slot]));
      known[slot] = true;
    }
  }
  return all[slot];
}

RawStream current_raw_stream(int device) {
  return {device, current_streams[slot_of(device)]};
}

void set_current_raw_stream(RawStream stream) {
  current_streams[slot_of(stream.device)] = stream.handle;
}

RawStream working_stream() {
  const Device device = working_device();
  if (!device.is_cuda()) {
    throw std::logic_error("work for a GPU was started while the working device was the CPU");
  }
  return current_raw_stream(device.index);
}

}  // namespace hr::cuda

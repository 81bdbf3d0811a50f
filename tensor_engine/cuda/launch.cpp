#include "tensor_engine/cuda/launch.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <stdexcept>
#include <tuple>

#include "tensor_engine/cuda/sources.h"

namespace hr::cuda {
namespace {

std::size_t bucket_of(std::uint64_t variant) {
  return (variant * 0x9e3779b97f4a7c15ULL) >> 60;
}

/// The numbers of the places that can raise an alarm, by operator and text. None is 0.
struct Sites {
  std::mutex mutex;
  std::map<std::tuple<std::string, std::string, Fault>, unsigned, std::less<>> numbers;
};

Sites& sites() {
  static auto* const kSites = new Sites;
  return *kSites;
}

std::array<std::atomic<gpu::AlarmSlot*>, kMaxDevices> slots{};

void throw_alarm(int device, volatile gpu::AlarmSlot& slot) {
  // The kernel's other threads would raise it again.
  check(runtime().synchronize_device(device));
  const std::scoped_lock lock(sites().mutex);
  for (const auto& [site, number] : sites().numbers) {
    if (number != slot.site) {
      continue;
    }
    const auto& [name, text, fault] = site;
    const std::int64_t first = slot.numbers[0];
    const std::int64_t second = slot.numbers[1];
    slot.site = 0;
    slot.claimed = 0;
    const std::string message =
        fmt::format("{}: {} (found on cuda:{}, which runs behind the program)", name,
                    fmt::format(fmt::runtime(text), first, second), device);
    if (fault == Fault::bad_index) {
      throw std::out_of_range(message);
    }
    throw Error(message);
  }
}

}  // namespace

struct Kernels::Instance {
  std::uint64_t variant;
  Kernel kernel;
  const Instance* next;
};

Kernel Kernels::find(std::uint64_t variant) const {
  const int device = working_stream().device;
  for (const Instance* each = buckets_[bucket_of(variant)].load(std::memory_order_acquire);
       each != nullptr; each = each->next) {
    if (each->variant == variant && each->kernel.device == device) {
      return each->kernel;
    }
  }
  return {nullptr, device};
}

Kernel Kernels::load(std::uint64_t variant, int device, const std::string& name) {
  Kernel kernel{nullptr, device};
  check(runtime().load(Program(headers_).source(name), device, kernel.handle));
  // Two threads may both add it, which does no harm.
  std::atomic<const Instance*>& bucket = buckets_[bucket_of(variant)];
  auto* instance = new Instance{variant, kernel, bucket.load()};
  while (!bucket.compare_exchange_weak(instance->next, instance)) {
  }
  return kernel;
}

Grid grid_for(std::int64_t count, unsigned threads) {
  const std::int64_t most = ((std::int64_t{1} << 24) - 1) / threads;
  const Properties& device = properties(working_stream().device);
  const std::int64_t resident =
      std::int64_t{device.multiprocessors} * device.threads_per_multiprocessor / threads;
  const std::int64_t wanted = count / threads + (count % threads != 0 ? 1 : 0);
  return {{static_cast<unsigned>(std::min({wanted, 32 * resident, most}))}, {threads}};
}

void launch_untyped(Kernel kernel, const Grid& grid, const void* argument) {
  check_alarms(kernel.device);
  if (grid.blocks.x != 0 && grid.blocks.y != 0 && grid.blocks.z != 0) {
    check(runtime().launch(kernel.handle, grid, argument, current_raw_stream(kernel.device)));
  }
}

gpu::Alarm alarm(std::string_view operator_name, std::string_view text, Fault fault) {
  Runtime& plugin = runtime();
  std::atomic<gpu::AlarmSlot*>& slot = slots[static_cast<std::size_t>(working_stream().device)];
  const std::scoped_lock lock(sites().mutex);
  if (slot == nullptr) {
    void* memory = nullptr;
    check(plugin.allocate_pinned(sizeof(gpu::AlarmSlot), memory));
    slot = new (memory) gpu::AlarmSlot{};
  }
  auto& numbers = sites().numbers;
  auto found = numbers.find(std::tuple(operator_name, text, fault));
  if (found == numbers.end()) {
    const auto number = static_cast<unsigned>(numbers.size() + 1);
    found = numbers.emplace(std::tuple(operator_name, text, fault), number).first;
  }
  return {slot, found->second};
}

void check_alarms(int device) {
  volatile gpu::AlarmSlot* slot = slots[static_cast<std::size_t>(device)];
  // A forked child has no pinned memory to read.
  if (slot != nullptr && !forked() && slot->site != 0) {
    throw_alarm(device, *slot);
  }
}

}  // namespace hr::cuda

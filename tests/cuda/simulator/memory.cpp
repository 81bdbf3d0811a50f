/// Device memory that the host cannot touch, pinned memory, copies, and CUB's sort.

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <map>
#include <numeric>
#include <vector>

#include "tests/cuda/simulator/control.h"
#include "tests/cuda/simulator/machine.h"
// After machine.h, which sets the visibility of CUDA's functions.
#include "plugins/cuda/sort.h"

namespace sim {
namespace {

using Kind = Region::Kind;

// After each allocation, so that none starts where another ends.
constexpr std::size_t kGap = 4096;

// All ones is a NaN, and -1. Only so much is filled, to keep large allocations cheap.
constexpr int kGarbage = 0xff;
constexpr std::size_t kMostGarbage = std::size_t{4} << 20;

struct Memory {
  std::map<const void*, Region> regions;
  std::vector<Region*> opened;
  std::array<std::size_t, kDevices> limits{kTotalMemory, kTotalMemory};
  int working_device = 0;
};

Memory& memory() {
  static auto* const kMemory = new Memory;
  return *kMemory;
}

std::size_t bytes_of(Kind kind, int device = -1) {
  std::size_t total = 0;
  for (const auto& [start, region] : memory().regions) {
    total += region.kind == kind && region.device == device ? region.size : 0;
  }
  return total;
}

std::size_t free_bytes() {
  const std::size_t limit = memory().limits.at(static_cast<std::size_t>(current_device()));
  return limit - std::min(limit, bytes_of(Kind::device, current_device()));
}

void* add_region(std::size_t size, Kind kind, int device) {
  if (size == 0) {
    return nullptr;
  }
  void* start =
      ::mmap(nullptr, size + kGap, kind == Kind::device ? PROT_NONE : PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(start != MAP_FAILED, cudaErrorMemoryAllocation, "out of memory");
  memory().regions[start] = {static_cast<std::byte*>(start), size, kind, device};
  return start;
}

Region region_at(void* start, Kind kind, cudaError_t otherwise) {
  const auto found = memory().regions.find(start);
  require(found != memory().regions.end() && found->second.kind == kind, otherwise,
          "that is not the start of such an allocation");
  return found->second;
}

void remove_region(void* start, Kind kind) {
  if (start != nullptr) {
    const Region region = region_at(start, kind, cudaErrorInvalidValue);
    finish_device(kind == Kind::device ? region.device : current_device());
    memory().regions.erase(start);
    ::munmap(start, region.size + kGap);
  }
}

void require_on_device(const void* start, std::size_t size) {
  const Region* region = region_of(start, size);
  require(region != nullptr && region->kind == Kind::device, cudaErrorInvalidValue,
          "those bytes are not in one allocation of a device");
}

/// Refuses device memory, and bytes of which only some are pinned.
bool is_pinned(const void* start, std::size_t size) {
  const Region* first = region_of(start, 1);
  require(first == nullptr || (first->kind != Kind::device && region_of(start, size) == first),
          cudaErrorInvalidValue, "those bytes are on a device, or are only partly pinned");
  return first != nullptr;
}

/// A copy reaches any device, and needs its memory to be there still.
void open_for_copy(const void* start, std::size_t size) {
  Region* region = region_of(start, size);
  require(region != nullptr, cudaErrorIllegalAddress,
          "memory was freed or unpinned while a copy of it was queued");
  open(*region);
}

void enqueue_copy(void* to, const void* from, std::size_t size, cudaStream_t stream) {
  const auto* source = static_cast<const std::byte*>(from);
  auto* target = static_cast<std::byte*>(to);
  require(source + size <= target || target + size <= source, cudaErrorInvalidValue,
          "the two sides of a copy overlap");
  enqueue(stream, [=] {
    open_for_copy(to, size);
    open_for_copy(from, size);
    std::memcpy(to, from, size);
  });
}

void copy_to_device(void* to, const void* from, std::size_t size, cudaStream_t stream) {
  require_on_device(to, size);
  if (is_pinned(from, size)) {
    enqueue_copy(to, from, size, stream);
    return;
  }
  enqueue(stream, [to, staged = std::string(static_cast<const char*>(from), size)] {
    open_for_copy(to, staged.size());
    staged.copy(static_cast<char*>(to), staged.size());
  });
}

void copy_to_host(void* to, const void* from, std::size_t size, cudaStream_t stream) {
  require_on_device(from, size);
  if (is_pinned(to, size)) {
    enqueue_copy(to, from, size, stream);
    return;
  }
  enqueue(stream, [=] {
    open_for_copy(from, size);
    std::memcpy(to, from, size);
  });
}

void sort_pairs(const hr::cuda::RadixSort& sort) {
  const auto count = static_cast<std::size_t>(sort.count);
  for (const std::uint64_t* array : std::initializer_list<const std::uint64_t*>{
           sort.keys, sort.sorted_keys, sort.values, sort.sorted_values}) {
    reach(array, count * sizeof *array);
  }
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  const std::uint64_t mask = sort.bits == 64 ? ~0UL : (1UL << sort.bits) - 1;
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return sort.keys[i] & mask; });
  for (std::size_t i = 0; i < count; ++i) {
    sort.sorted_keys[i] = sort.keys[order[i]];
    sort.sorted_values[i] = sort.values[order[i]];
  }
}

}  // namespace

Region* region_of(const void* start, std::size_t size) {
  auto after = memory().regions.upper_bound(start);
  if (after == memory().regions.begin()) {
    return nullptr;
  }
  Region& region = (--after)->second;
  const auto offset = static_cast<std::size_t>(static_cast<const std::byte*>(start) - region.start);
  return offset <= region.size && size <= region.size - offset ? &region : nullptr;
}

void open(Region& region) {
  if (region.kind == Kind::device && !region.open) {
    ::mprotect(region.start, region.size, PROT_READ | PROT_WRITE);
    if (!region.touched) {
      std::memset(region.start, kGarbage, std::min(region.size, kMostGarbage));
    }
    region.open = region.touched = true;
    memory().opened.push_back(&region);
  }
}

Region& reach(const void* start, std::size_t size) {
  Region* region = region_of(start, size);
  if (region == nullptr || region->kind == Kind::registered ||
      (region->kind == Kind::device && !reaches_peer(memory().working_device, region->device))) {
    char text[128];
    std::snprintf(text, sizeof text,
                  "an illegal memory access: %zu bytes at %p are not device %d's", size, start,
                  memory().working_device);
    throw Refusal{cudaErrorIllegalAddress, text};
  }
  open(*region);
  return *region;
}

void begin_work(int device) {
  memory().working_device = device;
}

void end_work() {
  for (Region* region : memory().opened) {
    ::mprotect(region->start, region->size, PROT_NONE);
    region->open = false;
  }
  memory().opened.clear();
}

void reset_memory() {
  memory().limits.fill(kTotalMemory);
}

}  // namespace sim

using namespace sim;

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return enter_runtime(__func__, [&] {
    *free = free_bytes();
    *total = kTotalMemory;
  });
}

cudaError_t cudaMalloc(void** devPtr, std::size_t size) {
  return enter_runtime(__func__, [&] {
    require(size <= free_bytes(), cudaErrorMemoryAllocation, "out of memory");
    *devPtr = add_region(size, Kind::device, current_device());
  });
}

cudaError_t cudaFree(void* devPtr) {
  return enter_runtime(__func__, [&] { remove_region(devPtr, Kind::device); });
}

cudaError_t cudaHostAlloc(void** pHost, std::size_t size, unsigned) {
  return enter_runtime(__func__, [&] {
    current_device();
    require(size <= kTotalMemory, cudaErrorMemoryAllocation, "out of memory");
    *pHost = add_region(size, Kind::pinned, -1);
  });
}

cudaError_t cudaFreeHost(void* ptr) {
  return enter_runtime(__func__, [&] { remove_region(ptr, Kind::pinned); });
}

cudaError_t cudaHostRegister(void* ptr, std::size_t size, unsigned) {
  return enter_runtime(__func__, [&] {
    current_device();
    require(ptr != nullptr && size > 0, cudaErrorInvalidValue, "there is nothing to register");
    auto* start = static_cast<std::byte*>(ptr);
    for (const auto& [key, region] : memory().regions) {
      require(start + size <= region.start || region.start + region.size <= start,
              cudaErrorHostMemoryAlreadyRegistered, "part of the range is already mapped");
    }
    memory().regions[ptr] = {start, size, Kind::registered};
  });
}

cudaError_t cudaHostUnregister(void* ptr) {
  return enter_runtime(__func__, [&] {
    region_at(ptr, Kind::registered, cudaErrorHostMemoryNotRegistered);
    memory().regions.erase(ptr);
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* ptr) {
  return enter_runtime(__func__, [&] {
    *attributes = {cudaMemoryTypeUnregistered};
    if (const Region* region = region_of(ptr, 1)) {
      *attributes = {region->kind == Kind::device ? cudaMemoryTypeDevice : cudaMemoryTypeHost,
                     region->device};
    }
  });
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, std::size_t count, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return enter_runtime(__func__, [&] {
    if (count == 0) {
      return;
    }
    if (kind == cudaMemcpyHostToDevice) {
      copy_to_device(dst, src, count, stream);
    } else if (kind == cudaMemcpyDeviceToHost) {
      copy_to_host(dst, src, count, stream);
    } else {
      require_on_device(dst, count);
      require_on_device(src, count);
      enqueue_copy(dst, src, count, stream);
    }
  });
}

cudaError_t cudaMemcpyPeerAsync(void* dst, int dstDevice, const void* src, int srcDevice,
                                std::size_t count, cudaStream_t stream) {
  return enter_runtime(__func__, [&] {
    if (count == 0) {
      return;
    }
    require_on_device(dst, count);
    require_on_device(src, count);
    require(region_of(dst, 1)->device == dstDevice && region_of(src, 1)->device == srcDevice,
            cudaErrorInvalidValue, "the memory is not on the device that was named");
    enqueue_copy(dst, src, count, stream);
  });
}

cudaError_t cudaMemsetAsync(void* devPtr, int value, std::size_t count, cudaStream_t stream) {
  return enter_runtime(__func__, [&] {
    if (count > 0) {
      require_on_device(devPtr, count);
      enqueue(stream, [=] {
        reach(devPtr, count);
        std::memset(devPtr, value, count);
      });
    }
  });
}

cudaError_t hr::cuda::radix_sort(const RadixSort& sort, void* scratch, std::size_t& scratch_size,
                                 cudaStream_t stream) {
  return enter_runtime(__func__, [&] {
    const auto needed = static_cast<std::size_t>(sort.count) * 16 + 1;
    if (scratch == nullptr) {
      scratch_size = needed;
    } else if (sort.count > 0) {
      require(scratch_size >= needed && sort.bits >= 0 && sort.bits <= 64 &&
                  sort.keys != sort.sorted_keys && sort.values != sort.sorted_values,
              cudaErrorInvalidValue, "the sort's arguments are wrong");
      enqueue(stream, [=] {
        reach(scratch, needed);
        std::memset(scratch, kGarbage, needed);
        sort_pairs(sort);
      });
    }
  });
}

bool hr_sim_reach(const void* start, std::size_t size) {
  Region* region = region_of(start, size);
  if (region != nullptr) {
    open(*region);
  }
  return region != nullptr;
}

void hr_sim_set_memory_limit(int device, std::size_t bytes) {
  const std::scoped_lock lock(machine_lock());
  memory().limits.at(static_cast<std::size_t>(device)) = bytes;
}

std::size_t hr_sim_allocated_bytes(int device) {
  const std::scoped_lock lock(machine_lock());
  return bytes_of(Kind::device, device);
}

std::size_t hr_sim_pinned_bytes() {
  const std::scoped_lock lock(machine_lock());
  return bytes_of(Kind::pinned);
}

std::size_t hr_sim_registered_bytes() {
  const std::scoped_lock lock(machine_lock());
  return bytes_of(Kind::registered);
}

#include "tensor_engine/cuda/memory/allocator.h"

#include <fmt/core.h>

#include <array>
#include <stdexcept>

#include "tensor_engine/cuda/memory/block_cache.h"
#include "tensor_engine/cuda/memory/pinned.h"

namespace hr::cuda {
namespace {

BlockCache& cache_of(int device) {
  // Never destroyed, since tensors may be freed while the process exits.
  static const auto kCaches = [] {
    std::array<BlockCache*, kMaxDevices> caches{};
    for (std::size_t i = 0; i < caches.size(); ++i) {
      caches[i] = new BlockCache(static_cast<int>(i));
    }
    return caches;
  }();
  return *kCaches.at(static_cast<std::size_t>(device));
}

/// None before CUDA has started, so that asking does not start it.
int devices_in_use() {
  return is_initialized() ? device_count() : 0;
}

}  // namespace

std::shared_ptr<Storage> allocate_storage(std::size_t size, int device) {
  const StorageOptions options{.device = Device::cuda(device)};
  if (size == 0) {
    return std::make_shared<Storage>(nullptr, 0, Storage::Release(), options);
  }
  BlockCache* cache = &cache_of(device);
  BlockCache::Block* block = cache->allocate(size, current_raw_stream(device).handle);
  const auto release = [cache, block] {
    if (!forked()) {
      cache->free(block);
    }
  };
  return std::make_shared<Storage>(block->data, size, release, options);
}

void record_stream(const Storage& storage, const Stream& stream) {
  if (storage.device().is_cuda() && storage.size() > 0) {
    cache_of(checked_device(storage.device().index)).record_stream(storage.data(), stream);
  }
}

void empty_cache() {
  for (int device = 0; device < devices_in_use(); ++device) {
    cache_of(device).empty();
  }
  if (is_initialized()) {
    empty_host_cache();
  }
}

void set_per_process_memory_fraction(double fraction, int device) {
  if (!(fraction >= 0 && fraction <= 1)) {
    throw std::invalid_argument(fmt::format("fraction must be from 0 to 1, not {}", fraction));
  }
  cache_of(checked_device(device)).set_fraction(fraction);
}

double get_per_process_memory_fraction(int device) {
  return cache_of(checked_device(device)).fraction();
}

MemoryStats memory_stats(int device) {
  return cache_of(checked_device(device)).stats();
}

void reset_peak_memory_stats(int device) {
  cache_of(checked_device(device)).reset_peaks();
}

void reset_accumulated_memory_stats(int device) {
  cache_of(checked_device(device)).reset_totals();
}

std::int64_t memory_allocated(int device) {
  return memory_stats(device).at("allocated_bytes.all.current");
}

std::int64_t memory_reserved(int device) {
  return memory_stats(device).at("reserved_bytes.all.current");
}

std::int64_t max_memory_allocated(int device) {
  return memory_stats(device).at("allocated_bytes.all.peak");
}

std::int64_t max_memory_reserved(int device) {
  return memory_stats(device).at("reserved_bytes.all.peak");
}

std::vector<SegmentInfo> memory_snapshot() {
  std::vector<SegmentInfo> segments;
  for (int device = 0; device < devices_in_use(); ++device) {
    cache_of(device).describe(segments);
  }
  return segments;
}

std::pair<std::size_t, std::size_t> mem_get_info(int device) {
  std::pair<std::size_t, std::size_t> bytes;
  check(runtime().memory_info(checked_device(device), bytes.first, bytes.second));
  return bytes;
}

}  // namespace hr::cuda

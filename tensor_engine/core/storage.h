/// The memory under tensors, and who provides it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "tensor_engine/core/device.h"

namespace hr {

struct StorageOptions {
  Device device;
  bool read_only = false;

  /// The memory is someone else's, so it cannot be replaced by a larger block.
  bool foreign = false;
};

/// One block of memory, shared by every view of it.
class Storage {
 public:
  using Release = std::function<void()>;

  /// `release` runs once, on whichever thread drops the last view. It may be empty.
  Storage(void* data, std::size_t size, Release release, StorageOptions options = {});
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage();

  std::byte* data() const { return data_; }
  std::size_t size() const { return size_; }
  Device device() const { return options_.device; }
  bool read_only() const { return options_.read_only; }
  bool foreign() const { return options_.foreign; }

  /// Counts in-place writes, so that whoever kept a view can tell that it changed.
  std::uint64_t version() const { return version_.load(std::memory_order_relaxed); }
  void bump_version() { version_.fetch_add(1, std::memory_order_relaxed); }

  /// When the last view dies, `defer` is handed the release, to run once the memory is really
  /// idle: after a copy to a device has finished, say. Not safe to call from two threads at once.
  void defer_release(std::function<void(Release)> defer);

 private:
  std::byte* data_;
  std::size_t size_;
  Release release_;
  StorageOptions options_;
  std::atomic<std::uint64_t> version_ = 0;
};

/// Hands out uninitialised memory, aligned to 64 bytes, that may outlive the allocator.
class Allocator {
 public:
  virtual ~Allocator() = default;
  virtual std::shared_ptr<Storage> allocate(std::size_t size) = 0;
};

Allocator& heap_allocator();

}  // namespace hr

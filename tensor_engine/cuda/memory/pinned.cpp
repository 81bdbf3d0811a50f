#include "tensor_engine/cuda/memory/pinned.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>
#include <vector>

#include "tensor_engine/cuda/memory/awaited.h"

namespace hr::cuda {
namespace {

class PinnedAllocator final : public Allocator {
 public:
  std::shared_ptr<Storage> allocate(std::size_t size) override {
    constexpr std::size_t kSmallest = 512;
    runtime();
    release_finished();
    const std::size_t rounded = std::bit_ceil(std::max(size, kSmallest));
    void* data = take(rounded);
    return std::make_shared<Storage>(data, size, [this, data, rounded] {
      if (!forked()) {
        const std::scoped_lock lock(mutex_);
        unused_[rounded].push_back(data);
        active_.add(-1, rounded);
      }
    });
  }

  void empty() {
    const std::scoped_lock lock(mutex_);
    release_unused();
  }

  MemoryStats stats() {
    const std::scoped_lock lock(mutex_);
    MemoryStats stats{{"num_host_alloc", held_.count.allocated},
                      {"num_host_free", held_.count.freed}};
    held_.count.report("allocations", stats);
    held_.bytes.report("allocated_bytes", stats);
    active_.count.report("active_requests", stats);
    active_.bytes.report("active_bytes", stats);
    return stats;
  }

 private:
  struct Tally {
    void add(int sign, std::size_t size) {
      count.add(sign);
      bytes.add(sign * static_cast<std::int64_t>(size));
    }

    Gauge count;
    Gauge bytes;
  };

  void* take(std::size_t size) {
    const std::scoped_lock lock(mutex_);
    std::vector<void*>& unused = unused_[size];
    void* data = unused.empty() ? fresh(size) : unused.back();
    if (!unused.empty()) {
      unused.pop_back();
    }
    active_.add(1, size);
    return data;
  }

  void* fresh(std::size_t size) {
    check(runtime().pending_error());
    void* data = nullptr;
    Status status = runtime().allocate_pinned(size, data);
    if (status.code == Status::Code::out_of_memory) {
      release_unused();
      status = runtime().allocate_pinned(size, data);
    }
    if (status.code == Status::Code::out_of_memory) {
      throw OutOfMemoryError(
          fmt::format("out of pinned host memory. Tried to allocate {} bytes, and {} are in use.",
                      size, active_.bytes.current));
    }
    check(status);
    held_.add(1, size);
    return data;
  }

  void release_unused() {
    for (auto& [size, blocks] : unused_) {
      for (; !blocks.empty(); blocks.pop_back()) {
        check(runtime().free_pinned(blocks.back()));
        held_.add(-1, size);
      }
    }
  }

  std::mutex mutex_;
  std::map<std::size_t, std::vector<void*>> unused_;
  Tally held_;
  Tally active_;
};

struct InFlight {
  std::mutex mutex;
  Awaited<std::shared_ptr<Storage>> storages;
};

// Neither is ever destroyed, since tensors may be freed while the process exits.
PinnedAllocator& the_allocator() {
  static auto& allocator = *new PinnedAllocator();
  return allocator;
}

InFlight& in_flight() {
  static auto& all = *new InFlight();
  return all;
}

}  // namespace

Allocator& pinned_allocator() {
  return the_allocator();
}

bool is_pinned(const Storage& storage) {
  bool pinned = false;
  if (storage.device().is_cpu() && storage.data() != nullptr && is_initialized()) {
    check(runtime().is_pinned(storage.data(), pinned));
  }
  return pinned;
}

std::shared_ptr<void> pin_in_place(void* data, std::size_t size) {
  check(runtime().register_host(data, size));
  return {data, [](void* pinned) {
            if (!forked()) {
              std::ignore = runtime().unregister_host(pinned);
            }
          }};
}

void hold_until_done(const std::shared_ptr<Storage>& storage, const Stream& stream) {
  try {
    const std::scoped_lock lock(in_flight().mutex);
    in_flight().storages.add(stream, storage);
  } catch (const Error&) {
    // Without an event, only waiting keeps the memory from being used again too soon.
    std::ignore = runtime().synchronize_stream(stream.raw());
    throw;
  }
}

void release_finished() {
  if (!is_initialized()) {
    return;
  }
  std::vector<std::shared_ptr<Storage>> freed_after_the_lock;
  const std::scoped_lock lock(in_flight().mutex);
  in_flight().storages.collect(false, [&](std::shared_ptr<Storage> storage) {
    freed_after_the_lock.push_back(std::move(storage));
  });
}

MemoryStats host_memory_stats() {
  runtime();
  release_finished();
  return the_allocator().stats();
}

void empty_host_cache() {
  runtime();
  release_finished();
  the_allocator().empty();
}

}  // namespace hr::cuda

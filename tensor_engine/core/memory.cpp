#include "tensor_engine/core/memory.h"

#include <fmt/core.h>
#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <new>

#include "base/error.h"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(data, size)
#define ASAN_UNPOISON_MEMORY_REGION(data, size)
#endif

namespace hr {
namespace {

constexpr std::size_t kAlignment = 64;
constexpr std::size_t kLarge = std::size_t{128} << 10;
constexpr std::size_t kHugePage = std::size_t{2} << 20;
constexpr std::size_t kMostCached = std::size_t{1} << 30;
constexpr std::size_t kSlack = std::size_t{16} << 20;

[[noreturn]] void refuse(std::size_t size) {
  throw Error(fmt::format("there is not enough memory for a tensor of {} bytes", size));
}

/// The start of a small block, which holds the Storage and its reference counts before the
/// elements. They own it apart, since `defer_release` lets the elements outlive the Storage.
struct Header {
  alignas(16) std::array<std::byte, 112> counted;
  std::atomic<int> owners = 2;

  void drop() {
    if (owners.load(std::memory_order_acquire) == 1 || owners.fetch_sub(1) == 1) {
      std::free(this);
    }
  }
};

template <class T>
struct InHeader {
  using value_type = T;

  explicit InHeader(Header* block) : header(block) {}
  template <class U>
  InHeader(const InHeader<U>& other) : header(other.header) {}

  T* allocate(std::size_t /*one*/) {
    static_assert(sizeof(T) <= sizeof(Header::counted));
    return reinterpret_cast<T*>(header->counted.data());
  }
  void deallocate(T* /*counted*/, std::size_t /*one*/) { header->drop(); }
  friend bool operator==(const InHeader&, const InHeader&) = default;

  Header* header;
};

std::shared_ptr<Storage> small_memory(std::size_t size) {
  std::size_t room = size + kAlignment;
  void* block = std::malloc(sizeof(Header) + room);
  if (block == nullptr) {
    refuse(size);
  }
  auto* header = new (block) Header;
  void* data = header + 1;
  ASAN_POISON_MEMORY_REGION(data, room);
  std::align(kAlignment, size, data, room);
  ASAN_UNPOISON_MEMORY_REGION(data, size);
  return std::allocate_shared<Storage>(InHeader<Storage>(header), data, size,
                                       [header] { header->drop(); });
}

struct Block {
  std::byte* data = nullptr;
  std::size_t size = 0;
};

void unmap(Block block) {
  if (block.size > 0) {
    ASAN_UNPOISON_MEMORY_REGION(block.data, block.size);
    ::munmap(block.data, block.size);
  }
}

/// Large blocks that were freed. Fresh pages cost more than most operators do, since the kernel
/// has to clear them. Nobody ever waits for it: whoever finds it busy, as a forked child may for
/// ever, does without.
///
/// A training step frees all its activations and then wants the same sizes again, so the cache may
/// hold much. But it hardly raises the peak: it gives way to fresh blocks that would.
class Cache {
 public:
  /// The caller maps a block of `size` if this returns none, and calls `give` in either case.
  Block take(std::size_t size) {
    Block found;
    const std::size_t used = used_ += size;
    if (!busy_.test_and_set(std::memory_order_acquire)) {
      // The newest is the likeliest to be in the processor's caches.
      for (std::size_t i = count_; i-- > 0 && found.size == 0;) {
        found = blocks_[i].size == size ? remove(i) : found;
      }
      const std::size_t peak = std::max(most_used_.load(), used);
      while (found.size == 0 && count_ > 0 && used + bytes_ > peak + peak / 4 + kSlack) {
        unmap(remove(0));
      }
      busy_.clear(std::memory_order_release);
    }
    return found;
  }

  /// A block without `data` could not be mapped.
  void give(Block block) {
    const std::size_t used = used_.fetch_sub(block.size);
    if (block.data == nullptr) {
      return;
    }
    most_used_ = std::max(most_used_.load(), used);
    if (block.size > kMostCached / 4 || busy_.test_and_set(std::memory_order_acquire)) {
      unmap(block);
      return;
    }
    while (count_ == blocks_.size() || bytes_ + block.size > kMostCached) {
      unmap(remove(0));
    }
    ASAN_POISON_MEMORY_REGION(block.data, block.size);
    blocks_[count_++] = block;
    bytes_ += block.size;
    busy_.clear(std::memory_order_release);
  }

  void clear() {
    if (!busy_.test_and_set(std::memory_order_acquire)) {
      while (count_ > 0) {
        unmap(remove(count_ - 1));
      }
      busy_.clear(std::memory_order_release);
    }
  }

 private:
  Block remove(std::size_t index) {
    const Block block = blocks_[index];
    std::copy(blocks_.data() + index + 1, blocks_.data() + count_, blocks_.data() + index);
    --count_;
    bytes_ -= block.size;
    return block;
  }

  std::atomic_flag busy_;
  std::array<Block, 512> blocks_;
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;

  /// The bytes that tensors hold now, and about the most that they have held.
  std::atomic<std::size_t> used_ = 0;
  std::atomic<std::size_t> most_used_ = 0;
};

constinit Cache cache;

// A child that kept the blocks would make its parent copy each page that it writes again.
[[maybe_unused]] const int kAtFork = pthread_atfork(nullptr, nullptr, [] { cache.clear(); });

Block map_block(std::size_t size) {
  const std::size_t slack = size >= kHugePage ? kHugePage : 0;
  void* start =
      ::mmap(nullptr, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) {
    return {};
  }
  auto* data = static_cast<std::byte*>(start);
  if (slack > 0) {
    const std::size_t before = -reinterpret_cast<std::uintptr_t>(start) % kHugePage;
    unmap({data, before});
    data += before;
    unmap({data + size, slack - before});
    ::madvise(data, size, MADV_HUGEPAGE);
  }
  return {data, size};
}

std::shared_ptr<Storage> large_memory(std::size_t size) {
  // Whole pages on any system, and coarse enough for near sizes to share their blocks.
  const std::size_t unit = std::clamp(std::bit_floor(size) / 16, kLarge / 2, 8 * kHugePage);
  const std::size_t rounded = (size + unit - 1) / unit * unit;
  Block block = cache.take(rounded);
  block = block.size > 0 ? block : map_block(rounded);
  if (block.size == 0) {
    cache.clear();
    block = map_block(rounded);
  }
  if (block.size == 0) {
    cache.give({nullptr, rounded});
    refuse(size);
  }
  ASAN_UNPOISON_MEMORY_REGION(block.data, size);
  ASAN_POISON_MEMORY_REGION(block.data + size, block.size - size);
  return std::make_shared<Storage>(block.data, size, [block] { cache.give(block); });
}

}  // namespace

std::shared_ptr<Storage> engine_memory(std::size_t size) {
  return size < kLarge ? small_memory(size) : large_memory(size);
}

}  // namespace hr

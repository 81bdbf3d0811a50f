#include "tensor_engine/core/blocks.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <span>
#include <thread>

#include "tensor_engine/core/poison.h"

namespace hr {
namespace {

/// Whole pages on any system.
constexpr std::size_t kUnit = std::size_t{64} << 10;
constexpr std::size_t kHugePage = std::size_t{2} << 20;
constexpr std::size_t kMostCached = std::size_t{1} << 30;
constexpr std::size_t kLargestCached = kMostCached / 4;
constexpr std::size_t kSlack = std::size_t{16} << 20;

void unmap(Block block) {
  if (block.size > 0) {
    ASAN_UNPOISON_MEMORY_REGION(block.data, block.size);
    ::munmap(block.data, block.size);
  }
}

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

/// Free blocks, oldest first. They are cut to fit, and neighbours are joined again.
///
/// A training step frees all its activations and then wants as much again, so the cache may hold
/// much. But it hardly raises the peak: it gives way to fresh blocks that would.
class Cache {
 public:
  /// The caller maps a block of `size` if this returns none, and calls `give` in either case.
  Block take(std::size_t size) {
    const std::size_t used = used_ += size;
    if (!enter()) {
      return {};
    }
    const Block found = cut(size);
    const std::size_t peak = std::max(most_used_.load(), used);
    while (found.size == 0 && count_ > 0 && used + bytes_ > peak + peak / 4 + kSlack) {
      unmap(remove(0));
    }
    leave();
    return found;
  }

  /// A block without `data` could not be mapped.
  void give(Block block) {
    const std::size_t used = used_.fetch_sub(block.size);
    if (block.data == nullptr) {
      return;
    }
    most_used_ = std::max(most_used_.load(), used);
    if (block.size > kLargestCached || !enter()) {
      unmap(block);
      return;
    }
    ASAN_POISON_MEMORY_REGION(block.data, block.size);
    block = joined(block);
    while (count_ == blocks_.size() || bytes_ + block.size > kMostCached) {
      unmap(remove(0));
    }
    blocks_[count_++] = block;
    bytes_ += block.size;
    leave();
  }

  void clear() {
    if (enter()) {
      while (count_ > 0) {
        unmap(remove(count_ - 1));
      }
      leave();
    }
  }

 private:
  /// Whoever finds the cache busy for long, as a forked child may for ever, does without.
  bool enter() {
    for (int tries = 0; tries < 16; ++tries) {
      if (!busy_.test_and_set(std::memory_order_acquire)) {
        return true;
      }
      std::this_thread::yield();
    }
    return false;
  }

  void leave() { busy_.clear(std::memory_order_release); }

  /// From the smallest block that fits. Of equals, the newest is likeliest to be in the processor's
  /// caches.
  Block cut(std::size_t size) {
    Block* best = nullptr;
    for (Block& block : std::span(blocks_.data(), count_)) {
      best = block.size >= size && (best == nullptr || block.size <= best->size) ? &block : best;
    }
    if (best == nullptr) {
      return {};
    }
    if (best->size == size) {
      return remove(static_cast<std::size_t>(best - blocks_.data()));
    }
    const Block front{best->data, size};
    *best = {best->data + size, best->size - size};
    bytes_ -= size;
    return front;
  }

  Block joined(Block block) {
    for (std::size_t i = count_; i-- > 0;) {
      const Block other = blocks_[i];
      const bool touches =
          other.data + other.size == block.data || block.data + block.size == other.data;
      if (touches && block.size + other.size <= kLargestCached) {
        block = {std::min(block.data, other.data), block.size + remove(i).size};
      }
    }
    return block;
  }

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

}  // namespace

Block take_block(std::size_t size) {
  // Coarse enough for near sizes to share their blocks.
  const std::size_t unit = std::clamp(std::bit_floor(size) / 16, kUnit, 8 * kHugePage);
  const std::size_t rounded = (size + unit - 1) / unit * unit;
  Block block = cache.take(rounded);
  block = block.size > 0 ? block : map_block(rounded);
  if (block.size == 0) {
    cache.clear();
    block = map_block(rounded);
  }
  if (block.size == 0) {
    cache.give({nullptr, rounded});
    return {};
  }
  ASAN_UNPOISON_MEMORY_REGION(block.data, size);
  ASAN_POISON_MEMORY_REGION(block.data + size, block.size - size);
  return block;
}

void give_back(Block block) {
  cache.give(block);
}

}  // namespace hr

#include "tensor_engine/cuda/memory/block_cache.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <tuple>
#include <utility>

namespace hr::cuda {
namespace {

constexpr std::size_t kMiB = std::size_t{1} << 20;
constexpr std::size_t kGrain = 512;
constexpr std::size_t kLargestSmall = kMiB;
constexpr std::size_t kSmallSegment = 2 * kMiB;
constexpr std::size_t kLargestShared = 10 * kMiB - 1;
constexpr std::size_t kSharedSegment = 20 * kMiB;
constexpr std::size_t kLargeGrain = 2 * kMiB;

std::size_t rounded_up(std::size_t size, std::size_t grain) {
  return (size + grain - 1) / grain * grain;
}

std::size_t segment_for(std::size_t size) {
  if (size <= kLargestShared) {
    return size <= kLargestSmall ? kSmallSegment : kSharedSegment;
  }
  return rounded_up(size, kLargeGrain);
}

std::string in_units(std::size_t bytes) {
  auto amount = static_cast<double>(bytes);
  const char* unit = nullptr;
  for (const char* larger : {"KiB", "MiB", "GiB"}) {
    if (amount >= 1024) {
      amount /= 1024;
      unit = larger;
    }
  }
  return unit == nullptr ? fmt::format("{} bytes", bytes) : fmt::format("{:.2f} {}", amount, unit);
}

bool is_split(const BlockCache::Block& block) {
  return block.before != nullptr || block.after != nullptr;
}

}  // namespace

bool BlockCache::BestFitFirst::operator()(const Block* a, const Block* b) const {
  const auto key = [](const Block* block) {
    return std::tuple(block->small, reinterpret_cast<std::uintptr_t>(block->stream), block->size,
                      reinterpret_cast<std::uintptr_t>(block->data));
  };
  return key(a) < key(b);
}

void BlockCache::Tally::add(const Block& block, int sign, std::size_t size) {
  for (const std::size_t pool : {0U, block.small ? 1U : 2U}) {
    count[pool].add(sign);
    bytes[pool].add(sign * static_cast<std::int64_t>(size));
  }
}

BlockCache::Block* BlockCache::allocate(std::size_t size, void* stream) {
  const std::scoped_lock lock(mutex_);
  if (error_) {
    std::rethrow_exception(std::exchange(error_, nullptr));
  }
  collect(false);
  const std::size_t rounded = rounded_up(size, kGrain);
  Block* block = best_fit(rounded, stream);
  if (block == nullptr) {
    block = grow(rounded, stream);
  }
  // What is left of a large block is of no use unless a large request fits it.
  if (block->size - rounded > (block->small ? 0 : kLargestSmall)) {
    split(block, rounded);
  }
  block->state = BlockState::allocated;
  block->requested = size;
  tallies_[kAllocated].add(*block, 1, block->size);
  tallies_[kActive].add(*block, 1, block->size);
  tallies_[kRequested].add(*block, 1, size);
  return block;
}

BlockCache::Block* BlockCache::best_fit(std::size_t size, void* stream) {
  Block wanted{.size = size, .stream = stream, .small = size <= kLargestSmall};
  const auto found = inactive_.lower_bound(&wanted);
  if (found == inactive_.end() || (*found)->small != wanted.small || (*found)->stream != stream) {
    return nullptr;
  }
  Block* block = *found;
  unshelve(block);
  return block;
}

BlockCache::Block* BlockCache::grow(std::size_t size, void* stream) {
  const bool small = size <= kLargestSmall;
  if (Block* block = try_segment(segment_for(size), stream, small)) {
    return block;
  }
  ++retries_;
  collect(true);
  // The wait may have freed a block in a segment that cannot be given back.
  Block* block = best_fit(size, stream);
  if (block == nullptr) {
    release_unused();
    block = try_segment(segment_for(size), stream, small);
  }
  if (block == nullptr) {
    refuse(segment_for(size));
  }
  return block;
}

/// Null only if there is not that much memory.
BlockCache::Block* BlockCache::try_segment(std::size_t size, void* stream, bool small) {
  check(runtime().pending_error());
  const auto reserved = static_cast<std::size_t>(tallies_[kReserved].bytes[0].current);
  if (fraction_ < 1 && reserved + size > allowed()) {
    return nullptr;
  }
  void* memory = nullptr;
  const Status status = runtime().allocate(device_, size, memory);
  if (status.code == Status::Code::out_of_memory) {
    return nullptr;
  }
  check(status);
  auto* block = new Block{static_cast<std::byte*>(memory), size, stream, small};
  segments_.emplace(block->data, block);
  tallies_[kReserved].add(*block, 1, size);
  return block;
}

void BlockCache::refuse(std::size_t size) {
  ++failures_;
  std::size_t unused = 0;
  std::size_t total = 0;
  check(runtime().memory_info(device_, unused, total));
  const auto now = [&](Kind kind) {
    return in_units(static_cast<std::size_t>(tallies_[kind].bytes[0].current));
  };
  throw OutOfMemoryError(fmt::format(
      "CUDA out of memory. Tried to allocate {} on cuda:{} ({} total; {} allocated; {} free; {} "
      "allowed; {} reserved). Use smaller batches, or drop the tensors that are no longer needed.",
      in_units(size), device_, in_units(total), now(kAllocated), in_units(unused),
      in_units(allowed()), now(kReserved)));
}

std::size_t BlockCache::allowed() const {
  return static_cast<std::size_t>(fraction_ *
                                  static_cast<double>(properties(device_).total_memory));
}

void BlockCache::split(Block* block, std::size_t size) {
  auto* rest = new Block{.data = block->data + size,
                         .size = block->size - size,
                         .stream = block->stream,
                         .small = block->small,
                         .before = block,
                         .after = block->after};
  if (rest->after != nullptr) {
    rest->after->before = rest;
  }
  block->after = rest;
  block->size = size;
  shelve(rest);
}

void BlockCache::free(Block* block) noexcept {
  const std::scoped_lock lock(mutex_);
  tallies_[kAllocated].add(*block, -1, block->size);
  if (block->users.empty()) {
    recycle(block);
    return;
  }
  block->state = BlockState::awaiting_free;
  try {
    await_users(block);
  } catch (const Error&) {
    unrecorded_.push_back(block);
    error_ = error_ ? error_ : std::current_exception();
  }
}

void BlockCache::await_users(Block* block) {
  for (; !block->users.empty(); block->users.pop_back()) {
    awaited_.add(block->users.back(), block);
    ++block->events;
  }
}

void BlockCache::collect(bool wait) {
  for (; !unrecorded_.empty(); unrecorded_.pop_back()) {
    await_users(unrecorded_.back());
  }
  awaited_.collect(wait, [this](Block* block) {
    if (--block->events == 0) {
      recycle(block);
    }
  });
}

void BlockCache::recycle(Block* block) {
  tallies_[kActive].add(*block, -1, block->size);
  tallies_[kRequested].add(*block, -1, std::exchange(block->requested, 0));
  block->state = BlockState::inactive;
  if (block->after != nullptr && block->after->state == BlockState::inactive) {
    unshelve(block->after);
    absorb_next(block);
  }
  if (block->before != nullptr && block->before->state == BlockState::inactive) {
    block = block->before;
    unshelve(block);
    absorb_next(block);
  }
  shelve(block);
}

void BlockCache::absorb_next(Block* block) {
  const std::unique_ptr<Block> next(block->after);
  block->size += next->size;
  block->after = next->after;
  if (block->after != nullptr) {
    block->after->before = block;
  }
}

void BlockCache::shelve(Block* block) {
  inactive_.insert(block);
  if (is_split(*block)) {
    tallies_[kSplit].add(*block, 1, block->size);
  }
}

void BlockCache::unshelve(Block* block) {
  inactive_.erase(block);
  if (is_split(*block)) {
    tallies_[kSplit].add(*block, -1, block->size);
  }
}

void BlockCache::release_unused() {
  for (auto segment = segments_.begin(); segment != segments_.end();) {
    Block* block = segment->second;
    if (block->state != BlockState::inactive || is_split(*block)) {
      ++segment;
      continue;
    }
    check(runtime().free(device_, block->data));
    unshelve(block);
    tallies_[kReserved].add(*block, -1, block->size);
    segment = segments_.erase(segment);
    delete block;
  }
}

void BlockCache::record_stream(const std::byte* data, const Stream& stream) {
  const std::scoped_lock lock(mutex_);
  const auto next = segments_.upper_bound(data);
  Block* block = next == segments_.begin() ? nullptr : std::prev(next)->second;
  while (block != nullptr && !std::less<>()(data, block->data + block->size)) {
    block = block->after;
  }
  if (block != nullptr && block->state == BlockState::allocated &&
      stream.raw() != RawStream{device_, block->stream} &&
      std::ranges::find(block->users, stream) == block->users.end()) {
    block->users.push_back(stream);
  }
}

void BlockCache::empty() {
  const std::scoped_lock lock(mutex_);
  collect(true);
  release_unused();
}

void BlockCache::set_fraction(double fraction) {
  const std::scoped_lock lock(mutex_);
  fraction_ = fraction;
}

double BlockCache::fraction() const {
  const std::scoped_lock lock(mutex_);
  return fraction_;
}

MemoryStats BlockCache::stats() const {
  static constexpr std::array<std::pair<const char*, const char*>, kKinds> kNames{{
      {"allocation", "allocated_bytes"},
      {"active", "active_bytes"},
      {"inactive_split", "inactive_split_bytes"},
      {"segment", "reserved_bytes"},
      {nullptr, "requested_bytes"},
  }};
  static constexpr std::array kPools{".all", ".small_pool", ".large_pool"};
  const std::scoped_lock lock(mutex_);
  MemoryStats stats{{"num_alloc_retries", retries_},
                    {"num_ooms", failures_},
                    {"num_device_alloc", tallies_[kReserved].count[0].allocated},
                    {"num_device_free", tallies_[kReserved].count[0].freed}};
  for (std::size_t kind = 0; kind < kKinds; ++kind) {
    const auto [count, bytes] = kNames[kind];
    for (std::size_t pool = 0; pool < kPools.size(); ++pool) {
      tallies_[kind].bytes[pool].report(bytes + std::string(kPools[pool]), stats);
      if (count != nullptr) {
        tallies_[kind].count[pool].report(count + std::string(kPools[pool]), stats);
      }
    }
  }
  return stats;
}

void BlockCache::reset_peaks() {
  const std::scoped_lock lock(mutex_);
  for (Tally& tally : tallies_) {
    for (auto* gauges : {&tally.count, &tally.bytes}) {
      std::ranges::for_each(*gauges, [](Gauge& gauge) { gauge.peak = gauge.current; });
    }
  }
}

void BlockCache::reset_totals() {
  const std::scoped_lock lock(mutex_);
  for (Tally& tally : tallies_) {
    for (auto* gauges : {&tally.count, &tally.bytes}) {
      std::ranges::for_each(*gauges, [](Gauge& gauge) { gauge = {gauge.current, gauge.peak}; });
    }
  }
  retries_ = 0;
  failures_ = 0;
}

void BlockCache::describe(std::vector<SegmentInfo>& segments) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [address, first] : segments_) {
    segments.push_back({device_, first->stream, first->small, {}});
    for (const Block* block = first; block != nullptr; block = block->after) {
      segments.back().blocks.push_back({reinterpret_cast<std::uintptr_t>(block->data), block->size,
                                        block->requested, block->state});
    }
  }
}

}  // namespace hr::cuda

/// The segments and blocks of one GPU. See Note [The caching allocator].
#pragma once

#include <array>
#include <cstddef>
#include <exception>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "tensor_engine/cuda/memory/awaited.h"
#include "tensor_engine/cuda/memory/statistics.h"

namespace hr::cuda {

/// Safe between threads. It is never destroyed.
class BlockCache {
 public:
  /// A part of a segment. It is the cache's, and its user reads only `data`.
  struct Block {
    std::byte* data = nullptr;
    std::size_t size = 0;
    void* stream = nullptr;
    bool small = false;
    BlockState state = BlockState::inactive;
    std::size_t requested = 0;

    /// Its neighbours in the segment.
    Block* before = nullptr;
    Block* after = nullptr;

    /// The other streams that use it and have no event for it yet, and the events not yet passed.
    std::vector<Stream> users;
    int events = 0;
  };

  explicit BlockCache(int device) : device_(device) {}

  /// `size` is not 0.
  Block* allocate(std::size_t size, void* stream);

  /// What goes wrong here is thrown by the next `allocate`.
  void free(Block* block) noexcept;

  void record_stream(const std::byte* data, const Stream& stream);
  void empty();

  void set_fraction(double fraction);
  double fraction() const;

  MemoryStats stats() const;
  void reset_peaks();
  void reset_totals();
  void describe(std::vector<SegmentInfo>& segments) const;

 private:
  struct BestFitFirst {
    bool operator()(const Block* a, const Block* b) const;
  };

  /// A count and its bytes, each for both pools together, the small one and the large one.
  struct Tally {
    void add(const Block& block, int sign, std::size_t size);

    std::array<Gauge, 3> count;
    std::array<Gauge, 3> bytes;
  };

  enum Kind : std::uint8_t { kAllocated, kActive, kSplit, kReserved, kRequested, kKinds };

  Block* best_fit(std::size_t size, void* stream);
  Block* grow(std::size_t size, void* stream);
  Block* try_segment(std::size_t size, void* stream, bool small);
  [[noreturn]] void refuse(std::size_t size);
  void split(Block* block, std::size_t size);
  void await_users(Block* block);
  void collect(bool wait);
  void recycle(Block* block);
  void absorb_next(Block* block);
  void shelve(Block* block);
  void unshelve(Block* block);
  void release_unused();
  std::size_t allowed() const;

  const int device_;
  mutable std::mutex mutex_;
  double fraction_ = 1;

  /// Each segment's first block, by its address.
  std::map<const std::byte*, Block*> segments_;
  std::set<Block*, BestFitFirst> inactive_;
  Awaited<Block*> awaited_;

  /// The freed blocks for which an event could not be recorded, and why.
  std::vector<Block*> unrecorded_;
  std::exception_ptr error_;

  std::array<Tally, kKinds> tallies_;
  std::int64_t retries_ = 0;
  std::int64_t failures_ = 0;
};

}  // namespace hr::cuda

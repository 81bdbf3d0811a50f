/// What the allocators report of themselves.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace hr::cuda {

/// By PyTorch's names, such as "allocated_bytes.all.peak" and "num_ooms".
using MemoryStats = std::map<std::string, std::int64_t>;

/// An amount that rises and falls.
struct Gauge {
  void add(std::int64_t change) {
    current += change;
    peak = std::max(peak, current);
    (change > 0 ? allocated : freed) += change > 0 ? change : -change;
  }

  void report(const std::string& name, MemoryStats& stats) const {
    stats[name + ".current"] = current;
    stats[name + ".peak"] = peak;
    stats[name + ".allocated"] = allocated;
    stats[name + ".freed"] = freed;
  }

  std::int64_t current = 0;
  std::int64_t peak = 0;
  std::int64_t allocated = 0;
  std::int64_t freed = 0;
};

/// `awaiting_free` has been dropped, but another stream may still be using it.
enum class BlockState : std::uint8_t { inactive, allocated, awaiting_free };

struct BlockInfo {
  std::uintptr_t address;
  std::size_t size;
  std::size_t requested_size;
  BlockState state;
};

/// One piece of memory from CUDA, and the blocks that it is cut into.
struct SegmentInfo {
  int device;
  void* stream;
  bool is_small;
  std::vector<BlockInfo> blocks;
};

}  // namespace hr::cuda

/// Goes through the samples of a dataset on many threads, and takes the results in order.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>

#include "datapipes/model/stage.h"

namespace hr::cli {

/// One sample, not yet read.
class Visit {
 public:
  Visit(const Stage& stage, Key epoch, std::uint64_t position, std::uint64_t index,
        Ticket ticket = {})
      : stage_(&stage),
        epoch_(epoch),
        position_(position),
        index_(index),
        ticket_(std::move(ticket)) {}

  /// Its place in the sweep, and in the dataset.
  std::uint64_t position() const { return position_; }
  std::uint64_t index() const { return index_; }

  /// A dict, whose files are still lazy.
  Value sample() const;
  std::string name() const;

 private:
  const Stage* stage_;
  Key epoch_;
  std::uint64_t position_;
  std::uint64_t index_;
  Ticket ticket_;
};

struct SweepOptions {
  int threads = 1;
  /// The positions to visit.
  std::uint64_t first = 0;
  std::uint64_t end = UINT64_MAX;
  /// The index at each position, for a dataset with random access. By default they are equal.
  std::function<std::uint64_t(std::uint64_t)> order = {};
  /// Whether the work reads the samples' files, so that remote ones are worth fetching ahead.
  bool reads = true;
  Key epoch = Key();
};

struct Visited {
  /// Runs in the order of the positions, one at a time. May be empty.
  std::function<void()> then;
  /// About how much the work read, by which the sweep bounds its memory.
  std::uint64_t bytes = 0;
};

/// What `work` throws is thrown at that sample's turn. A damaged archive in a stream is a sample
/// that throws when it is asked for.
void sweep(const Stage& stage, const SweepOptions& options,
           const std::function<Visited(const Visit&)>& work);

/// Calls `work` with each number below `count`, on many threads.
void in_parallel(int threads, std::size_t count, const std::function<void(std::size_t)>& work);

/// What `attempt` threw, or "" if nothing. An error that is not the data's fault passes through.
std::string fault_of(const std::function<void()>& attempt);

}  // namespace hr::cli

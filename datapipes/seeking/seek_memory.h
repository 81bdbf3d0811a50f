/// The seek tables that decoding has learned, in memory that forked workers share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "datapipes/seeking/entry.h"

namespace hr::seeking {

/// A hash table that only grows, and takes pages as it fills them. It has no lock, so a worker may
/// be killed at any point: an entry that is half written fails its checksum, and is learned again.
class SeekMemory {
 public:
  /// This process's, or null if it has no budget. A process shares it with those that it forks
  /// after the first call, so whatever describes work on images calls this.
  static std::shared_ptr<SeekMemory> current();

  /// Replaces `current` by an empty one, and returns the budget that it had.
  static std::uint64_t set_budget(std::uint64_t bytes);

  /// It holds nothing if the system refuses that much address space.
  explicit SeekMemory(std::uint64_t bytes);
  SeekMemory(const SeekMemory&) = delete;
  SeekMemory& operator=(const SeekMemory&) = delete;
  ~SeekMemory();

  /// Fills `entry`, which has the right size, with what is there for `key`. Check it before use.
  bool load(ContentKey key, Entry& entry) const;

  /// Adds an entry, or writes over the one for its key. Does nothing once the budget is spent.
  void store(const Entry& entry);

  /// By entries, in all processes.
  std::uint64_t bytes_used() const;

 private:
  /// The slot of `key`, or the empty one where it belongs, or null.
  std::uint64_t* slot_of(std::uint64_t key) const;

  /// The count of words used, then the slots, then the entries.
  std::span<std::uint64_t> words_;
  std::size_t first_entry_ = 0;
};

}  // namespace hr::seeking

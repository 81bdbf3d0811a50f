/// Whether, and how, a pipe can take up an epoch that another number of ranks began.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "datapipes/model/stage.h"
#include "datapipes/sharding/shard.h"

namespace hr {

// Note [Elastic resume]
// If nothing after the shard reorders or drops, W ranks that have each had k samples have together
// had exactly the first k * W of the global order. Any other number of ranks can deal out the rest
// from there. Each sample keeps its global position, and so its random draws.

/// It refers to the stages of its pipe, and does not outlive them.
class Elasticity {
 public:
  explicit Elasticity(const Stage& pipe);

  /// Why the pipe is not elastic, or "". Only then may the rest be used.
  const std::string& obstacle() const { return obstacle_; }

  /// How many samples there are at the shard.
  std::uint64_t size() const { return size_; }

  /// How many of a rank's samples make one item of the pipe, through `batch` stages.
  std::uint64_t samples_per_item() const { return samples_per_item_; }

  /// Whether `stage` is a `batch` after the shard, whose size may change with the world size.
  bool batches(const Stage& stage) const;

  /// The items of a pipe with random access that are left from global position `start` on, as
  /// [first, end). The last may be at the pipe's `size()`. Throws DataError if that is inside one.
  std::pair<std::uint64_t, std::uint64_t> items_from(std::uint64_t start) const;

  /// For a stream: the number of its first item from `start` on, and a state from which its cursor
  /// goes on where one of another rank saved `theirs`.
  std::uint64_t first_item(std::uint64_t start) const;
  Value cursor_from(const Value& theirs) const;

  /// That cursor's stages count from 0. This moves their steps to where they belong.
  void renumber(Ticket& ticket, std::uint64_t start) const;

 private:
  struct Link {
    const Stage* stage;
    bool batches;
    std::uint64_t samples_per_item;
  };

  const Stage& pipe_;
  std::string obstacle_;
  Deal deal_;
  std::uint64_t size_ = 0;
  std::uint64_t samples_per_item_ = 1;
  std::vector<Link> after_shard_;
};

}  // namespace hr

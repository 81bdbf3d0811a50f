/// Random access to the samples of many shards.
#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "datapipes/formats/webdataset/shard.h"
#include "datapipes/model/stage.h"

namespace hr {

/// The shards whose indexes are loaded. Of those that are stored, it keeps a bounded number.
/// Any thread may use it, and so may a forked child.
class OpenShards {
 public:
  /// Null unless it is loaded.
  std::shared_ptr<const OpenShard> find(std::size_t shard) const;

  /// Returns the samples that were awaited in it.
  std::vector<std::uint64_t> add(std::size_t shard, const std::shared_ptr<const OpenShard>& open);

  /// Remembers that a sample of a shard that is not loaded will be wanted.
  void await(std::size_t shard, std::uint64_t sample);

 private:
  std::unordered_map<std::size_t, std::shared_ptr<const OpenShard>> loaded_;
  /// Those that may be dropped, oldest first, and the bytes of theirs that are not mapped.
  std::deque<std::size_t> droppable_;
  std::size_t bytes_ = 0;
  std::unordered_map<std::size_t, std::vector<std::uint64_t>> awaited_;
  std::size_t awaited_count_ = 0;
};

/// `shards` all have their counts. Those that are not in `open` are opened when first needed.
StagePtr indexed_shards_stage(std::vector<ShardEntry> shards, std::unique_ptr<OpenShards> open,
                              const OpenOptions& options, std::string description);

/// The `Stage::identity` of shards that all have their sizes.
std::string identity_of_shards(const std::vector<ShardEntry>& shards);

}  // namespace hr

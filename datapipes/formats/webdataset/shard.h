/// One shard of a dataset, and the index that gives random access to it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "datapipes/formats/options.h"
#include "datapipes/formats/webdataset/index_view.h"

namespace hr {

/// What a dataset remembers of each shard, however many there are.
struct ShardEntry {
  std::string path;
  std::uint64_t samples = 0;
  std::uint64_t size = 0;
  /// Whether those numbers come from a manifest, and whether that says it has an index.
  bool listed = false;
  bool indexed = false;
};

/// Immutable, and safe to share between threads.
struct OpenShard {
  File file;
  IndexView index;
  /// Whether the index lies beside the shard or in the cache, so that loading it again is cheap.
  bool stored = false;
  /// Whether the shard was written after its index, as a copy may be, and an edited one is.
  bool suspect = false;

  /// Throws DataError if the index turns out to be damaged or stale.
  IndexView::Sample sample(std::uint64_t number) const;
};

/// Takes the index beside the shard if it is the shard's, and otherwise scans. Null if the shard
/// can only be streamed. Throws DataError if it is not what its manifest lists.
std::shared_ptr<const OpenShard> open_shard(const ShardEntry& entry, const OpenOptions& options);

/// Says that `open_shard` will soon be called.
void prefetch_shard(const ShardEntry& entry);

}  // namespace hr

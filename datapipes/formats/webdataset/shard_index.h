/// Makes the index of a shard, which says where each sample's members lie.
/// docs/reference/stored-form.md specifies it. The same members give the same bytes.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "datapipes/formats/options.h"
#include "datapipes/formats/webdataset/shard_digest.h"
#include "datapipes/streams/packing.h"

namespace hr {

/// "train-000.tar.idx".
std::string index_path(std::string_view shard);

struct IndexedShard {
  std::uint64_t samples = 0;
  /// Sorted.
  std::vector<std::string> fields;
  /// Empty if the shard can only be streamed, as a .tar.gz.
  Buffer index;
};

/// Groups members by the rules of webdataset.h, and joins a sample whose members lie apart.
class ShardIndexBuilder {
 public:
  explicit ShardIndexBuilder(const GroupOptions& options = {});
  ShardIndexBuilder(ShardIndexBuilder&& other) noexcept;
  ShardIndexBuilder& operator=(ShardIndexBuilder&& other) noexcept;
  ~ShardIndexBuilder();

  /// The next member, with the `offset`, `size` and `packing` that its File would have: the range
  /// of the shard that holds its data, as stored. One that belongs in no sample is left out.
  void add(std::string_view name, std::uint64_t offset, std::uint64_t size,
           const std::optional<Packing>& packing = std::nullopt);

  /// A member that cannot be read in place, whose content the index then holds.
  void add_content(std::string_view name, std::string_view content);

  /// Call it once, last.
  IndexedShard finish(const ShardStamp& stamp);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Reads the headers of the tar, zip or 7z at `path`, or all of it if it is compressed. Uses no
/// cache. Of the options, `encoding`, `allow_missing_end` and `last_dot` count.
IndexedShard scan_shard(const std::string& path, const OpenOptions& options = {});

/// Only the index, so that a shard which can have none is not read on.
Buffer index_of_shard(const std::string& path, const OpenOptions& options);

}  // namespace hr

/// What a manifest and an index record of a shard's bytes.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace hr {

/// Tells cheaply whether a shard is still the one that was indexed.
struct ShardStamp {
  std::uint64_t size = 0;
  /// A digest of its first and last 16 KiB.
  std::uint64_t edges = 0;

  bool operator==(const ShardStamp&) const = default;
};

/// Is fed a shard's bytes, as stored, from first to last.
class ShardDigest {
 public:
  ShardDigest();
  ShardDigest(ShardDigest&& other) noexcept;
  ShardDigest& operator=(ShardDigest&& other) noexcept;
  ~ShardDigest();

  void add(std::span<const std::uint8_t> bytes);

  ShardStamp stamp() const;

  /// The manifest's: XXH3-64 of all the bytes.
  std::uint64_t checksum() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Reads all of the file.
ShardDigest digest_of_shard(const std::string& path);

/// Reads only its edges.
ShardStamp stamp_of_shard(const std::string& path);
ShardStamp stamp_of_shard(const std::string& path, std::uint64_t size);

/// Says that `stamp_of_shard` will soon be called for a file of `size` bytes.
void prefetch_stamp(const std::string& path, std::uint64_t size);

}  // namespace hr

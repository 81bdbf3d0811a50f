/// One shard that is being written.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "datapipes/formats/webdataset/manifest.h"
#include "datapipes/formats/webdataset/shard_digest.h"
#include "datapipes/storage/output.h"
#include "datapipes/writers/record.h"

namespace hr {

/// Lists, a line of JSON each, the keys that had to be rewritten. No reader takes it for a sample.
inline constexpr std::string_view kRenamedMember = "__renamed__";

/// Destroying it before `finish` leaves no shard.
class Container {
 public:
  virtual ~Container() = default;

  virtual void add(const Record& record) = 0;

  /// Makes the shard and its index durable and visible, and gives its size and checksum.
  /// `renamed` is the content of kRenamedMember, if there is to be one.
  virtual Manifest::Shard finish(std::string_view renamed) = 0;
};

std::unique_ptr<Container> tar_container(const std::string& path, bool compressed);
std::unique_ptr<Container> zip_container(const std::string& path);
std::unique_ptr<Container> tfrecord_container(const std::string& path);

/// The file of a shard, which keeps a digest of what it is given.
class ShardFile {
 public:
  explicit ShardFile(const std::string& path) : path_(path), output_(create_output(path)) {}

  void write(std::span<const std::uint8_t> bytes);
  void write(std::string_view bytes);
  std::uint64_t size() const { return size_; }
  ShardStamp stamp() const { return digest_.stamp(); }

  Manifest::Shard commit();

  /// Also writes `index` beside the shard, or else the index that a scan of it gives.
  Manifest::Shard commit_with_index(const std::optional<Buffer>& index = std::nullopt);

 private:
  std::string path_;
  std::unique_ptr<Output> output_;
  ShardDigest digest_;
  std::uint64_t size_ = 0;
};

}  // namespace hr

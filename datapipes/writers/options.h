/// How a dataset is stored.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hr {

enum class ShardFormat : std::uint8_t { tar, tar_zst, zip, tfrecord, folder };

/// "tar", "tar.zst", "zip", "tfrecord" and "folder". Others are a std::invalid_argument.
ShardFormat parse_shard_format(std::string_view name);
std::string_view name_of(ShardFormat format);

struct WriterOptions {
  ShardFormat format = ShardFormat::tar;
  /// A shard ends before the sample that would take it past this many bytes, before compression.
  std::uint64_t shard_size = std::uint64_t{256} << 20;
  /// And after this many samples.
  std::uint64_t shard_samples = 100'000;
  /// The names of the classes, in the order of their labels.
  std::vector<std::string> classes = {};
  /// Replaces the dataset that is there, once the new one is whole.
  bool overwrite = false;
};

}  // namespace hr

/// Reads the index of a shard. docs/reference/stored-form.md specifies it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "datapipes/formats/webdataset/shard_digest.h"
#include "datapipes/storage/file.h"

namespace hr {

inline constexpr std::string_view kIndexMagic = "HRINDEX\n";
inline constexpr std::uint64_t kIndexVersion = 1;
inline constexpr std::uint64_t kLastDotFlag = 1;
inline constexpr std::uint64_t kSamplesPerBlock = 16;

/// Opening checks the header alone, and each lookup the one block that it reads, so a mapped index
/// costs only the pages that are used. Immutable. Damage is a DataError that starts with `subject`.
class IndexView {
 public:
  struct Sample {
    std::vector<File> members;
    std::size_t key_length = 0;
  };

  /// Whether `bytes` are an index of a later version, which the constructor refuses too.
  static bool is_newer(std::string_view bytes);

  IndexView(Buffer bytes, std::string subject);

  std::uint64_t samples() const { return samples_; }
  const ShardStamp& stamp() const { return stamp_; }
  bool last_dot() const { return last_dot_; }
  const Buffer& bytes() const { return bytes_; }

  /// `number` is below `samples()`, and `shard` is the whole file.
  Sample sample(std::uint64_t number, const File& shard) const;

 private:
  std::string_view block(std::uint64_t number) const;
  [[noreturn]] void fail(const std::string& place) const;

  Buffer bytes_;
  std::string subject_;
  bool last_dot_ = false;
  std::uint64_t samples_ = 0;
  ShardStamp stamp_;
  std::vector<std::string_view> suffixes_;
  std::string_view table_;
  std::string_view blocks_;
};

}  // namespace hr

/// The files of the scan cache, in `$HEADRACE_CACHE/scans`. Nothing here waits for another
/// process, and only a bad setting throws: an entry that is missing, stale, damaged or of another
/// version is a miss.
#pragma once

#include <chrono>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"

namespace hr {

class CacheEntry {
 public:
  /// `name` says what was scanned and how. Only its hash is written, since a URL may hold a secret.
  CacheEntry(std::initializer_list<std::string_view> name);

  /// What was stored with the same `state`, aligned to 8 bytes.
  std::optional<Buffer> load(std::string_view state) const;

  /// Replaces the entry, atomically, by `parts` joined. Returns whether it could.
  bool store(std::string_view state, const std::vector<std::string_view>& parts) const;

 private:
  /// Both are "" if there is no cache.
  std::string folder_;
  std::string path_;
};

/// One name for a local file however it is reached. A URL stays as it is.
std::string canonical_path(const std::string& path);

/// A scan that takes this long is worth an entry, however little it reads.
inline constexpr std::chrono::milliseconds kSlowScan(250);

/// How long after the time `stamp` another change might still be given the same one. Stamps with
/// no fraction come from file systems that count seconds, or pairs of them.
std::chrono::nanoseconds clock_tick(std::chrono::nanoseconds stamp);

}  // namespace hr

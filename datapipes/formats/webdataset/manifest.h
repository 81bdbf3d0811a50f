/// `headrace.json`, the list of a stored dataset's shards. See docs/reference/stored-form.md.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hr {

inline constexpr std::string_view kManifestName = "headrace.json";

/// Stands in a folder from the start of a conversion until its manifest is written.
inline constexpr std::string_view kPartialName = "headrace.partial";

/// All names are bytes, in no particular encoding.
struct Manifest {
  struct Shard {
    /// From the manifest's folder, which it may not leave.
    std::string name;
    std::uint64_t samples = 0;
    /// The bytes of the file, and their XXH3-64.
    std::uint64_t size = 0;
    std::uint64_t checksum = 0;
    /// Whether `index_path(name)` lies beside it.
    bool indexed = false;

    bool operator==(const Shard&) const = default;
  };

  /// "webdataset", "tfrecord" or "folder".
  std::string format = "webdataset";
  /// Whether the samples were counted with keys that end at the last dot.
  bool last_dot = false;
  std::vector<std::string> fields = {};
  /// In the order of their labels.
  std::vector<std::string> classes = {};
  /// In the order in which they are read.
  std::vector<Shard> shards = {};

  std::uint64_t samples() const;

  bool operator==(const Manifest&) const = default;
};

/// Equal manifests give equal bytes.
std::string serialize_manifest(const Manifest& manifest);

/// Throws a DataError that starts with `subject` if `text` is damaged or of a newer version.
Manifest parse_manifest(std::string_view text, const std::string& subject);

/// The manifest in `folder`, local or remote, if it has one. Throws DataError if it has an
/// unfinished conversion instead.
std::optional<Manifest> read_manifest(const std::string& folder);

/// The paths of the shards of the manifest that was read from `folder`.
std::vector<std::string> shard_paths(const std::string& folder, const Manifest& manifest);

}  // namespace hr

/// The headers of a tar or 7z, before links are followed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "datapipes/storage/file.h"

namespace hr {

/// One pass over the entries of an archive. `next` and `take` may throw DataError.
class Entries {
 public:
  struct Entry {
    enum class Kind : std::uint8_t { file, hard_link, symbolic_link, folder, other };

    Kind kind = Kind::other;
    std::string name;
    /// The name that a link refers to.
    std::string target;
  };

  virtual ~Entries() = default;

  virtual std::optional<Entry> next() = 0;

  /// The content of the entry that `next` gave, which is a file. Call it at most once for each.
  virtual File take(std::string name) = 0;

  /// Where the entry that `next` will give is. It grows from 0.
  virtual std::uint64_t place() const = 0;

  /// Whether `take` gives ranges of the archive.
  virtual bool in_place() const = 0;
};

}  // namespace hr

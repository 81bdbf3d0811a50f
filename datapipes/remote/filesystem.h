/// Storage of your own, for the URLs of a scheme.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/buffer.h"

namespace hr {

struct FileStatus {
  std::uint64_t size = 0;
  /// Changes when the content does: the mtime, or the ETag. Empty if nothing would tell.
  std::string version;
};

namespace storage {

struct Entry {
  /// From the folder that was listed. A folder's ends in a slash.
  std::string name;
  FileStatus status;
};

/// Is given whole URLs. It is called from many threads at once, and from forked workers. When a
/// server fails it should throw NetworkError, which `on_error` never skips.
class Filesystem {
 public:
  virtual ~Filesystem() = default;

  /// Nothing unless `url` is a file.
  virtual std::optional<FileStatus> status(const std::string& url) const = 0;

  /// A range that lies inside the file.
  virtual Buffer read(const std::string& url, std::uint64_t offset, std::uint64_t length) const = 0;

  /// What a folder holds, in any order; if `recursive`, its files at every depth. Empty unless
  /// `url` is a folder.
  virtual std::vector<Entry> list(const std::string& url, bool recursive) const = 0;
};

/// Has "`scheme`://…" read by `filesystem`, in place of any other; null undoes that. The scheme
/// "*" stands for all that are otherwise unknown.
void register_filesystem(const std::string& scheme, std::shared_ptr<const Filesystem> filesystem);

}  // namespace storage
}  // namespace hr

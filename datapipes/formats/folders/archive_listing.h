/// The files of an archive by name, as unpacking it would leave them.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "datapipes/formats/options.h"
#include "datapipes/scans/string_table.h"
#include "datapipes/storage/file.h"

namespace hr {

/// In an archive that holds tars and no images, as ImageNet's does, "a.tar" counts as the folder
/// "a". Immutable, and safe to share between threads.
class ArchiveListing {
 public:
  /// Scans the archive, through the cache. Throws DataError if it cannot be read in place.
  static std::shared_ptr<const ArchiveListing> of(const std::string& path,
                                                  const ArchiveOptions& options);

  const std::string& path() const { return file_.path; }
  const ArchiveOptions& options() const { return options_; }

  /// The archive's size and version when it was listed.
  const std::string& state() const { return state_; }

  /// Tells this content of the archive from others, if the scan is in the cache, or else is "".
  const std::string& fingerprint() const { return fingerprint_; }

  /// Sorted, and without "./".
  const StringTable& names() const { return names_; }

  /// The numbers of the names under `folder`, which is "" for the top.
  std::pair<std::size_t, std::size_t> under(std::string_view folder) const;

  /// The folders in `folder` that hold a file and are not hidden, sorted.
  std::vector<std::string> subfolders(std::string_view folder) const;

  /// Throws FileError if there is no such member.
  File member(std::string_view name) const;

 private:
  friend File file_at(const std::string& path);

  std::size_t lower_bound(std::string_view name) const;

  File file_;
  ArchiveOptions options_;
  std::string state_;
  /// What was scanned and how, if that is worth not doing again.
  std::string scan_;
  std::string fingerprint_;
  StringTable names_;
  StringTable locations_;
};

struct PathInArchive {
  std::string archive;
  /// "" for the archive itself.
  std::string inside;
};

/// Splits "data.zip/train". Nothing unless `path` is an archive or leads into one. In a URL, an
/// archive needs its usual extension.
std::optional<PathInArchive> split_at_archive(const std::string& path);

/// `File::at`, but that the path may lead into an archive.
File file_at(const std::string& path);

}  // namespace hr

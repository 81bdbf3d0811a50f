/// An archive, seen as the folder that unpacking it would give.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "datapipes/formats/folders/archive_listing.h"
#include "datapipes/formats/options.h"

namespace hr {

struct FolderInArchive {
  std::shared_ptr<const ArchiveListing> archive;
  /// "" for the top.
  std::string folder;
};

/// What `path` names, if it is an archive or leads into one. An archive of a single folder stands
/// for that folder, which a path may also leave out. Throws FileError if it has no such folder.
std::optional<FolderInArchive> folder_in_archive(const std::string& path,
                                                 const ArchiveOptions& options);

/// Whether the file at `path` is an archive of images in one folder (or one tar) per class,
/// rather than a WebDataset shard, in which files share their keys. It says no for a pipe, a remote
/// tar, and an archive that it cannot read in place.
bool is_image_archive(const std::string& path, const OpenOptions& options = {});

/// Whether `path` is a folder inside an archive, as "data.zip/train" is.
bool is_folder_in_archive(const std::string& path, const OpenOptions& options = {});

/// The names of the folders in `folder_in_archive(path)`, if there is one.
std::vector<std::string> subfolders_in_archive(const std::string& path,
                                               const OpenOptions& options = {});

}  // namespace hr

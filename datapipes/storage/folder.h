/// Finds files, on disk or behind URLs. Nothing here opens one. A folder that is missing or cannot
/// be read is a FileError. HTTP has files but no folders.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "datapipes/storage/string_list.h"

namespace hr {

struct Folder {
  /// From the root of the walk, whose own is "".
  std::string path;
  /// Sorted. A dangling link is among them, so that reading it fails aloud. Pipes, sockets,
  /// devices and litter are not.
  StringList files;
  /// One for each file where the listing gives them, as a remote one does, and otherwise none.
  std::vector<std::uint64_t> sizes;
  StringList versions;
  /// Of a local folder, as `status_of` gave it before the listing. It changes when a name is
  /// added to this folder or removed.
  std::string version;
};

struct WalkOptions {
  bool recursive = true;
  /// Whether to take names that start with a dot.
  bool hidden = true;
};

/// `root` and the folders under it, sorted by path. Links are followed, but no folder is entered
/// twice, nor one that holds `root`.
std::vector<Folder> walk(const std::string& root, WalkOptions options);

/// The names of the folders in `root`, sorted, without hidden ones and links that lead back up.
std::vector<std::string> subfolders(const std::string& root);

/// The sorted paths of the files in `root` whose names match one of the shell patterns `masks`,
/// or of all if there are none. `root` may also be one file.
std::vector<std::string> list_files(const std::string& root, const std::vector<std::string>& masks,
                                    WalkOptions options);

/// The sorted paths that a shell pattern matches.
std::vector<std::string> glob_paths(const std::string& pattern);

/// `path` from the file system's root, as Python's os.path.abspath gives it. A URL stays.
std::string absolute_path(const std::string& path);

/// False too where a server will not say, as S3 will not to those who may not list the bucket.
bool path_exists(const std::string& path);

/// Throws std::invalid_argument for one of WebDataset's "pipe:" commands, which are never run.
void refuse_command(const std::string& path);
bool is_folder(const std::string& path);

}  // namespace hr

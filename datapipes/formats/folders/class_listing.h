/// Lists the files of each class of an image folder: side by side, and through the scan cache.
#pragma once

#include <string>
#include <vector>

#include "datapipes/formats/folders/archive_tree.h"
#include "datapipes/scans/string_table.h"

namespace hr {

struct ClassFiles {
  /// From the class's folder, in torchvision's order.
  StringTable names;
  /// Of remote files, each one's size as a varint and then its version. Otherwise none.
  StringTable statuses = {};
};

struct ClassListing {
  std::vector<ClassFiles> classes;
  /// If the listing is in the cache: what was listed, and a digest of the state it was in.
  std::string place = {};
  std::string state = {};
};

/// The files that are not hidden under each of the `classes` of `root`. One that has no folder has
/// none.
ClassListing list_classes(const std::string& root, const std::vector<std::string>& classes,
                          bool images_only);
ClassListing list_classes(const FolderInArchive& root, const std::vector<std::string>& classes,
                          bool images_only);

}  // namespace hr

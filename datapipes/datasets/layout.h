/// Tells what kind of dataset lies at some paths.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "datapipes/formats/options.h"
#include "datapipes/formats/webdataset/manifest.h"
#include "datapipes/storage/string_list.h"

namespace hr {

struct Layout {
  std::string format;
  /// The files; or the one folder or archive that loose files lie in.
  std::vector<std::string> paths;
  /// The loose files, from there. Null for an image folder that is to be listed as ImageFolder
  /// does.
  std::shared_ptr<const StringList> names = {};
  /// If `paths` are all that a `headrace.json` lists, that and its folder.
  std::shared_ptr<const Manifest> manifest = {};
  std::string manifest_folder = {};
  /// The names of the classes that a `headrace.json` states.
  std::vector<std::string> classes = {};
  /// Whether the names of files or folders have settled the split.
  bool split_chosen = false;
  /// See `Source::head`.
  Buffer head = {};
  /// Whether each loose file is a sample of its own, whatever its name shares with others.
  bool ungrouped = false;
};

/// Each path is a file, a folder, a glob or a brace range. Where a folder or a glob holds several
/// splits, the options must choose one. Throws DataError, with what it looked for, if it cannot
/// tell.
Layout find_layout(const std::vector<std::string>& paths, const OpenOptions& options);

}  // namespace hr

/// Sorts the files of a folder by their names alone: samples, files of many samples, and notes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "datapipes/storage/folder.h"

namespace hr {

/// All paths are relative.
struct Contents {
  /// The folders of files that are samples, or fields of samples, with only those files.
  std::vector<Folder> loose;
  /// Whether some of those belong together, as "1.jpg" and "1.txt" do.
  bool grouped = false;
  /// All else that is not a note: shards, tables, and what nobody knows. Sorted.
  std::vector<std::string> data;
  std::vector<std::string> notes;
};

/// `format` is what the user asked for, or "". "files" and "class_folders" take any file as loose.
Contents sort_out(std::vector<Folder> folders, std::string_view format);

}  // namespace hr

/// A dataset stored as a folder of files. What its manifest calls shards are lists of those files.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "datapipes/writers/container.h"

namespace hr {

struct ListedFile {
  /// From the dataset's folder, which it does not leave.
  std::string name;
  std::uint64_t size = 0;
  std::uint64_t checksum = 0;
};

/// Writes each field as a file under `folder`, and names them in the list `list` there.
std::unique_ptr<Container> folder_container(const std::string& folder, const std::string& list);

/// Throws DataError if the list is damaged.
std::vector<ListedFile> read_file_list(const std::string& path);

}  // namespace hr

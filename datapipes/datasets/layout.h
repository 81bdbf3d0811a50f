/// Tells what kind of dataset lies at some paths.
#pragma once

#include <string>
#include <vector>

namespace hr {

/// One of the two is set.
struct Layout {
  std::vector<std::string> shards;
  std::string image_folder;
};

/// Each path is a file, a folder, a glob or a brace range. Where a folder or a glob holds several
/// splits, `split` must choose one. Throws DataError, with what it looked for, if it cannot tell.
Layout find_layout(const std::vector<std::string>& paths, const std::string& split);

}  // namespace hr

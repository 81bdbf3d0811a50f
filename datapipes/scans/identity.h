/// What a source says of its files in `Stage::identity`.
#pragma once

#include <string>
#include <vector>

namespace hr {

/// "12 files, 1,200 bytes, digest 9f…": of their sizes, and their names from the deepest folder
/// that holds them all.
std::string identity_of_files(const std::vector<std::string>& paths);

}  // namespace hr

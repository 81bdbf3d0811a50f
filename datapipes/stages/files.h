/// The stages that list files and open them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "datapipes/model/stage.h"

namespace hr {

/// These paths, with random access.
StagePtr paths_stage(const std::vector<std::string>& paths, std::string description);

/// Each path with its brace ranges and then its glob expanded, unless a local file has that very
/// name. Throws FileError for a glob that matches nothing.
std::vector<std::string> expand_paths(const std::vector<std::string>& patterns);

/// The paths in each expanded root in turn, sorted. See `list_files`.
std::vector<std::string> list_roots(const std::vector<std::string>& roots,
                                    const std::vector<std::string>& masks, bool recursive,
                                    bool abspath);

/// Makes each path a `(path, stream)` pair. The file is not opened until it is read.
StagePtr load_files_stage(StagePtr input);

/// For `Stage::describe`: one string, or the first few as a list.
std::string describe_strings(const std::vector<std::string>& strings);
std::string describe_listing(const std::vector<std::string>& roots,
                             const std::vector<std::string>& masks, bool recursive, bool abspath);

}  // namespace hr

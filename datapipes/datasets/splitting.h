/// Keeps the splits of a dataset apart, by the names of its files and folders.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace hr {

/// Those of `paths`, all found at `origin`, that are in `split`, which may be none of them. Nothing
/// if their names say nothing of splits. Throws DataError if what is left still has several.
std::optional<std::vector<std::string>> files_of_split(const std::vector<std::string>& paths,
                                                       const std::string& origin,
                                                       const std::string& split);

/// The folder of `split` in `root`, from `root`, given the relative `folders` that hold samples.
/// That is "" for `root` itself. Throws DataError if there is none, or several must be told apart.
std::string folder_of_split(const std::string& root, const std::vector<std::string>& folders,
                            const std::string& split);

/// The length of the folder that all `paths` start with, and of its slash.
std::size_t shared_folder(const std::vector<std::string>& paths);

}  // namespace hr

/// The table of formats, and telling which of them some files have.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "datapipes/formats/format.h"

namespace hr {

/// The formats whose samples are loose files. They are told by a folder's names, not by a file.
inline constexpr std::string_view kImageFolder = "image_folder";
inline constexpr std::string_view kClassFolders = "class_folders";
inline constexpr std::string_view kLooseFiles = "files";

bool is_loose_format(std::string_view name);

/// Whether its rows may name files or splits.
bool is_table(std::string_view format);

/// Throws std::invalid_argument, with the names that there are.
const Format& format_named(std::string_view name);

/// Whether its stage gives exactly `OpenOptions::columns`.
bool selects_columns(const Format& format);

/// The format of one file, or null.
const Format* format_of(const std::string& path, const OpenOptions& options);

/// The format of all `paths`. Of files that are named alike, it looks at one. Throws DataError if
/// they differ or have none.
const Format& common_format(const std::vector<std::string>& paths, const OpenOptions& options);

/// Those of `paths` that look like `options.format`, or all if none does.
std::vector<std::string> files_of_format(std::vector<std::string> paths,
                                         const OpenOptions& options);

/// Throws a DataError that is `problem`, and then all that `datasets::open` looks for.
[[noreturn]] void throw_unrecognised(const std::string& problem);

}  // namespace hr

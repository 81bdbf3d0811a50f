/// Paths as text. They are bytes, in no particular encoding.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hr {

/// Joins with one slash. An empty `folder` adds nothing.
std::string join_path(std::string_view folder, std::string_view name);

/// What follows the last slash.
std::string_view base_name(std::string_view path);

/// ASCII letters in lower case.
std::string lower_case(std::string_view text);

/// What follows the last dot of the base name, in lower case, or "".
std::string extension_of(std::string_view path);

/// Whether macOS or Windows left it behind: __MACOSX/, ._*, .DS_Store and Thumbs.db.
bool is_litter(std::string_view path);

/// Expands "{000..127}" and "{a,b}" as a shell does. Other braces stay as they are.
/// Throws std::invalid_argument past a million results.
std::vector<std::string> expand_braces(const std::string& pattern);

}  // namespace hr

/// Tells what kind of dataset many files make up.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "datapipes/datasets/layout.h"

namespace hr {

// Unless the samples are loose files or there is a `headrace.json`, each of these leaves the format
// to be told, and gives no paths for a split that is not there. `origin` is what the user wrote.

/// Nothing unless `folder` has a `headrace.json`.
std::optional<Layout> stored_layout(const std::string& folder, const OpenOptions& options);

Layout layout_of_folder(const std::string& folder, const OpenOptions& options);

/// The same for the matches of a pattern, which are at least one.
Layout layout_of_files(const std::string& origin, std::vector<std::string> files,
                       const OpenOptions& options);

/// Takes all of `paths` as data, and only chooses the split.
Layout layout_of_split(std::vector<std::string> paths, const std::string& origin,
                       const OpenOptions& options);

}  // namespace hr

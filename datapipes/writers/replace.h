/// Puts a new dataset in the place of an old one.
#pragma once

#include <string>
#include <vector>

namespace hr {

// Note [Replacing a dataset]
// The new one is first written whole, in a hidden folder inside the old, which stays readable all
// that time. Then the old manifests go, then what they listed, then the new files move up, their
// manifests last. Markers stand in for the manifests meanwhile, and every step can be run again.

/// Beside a dataset that a conversion wrote, what it was made of and how.
inline constexpr const char* kJobRecord = ".headrace-job.json";

/// Where the new dataset for `root` is written.
std::string staging_folder(const std::string& root);

/// Which of `root` ("") and the folders in it have a manifest, sorted.
std::vector<std::string> dataset_folders(const std::string& root);

/// Says of `folder` that its shards are not a whole dataset. Many processes may do so at once.
void mark_unfinished(const std::string& folder);

/// Whether `replace_with_staged` was stopped half-way.
bool replacing_has_begun(const std::string& root);

/// Removes all that is staged for `root`. Replacing must not have begun.
void drop_staged(const std::string& root);

/// Leaves the marker of `root`. Throws an Error, before it changes anything, if a new file would
/// take the place of one that no manifest lists.
void replace_with_staged(const std::string& root);

}  // namespace hr

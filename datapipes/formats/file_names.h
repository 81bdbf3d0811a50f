/// What the name of a file says about it.
#pragma once

#include <string>
#include <string_view>

namespace hr {

/// `path` without a last ".gz", ".zst", ".xz" or ".bz2".
std::string_view without_compression(std::string_view path);

/// `path` without its last extension.
std::string_view without_extension(std::string_view path);

/// "jsonl" for "a.JSONL.gz".
std::string content_extension(std::string_view path);

/// All before the last slash, or "".
std::string_view folder_of(std::string_view path);

/// Whether it is named as an image, a sound or a video.
bool is_media_name(std::string_view path);

/// The field in which `decode()` understands such a file: "image", "audio", or else its extension.
std::string field_for(std::string_view path);

/// Whether a table at a remote `root` names a file of this machine. fsspec has many schemes for
/// those.
bool reaches_in(const std::string& root, const std::string& name);

}  // namespace hr

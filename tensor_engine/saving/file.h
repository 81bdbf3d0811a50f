/// A safetensors file on the disk or in memory.
#pragma once

#include <string>
#include <string_view>

#include "tensor_engine/saving/safetensors.h"

namespace hr::safetensors {

/// The file appears whole or not at all, and is on the disk when this returns. Throws FileError,
/// and std::invalid_argument for a URL or for what is not a regular file.
void write_file(const Contents& contents, const std::string& path);

/// These throw the same, and the DataError of `read`, which lacks its subject.
Contents read_file(const std::string& path);
Contents read_bytes(std::string_view bytes);

}  // namespace hr::safetensors

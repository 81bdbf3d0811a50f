/// WebDataset's convention: files whose names agree up to the first dot are one sample, and the
/// rest of each name is its field.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "datapipes/formats/options.h"
#include "datapipes/storage/file.h"

namespace hr {

/// What stands before the dot, or "" if `name` belongs in no sample.
std::string_view key_of(std::string_view name, const GroupOptions& options);

/// The same for a member of an archive, where one like "__meta__" belongs in none either.
std::string_view key_of_member(std::string_view name, const GroupOptions& options);

/// The sum of these over a sample's files says which fields it has, whatever their order.
std::uint64_t field_hash(std::string_view name, std::size_t key_length);

/// `__key__`, `__url__` and lazy bytes, for files whose names start with one key. It moves from
/// them. Throws DataError if two give the same field.
Value sample_of(std::span<File> files, std::size_t key_length);

}  // namespace hr

/// The items of an Arrow array, as values.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "datapipes/formats/records/arrow_types.h"

namespace hr {

/// A copy of item `index` of an array that is as valid as an ArrowBatch's. A file that is named
/// rather than held is sought from the folder of `table_path`. Throws Unreadable, also
/// if its strings take more than `room`, which is lessened by them: they may all be one, repeated.
Value arrow_value(const ArrowType& type, const ArrowArray& array, std::int64_t index,
                  const std::string& table_path, std::uint64_t& room);

/// The bytes of item `index` of an array of lists of numbers, in place, unless it is or holds a
/// null. Throws Unreadable.
std::optional<std::string_view> arrow_numbers(const ArrowType& type, const ArrowArray& array,
                                              std::int64_t index);

}  // namespace hr

/// The names under which a source's fields are stored.
#pragma once

#include <string>
#include <vector>

#include "datapipes/writers/options.h"
#include "value/value.h"

namespace hr::cli {

/// The name of the first file of a sample, from its dataset's root: "cat/1.JPEG". Or "".
std::string origin_of(const Value& sample, const std::string& key);

/// Reads the fields of a sample of `source_format`, and names them as shards do: "image" becomes
/// "jpg", "mask" "mask.png" and "label" "cls". Unless `select` is empty, only what it names, by
/// either name, is read and kept; "jpg;png" names either, and one that is missing is a DataError.
Value stored_fields(Value sample, const std::string& source_format, ShardFormat target,
                    const std::vector<std::string>& select);

}  // namespace hr::cli

/// WebDataset's convention: neighbouring files whose names agree up to the first dot are one
/// sample, and the rest of each name is its field.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "datapipes/model/stage.h"
#include "datapipes/storage/file.h"

namespace hr {

/// Whether `file` belongs in a sample. A name with no dot does not, nor one like "__meta__".
bool is_field(const File& file);

/// Whether `next`, which is a field, belongs in the same sample as `first`.
bool same_sample(const File& first, const File& next);

/// The archive and the key of the sample that `field` is in.
std::string sample_name(const File& field);

/// `__key__`, `__url__` and lazy bytes. Throws DataError if two files give the same field.
Value sample_of(std::vector<File> fields);

/// The samples of tar shards, found by one scan of their headers. Null if one of the shards is
/// compressed, and so cannot give random access.
StagePtr index_shards(const std::vector<std::string>& paths, std::string description);

}  // namespace hr

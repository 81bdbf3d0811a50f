/// The rows of local text files, with random access.
#pragma once

#include "datapipes/formats/format.h"
#include "datapipes/formats/text/rows.h"
#include "datapipes/storage/string_list.h"

namespace hr {

/// Scans each file for where its rows start, or takes that from the cache. Null if one of the
/// files can only be streamed.
StagePtr indexed_rows_stage(const Source& source, const SyntaxPtr& syntax);

/// Whether `stage` is such a one, with a syntax that `is_plain_json`. A host language can then
/// build its own objects straight from the text.
bool has_plain_json_rows(const Stage& stage);

/// The texts of the rows of such a stage from `first` on, some 64 KiB in all. None if that row is
/// larger, or past the limit.
StringList row_texts(const Stage& stage, std::uint64_t first);

}  // namespace hr

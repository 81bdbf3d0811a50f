/// The rows of local text files, with random access.
#pragma once

#include "datapipes/formats/format.h"
#include "datapipes/formats/text/rows.h"

namespace hr {

/// Scans each file for where its rows start, or takes that from the cache. Null if one of the
/// files can only be streamed.
StagePtr indexed_rows_stage(const Source& source, const SyntaxPtr& syntax);

}  // namespace hr

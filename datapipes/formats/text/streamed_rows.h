/// The rows of text files that are compressed, remote or pipes.
#pragma once

#include "datapipes/formats/format.h"
#include "datapipes/formats/text/rows.h"

namespace hr {

/// Its tickets carry the bytes of rows, which the workers parse.
StagePtr streamed_rows_stage(const Source& source, SyntaxPtr syntax);

}  // namespace hr

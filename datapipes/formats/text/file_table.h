/// Tables whose rows mean more than they say: a column may name files, classes or splits.
#pragma once

#include "datapipes/formats/format.h"
#include "datapipes/formats/text/rows.h"

namespace hr {

/// Whether the first rows of `source`, read by `table`, name files that exist.
bool names_files(const Source& source, const Syntax& table);

/// The rows of `table` with lazy bytes in place of paths, and numbers in place of the names of
/// classes, for which it reads them all. Throws DataError if no column names files.
SyntaxPtr manifest_syntax(const Source& source, SyntaxPtr table);

/// The rows of `table` whose column "split" is `source.options.split`, or all if that is "".
SyntaxPtr split_syntax(const Source& source, SyntaxPtr table);

}  // namespace hr

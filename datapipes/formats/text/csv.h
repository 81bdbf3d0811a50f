/// CSV and TSV as rows.
#pragma once

#include <cstddef>

#include "datapipes/formats/format.h"
#include "datapipes/formats/text/rows.h"

namespace hr {

/// The types of columns come from this much of a dataset's start. A stream can be read only once,
/// and a file must give the same samples however it is read.
inline constexpr std::size_t kTypedBytes = std::size_t{16} << 20;

/// For tables like the first of `source`, whose delimiter is usually `usual`. Unless `typed`, it
/// reads only the first rows, and all cells are text.
SyntaxPtr table_syntax(const Source& source, char usual, bool typed = true);

}  // namespace hr

/// Tells from its first rows how a table is written.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "datapipes/formats/text/cells.h"
#include "datapipes/formats/text/text_file.h"

namespace hr {

/// How many rows of titles and remarks may stand above a header.
inline constexpr std::size_t kMostTitleRows = 30;

struct Dialect {
  Separator separator;
  bool header = true;
  /// "column_0" and so on where the header has none.
  std::vector<std::string> names;
};

/// The delimiter by which the rows of `head` have the same number of cells, if there is one.
std::optional<char> evident_delimiter(const TextHead& head, char usual);

/// Whether `head` has enough rows for `find_dialect`.
bool shows_dialect(const TextHead& head);

/// `usual` is the delimiter unless the options or the rows show another. Throws a DataError that
/// names `path` and the option to give, rather than guess.
Dialect find_dialect(const TextHead& head, const std::string& path, char usual,
                     const OpenOptions& options);

/// The names that `row` gives as a header, or none if it cannot be one.
std::vector<std::string> names_in(std::string_view row, Separator separator);

}  // namespace hr

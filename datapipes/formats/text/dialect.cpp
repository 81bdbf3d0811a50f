#include "datapipes/formats/text/dialect.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/text.h"
#include "datapipes/formats/file_names.h"

namespace hr {
namespace {

constexpr std::size_t kRowsLookedAt = 100;
constexpr std::size_t kBytesLookedAt = std::size_t{1} << 20;

struct Sampled {
  std::string_view text;
  /// 0 if its quotes are wrong.
  std::size_t cells = 0;
  /// Without the empty ones at its end.
  std::size_t used = 0;
  std::size_t numbers = 0;
  bool names_a_file = false;
  bool blank_after = false;
};

using Sample = std::vector<Sampled>;

Sample sample_rows(const TextHead& head, Separator separator) {
  Sample rows;
  std::vector<Cell> cells;
  for (std::size_t at = 0; at < head.text().size() && rows.size() < kRowsLookedAt &&
                           (at < kBytesLookedAt || rows.size() < 3);) {
    const std::string_view rest = head.text().substr(at);
    Cut cut = cut_table_row(rest, head.whole, separator);
    // The quote may be a stray one, which is never closed.
    cut = cut.next == 0 && rows.size() < 3 && cut_line(rest, false).next != 0
              ? cut_line(rest, false)
              : cut;
    if (cut.next == 0) {
      break;
    }
    at += cut.next;
    if (cut.blank) {
      if (!rows.empty()) {
        rows.back().blank_after = true;
      }
      continue;
    }
    Sampled& row = rows.emplace_back(Sampled{rest.substr(0, cut.length)});
    row.cells = split_cells(row.text, separator, cells) ? cells.size() : 0;
    for (std::size_t i = 0; i < row.cells; ++i) {
      row.used = trimmed(cells[i].raw).empty() ? row.used : i + 1;
      row.numbers += is_number(cells[i].raw) ? 1 : 0;
      row.names_a_file = row.names_a_file || is_media_name(trimmed(cells[i].raw));
    }
  }
  return rows;
}

/// The commonest value of a count, the larger of equals, and how many rows have it.
std::pair<std::size_t, std::size_t> commonest(const Sample& rows, std::size_t Sampled::* count) {
  std::map<std::size_t, std::size_t> tally;
  for (const Sampled& row : rows) {
    ++tally[row.*count];
  }
  std::pair<std::size_t, std::size_t> best;
  for (const auto& [value, times] : tally) {
    best = times >= best.second ? std::pair(value, times) : best;
  }
  return best;
}

/// Excel writes "sep=;" on the first line, and obeys it.
bool states_delimiter(std::string_view line) {
  return line.size() == 5 && line.starts_with("sep=");
}

bool is_title(const Sample& rows, std::size_t at, std::size_t usual_width) {
  const Sampled& row = rows[at];
  if (states_delimiter(row.text)) {
    return true;
  }
  if (at + 1 == rows.size()) {
    return false;
  }
  const Sampled& next = rows[at + 1];
  if (row.used < usual_width) {
    // R leaves the first name out of a header, which must not pass for a title.
    return row.used <= 1 || row.used + 1 < usual_width || row.blank_after ||
           row.text.starts_with('#');
  }
  // It is as wide as the table, but stands apart above another row of names.
  return (row.blank_after || row.text.starts_with("# ")) && !next.blank_after &&
         next.numbers == 0 && !next.names_a_file && at + 2 < rows.size() &&
         rows[at + 2].numbers > 0;
}

/// pandas writes "0,1,2" for columns that have no names.
bool counts_up(const std::vector<std::string>& names) {
  const std::size_t first = names[0] == "column_0" ? 1 : 0;
  for (std::size_t i = first; i < names.size(); ++i) {
    if (names[i] != std::to_string(i - first)) {
      return false;
    }
  }
  return names.size() > 2;
}

bool is_header(const Sampled& row, const std::vector<std::string>& names, bool after_title,
               const std::string& path) {
  if ((row.numbers == 0 && !row.names_a_file) || (!names.empty() && counts_up(names))) {
    return true;
  }
  if (!after_title && (row.names_a_file || row.numbers == row.used)) {
    return false;
  }
  throw DataError(
      fmt::format("The table in {} starts with {}, which may be a header or a sample. Say which "
                  "with header=True or header=False.",
                  quote(path), quote(row.text.substr(0, 80))));
}

void check_names(const std::vector<std::string>& names, const Sampled& row,
                 const std::string& path) {
  try {
    check_utf8(row.text);
  } catch (const DataError& error) {
    throw DataError(fmt::format("The header of {} {}", quote(path), error.what()));
  }
  if (names.empty()) {
    throw DataError(fmt::format("The header of {} has a quote that is not closed: {}.", quote(path),
                                quote(row.text.substr(0, 80))));
  }
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!seen.insert(name).second) {
      throw DataError(
          fmt::format("The header of {} has the column {} twice. Rename one, or give header=False "
                      "if that row is a sample.",
                      quote(path), quote(name.substr(0, 80))));
    }
  }
}

char delimiter_for(const TextHead& head, char usual, const std::string& stated) {
  if (stated.empty()) {
    return evident_delimiter(head, usual).value_or(usual);
  }
  if (stated.size() != 1 || stated == "\"" || stated == "\n" || stated == "\r") {
    throw std::invalid_argument(
        "delimiter must be one ASCII character, and not a quote or a line end: " + quote(stated));
  }
  return stated[0];
}

/// Whether each delimiter of `row` that parts two cells has a space after it.
bool is_spaced(std::string_view row, char delimiter) {
  std::vector<Cell> cells;
  return delimiter != ' ' && delimiter != '\t' && split_cells(row, {delimiter}, cells) &&
         cells.size() > 1 && cells[1].raw.starts_with(' ') &&
         std::all_of(cells.begin() + 1, cells.end(), [](const Cell& cell) {
           return cell.raw.empty() || cell.raw.starts_with(' ');
         });
}

}  // namespace

std::optional<char> evident_delimiter(const TextHead& head, char usual) {
  const std::string_view first = head.text().substr(0, head.text().find_first_of("\r\n"));
  if (states_delimiter(first)) {
    return first.back();
  }
  std::optional<char> best;
  std::tuple<std::size_t, std::size_t, bool> best_score;
  for (const char delimiter : {'\t', ';', ',', '|'}) {
    const Sample rows = sample_rows(head, {delimiter, delimiter != '\t'});
    const auto [width, agreeing] = commonest(rows, &Sampled::cells);
    // Titles are not held against it, unless they may be the name of a single column.
    const auto table = std::ranges::find(rows, width, &Sampled::cells);
    const auto below = static_cast<std::size_t>(rows.end() - table);
    const bool enough = table == rows.begin() || delimiter == usual || agreeing > 1;
    const std::tuple score(1000 * agreeing / std::max<std::size_t>(rows.size(), 1), width,
                           delimiter == usual);
    if (width > 1 && enough && 4 * agreeing >= 3 * below && 2 * below >= rows.size() &&
        score > best_score) {
      best = delimiter;
      best_score = score;
    }
  }
  return best;
}

bool shows_dialect(const TextHead& head) {
  return head.whole || count_line_ends(head.text()) > kRowsLookedAt;
}

Dialect find_dialect(const TextHead& head, const std::string& path, char usual,
                     const OpenOptions& options) {
  const char delimiter = delimiter_for(head, usual, options.delimiter);
  const Sample rows = sample_rows(head, {delimiter, delimiter != '\t' && delimiter != ' '});
  if (rows.empty()) {
    if (!head.whole) {
      throw DataError(fmt::format("{} has no whole row in its first {} bytes, so it is no table.",
                                  quote(path), with_commas(head.bytes.size())));
    }
    return {{delimiter}};
  }
  const std::size_t usual_width = commonest(rows, &Sampled::used).first;
  std::size_t at = 0;
  while (options.header != false && at < std::min(kMostTitleRows, rows.size() - 1) &&
         is_title(rows, at, usual_width)) {
    ++at;
  }
  const Sampled& first = rows[at];
  if (first.cells > kMostColumns) {
    throw DataError(
        fmt::format("{} has more than {} columns.", quote(path), with_commas(kMostColumns)));
  }
  Dialect dialect{{delimiter, is_spaced(first.text, delimiter)}};
  dialect.names = names_in(first.text, dialect.separator);
  dialect.header = options.header ? *options.header : is_header(first, dialect.names, at > 0, path);
  if (dialect.header) {
    check_names(dialect.names, first, path);
    return dialect;
  }
  dialect.names.resize(commonest(rows, &Sampled::cells).first);
  for (std::size_t i = 0; i < dialect.names.size(); ++i) {
    dialect.names[i] = fmt::format("column_{}", i);
  }
  return dialect;
}

std::vector<std::string> names_in(std::string_view row, Separator separator) {
  std::vector<Cell> cells;
  if (!split_cells(row, separator, cells)) {
    return {};
  }
  while (cells.size() > 1 && trimmed(cells.back().raw).empty()) {
    cells.pop_back();
  }
  std::vector<std::string> names;
  names.reserve(cells.size());
  for (const Cell& cell : cells) {
    const std::string name(trimmed(cell.text()));
    names.push_back(name.empty() ? fmt::format("column_{}", names.size()) : name);
  }
  return names;
}

}  // namespace hr

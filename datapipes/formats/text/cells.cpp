#include "datapipes/formats/text/cells.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace hr {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

/// Of the quoted cell that opens at `start`.
std::size_t closing_quote(std::string_view text, std::size_t start) {
  std::size_t at = text.find('"', start + 1);
  while (at != kNowhere && at + 1 < text.size() && text[at + 1] == '"') {
    at = text.find('"', at + 2);
  }
  return at;
}

std::size_t after_spaces(std::string_view text, std::size_t at, Separator separator) {
  return separator.delimiter == ' ' ? at : std::min(text.find_first_not_of(' ', at), text.size());
}

bool starts_cell(std::string_view text, std::size_t at, Separator separator) {
  while (separator.spaced && at > 0 && text[at - 1] == ' ') {
    --at;
  }
  return at == 0 || text[at - 1] == separator.delimiter;
}

bool is_missing(std::string_view cell) {
  static constexpr auto kWords =
      std::to_array<std::string_view>({"NA", "N/A", "n/a", "#N/A", "NULL", "null", "\\N"});
  return cell.empty() || (!is_digit(cell[0]) && std::ranges::count(kWords, cell) > 0);
}

/// Codes and telephone numbers would lose something as numbers.
bool is_code(std::string_view cell) {
  const std::string_view digits = cell.substr(cell[0] == '-' || cell[0] == '+' ? 1 : 0);
  if (digits.size() > 1 && digits[0] == '0' && is_digit(digits[1])) {
    return true;
  }
  std::int64_t number = 0;
  return digits.size() > 6 && std::ranges::all_of(digits, is_digit) &&
         std::from_chars(cell.begin(), cell.end(), number).ec != std::errc();
}

template <class Number>
std::optional<Value> number_in(std::string_view cell) {
  if (cell.starts_with('+') && !cell.starts_with("+-")) {
    cell.remove_prefix(1);
  }
  Number number = 0;
  const auto result = std::from_chars(cell.begin(), cell.end(), number);
  if (result.ec != std::errc() || result.ptr != cell.end()) {
    return std::nullopt;
  }
  return number;
}

/// `cell` is trimmed, and not empty.
std::optional<Value> value_in(std::string_view cell, CellType type) {
  if (type == CellType::integer) {
    return number_in<std::int64_t>(cell);
  }
  if (type == CellType::real) {
    return number_in<double>(cell);
  }
  if (type == CellType::boolean) {
    const bool yes = cell == "true" || cell == "True" || cell == "TRUE";
    const bool no = cell == "false" || cell == "False" || cell == "FALSE";
    return yes || no ? std::optional<Value>(yes) : std::nullopt;
  }
  if (cell.find('.') != kNowhere) {
    return std::nullopt;
  }
  std::string pointed(cell);
  std::ranges::replace(pointed, ',', '.');
  return number_in<double>(pointed);
}

constexpr std::uint8_t bit(CellType type) {
  return static_cast<std::uint8_t>(type);
}

constexpr std::array kNarrowestFirst = {CellType::boolean, CellType::integer, CellType::real,
                                        CellType::comma_real};

}  // namespace

Cut cut_table_row(std::string_view text, bool last, Separator separator) {
  Cut cut = cut_line(text, last);
  for (std::size_t at = 0; cut.next != 0; ++at) {
    at = text.substr(0, cut.length).find('"', at);
    if (at == kNowhere) {
      cut.blank = std::ranges::all_of(text.substr(0, cut.length), [&](char c) {
        return c == separator.delimiter || c == ' ' || c == '\t';
      });
      break;
    }
    if (!starts_cell(text, at, separator)) {
      continue;
    }
    const std::size_t close = closing_quote(text, at);
    const std::size_t end =
        close == kNowhere ? text.size() : after_spaces(text, close + 1, separator);
    if (end == text.size() && !last) {
      return {};
    }
    if (close == kNowhere || (end < text.size() && text[end] != separator.delimiter &&
                              text[end] != '\n' && text[end] != '\r')) {
      continue;
    }
    if (close > cut.length) {
      const Cut rest = cut_line(text.substr(close), last);
      if (rest.next == 0) {
        return {};
      }
      cut = {close + rest.length, close + rest.next,
             cut.lines + count_line_ends(text.substr(at, close - at))};
    }
    at = close;
  }
  return cut;
}

std::string Cell::text() const {
  if (!quoted || (raw.find('"') == kNowhere && raw.find('\r') == kNowhere)) {
    return std::string(raw);
  }
  std::string text;
  text.reserve(raw.size());
  for (std::size_t i = 0; i < raw.size(); ++i) {
    text += raw[i] == '\r' ? '\n' : raw[i];
    i += raw[i] == '"' || raw.substr(i).starts_with("\r\n") ? 1 : 0;
  }
  return text;
}

bool split_cells(std::string_view row, Separator separator, std::vector<Cell>& cells,
                 std::size_t width) {
  cells.clear();
  const auto add = [&](Cell cell) {
    if (cells.size() < width || !trimmed(cell.raw).empty()) {
      cells.push_back(cell);
    }
  };
  for (std::size_t at = 0; at <= row.size() && cells.size() <= width;) {
    at = separator.spaced ? after_spaces(row, at, separator) : at;
    if (at < row.size() && row[at] == '"') {
      const std::size_t close = closing_quote(row, at);
      const std::size_t end = close == kNowhere ? 0 : after_spaces(row, close + 1, separator);
      if (close != kNowhere && (end == row.size() || row[end] == separator.delimiter)) {
        add({row.substr(at + 1, close - at - 1), true});
        at = end + 1;
        continue;
      }
      if (separator.delimiter != '\t') {
        return false;
      }
    }
    const std::size_t end = std::min(row.find(separator.delimiter, at), row.size());
    add({row.substr(at, end - at)});
    at = end + 1;
  }
  return true;
}

void ColumnEvidence::add(std::string_view cell) {
  cell = trimmed(cell);
  if (possible == 0 || is_missing(cell)) {
    return;
  }
  std::uint8_t fits = 0;
  if (!is_code(cell)) {
    if (value_in(cell, CellType::integer)) {
      fits = bit(CellType::integer) | bit(CellType::real) | bit(CellType::comma_real);
    } else {
      for (const CellType type : {CellType::boolean, CellType::real, CellType::comma_real}) {
        fits |= (possible & bit(type)) != 0 && value_in(cell, type) ? bit(type) : 0;
      }
    }
  }
  possible &= fits;
  // "1,234" alone may as well have a thousands separator.
  const std::size_t comma = cell.find(',');
  const bool decimal = comma != kNowhere && (comma + 4 != cell.size() || cell[0] == '0');
  shown |= decimal ? fits : fits & ~bit(CellType::comma_real);
}

void ColumnEvidence::add(ColumnEvidence other) {
  possible &= other.possible;
  shown |= other.shown;
}

CellType ColumnEvidence::type() const {
  for (const CellType type : kNarrowestFirst) {
    if ((possible & shown & bit(type)) != 0) {
      return type;
    }
  }
  return CellType::text;
}

bool is_number(std::string_view cell) {
  cell = trimmed(cell);
  return std::ranges::any_of(cell, is_digit) && !is_code(cell) &&
         (value_in(cell, CellType::real) || value_in(cell, CellType::comma_real));
}

std::optional<Value> typed_cell(std::string_view cell, CellType type, bool stated) {
  cell = trimmed(cell);
  if (is_missing(cell)) {
    return Value();
  }
  if (!stated) {
    return is_code(cell) ? std::nullopt : value_in(cell, type);
  }
  if (type == CellType::boolean && (cell == "0" || cell == "1")) {
    return Value(cell == "1");
  }
  return value_in(cell, type);
}

}  // namespace hr

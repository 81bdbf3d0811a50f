#include "datapipes/formats/text/csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/cancellation.h"
#include "base/digest.h"
#include "base/text.h"
#include "datapipes/formats/text/dialect.h"
#include "datapipes/scans/scan_cache.h"
#include "datapipes/storage/access.h"

namespace hr {
namespace {

/// Each is a request, where they are remote.
constexpr std::size_t kMostTypedFiles = 8;

struct Column {
  CellType type = CellType::text;
  bool stated = false;
};

std::string_view name_of(CellType type) {
  return type == CellType::text      ? "str"
         : type == CellType::boolean ? "bool"
         : type == CellType::integer ? "int"
                                     : "float";
}

std::string listed(const std::vector<std::string>& names) {
  return printable(fmt::format("{}", fmt::join(names, ", ")).substr(0, 400));
}

class Table final : public Syntax {
 public:
  Table(Dialect dialect, std::vector<Column> columns)
      : dialect_(std::move(dialect)), columns_(std::move(columns)) {}

  std::string name() const override {
    Digest digest;
    digest.add(dialect_.separator.delimiter).add(dialect_.separator.spaced).add(dialect_.header);
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      digest.add(dialect_.names[i]).add(static_cast<std::uint64_t>(columns_[i].type));
    }
    return fmt::format("a table of {} columns ({})", columns_.size(), digest.hex());
  }

  Cut cut(std::string_view text, bool last) const override {
    return cut_table_row(text, last, dialect_.separator);
  }

  void start(RowReader& reader) const override {
    std::optional<RowPlace> first;
    for (std::size_t count = 0; dialect_.header && count <= kMostTitleRows; ++count) {
      const std::optional<Row> row = reader.next();
      if (!row) {
        break;
      }
      if (names_in(row->text, dialect_.separator) == dialect_.names) {
        return;
      }
      first = first ? first : row->place;
    }
    if (first) {
      throw_at(reader.path(), *first,
               fmt::format("is not the header of the first file, which has the delimiter {} and "
                           "the columns {}. Open each kind of file by itself.",
                           quote({&dialect_.separator.delimiter, 1}), listed(dialect_.names)));
    }
  }

  Value parse(std::string_view row, std::size_t /*file*/) const override {
    check_utf8(row);
    thread_local std::vector<Cell> cells;
    if (!split_cells(row, dialect_.separator, cells, columns_.size())) {
      throw DataError(fmt::format(
          "has a quote that is not closed at the end of its cell, or is not doubled inside it: {}.",
          quote(row.substr(0, 80))));
    }
    if (cells.size() != columns_.size()) {
      throw DataError(
          fmt::format("has {} cells than the {} columns of the table, whose delimiter is {}: {}.",
                      cells.size() < columns_.size() ? "fewer" : "more", columns_.size(),
                      quote({&dialect_.separator.delimiter, 1}), quote(row.substr(0, 80))));
    }
    Dict fields;
    fields.reserve(columns_.size());
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      fields.emplace_back(dialect_.names[i], value_of(cells[i], i));
    }
    return fields;
  }

 private:
  Value value_of(const Cell& cell, std::size_t number) const {
    const Column column = columns_[number];
    if (column.type == CellType::text) {
      return cell.raw.empty() ? Value() : Value(cell.text());
    }
    if (std::optional<Value> value = typed_cell(cell.raw, column.type, column.stated)) {
      return std::move(*value);
    }
    const std::string name = quote(dialect_.names[number]);
    throw DataError(fmt::format(
        "has {} in the column {}, which is {} {}. Give it a wider type, as in types={{{}: '{}'}}.",
        quote(cell.raw.substr(0, 80)), name, name_of(column.type),
        column.stated ? "by the option 'types'" : "in the first rows", name,
        is_number(cell.raw) && column.type == CellType::integer ? "float" : "str"));
  }

  Dialect dialect_;
  std::vector<Column> columns_;
};

/// Two bytes for each column, and then how many bytes were looked at, in decimal.
Buffer survey(const TextHead& head, const Dialect& dialect) {
  std::vector<ColumnEvidence> columns(dialect.names.size());
  std::vector<Cell> cells;
  bool started = !dialect.header;
  for (std::string_view rest = head.text(); !rest.empty();) {
    check_cancelled();
    const Cut cut = cut_table_row(rest, head.whole, dialect.separator);
    if (cut.next == 0) {
      break;
    }
    const std::string_view row = rest.substr(0, cut.length);
    rest.remove_prefix(cut.next);
    if (!started) {
      started = !cut.blank && names_in(row, dialect.separator) == dialect.names;
    } else if (split_cells(row, dialect.separator, cells, columns.size()) &&
               cells.size() == columns.size()) {
      for (std::size_t i = 0; i < columns.size(); ++i) {
        columns[i].add(cells[i].raw);
      }
    }
  }
  std::string bytes;
  for (const ColumnEvidence column : columns) {
    bytes += {static_cast<char>(column.possible), static_cast<char>(column.shown)};
  }
  return Buffer::copy_of(bytes + std::to_string(head.whole ? head.bytes.size() : kTypedBytes));
}

std::vector<ColumnEvidence> evidence_in(const Source& source, const Dialect& dialect,
                                        std::size_t first_file) {
  const std::size_t width = dialect.names.size();
  const std::string table = Table(dialect, std::vector<Column>(width)).name();
  std::vector<ColumnEvidence> columns(width);
  const std::size_t end = std::min(source.paths.size(), first_file + kMostTypedFiles);
  for (std::size_t file = first_file, seen = 0; file < end && seen < kTypedBytes; ++file) {
    const bool piped = is_pipe(source.paths[file]);
    if (piped && file > 0) {
      break;
    }
    const std::size_t count = kTypedBytes - seen;
    const auto scan = [&] { return survey(head_of_text(source, file, count), dialect); };
    const std::string kind =
        "types-1-" + Digest().add(table).add(count).add(source.options.encoding).hex();
    const Buffer found = piped ? scan() : cached_scan(kind, File::at(source.paths[file]), scan);
    for (std::size_t i = 0; i < width; ++i) {
      columns[i].add({found.data()[2 * i], found.data()[2 * i + 1]});
    }
    seen += std::stoull(std::string(found.view().substr(2 * width)));
  }
  return columns;
}

CellType type_named(const std::string& name) {
  for (const CellType type :
       {CellType::text, CellType::boolean, CellType::integer, CellType::real}) {
    if (name_of(type) == name) {
      return type;
    }
  }
  throw std::invalid_argument("a column's type is str, int, float or bool, not " + quote(name));
}

std::vector<Column> typed_columns(const Source& source, const Dialect& dialect,
                                  std::size_t first_file) {
  std::vector<Column> columns;
  for (const ColumnEvidence evidence : evidence_in(source, dialect, first_file)) {
    columns.push_back({evidence.type()});
  }
  for (const auto& [name, type_name] : source.options.types) {
    const auto place = std::ranges::find(dialect.names, name);
    if (place == dialect.names.end()) {
      throw std::invalid_argument(fmt::format("types names the column {}, but {} has only {}",
                                              quote(name), quote(source.paths[first_file]),
                                              listed(dialect.names)));
    }
    Column& column = columns[static_cast<std::size_t>(place - dialect.names.begin())];
    const CellType type = type_named(type_name);
    column = {type == CellType::real && column.type == CellType::comma_real ? column.type : type,
              true};
  }
  for (Column& column : columns) {
    // Elsewhere, "1,2" is as likely to be a list.
    if (column.type == CellType::comma_real && !column.stated &&
        dialect.separator.delimiter != ';') {
      column.type = CellType::text;
    }
  }
  return columns;
}

}  // namespace

SyntaxPtr table_syntax(const Source& source, char usual, bool typed) {
  Dialect dialect;
  std::size_t file = 0;
  // Spark leaves empty files among the others.
  for (; file < source.paths.size(); ++file) {
    TextHead head = head_of_text(source, file, kHeadBytes);
    if (!shows_dialect(head)) {
      head = head_of_text(source, file, kTypedBytes);
    }
    dialect = find_dialect(head, source.paths[file], usual, source.options);
    if (!dialect.names.empty()) {
      break;
    }
  }
  std::vector<Column> columns = typed && !dialect.names.empty()
                                    ? typed_columns(source, dialect, file)
                                    : std::vector<Column>(dialect.names.size());
  return std::make_shared<Table>(std::move(dialect), std::move(columns));
}

}  // namespace hr

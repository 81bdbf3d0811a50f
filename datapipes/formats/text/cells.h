/// The rows and cells of a table, as RFC 4180 has them, and the types of cells.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "datapipes/formats/text/rows.h"

namespace hr {

inline constexpr std::size_t kMostColumns = 250'000;

struct Separator {
  char delimiter = ',';
  /// Whether the spaces after a delimiter belong to it.
  bool spaced = false;
};

/// A row goes on over a line end only inside a cell that is properly quoted, so a stray quote
/// spoils one line. A row of nothing but delimiters and spaces is blank.
Cut cut_table_row(std::string_view text, bool last, Separator separator);

struct Cell {
  /// Without the quotes around it.
  std::string_view raw;
  bool quoted = false;

  /// With doubled quotes undone, and "\n" for each line end.
  std::string text() const;
};

/// Replaces `cells`. False if a cell opens a quote and does not close it at its end. Tab-separated
/// files are often written without any quoting, so there such a cell is taken as it stands.
/// Past `width` cells, it leaves out empty ones, and stops at the first other.
bool split_cells(std::string_view row, Separator separator, std::vector<Cell>& cells,
                 std::size_t width = kMostColumns);

/// Each is a bit, so that a set of them is a number. Any cell can be text.
enum class CellType : std::uint8_t { text = 0, boolean = 1, integer = 2, real = 4, comma_real = 8 };

/// What the cells of a column have in common so far.
struct ColumnEvidence {
  std::uint8_t possible = 0xF;
  std::uint8_t shown = 0;

  void add(std::string_view cell);
  void add(ColumnEvidence other);
  CellType type() const;
};

/// Whether `cell` is written as a number, as "007" and "+4930123456" are not.
bool is_number(std::string_view cell);

/// `cell` as a bool or a number, or None if it is empty or says that it is missing. Nothing if it
/// does not fit. If the user `stated` the type, "007" is a number too.
std::optional<Value> typed_cell(std::string_view cell, CellType type, bool stated);

}  // namespace hr

/// Joins the rows of a table to the samples that they name.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cli/arguments.h"
#include "datapipes/datasets/open.h"

namespace hr::cli {

/// Its const methods are safe between threads. Everything that does not join is an Error, which
/// `--on-error` does not skip.
class Labels {
 public:
  /// Reads the table of `--labels`.
  Labels(const ConvertArguments& arguments, const std::string& encoding);

  /// Whether a column holds the class. `classes` is empty if those are numbers already.
  bool has_label() const { return !label_column_.empty(); }
  const std::vector<std::string>& classes() const { return classes_; }

  /// Tells the table from others.
  const std::string& identity() const { return identity_; }

  /// The row that holds the sample's file name or its key, with its folder or without.
  std::uint64_t row_of(const std::string& origin, const std::string& key) const;

  /// Gives `sample` the row's other columns, and its label as "cls" in place of any other.
  void apply(std::uint64_t row, Value& sample) const;

  /// Each row must be used once. `unread` samples could not say which rows are theirs.
  void use(std::uint64_t row, const std::string& sample);
  void check_all_used(std::uint64_t unread) const;

 private:
  Value row_at(std::uint64_t row) const;
  std::string name_at(std::uint64_t row) const;
  std::optional<std::uint64_t> find(const std::string& name) const;
  void choose_columns(const Value& first, const ConvertArguments& arguments);
  void check_unique() const;

  std::string subject_;
  datasets::Dataset table_;
  /// Only where the table has no random access.
  List rows_;
  std::string name_column_;
  std::string label_column_;
  /// The hash of each row's name, and the row. Sorted.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> hashes_;
  std::vector<std::string> classes_;
  std::vector<bool> used_;
  std::string identity_;
};

}  // namespace hr::cli

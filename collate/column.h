/// The tree that collation grows from the first sample: one column for each of its fields.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "collate/collate.h"

namespace hr {

/// What all the columns of one batch share.
struct Table {
  std::size_t capacity;
  const Collate& options;
  Allocator& allocator;
  Collator::Namer namer;
  /// The number of the sample in each row, with the one being added last.
  std::vector<std::size_t> numbers;
  Collator::Splitter split = nullptr;

  std::string name(std::size_t row) const;
};

/// The option that would accept a sample: "pad", "keep" or "optional".
struct Remedy {
  Remedy(const char* name, std::size_t padded_axis = 0) : option(name), axis(padded_axis) {}

  std::string_view option;
  std::size_t axis;
};

class Column {
 public:
  Column(const Table& table, std::string path) : table_(table), path_(std::move(path)) {}
  virtual ~Column() = default;

  /// Rows come in order. One whose sample failed halfway comes again, and replaces what is there.
  virtual void put(std::size_t row, const Value& value) = 0;
  virtual Value finish(std::size_t rows) = 0;

 protected:
  /// Throws the CollateError for a row that holds `found` where the first holds `expected`.
  [[noreturn]] void differ(std::size_t row, const std::string& found, const std::string& expected,
                           Remedy remedy) const;

  /// `differ`, for a value of another kind.
  [[noreturn]] void wrong_kind(std::size_t row, const Value& found,
                               const std::string& expected) const;

  /// Throws a CollateError for any other `reason`.
  [[noreturn]] void refuse(const std::string& reason, Remedy remedy) const;

  const Table& table_;
  std::string path_;
};

/// "field 'meta.boxes'", or "the sample".
std::string subject_at(const std::string& path);

/// The sentence that suggests `remedy` for the field at `path`.
std::string advice(Remedy remedy, const std::string& path);

/// The leaves. `first` is a bool, an int or a float; or a tensor, lazy or not.
std::unique_ptr<Column> number_column(const Table& table, std::string path, const Value& first);
std::unique_ptr<Column> tensor_column(const Table& table, std::string path, const Value& first);
std::unique_ptr<Column> padded_column(const Table& table, const Pad& pad);

/// A `tensor_column`, or one of `Levels` where the table splits the LazyTensor `first`.
std::unique_ptr<Column> lazy_column(const Table& table, const std::string& path,
                                    const Value& first);

/// `value`, or what it lowers to, which `holder` then keeps. A lazy tensor stays lazy.
const Value& plain(const Value& value, Value& holder);
const Value& plain(Value&& value, Value& holder) = delete;

/// Whether `number` survives being stored as a double.
bool fits_double(std::int64_t number);

}  // namespace hr

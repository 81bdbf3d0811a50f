/// What the commands want to know of a sample, whatever its dataset's format.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/arguments.h"
#include "datapipes/datasets/open.h"
#include "datapipes/storage/file.h"

namespace hr::cli {

datasets::Dataset open_input(const Input& input);

/// Whether it ends as a tar or a zip does.
bool is_named_as_shard(const std::string& path);

/// Whether it is `__key__` or `__url__`.
bool is_bookkeeping(const std::string& field);

/// Its `__key__`, or else its number.
std::string key_of(const Value& sample, std::uint64_t index);

/// The file of a field that is bytes, read or not.
std::optional<File> file_of(const Value& sample, const std::string& field, const Value& value);

/// Whether a field is an image, by its name or else by its first bytes.
bool is_image_field(const std::string& field, const File& file);

/// The name of its class, from a field "cls" or "label", if it has one.
std::optional<std::string> class_of(const Value& sample, const std::vector<std::string>& classes);

/// A short text or a number, as text. Nothing for other values.
std::optional<std::string> scalar_text(const Value& value);

/// The samples that could not be read, for a report.
class Faults {
 public:
  /// Keeps the first `most`, and counts the rest.
  explicit Faults(std::size_t most = SIZE_MAX) : most_(most) {}

  void add(const std::string& sample, const std::string& error);
  std::uint64_t count() const { return count_; }

  /// A dict of "sample" and "error" for each.
  const List& list() const { return list_; }

  /// A line for each.
  std::string text() const;

 private:
  std::size_t most_;
  std::uint64_t count_ = 0;
  List list_;
};

}  // namespace hr::cli

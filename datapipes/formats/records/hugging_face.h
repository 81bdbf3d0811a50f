/// What Hugging Face `datasets` says of a table's columns, in its schema's metadata.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "datapipes/formats/records/arrow_abi.h"
#include "value/value.h"

namespace hr {

/// The value of `key` in the metadata of a schema or field, or "".
std::string_view metadata_of(const ArrowSchema& schema, std::string_view key);

/// A view of one feature, or of none. Lists are seen through: it describes their items.
class HubFeature {
 public:
  HubFeature() = default;

  /// `description` outlives it.
  explicit HubFeature(const Value* description);

  /// The description of a table, which is None if it has none. Throws DataError.
  static Value describe(const ArrowSchema& schema, const std::string& subject);

  HubFeature field(std::string_view name) const;

  /// Whether it is a file, stored as a struct of its bytes and its path: an image or audio.
  bool is_file() const;

  /// 2 for an Array2D, and 0 for what is no array.
  int array_axes() const;

  /// Of a table's only ClassLabel column among `columns`, or else of the one called "label".
  std::vector<std::string> class_names(const std::vector<std::string>& columns) const;

 private:
  std::string_view type() const;

  const Value* description_ = nullptr;
};

}  // namespace hr

/// An Arrow type, parsed from its schema into what reading its values takes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "datapipes/formats/records/arrow_abi.h"
#include "datapipes/formats/records/hugging_face.h"

namespace hr {

struct ArrowType {
  enum class Layout : std::uint8_t {
    null,
    boolean,
    number,
    decimal,
    binary,
    binary_view,
    fixed_binary,
    list,
    list_view,
    fixed_list,
    map,
    structure,
    /// A struct of `bytes` and `path`.
    file,
    /// Its one child is the type of its values.
    dictionary,
  };

  /// Throws Unreadable for a type that is not read.
  ArrowType(const ArrowSchema& schema, HubFeature feature, int depth = 0);

  std::string name;
  Layout layout = Layout::null;
  /// Of a number, an offset or a dictionary's index.
  DType dtype = DType::boolean;
  /// The bytes of a decimal or a fixed binary, or the items of a fixed list.
  std::int64_t width = 0;
  int scale = 0;
  bool is_text = false;
  /// Whether it is a list whose items make a tensor, unless one is null.
  bool is_tensor = false;
  /// Of Arrow's fixed_shape_tensor, which is stored flat, and the order in which its axes are
  /// given.
  Dims shape;
  Dims axes;
  std::vector<ArrowType> children;
};

}  // namespace hr

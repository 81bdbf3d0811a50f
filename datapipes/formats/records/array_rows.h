/// Arrays that lie in files, read along their first axis.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "datapipes/codecs/npy.h"
#include "datapipes/formats/format.h"
#include "datapipes/formats/records/region.h"

namespace hr {

/// One field of the rows of a file. All its elements lie inside `region`.
struct ArrayColumn {
  std::string name;
  std::shared_ptr<Region> region;
  /// Its kind, dtype, byte order and width count here.
  NpyField element;
  std::uint64_t rows = 0;
  /// Of one row.
  Dims shape = {};

  /// In bytes: where the first row starts, and how far apart rows are.
  std::uint64_t start = 0;
  std::uint64_t row_stride = 0;
  /// In bytes, for each axis of `shape`. Empty if a row's elements lie together, in C order.
  Dims strides = {};

  /// Whether a row is given as an int rather than as a tensor. It has no axes then.
  bool is_label = false;
};

/// The columns of one file.
using ArrayTable = std::vector<ArrayColumn>;

/// `tables` has one for each of the source's paths, with the columns that it asks for and maybe
/// more. Throws DataError unless the columns of a table have one length, and all tables are alike.
StagePtr array_rows(const Source& source, std::vector<ArrayTable> tables);

}  // namespace hr

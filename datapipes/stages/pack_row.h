/// One row of `pack`, and the form in which it takes its samples.
#pragma once

#include <cstdint>
#include <vector>

#include "datapipes/stages/options.h"
#include "value/value.h"

namespace hr {

/// The fields of `sample` that are to be packed, as a dict of contiguous tensors of one length.
/// Throws DataError or TypeError if it has no such form.
Value aligned_fields(const Value& sample, const PackOptions& options);

/// The length of each field of what `aligned_fields` gave.
std::int64_t aligned_length(const Value& fields);

/// A stretch of what `aligned_fields` gave.
struct Segment {
  const Value* fields;
  std::int64_t start;
  std::int64_t length;
};

/// Throws CollateError if the segments differ in their fields, or those in dtype or in shape.
Value packed_row(const std::vector<Segment>& segments, std::int64_t length,
                 const PackOptions& options);

}  // namespace hr

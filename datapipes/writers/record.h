/// Turns a sample into the files that stand for it in a shard.
#pragma once

#include <cstdint>
#include <string>

#include "datapipes/writers/options.h"
#include "value/value.h"

namespace hr {

struct Record {
  std::string key;
  /// The file that the sample was made of, if its key does not tell: "cat/1.JPEG".
  std::string origin;
  /// Sorted by name. Each is bytes, but that a TFRecord keeps what it has a type for.
  Dict fields;
};

/// The bytes of a record's field: exactly if it is bytes, and otherwise about.
std::uint64_t size_of_field(const Value& field);

/// Reads the lazy fields of `sample`, a dict, and encodes those that are not bytes, each as the
/// extension of its name says. Those whose names say nothing go to "NAME.npy" if they are tensors,
/// and otherwise together to "json". Throws TypeError or DataError, naming the field.
Record record_of(Value sample, std::string key, ShardFormat format);

}  // namespace hr

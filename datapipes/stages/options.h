/// What `mix`, `unbatch`, `bucket`, `pack` and `segment` can be told. See docs/pipes.md.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "datapipes/model/transform.h"

namespace hr {

/// What `mix` does on drawing a source that has ended.
enum class OnEnd : std::uint8_t {
  /// Goes on with the others, so that each sample comes once.
  drain,
  stop,
  /// Starts it again, until every source has ended once.
  restart,
};

struct MixOptions {
  /// One for each source, on any scale. By default they are equal.
  std::vector<double> weights = {};
  OnEnd on_end = OnEnd::drain;
  /// Joins the loader's seed and the epoch.
  std::uint64_t seed = 0;
};

struct UnbatchOptions {
  /// Whether a list holds a batch's fields rather than its samples. By default, after `collate`.
  std::optional<bool> collated = {};
};

struct BucketOptions {
  /// The field that is measured, a dict's key or a tuple's index. By default, the sample.
  Value key = {};
  /// Gives its length. By default that is the count of its items, bytes or rows.
  TransformPtr len_fn = {};
  /// How many samples are sorted together.
  std::int64_t buffer_size = 1000;
  std::optional<std::int64_t> max_batch_size = {};
};

/// What `pack` does with a sample that is longer than a row.
enum class Overlong : std::uint8_t { error, truncate, split, drop };

struct PackOptions {
  /// The fields to pack. By default, all whose names do not start with "__".
  std::vector<std::string> key = {};
  Overlong overlong = Overlong::error;
  /// Joins samples in order and cuts them wherever a row ends, so that none is overlong.
  bool dense = false;
  /// The token that is appended to each sample that does not end with it. For one field only.
  std::optional<std::int64_t> eos = {};
  /// What the fields of integers are converted to. A number that does not fit is an error.
  std::optional<DType> dtype = {};
  /// What fills the rest of a row, and the fields that have a filling of their own.
  double pad_value = 0;
  std::vector<std::pair<std::string, double>> pad_values = {};
  /// How many rows' worth of samples are fitted together.
  std::int64_t buffer_rows = 100;
};

struct SegmentOptions {
  /// The field that holds the tokens.
  std::string key = "tokens";
  /// What they are converted to. A number that does not fit is an error.
  std::optional<DType> dtype = {};
};

}  // namespace hr

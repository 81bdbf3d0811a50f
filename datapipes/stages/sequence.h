/// Sequences of tokens as tensors, and the fields that say where each document lies in a row.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "value/value.h"

namespace hr {

/// A field of a sample and the stage that wants it, for messages.
struct Wanted {
  std::string_view stage;
  std::string_view field;
};

/// A tensor, bytes or a list of numbers as a contiguous tensor. Throws TypeError for all else.
Tensor sequence_in(const Value& given, Wanted wanted);

/// The numbers of such a tensor. Throws TypeError unless it is one row of integers.
std::vector<std::int64_t> tokens_in(const Tensor& sequence, Wanted wanted);

/// These two throw DataError for a number that `dtype` cannot hold. `converted` leaves a tensor
/// that is not of integers as it is.
Tensor tensor_of_tokens(std::span<const std::int64_t> tokens, DType dtype, Wanted wanted);
Tensor converted(Tensor sequence, std::optional<DType> dtype, Wanted wanted);

/// Throws std::invalid_argument for a type that is not one of integers.
void check_token_dtype(std::optional<DType> dtype);

/// ", dtype=int64", or nothing.
std::string describe_dtype(std::optional<DType> dtype);

/// Adds "segment_ids" and "position_ids" to the dict `row` of `length`, which starts with
/// documents of these `lengths`.
void add_segments(Value& row, std::span<const std::int64_t> lengths, std::int64_t length);

/// Throws DataError if the dict `sample` has either of those.
void check_not_segmented(const Value& sample, std::string_view stage);

}  // namespace hr

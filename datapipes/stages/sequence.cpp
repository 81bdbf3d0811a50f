#include "datapipes/stages/sequence.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "collate/collate.h"
#include "value/object.h"

namespace hr {
namespace {

constexpr const char* kSegmentsField = "segment_ids";
constexpr const char* kPositionsField = "position_ids";

bool is_integral(DType dtype) {
  const DTypeKind kind = kind_of(dtype);
  return kind == DTypeKind::signed_integer || kind == DTypeKind::unsigned_integer;
}

/// Calls `visit` with the elements of a contiguous tensor of integers.
template <class Visit>
void with_integers(const Tensor& tensor, const Visit& visit) {
  const auto as = [&]<class... Types>(Types... /*zeros*/) {
    const auto count = static_cast<std::size_t>(tensor.numel());
    ((tensor.dtype() == kDTypeOf<Types> ? visit(std::span(tensor.data<Types>(), count)) : void()),
     ...);
  };
  as(std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{}, std::int8_t{},
     std::int16_t{}, std::int32_t{}, std::int64_t{});
}

[[noreturn]] void throw_unfit(const std::string& number, DType dtype, Wanted wanted) {
  throw DataError(fmt::format("{} cannot keep {} in field {} as {}. Choose another dtype=.",
                              wanted.stage, number, quote(wanted.field), name_of(dtype)));
}

template <class From, class To>
void convert(std::span<From> source, std::span<To> target, Wanted wanted) {
  for (std::size_t i = 0; i < source.size(); ++i) {
    if (!std::in_range<To>(source[i])) {
      throw_unfit(std::to_string(source[i]), kDTypeOf<To>, wanted);
    }
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): an int8 is a number
    target[i] = static_cast<To>(source[i]);
  }
}

std::vector<std::int64_t> widened(const Tensor& tensor, Wanted wanted) {
  std::vector<std::int64_t> numbers(static_cast<std::size_t>(tensor.numel()));
  with_integers(tensor, [&](auto source) { convert(source, std::span(numbers), wanted); });
  return numbers;
}

}  // namespace

Tensor sequence_in(const Value& given, Wanted wanted) {
  const Value holder = given.kind() == Value::Kind::object ? lowered(given) : Value();
  const Value& value = given.kind() == Value::Kind::object ? holder : given;
  if (value.kind() == Value::Kind::tensor && value.as_tensor().dim() > 0) {
    return value.as_tensor().contiguous();
  }
  if (value.kind() == Value::Kind::bytes) {
    const Buffer& bytes = value.as_bytes();
    if (bytes.view().starts_with("\x93NUMPY")) {
      throw TypeError(
          fmt::format("{} was given a whole .npy file in field {}. Call decode() first.",
                      wanted.stage, quote(wanted.field)));
    }
    Tensor tensor = Tensor::empty({static_cast<std::int64_t>(bytes.size())}, DType::uint8);
    std::ranges::copy(bytes.span(), tensor.data<std::uint8_t>());
    return tensor;
  }
  if (value.is_sequence()) {
    const List& items = value.items();
    const auto is_integer = [](const Value& item) { return item.kind() == Value::Kind::integer; };
    if (std::ranges::all_of(items, is_integer)) {
      Tensor tensor = Tensor::empty({std::ssize(items)}, DType::int64);
      std::ranges::transform(items, tensor.data<std::int64_t>(), &Value::as_int);
      return tensor;
    }
    try {
      if (const Value stacked = collate(items); stacked.kind() == Value::Kind::tensor) {
        return stacked.as_tensor();
      }
    } catch (const CollateError&) {
      // It is this one sample that is wrong, as the error below says.
    }
  }
  throw TypeError(
      fmt::format("{} takes tensors, bytes and lists of numbers of one type, but "
                  "field {} is {}. Choose the fields with key=.",
                  wanted.stage, quote(wanted.field), given.describe()));
}

std::vector<std::int64_t> tokens_in(const Tensor& sequence, Wanted wanted) {
  if (sequence.dim() != 1 || !is_integral(sequence.dtype())) {
    throw TypeError(fmt::format("{} needs a row of integers for eos, but field {} is {}",
                                wanted.stage, quote(wanted.field), Value(sequence).describe()));
  }
  return widened(sequence, wanted);
}

Tensor tensor_of_tokens(std::span<const std::int64_t> tokens, DType dtype, Wanted wanted) {
  Tensor tensor = Tensor::empty({std::ssize(tokens)}, dtype);
  with_integers(tensor, [&](auto target) { convert(tokens, target, wanted); });
  return tensor;
}

Tensor converted(Tensor sequence, std::optional<DType> dtype, Wanted wanted) {
  if (!dtype || *dtype == sequence.dtype() || !is_integral(sequence.dtype())) {
    return sequence;
  }
  return tensor_of_tokens(widened(sequence, wanted), *dtype, wanted).reshape(sequence.shape());
}

void check_token_dtype(std::optional<DType> dtype) {
  if (dtype && !is_integral(*dtype)) {
    throw std::invalid_argument(
        fmt::format("the dtype of tokens must be one of integers, not {}", name_of(*dtype)));
  }
}

std::string describe_dtype(std::optional<DType> dtype) {
  return dtype ? fmt::format(", dtype={}", name_of(*dtype)) : "";
}

void check_not_segmented(const Value& sample, std::string_view stage) {
  for (const char* name : {kSegmentsField, kPositionsField}) {
    if (sample.find(name) != nullptr) {
      throw DataError(
          fmt::format("{} makes the field '{}' itself. Rename the sample's own.", stage, name));
    }
  }
}

void add_segments(Value& row, std::span<const std::int64_t> lengths, std::int64_t length) {
  const auto add = [&](const char* name) {
    const Tensor field = Tensor::empty({length}, DType::int64);
    row.set(name, field);
    return field.data<std::int64_t>();
  };
  std::int64_t* number = add(kSegmentsField);
  std::int64_t* position = add(kPositionsField);
  std::int64_t used = 0;
  for (std::size_t i = 0; i < lengths.size(); used += lengths[i++]) {
    std::fill_n(number + used, lengths[i], static_cast<std::int64_t>(i + 1));
    std::iota(position + used, position + used + lengths[i], std::int64_t{0});
  }
  std::fill(number + used, number + length, 0);
  std::fill(position + used, position + length, 0);
}

}  // namespace hr

#include "datapipes/stages/pack_row.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/stages/map.h"
#include "datapipes/stages/sequence.h"
#include "value/object.h"

namespace hr {
namespace {

constexpr std::string_view kStage = "pack()";

/// A field as it is to be packed.
Tensor prepared(const Value& field, const std::string& name, const PackOptions& options) {
  const Wanted wanted{kStage, name};
  Tensor sequence = sequence_in(field, wanted);
  if (!options.eos) {
    return converted(std::move(sequence), options.dtype, wanted);
  }
  std::vector<std::int64_t> tokens = tokens_in(sequence, wanted);
  if (!tokens.empty() && tokens.back() != *options.eos) {
    tokens.push_back(*options.eos);
  }
  return tensor_of_tokens(tokens, options.dtype.value_or(sequence.dtype()), wanted);
}

template <class T>
bool fill_as(const Tensor& target, double value) {
  using Limits = std::numeric_limits<T>;
  if (target.dtype() != kDTypeOf<T>) {
    return false;
  }
  if (Limits::is_integer &&
      (value != std::trunc(value) || value < static_cast<double>(Limits::min()) ||
       value >= std::ldexp(1.0, Limits::digits))) {
    return false;
  }
  std::fill_n(target.data<T>(), target.numel(), static_cast<T>(value));
  return true;
}

template <class... Types>
bool fill_any(const Tensor& target, double value) {
  return (fill_as<Types>(target, value) || ...);
}

void pad(const Tensor& target, const std::string& name, const PackOptions& options) {
  const auto own =
      std::ranges::find(options.pad_values, name, &std::pair<std::string, double>::first);
  const double value = own == options.pad_values.end() ? options.pad_value : own->second;
  if (value == 0) {
    std::fill_n(target.raw_data(), target.nbytes(), std::byte{0});
  } else if (!fill_any<bool, std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, std::int8_t,
                       std::int16_t, std::int32_t, std::int64_t, float, double>(target, value)) {
    throw CollateError(fmt::format("pack() cannot pad field {}, which is {}, with {}", quote(name),
                                   name_of(target.dtype()), value));
  }
}

Tensor packed_field(const std::vector<Segment>& segments, const std::string& name,
                    std::int64_t length, const PackOptions& options) {
  const Value& first = (*segments.front().fields)[name];
  const Dims item = first.as_tensor().shape().without(0);
  Tensor row = Tensor::empty(item.prepended(length), first.as_tensor().dtype());
  const std::size_t stride = row.nbytes() / static_cast<std::size_t>(length);
  std::int64_t used = 0;
  for (const auto& [fields, start, count] : segments) {
    const Value* field = fields->find(name);
    if (field == nullptr || fields->fields().size() != segments.front().fields->fields().size()) {
      throw CollateError("pack() found samples with different fields. Choose them with key=.");
    }
    const Tensor& source = field->as_tensor();
    if (source.dtype() != row.dtype() || source.shape().without(0) != item) {
      throw CollateError(fmt::format(
          "pack() cannot join {} and {} in field {}{}", first.describe(), field->describe(),
          quote(name), source.dtype() == row.dtype() ? "" : ". dtype= gives integers one type."));
    }
    std::copy_n(source.raw_data() + static_cast<std::size_t>(start) * stride,
                static_cast<std::size_t>(count) * stride,
                row.raw_data() + static_cast<std::size_t>(used) * stride);
    used += count;
  }
  pad(row.narrow(0, used, length - used), name, options);
  return row;
}

}  // namespace

Value aligned_fields(const Value& sample, const PackOptions& options) {
  const Value holder = sample.kind() == Value::Kind::object ? lowered(sample) : Value();
  const Value& plain = sample.kind() == Value::Kind::object ? holder : sample;
  Dict fields;
  if (plain.kind() != Value::Kind::dict) {
    if (!options.key.empty()) {
      throw TypeError("pack() has a key, and so takes dicts, not " + sample.describe());
    }
    fields.emplace_back("tokens", prepared(plain, "tokens", options));
  } else if (options.key.empty()) {
    for (const auto& [name, field] : plain.fields()) {
      if (!name.starts_with("__")) {
        fields.emplace_back(name, prepared(field, name, options));
      }
    }
  }
  for (const std::string& name : options.key) {
    if (plain.find(name) == nullptr) {
      throw_no_field(plain, name);
    }
    fields.emplace_back(name, prepared(plain[name], name, options));
  }
  if (fields.empty()) {
    throw DataError("pack() found a sample with no fields");
  }
  const auto& [first_name, first] = fields.front();
  for (const auto& [name, field] : fields) {
    if (options.eos && name != first_name) {
      throw TypeError(
          fmt::format("pack() adds eos to one field, but has {} and {}. Choose one with key=, or "
                      "end them in a map().",
                      quote(first_name), quote(name)));
    }
    if (field.as_tensor().size(0) != first.as_tensor().size(0)) {
      throw DataError(fmt::format("pack() needs fields of one length, but {} has {} and {} has {}",
                                  quote(first_name), first.as_tensor().size(0), quote(name),
                                  field.as_tensor().size(0)));
    }
  }
  Value aligned = std::move(fields);
  check_not_segmented(aligned, kStage);
  return aligned;
}

std::int64_t aligned_length(const Value& fields) {
  return fields.fields().front().second.as_tensor().size(0);
}

Value packed_row(const std::vector<Segment>& segments, std::int64_t length,
                 const PackOptions& options) {
  Value row = Dict();
  for (const auto& field : segments.front().fields->fields()) {
    row.set(field.first, packed_field(segments, field.first, length, options));
  }
  for (const auto& own : options.pad_values) {
    if (segments.front().fields->find(own.first) == nullptr) {
      throw CollateError("pack() has a pad value for " + quote(own.first) + ", but no such field");
    }
  }
  std::vector<std::int64_t> lengths(segments.size());
  std::ranges::transform(segments, lengths.begin(), &Segment::length);
  add_segments(row, lengths, length);
  return row;
}

}  // namespace hr

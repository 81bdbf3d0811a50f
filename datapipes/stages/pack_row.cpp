#include "datapipes/stages/pack_row.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "collate/collate.h"
#include "datapipes/stages/map.h"
#include "value/object.h"

namespace hr {
namespace {

constexpr const char* kSegments = "segment_ids";
constexpr const char* kPositions = "position_ids";

Tensor sequence_in(const Value& given, const std::string& name) {
  const Value holder = given.kind() == Value::Kind::object ? lowered(given) : Value();
  const Value& value = given.kind() == Value::Kind::object ? holder : given;
  if (value.kind() == Value::Kind::tensor && value.as_tensor().dim() > 0) {
    return value.as_tensor().contiguous();
  }
  if (value.kind() == Value::Kind::bytes) {
    const Buffer& bytes = value.as_bytes();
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
      fmt::format("pack() takes tensors, bytes and lists of numbers of one type, but "
                  "field {} is {}. Choose the fields with keys=.",
                  quote(name), given.describe()));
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
      throw CollateError("pack() found samples with different fields. Choose them with keys=.");
    }
    const Tensor& source = field->as_tensor();
    if (source.dtype() != row.dtype() || source.shape().without(0) != item) {
      throw CollateError(fmt::format("pack() cannot join {} and {} in field {}", first.describe(),
                                     field->describe(), quote(name)));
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
    if (!options.keys.empty()) {
      throw TypeError("pack() has keys, and so takes dicts, not " + sample.describe());
    }
    fields.emplace_back("tokens", sequence_in(plain, "tokens"));
  } else if (options.keys.empty()) {
    for (const auto& [name, field] : plain.fields()) {
      if (!name.starts_with("__")) {
        fields.emplace_back(name, sequence_in(field, name));
      }
    }
  }
  for (const std::string& name : options.keys) {
    if (plain.find(name) == nullptr) {
      throw_no_field(plain, name);
    }
    fields.emplace_back(name, sequence_in(plain[name], name));
  }
  if (fields.empty()) {
    throw DataError("pack() found a sample with no fields");
  }
  const auto& [first_name, first] = fields.front();
  for (const auto& [name, field] : fields) {
    if (name == kSegments || name == kPositions) {
      throw DataError("pack() makes the field " + quote(name) +
                      " itself. Rename the sample's own.");
    }
    if (field.as_tensor().size(0) != first.as_tensor().size(0)) {
      throw DataError(fmt::format("pack() needs fields of one length, but {} has {} and {} has {}",
                                  quote(first_name), first.as_tensor().size(0), quote(name),
                                  field.as_tensor().size(0)));
    }
  }
  return fields;
}

std::int64_t aligned_length(const Value& fields) {
  return fields.fields().front().second.as_tensor().size(0);
}

Value packed_row(const std::vector<Segment>& segments, std::int64_t length,
                 const PackOptions& options) {
  Dict row;
  for (const auto& field : segments.front().fields->fields()) {
    row.emplace_back(field.first, packed_field(segments, field.first, length, options));
  }
  for (const auto& own : options.pad_values) {
    if (segments.front().fields->find(own.first) == nullptr) {
      throw CollateError("pack() has a pad value for " + quote(own.first) + ", but no such field");
    }
  }
  const Tensor numbers = Tensor::empty({length}, DType::int64);
  const Tensor positions = Tensor::empty({length}, DType::int64);
  std::int64_t* number = numbers.data<std::int64_t>();
  std::int64_t* position = positions.data<std::int64_t>();
  std::int64_t used = 0;
  for (std::size_t i = 0; i < segments.size(); used += segments[i++].length) {
    std::fill_n(number + used, segments[i].length, static_cast<std::int64_t>(i + 1));
    std::iota(position + used, position + used + segments[i].length, std::int64_t{0});
  }
  std::fill(number + used, number + length, 0);
  std::fill(position + used, position + length, 0);
  row.emplace_back(kSegments, numbers);
  row.emplace_back(kPositions, positions);
  return row;
}

}  // namespace hr

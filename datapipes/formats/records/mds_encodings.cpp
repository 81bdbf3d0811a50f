#include "datapipes/formats/records/mds_encodings.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/text.h"
#include "datapipes/codecs/json.h"
#include "datapipes/codecs/npy.h"
#include "datapipes/formats/records/bytes.h"
#include "datapipes/formats/records/elements.h"

namespace hr {
namespace {

/// With the codes by which an ndarray of no fixed type names its own.
constexpr auto kNumberTypes = std::to_array<std::pair<int, DType>>({
    {8, DType::uint8},
    {9, DType::int8},
    {16, DType::uint16},
    {17, DType::int16},
    {18, DType::float16},
    {32, DType::uint32},
    {33, DType::int32},
    {34, DType::float32},
    {64, DType::uint64},
    {65, DType::int64},
    {66, DType::float64},
});

struct PilMode {
  std::string_view name;
  std::int64_t channels;
  DType dtype;
};

constexpr auto kPilModes = std::to_array<PilMode>({
    {"RGB", 3, DType::uint8},
    {"L", 1, DType::uint8},
    {"P", 1, DType::uint8},
    {"LA", 2, DType::uint8},
    {"RGBA", 4, DType::uint8},
    {"CMYK", 4, DType::uint8},
    {"YCbCr", 3, DType::uint8},
    {"HSV", 3, DType::uint8},
    {"I;16", 1, DType::uint16},
    {"I", 1, DType::int32},
    {"F", 1, DType::float32},
});

std::optional<DType> number_type(std::string_view name) {
  for (const auto& [code, dtype] : kNumberTypes) {
    if (name_of(dtype) == name) {
      return dtype;
    }
  }
  return std::nullopt;
}

Tensor tensor_of(std::string_view bytes, const Dims& shape, DType dtype) {
  auto size = static_cast<std::int64_t>(item_size(dtype));
  bool fits = true;
  for (const std::int64_t length : shape) {
    fits = fits && length >= 0 &&
           !__builtin_mul_overflow(size, std::max<std::int64_t>(length, 1), &size) &&
           size <= kMostArrayBytes;
  }
  if (!fits || (std::ranges::count(shape, 0) > 0 ? 0 : size) != std::ssize(bytes)) {
    throw Unreadable(with_commas(bytes.size()) + " bytes are not a " + std::string(name_of(dtype)) +
                     " array of shape " + to_string(shape));
  }
  return copied_tensor(bytes.data(), shape, dtype);
}

template <class T>
T parse_number(std::string_view text) {
  T number{};
  const auto result = std::from_chars(text.data(), text.data() + text.size(), number);
  if (result.ec != std::errc() || result.ptr != text.data() + text.size()) {
    throw Unreadable(quote(text.substr(0, 80)) + " is not a number");
  }
  return number;
}

/// Takes what stands before the next `separator`, and that too.
std::string_view next_part(std::string_view& text, char separator) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return part;
}

/// `fixed` is "", "uint8" or "uint8:28,28". What it leaves open stands before the elements.
Tensor decode_ndarray(std::string_view bytes, std::string_view fixed) {
  ByteCursor reader(bytes);
  const std::string_view type = next_part(fixed, ':');
  std::optional<DType> dtype = number_type(type);
  if (type.empty()) {
    const auto* found = std::ranges::find(kNumberTypes, reader.number<std::uint8_t>(),
                                          &std::pair<int, DType>::first);
    dtype = found == kNumberTypes.end() ? std::nullopt : std::optional(found->second);
  }
  if (!dtype) {
    throw Unreadable("its array has an unknown type");
  }
  Dims shape;
  while (!fixed.empty()) {
    shape.push_back(parse_number<std::int64_t>(next_part(fixed, ',')));
  }
  if (shape.empty()) {
    const auto layout = reader.number<std::uint8_t>();
    const std::size_t width = std::size_t{1} << (layout & 3);
    for (int axis = 0; axis < layout >> 2; ++axis) {
      std::int64_t length = 0;
      std::memcpy(&length, reader.take(width).data(), width);
      shape.push_back(length);
    }
  }
  return tensor_of(reader.rest(), shape, *dtype);
}

/// Mode "1" has a bit for each pixel, and pads each row to a byte.
Tensor from_bits(std::string_view bytes, std::int64_t height, std::int64_t width) {
  const std::int64_t row_bytes = (width + 7) / 8;
  const Tensor packed = tensor_of(bytes, {height, row_bytes}, DType::uint8);
  Tensor image = Tensor::empty({1, height, width}, DType::uint8);
  const auto* source = packed.data<std::uint8_t>();
  auto* target = image.data<std::uint8_t>();
  for (std::int64_t i = 0; i < image.numel(); ++i) {
    const std::int64_t x = i % width;
    target[i] = (source[i / width * row_bytes + x / 8] << (x % 8) & 0x80) != 0 ? 255 : 0;
  }
  return image;
}

Tensor decode_pil(std::string_view bytes) {
  ByteCursor reader(bytes);
  const std::int64_t width = reader.number<std::uint32_t>();
  const std::int64_t height = reader.number<std::uint32_t>();
  const std::string_view name = reader.take(reader.number<std::uint32_t>());
  if (name == "1") {
    return from_bits(reader.rest(), height, width);
  }
  const auto* mode = std::ranges::find(kPilModes, name, &PilMode::name);
  if (mode == kPilModes.end()) {
    throw Unreadable("its image has the mode " + quote(name.substr(0, 20)) + ", which is not read");
  }
  const Tensor pixels = tensor_of(reader.rest(), {height, width, mode->channels}, mode->dtype);
  return pixels.permute({2, 0, 1}).contiguous();
}

Buffer shared(const Buffer& whole, std::string_view part) {
  return whole.slice(static_cast<std::size_t>(part.data() - whole.view().data()), part.size());
}

/// A count, the size of each item, and the items, from `start` on.
List decode_images(const Buffer& bytes, std::size_t start, bool pil) {
  ByteCursor reader(bytes.view());
  reader.take(start);
  List items;
  for (ByteCursor sizes(reader.take(std::uint64_t{4} * reader.number<std::uint32_t>()));
       !sizes.done();) {
    const std::string_view item = reader.take(sizes.number<std::uint32_t>());
    items.push_back(pil ? Value(decode_pil(item)) : Value(shared(bytes, item)));
  }
  return items;
}

Value decode_value(const Buffer& bytes, std::string_view encoding) {
  const std::string_view text = bytes.view();
  if (encoding == "bytes" || encoding == "jpeg" || encoding == "png" || encoding == "pkl") {
    return bytes;
  }
  if (encoding == "str" || encoding == "str_decimal") {
    return std::string(text);
  }
  if (encoding == "int" && text.size() == 8) {
    return load<std::int64_t>(text.data());
  }
  if (encoding == "json" || encoding == "str_int") {
    return decode_json(text, "it");
  }
  if (encoding == "str_float") {
    return parse_number<double>(text);
  }
  if (encoding == "pil") {
    return decode_pil(text);
  }
  if (encoding == "list[pil]" || encoding == "list[jpeg]" || encoding == "list[png]") {
    return decode_images(bytes, 4, encoding == "list[pil]");
  }
  if (encoding == "jpeg_array" || encoding == "jpegarray") {
    return decode_images(bytes, 0, false);
  }
  if (const std::optional<DType> dtype = number_type(encoding)) {
    return tensor_of(text, {}, *dtype);
  }
  if (std::string_view rest = encoding; next_part(rest, ':') == "ndarray") {
    return decode_ndarray(text, rest);
  }
  if (encoding == "int") {
    throw Unreadable("an int has 8 bytes, not " + with_commas(text.size()));
  }
  throw Unreadable("the encoding " + quote(encoding.substr(0, 80)) +
                   " is not known; leave the column out with columns=");
}

}  // namespace

Value decode_mds_sample(const Buffer& sample, const std::vector<MdsColumn>& columns,
                        const std::vector<std::size_t>& chosen) {
  ByteCursor reader(sample.view());
  const auto varies = [](const MdsColumn& column) { return !column.size; };
  ByteCursor sizes(
      reader.take(4 * static_cast<std::size_t>(std::ranges::count_if(columns, varies))));
  std::vector<std::string_view> parts;
  parts.reserve(columns.size());
  for (const MdsColumn& column : columns) {
    parts.push_back(reader.take(column.size ? *column.size : sizes.number<std::uint32_t>()));
  }
  if (!reader.done()) {
    throw Unreadable("it is longer than its columns");
  }
  Dict fields;
  fields.reserve(chosen.size());
  for (const std::size_t place : chosen) {
    const MdsColumn& column = columns[place];
    try {
      fields.emplace_back(column.name, decode_value(shared(sample, parts[place]), column.encoding));
    } catch (const DataError& error) {
      std::string_view cause = error.what();
      cause.remove_suffix(cause.ends_with('.') ? 1 : 0);
      throw Unreadable("in column " + quote(column.name) + ", " + std::string(cause));
    }
  }
  return fields;
}

}  // namespace hr

#include "datapipes/codecs/npy.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <optional>

#include "base/error.h"
#include "base/text.h"

namespace hr {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kMostDimensions = 64;

std::string_view without_leading(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// What follows `key` in the header, which is a Python dict.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t at = header.find(key);
  return at == std::string_view::npos ? ""
                                      : without_leading(header.substr(at + key.size()), "'\": ");
}

std::optional<Dims> parse_shape(std::string_view text) {
  if (!text.starts_with('(')) {
    return std::nullopt;
  }
  Dims shape;
  // Python 2 wrote "3L".
  for (text = without_leading(text, "( "); !text.starts_with(')');
       text = without_leading(text, "L, ")) {
    std::int64_t size = 0;
    const auto result = std::from_chars(text.data(), text.data() + text.size(), size);
    if (result.ec != std::errc() || size < 0 || shape.size() == kMostDimensions) {
      return std::nullopt;
    }
    shape.push_back(size);
    text.remove_prefix(static_cast<std::size_t>(result.ptr - text.data()));
  }
  return shape;
}

/// From "<f4".
std::optional<DType> parse_dtype(std::string_view text) {
  std::size_t size = 0;
  const char* end = text.data() + text.size();
  if (text.size() < 3 || std::string_view("<>|=").find(text[0]) == std::string_view::npos ||
      std::string_view("buifc").find(text[1]) == std::string_view::npos ||
      std::from_chars(text.data() + 2, end, size).ptr != end) {
    return std::nullopt;
  }
  return find_dtype(static_cast<DTypeKind>(text[1]), size);
}

/// Nothing if it overflows, even where another size is 0.
std::optional<std::int64_t> bytes_of(const Dims& shape, DType dtype) {
  auto bytes = static_cast<std::int64_t>(item_size(dtype));
  for (const std::int64_t size : shape) {
    if (__builtin_mul_overflow(bytes, std::max<std::int64_t>(size, 1), &bytes)) {
      return std::nullopt;
    }
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : bytes;
}

void to_native(const Tensor& tensor, bool big_endian) {
  std::byte* data = tensor.raw_data();
  const DTypeKind kind = kind_of(tensor.dtype());
  const std::size_t width = item_size(tensor.dtype()) / (kind == DTypeKind::complex ? 2 : 1);
  if (kind == DTypeKind::boolean) {
    std::transform(data, data + tensor.nbytes(), data,
                   [](std::byte flag) { return std::min(flag, std::byte{1}); });
  }
  for (std::size_t at = 0; big_endian && at < tensor.nbytes(); at += width) {
    std::reverse(data + at, data + at + width);
  }
}

}  // namespace

Tensor decode_npy(std::string_view bytes, const std::string& subject) {
  if (!bytes.starts_with(kMagic) || bytes.size() < 12 || bytes[6] < 1 || bytes[6] > 3) {
    throw DataError(subject + " is not a NumPy .npy file of version 1, 2 or 3.");
  }
  const std::size_t start = bytes[6] == 1 ? 10 : 12;
  std::size_t length = 0;
  for (std::size_t i = start; i > 8; --i) {
    length = length << 8 | static_cast<unsigned char>(bytes[i - 1]);
  }
  const std::string_view header = bytes.substr(start, length);
  const std::string_view data = bytes.substr(start + header.size());
  const std::string_view order = value_of(header, "fortran_order");
  const bool fortran = order.starts_with("True");
  std::optional<Dims> shape = parse_shape(value_of(header, "shape"));
  std::string_view type = value_of(header, "descr");
  type = type.substr(0, type.starts_with('[') ? type.find(']') + 1 : type.find_first_of("'\""));
  const std::optional<DType> dtype = parse_dtype(type);
  if (!dtype && header.size() == length) {
    throw DataError(fmt::format("{} is an array of dtype {}. Only numbers and bools are decoded.",
                                subject, quote(type.substr(0, 80))));
  }
  const std::optional<std::int64_t> size = shape && dtype ? bytes_of(*shape, *dtype) : std::nullopt;
  if (!shape || !dtype || !size || header.size() < length ||
      !(fortran || order.starts_with("False"))) {
    throw DataError(fmt::format("{} has a .npy header that is damaged or cut short: {}.", subject,
                                quote(header.substr(0, std::min(header.find("  "), 100UL)))));
  }
  if (data.size() < static_cast<std::size_t>(*size)) {
    throw DataError(fmt::format(
        "{} is cut short: an array of shape {} needs {} bytes, not {}.", subject, to_string(*shape),
        with_commas(static_cast<std::uint64_t>(*size)), with_commas(data.size())));
  }
  Dims axes;
  if (fortran) {
    std::ranges::reverse(*shape);
    for (auto axis = static_cast<std::int64_t>(shape->size()); axis > 0; --axis) {
      axes.push_back(axis - 1);
    }
  }
  Tensor tensor = Tensor::empty(*shape, *dtype);
  if (*size > 0) {
    std::memcpy(tensor.raw_data(), data.data(), tensor.nbytes());
    to_native(tensor, type[0] == '>');
  }
  return fortran ? tensor.permute(axes) : tensor;
}

}  // namespace hr

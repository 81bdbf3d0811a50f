#include "datapipes/codecs/npy.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "value/value.h"

namespace hr {
namespace {

constexpr std::size_t kMostDimensions = 64;
constexpr std::uint64_t kLongestHeader = 1 << 20;
constexpr int kDeepestLiteral = 16;

/// The subset of Python's literals that NumPy writes. Throws std::invalid_argument.
class Literal {
 public:
  explicit Literal(std::string_view text) : rest_(text) {}

  Value parse(int depth = 0) {
    require(depth < kDeepestLiteral);
    if (eat("{")) {
      Dict fields;
      for (; !eat("}"); eat(",")) {
        std::string name = parse(depth + 1).as_string();
        require(eat(":"));
        fields.emplace_back(std::move(name), parse(depth + 1));
      }
      return fields;
    }
    if (eat("(")) {
      return Tuple{items(")", depth)};
    }
    if (eat("[")) {
      return items("]", depth);
    }
    if (eat("True")) {
      return true;
    }
    if (eat("False")) {
      return false;
    }
    eat("u");  // Python 2 wrote u'name' and 3L.
    return rest_.starts_with('\'') || rest_.starts_with('"') ? Value(text()) : Value(number());
  }

  static void require(bool condition) {
    if (!condition) {
      throw std::invalid_argument("not a .npy header");
    }
  }

 private:
  bool eat(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size()));
    const bool found = rest_.starts_with(token);
    rest_.remove_prefix(found ? token.size() : 0);
    return found;
  }

  List items(std::string_view end, int depth) {
    List list;
    for (; !eat(end); eat(",")) {
      list.push_back(parse(depth + 1));
    }
    return list;
  }

  std::string text() {
    std::string result;
    std::size_t at = 1;
    for (; at < rest_.size() && rest_[at] != rest_[0]; ++at) {
      at += rest_[at] == '\\' && at + 1 < rest_.size() ? 1 : 0;
      result += rest_[at];
    }
    require(at < rest_.size());
    rest_.remove_prefix(at + 1);
    return result;
  }

  std::int64_t number() {
    std::int64_t value = 0;
    const auto result = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    require(result.ec == std::errc() && value >= 0);
    rest_.remove_prefix(static_cast<std::size_t>(result.ptr - rest_.data()));
    eat("L");
    return value;
  }

  std::string_view rest_;
};

std::string from_latin1(std::string_view text) {
  std::string result;
  for (const char character : text) {
    const auto code = static_cast<unsigned char>(character);
    if (code >= 0x80) {
      result += static_cast<char>(0xc0 | code >> 6);
    }
    result += static_cast<char>(code & (code >= 0x80 ? 0xbf : 0xff));
  }
  return result;
}

Dims shape_of(const Value& sizes) {
  Literal::require(sizes.items().size() <= kMostDimensions);
  Dims shape;
  for (const Value& size : sizes.items()) {
    shape.push_back(size.as_int());
  }
  return shape;
}

/// An overflow is refused even where another size is 0.
std::uint64_t bytes_of(const Dims& shape, std::uint64_t width) {
  auto bytes = static_cast<std::int64_t>(std::max<std::uint64_t>(width, 1));
  for (const std::int64_t size : shape) {
    Literal::require(!__builtin_mul_overflow(bytes, std::max<std::int64_t>(size, 1), &bytes) &&
                     bytes <= kMostArrayBytes);
  }
  return width == 0 || std::ranges::count(shape, 0) > 0 ? 0 : static_cast<std::uint64_t>(bytes);
}

/// From "<f4", "|S12" or "<M8[ns]".
NpyField field_of(const std::string& type) {
  Literal::require(type.size() >= 2 && std::string_view("<>|=").find(type[0]) < 4);
  NpyField field{.type = type, .kind = type[1], .big_endian = type[0] == '>'};
  std::uint32_t count = 0;
  const auto result = std::from_chars(type.data() + 2, type.data() + type.size(), count);
  Literal::require(result.ec == std::errc() || field.kind == 'O');
  field.width = std::uint64_t{count} * (field.kind == 'U' ? 4 : 1);
  if (std::string_view("buifc").find(field.kind) != std::string_view::npos) {
    field.dtype = find_dtype(static_cast<DTypeKind>(field.kind), count);
  }
  return field;
}

void add_fields(const Value& descr, const std::string& name, const Dims& shape, NpyHeader& header) {
  if (descr.kind() == Value::Kind::string) {
    NpyField field = field_of(descr.as_string());
    field.name = name;
    field.shape = shape;
    field.offset = header.item_bytes;
    header.item_bytes += bytes_of(shape, field.width);
    Literal::require(header.item_bytes <= INT64_MAX);
    const bool padding =
        header.structured && field.kind == 'V' && (name.empty() || name.ends_with('.'));
    if (!padding) {
      header.fields.push_back(std::move(field));
    }
    return;
  }
  // Nested names are repeated in each field below them, so their length is bounded.
  Literal::require(shape.empty() && name.size() < 256);
  for (const Value& entry : descr.items()) {
    const List& parts = entry.items();
    Literal::require(parts.size() == 2 || parts.size() == 3);
    const bool titled = parts[0].is_sequence() && parts[0].items().size() == 2;
    const std::string& own = (titled ? parts[0].items()[1] : parts[0]).as_string();
    add_fields(parts[1], name.empty() ? own : name + "." + own,
               parts.size() == 3 ? shape_of(parts[2]) : Dims(), header);
  }
}

/// Gives the bytes of the data.
std::uint64_t read_entries(const Value& entries, NpyHeader& header) {
  const Value* descr = entries.find("descr");
  const Value* shape = entries.find("shape");
  const Value* order = entries.find("fortran_order");
  Literal::require(descr != nullptr && shape != nullptr && order != nullptr);
  header.shape = shape_of(*shape);
  header.fortran = order->as_bool();
  header.structured = descr->is_sequence();
  add_fields(*descr, "", {}, header);
  return bytes_of(header.shape, header.item_bytes);
}

}  // namespace

std::uint64_t npy_data_offset(std::string_view head, const std::string& subject) {
  if (!head.starts_with(kNpyMagic) || head.size() < 12 || head[6] < 1 || head[6] > 3) {
    throw DataError(subject + " is not a NumPy .npy file of version 1, 2 or 3.");
  }
  const std::size_t start = head[6] == 1 ? 10 : 12;
  std::uint64_t length = 0;
  for (std::size_t i = start; i > 8; --i) {
    length = length << 8 | static_cast<unsigned char>(head[i - 1]);
  }
  if (length > kLongestHeader) {
    throw DataError(fmt::format("{} has a .npy header of {} bytes, and at most {} are read.",
                                subject, with_commas(length), with_commas(kLongestHeader)));
  }
  return start + length;
}

NpyHeader parse_npy_header(std::string_view head, std::uint64_t file_size,
                           const std::string& subject) {
  NpyHeader header;
  header.data_offset = npy_data_offset(head, subject);
  const std::string_view text = head.substr(0, header.data_offset).substr(head[6] == 1 ? 10 : 12);
  std::uint64_t size = 0;
  try {
    Literal::require(header.data_offset <= std::min<std::uint64_t>(head.size(), file_size));
    const std::string utf8 = head[6] == 3 ? std::string(text) : from_latin1(text);
    const Value entries = Literal(utf8).parse();
    Literal::require(entries.kind() == Value::Kind::dict);
    size = read_entries(entries, header);
  } catch (const std::invalid_argument&) {
    throw DataError(fmt::format("{} has a .npy header that is damaged or cut short: {}.", subject,
                                quote(text.substr(0, std::min(text.find("  "), 100UL)))));
  }
  if (std::ranges::count(header.fields, 'O', &NpyField::kind) > 0) {
    throw DataError(subject + " is an array of dtype '|O'. Objects are stored as a pickle, which " +
                    "is never loaded; save numbers or text instead.");
  }
  if (file_size - header.data_offset < size) {
    throw DataError(fmt::format("{} is cut short: an array of shape {} needs {} bytes, not {}.",
                                subject, to_string(header.shape), with_commas(size),
                                with_commas(file_size - header.data_offset)));
  }
  return header;
}

void make_native(std::span<std::byte> elements, DType dtype, bool big_endian) {
  if (dtype == DType::boolean) {
    std::ranges::transform(elements, elements.begin(),
                           [](std::byte flag) { return std::min(flag, std::byte{1}); });
  } else if (big_endian) {
    const std::size_t width = item_size(dtype) / (kind_of(dtype) == DTypeKind::complex ? 2 : 1);
    for (std::size_t at = 0; width > 1 && at < elements.size(); at += width) {
      std::ranges::reverse(elements.subspan(at, width));
    }
  }
}

Tensor decode_npy(std::string_view bytes, const std::string& subject) {
  NpyHeader header = parse_npy_header(bytes, bytes.size(), subject);
  if (header.structured || !header.fields.front().dtype) {
    throw DataError(fmt::format(
        "{} is an array of {}. Only numbers and bools are decoded.", subject,
        header.structured ? "a structured dtype"
                          : "dtype " + quote(header.fields.front().type.substr(0, 80))));
  }
  const NpyField& field = header.fields.front();
  Dims axes;
  if (header.fortran) {
    std::ranges::reverse(header.shape);
    for (auto axis = static_cast<std::int64_t>(header.shape.size()); axis > 0; --axis) {
      axes.push_back(axis - 1);
    }
  }
  Tensor tensor = Tensor::empty(header.shape, *field.dtype);
  if (tensor.nbytes() > 0) {
    std::memcpy(tensor.raw_data(), bytes.data() + header.data_offset, tensor.nbytes());
    make_native({tensor.raw_data(), tensor.nbytes()}, *field.dtype, field.big_endian);
  }
  return header.fortran ? tensor.permute(axes) : tensor;
}

}  // namespace hr

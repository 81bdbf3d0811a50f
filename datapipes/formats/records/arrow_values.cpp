#include "datapipes/formats/records/arrow_values.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "datapipes/formats/file_names.h"
#include "datapipes/formats/records/bytes.h"
#include "datapipes/formats/records/elements.h"
#include "datapipes/storage/access.h"

namespace hr {
namespace {

using Layout = ArrowType::Layout;

/// Items of a child array, or bytes of a buffer.
struct Span {
  std::int64_t begin;
  std::int64_t end;

  std::int64_t size() const { return end - begin; }
};

void require(bool sound) {
  if (!sound) {
    throw Unreadable("an offset or an index in it is out of range");
  }
}

/// An array with its type. Its indices count from the array's own offset.
class Column {
 public:
  Column(const ArrowType& type, const ArrowArray& array, const std::string& table_path,
         std::uint64_t& room)
      : type_(type), array_(array), table_path_(table_path), room_(room) {}

  Value value(std::int64_t index) const {
    require(index >= 0 && index < array_.length);
    if (is_null(index)) {
      return {};
    }
    switch (type_.layout) {
      case Layout::boolean:
        return bit(1, index);
      case Layout::number:
        return element_at(element(1, index, item_size(type_.dtype)), type_.dtype);
      case Layout::decimal:
        return decimal(index);
      case Layout::binary:
      case Layout::binary_view:
      case Layout::fixed_binary:
        return copied(bytes(index));
      case Layout::list:
      case Layout::list_view:
      case Layout::fixed_list:
      case Layout::map:
        return list(index);
      case Layout::structure:
        return fields(index);
      case Layout::file:
        return file(fields(index));
      case Layout::dictionary:
        return Column(type_.children[0], *array_.dictionary, table_path_, room_)
            .value(integer(1, index));
      case Layout::null:
        break;
    }
    return {};
  }

  std::optional<std::string_view> numbers(std::int64_t index) const {
    require(index >= 0 && index < array_.length);
    if (is_null(index)) {
      return std::nullopt;
    }
    const Span span = items(index);
    const Column item = child(0);
    if (item.has_null(span)) {
      return std::nullopt;
    }
    const std::size_t width = item_size(item.type_.dtype);
    return std::string_view(item.element(1, span.begin, width),
                            static_cast<std::size_t>(span.size()) * width);
  }

 private:
  Column child(std::size_t number) const {
    return {type_.children[number], *array_.children[number], table_path_, room_};
  }

  Value copied(std::string_view content) const {
    if (content.size() > room_) {
      throw Unreadable(
          "its repeated strings are past the limit expansion or member_bytes. Raise that with "
          "set_limits()");
    }
    room_ -= content.size();
    return type_.is_text ? Value(std::string(content)) : Buffer::copy_of(content);
  }

  const char* buffer(std::int64_t number) const {
    return static_cast<const char*>(array_.buffers[number]);
  }

  const char* element(int number, std::int64_t index, std::size_t width) const {
    return buffer(number) + static_cast<std::size_t>(array_.offset + index) * width;
  }

  bool bit(int number, std::int64_t index) const {
    const std::int64_t at = array_.offset + index;
    return (buffer(number)[at / 8] >> (at % 8) & 1) != 0;
  }

  bool may_have_nulls() const { return array_.null_count != 0 && buffer(0) != nullptr; }

  bool is_null(std::int64_t index) const {
    return type_.layout == Layout::null || (may_have_nulls() && !bit(0, index));
  }

  bool has_null(Span span) const {
    for (std::int64_t i = span.begin; may_have_nulls() && i < span.end; ++i) {
      if (!bit(0, i)) {
        return true;
      }
    }
    return false;
  }

  std::int64_t integer(int number, std::int64_t index) const {
    const char* at = element(number, index, item_size(type_.dtype));
    return type_.dtype == DType::int32   ? load<std::int32_t>(at)
           : item_size(type_.dtype) == 8 ? load<std::int64_t>(at)
                                         : element_at(at, type_.dtype).as_int();
  }

  std::string_view bytes(std::int64_t index) const {
    if (type_.layout == Layout::fixed_binary) {
      const auto width = static_cast<std::size_t>(type_.width);
      return {element(1, index, width), width};
    }
    if (type_.layout == Layout::binary) {
      const Span span{integer(1, index), integer(1, index + 1)};
      require(span.begin >= 0 && span.begin <= span.end && span.end <= integer(1, array_.length));
      return {buffer(2) + span.begin, static_cast<std::size_t>(span.size())};
    }
    // A length, and then twelve bytes in place, or else four of them, a buffer and an offset.
    const char* view = element(1, index, 16);
    const auto size = load<std::uint32_t>(view);
    if (size <= 12) {
      return {view + 4, size};
    }
    const std::int64_t number = load<std::uint32_t>(view + 8);
    const std::int64_t offset = load<std::uint32_t>(view + 12);
    require(number < array_.n_buffers - 3 &&
            offset + size <= load<std::int64_t>(buffer(array_.n_buffers - 1) + 8 * number));
    return {buffer(2 + number) + offset, size};
  }

  /// As text, since a float would round it.
  std::string decimal(std::int64_t index) const {
    const auto width = static_cast<std::size_t>(type_.width);
    const auto* stored = reinterpret_cast<const std::uint8_t*>(element(1, index, width));
    std::vector<std::uint8_t> rest(stored, stored + width);
    const bool negative = rest.back() >= 0x80;
    for (unsigned i = 0, carry = 1; negative && i < width; ++i, carry >>= 8) {
      carry += rest[i] ^ 0xffU;
      rest[i] = static_cast<std::uint8_t>(carry);
    }
    const int places = std::clamp(type_.scale, 0, 100) == type_.scale ? type_.scale : 0;
    std::string text;
    while (std::ssize(text) <= places || std::ranges::max(rest) != 0) {
      unsigned digit = 0;
      for (std::size_t i = width; i > 0; --i, digit %= 10) {
        digit = digit << 8 | rest[i - 1];
        rest[i - 1] = static_cast<std::uint8_t>(digit / 10);
      }
      text.insert(text.begin(), static_cast<char>('0' + digit));
    }
    if (places > 0) {
      text.insert(text.size() - static_cast<std::size_t>(places), ".");
    }
    return fmt::format("{}{}{}", negative ? "-" : "", text,
                       places == type_.scale ? "" : fmt::format("E{}", -std::int64_t{type_.scale}));
  }

  Span items(std::int64_t index) const {
    const std::int64_t length = array_.children[0]->length;
    const std::int64_t begin = type_.layout == Layout::fixed_list
                                   ? (array_.offset + index) * type_.width
                                   : integer(1, index);
    require(begin >= 0 && begin <= length);
    if (type_.layout == Layout::fixed_list || type_.layout == Layout::list_view) {
      const std::int64_t size =
          type_.layout == Layout::fixed_list ? type_.width : integer(2, index);
      require(size >= 0 && size <= length - begin);
      return {begin, begin + size};
    }
    const std::int64_t end = integer(1, index + 1);
    require(end >= begin && end <= length);
    return {begin, end};
  }

  /// These items as a tensor whose outer axes are `shape`, unless one is null or they are ragged.
  std::optional<Tensor> tensor(Span span, Dims shape) const {
    if (has_null(span)) {
      return std::nullopt;
    }
    if (type_.layout == Layout::number) {
      return copied_tensor(element(1, span.begin, item_size(type_.dtype)), shape, type_.dtype);
    }
    if (type_.layout == Layout::boolean) {
      Tensor flags = Tensor::empty(shape, DType::boolean);
      for (std::int64_t i = 0; i < span.size(); ++i) {
        flags.data<bool>()[i] = bit(1, span.begin + i);
      }
      return flags;
    }
    const Span first = span.size() == 0 ? Span{0, type_.width} : items(span.begin);
    for (std::int64_t i = span.begin; type_.layout == Layout::list && i < span.end; ++i) {
      if (items(i).size() != first.size()) {
        return std::nullopt;
      }
    }
    shape.push_back(first.size());
    return child(0).tensor(
        span.size() == 0 ? Span{0, 0} : Span{first.begin, items(span.end - 1).end},
        std::move(shape));
  }

  Value list(std::int64_t index) const {
    const Span span = items(index);
    const Column item = child(0);
    if (type_.is_tensor) {
      const bool shaped = !type_.shape.empty();
      if (std::optional<Tensor> whole =
              item.tensor(span, shaped ? type_.shape : Dims{span.size()})) {
        return shaped ? whole->permute(type_.axes) : std::move(*whole);
      }
    }
    // Nulls take no room in a file, but they do here.
    if (static_cast<std::uint64_t>(span.size()) > limits().member_bytes / sizeof(Value)) {
      throw Unreadable(
          fmt::format("a list of {} items is past the limit member_bytes", span.size()));
    }
    List values;
    values.reserve(static_cast<std::size_t>(span.size()));
    for (std::int64_t i = span.begin; i < span.end; ++i) {
      Value& value = values.emplace_back(item.value(i));
      if (type_.layout == Layout::map && !value.is_none()) {
        value = tuple_of(std::move(value.fields()[0].second), std::move(value.fields()[1].second));
      }
    }
    return values;
  }

  Value fields(std::int64_t index) const {
    Dict values;
    values.reserve(type_.children.size());
    for (std::size_t i = 0; i < type_.children.size(); ++i) {
      values.emplace_back(type_.children[i].name, child(i).value(array_.offset + index));
    }
    return values;
  }

  Value file(Value parts) const {
    const Value* name = parts.find("path");
    if (!parts["bytes"].is_none() || name == nullptr || name->kind() != Value::Kind::string) {
      return std::move(parts["bytes"]);
    }
    const std::string& path = name->as_string();
    if (!is_url(path) && !path.starts_with('/')) {
      const std::string_view table = without_query(table_path_);
      return lazy_bytes(File::at(std::string(table.substr(0, table.rfind('/') + 1)) + path));
    }
    if (reaches_in(table_path_, path)) {
      throw Unreadable("a remote table may not name the local file " + quote(path));
    }
    return lazy_bytes(File::at(path));
  }

  const ArrowType& type_;
  const ArrowArray& array_;
  const std::string& table_path_;
  std::uint64_t& room_;
};

}  // namespace

Value arrow_value(const ArrowType& type, const ArrowArray& array, std::int64_t index,
                  const std::string& table_path, std::uint64_t& room) {
  return Column(type, array, table_path, room).value(index);
}

std::optional<std::string_view> arrow_numbers(const ArrowType& type, const ArrowArray& array,
                                              std::int64_t index) {
  std::uint64_t no_room = 0;
  return Column(type, array, {}, no_room).numbers(index);
}

}  // namespace hr

#include "base/protobuf.h"

#include <bit>

#include "base/crc32c.h"

namespace hr {
namespace {

static_assert(std::endian::native == std::endian::little);

enum class Wire : std::uint8_t { varint = 0, fixed64 = 1, sized = 2, fixed32 = 5 };

void append_key(std::string& bytes, std::uint64_t field, Wire wire) {
  append_varint(bytes, field << 3 | static_cast<std::uint64_t>(wire));
}

template <class T>
std::string_view bytes_of(const T& number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

}  // namespace

void append_varint(std::string& bytes, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7) {
    bytes += static_cast<char>(number | 0x80);
  }
  bytes += static_cast<char>(number);
}

void append_field(std::string& bytes, std::uint64_t field, std::string_view content) {
  append_key(bytes, field, Wire::sized);
  append_varint(bytes, content.size());
  bytes += content;
}

Proto& Proto::integer(std::uint64_t field, std::int64_t number) {
  append_key(bytes_, field, Wire::varint);
  append_varint(bytes_, static_cast<std::uint64_t>(number));
  return *this;
}

Proto& Proto::float32(std::uint64_t field, float number) {
  append_key(bytes_, field, Wire::fixed32);
  bytes_ += bytes_of(number);
  return *this;
}

Proto& Proto::float64(std::uint64_t field, double number) {
  append_key(bytes_, field, Wire::fixed64);
  bytes_ += bytes_of(number);
  return *this;
}

Proto& Proto::packed(std::uint64_t field, std::span<const double> numbers) {
  return text(field, {reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()});
}

Proto& Proto::text(std::uint64_t field, std::string_view content) {
  append_field(bytes_, field, content);
  return *this;
}

std::string framed_record(std::string_view data) {
  std::string record(bytes_of<std::uint64_t>(data.size()));
  record += bytes_of(masked_crc32c(record));
  record += data;
  record += bytes_of(masked_crc32c(data));
  return record;
}

}  // namespace hr

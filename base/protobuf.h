/// Writes protocol buffers, and the frame that a TFRecord file puts around each.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace hr {

void append_varint(std::string& bytes, std::uint64_t number);

/// A field that has a length: text, bytes, a message, or packed numbers.
void append_field(std::string& bytes, std::uint64_t field, std::string_view content);

/// A message in the making. Each method adds the field of that number, even if it is zero.
class Proto {
 public:
  Proto& integer(std::uint64_t field, std::int64_t number);
  Proto& float32(std::uint64_t field, float number);
  Proto& float64(std::uint64_t field, double number);
  Proto& packed(std::uint64_t field, std::span<const double> numbers);
  Proto& text(std::uint64_t field, std::string_view content);
  Proto& message(std::uint64_t field, const Proto& inner) { return text(field, inner.bytes_); }

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

/// The length of `data` and its checksum, then `data` and its checksum.
std::string framed_record(std::string_view data);

}  // namespace hr

#include "datapipes/formats/archives/tar_header.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/recycling.h"

// The offsets are those of POSIX's description of pax, under "ustar Interchange Format".

namespace hr {
namespace {

// Sums of sizes and offsets below it cannot overflow.
constexpr std::uint64_t kLargestSize = std::uint64_t{1} << 60;

std::string_view text_at(std::string_view header, std::size_t at, std::size_t width) {
  const std::string_view field = header.substr(at, width);
  return field.substr(0, field.find('\0'));
}

std::optional<std::uint64_t> octal(std::string_view field) {
  std::size_t at = 0;
  while (at < field.size() && field[at] == ' ') {
    ++at;
  }
  std::uint64_t number = 0;
  for (; at < field.size() && field[at] >= '0' && field[at] <= '7'; ++at) {
    number = number * 8 + static_cast<std::uint64_t>(field[at] - '0');
  }
  const bool ends = at == field.size() || field[at] == ' ' || field[at] == '\0';
  return ends ? std::optional(number) : std::nullopt;
}

std::optional<std::uint64_t> decimal(std::string_view digits) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  return error == std::errc() && end == digits.end() && number < kLargestSize
             ? std::optional(number)
             : std::nullopt;
}

/// With the field that holds it counted as spaces.
std::uint64_t checksum_of(std::string_view header) {
  // Eight bytes at a time, into four sums of 16 bits, which 512 bytes cannot overflow.
  constexpr std::uint64_t kEven = 0x00FF'00FF'00FF'00FF;
  std::uint64_t sums = 0;
  for (std::size_t at = 0; at < kTarBlock; at += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, header.data() + at, 8);
    sums += (word & kEven) + (word >> 8 & kEven);
  }
  std::uint64_t sum =
      (sums & 0xFFFF) + (sums >> 16 & 0xFFFF) + (sums >> 32 & 0xFFFF) + (sums >> 48);
  for (const char byte : header.substr(148, 8)) {
    sum = sum + ' ' - static_cast<std::uint8_t>(byte);
  }
  return sum;
}

}  // namespace

bool is_tar_header(std::string_view block) {
  const std::optional<std::uint64_t> stated =
      block.size() < kTarBlock ? std::nullopt : octal(block.substr(148, 8));
  if (!stated) {
    return false;
  }
  const std::uint64_t sum = checksum_of(block);
  // Some old programs added the bytes as signed numbers.
  const auto is_high = [](char byte) { return (byte & 0x80) != 0; };
  return sum == *stated || sum == *stated + 256 * static_cast<std::uint64_t>(std::ranges::count_if(
                                                      block.substr(0, kTarBlock), is_high));
}

bool is_zeros(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](char byte) { return byte == 0; });
}

char tar_type(std::string_view header) {
  return header[156];
}

std::optional<std::uint64_t> tar_size(std::string_view header) {
  const std::string_view field = header.substr(124, 12);
  if (field[0] != '\x80') {
    return octal(field);
  }
  // GNU's big-endian form, for 8 GiB and more.
  std::uint64_t size = 0;
  for (const char byte : field.substr(1)) {
    if (size >= kLargestSize >> 8) {
      return std::nullopt;
    }
    size = size << 8 | static_cast<std::uint8_t>(byte);
  }
  return size;
}

std::string tar_name(std::string_view header) {
  using namespace std::string_view_literals;
  const std::string_view name = text_at(header, 0, 100);
  // GNU's magic ends in spaces, and it keeps other things where ustar has the prefix.
  if (header[345] == '\0' || header.substr(257, 6) != "ustar\0"sv) {
    return spare_string(name);
  }
  return spare_string({text_at(header, 345, 155), "/", name});
}

std::string_view tar_link_target(std::string_view header) {
  return text_at(header, 157, 100);
}

bool TarOverrides::add_pax(std::string_view records) {
  pax = true;
  std::string_view sparse_name;
  // Each record is "LENGTH KEY=VALUE\n", and its length counts all of that.
  while (!records.empty() && records.front() != '\0') {
    const std::size_t space = records.find(' ');
    const std::uint64_t length = decimal(records.substr(0, space)).value_or(0);
    if (space == std::string_view::npos || length < space + 2 || length > records.size() ||
        records[length - 1] != '\n') {
      return false;
    }
    const std::string_view record = records.substr(space + 1, length - space - 2);
    records.remove_prefix(length);
    const std::size_t equals = record.find('=');
    if (equals == std::string_view::npos) {
      return false;
    }
    const std::string_view key = record.substr(0, equals);
    const std::string_view value = record.substr(equals + 1);
    if (key == "path") {
      name = value;
    } else if (key == "linkpath") {
      target = value;
    } else if (key == "size") {
      size = decimal(value);
      if (!size) {
        return false;
      }
    } else if (key.starts_with("GNU.sparse.")) {
      sparse = true;
      sparse_name = key == "GNU.sparse.name" ? value : sparse_name;
    }
  }
  if (!sparse_name.empty()) {
    name = sparse_name;
  }
  return true;
}

}  // namespace hr

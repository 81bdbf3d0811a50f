/// Reads little-endian numbers and runs of bytes without passing the end.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "base/error.h"

namespace hr {

static_assert(std::endian::native == std::endian::little);

/// States only the cause. Whoever knows the file catches it, and throws a DataError that names it.
class Unreadable : public DataError {
 public:
  using DataError::DataError;
};

template <class T>
T load(const void* address) {
  T number;
  std::memcpy(&number, address, sizeof number);
  return number;
}

template <class T>
void append_number(std::string& bytes, T number) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

/// Throws Unreadable past the end.
class ByteCursor {
 public:
  explicit ByteCursor(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }
  bool done() const { return rest_.empty(); }

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) {
      throw Unreadable("a length in it passes its end");
    }
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <class T>
  T number() {
    return load<T>(take(sizeof(T)).data());
  }

 private:
  std::string_view rest_;
};

}  // namespace hr

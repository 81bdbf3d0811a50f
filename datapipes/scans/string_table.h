/// Immutable strings in one buffer, which can be stored and mapped as it is.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string_view>

#include "base/buffer.h"

namespace hr {

class StringTable {
 public:
  /// Adds one string, made of two parts.
  using Add = std::function<void(std::string_view, std::string_view)>;

  /// Is called twice, to measure and to fill, and must add the same both times.
  using Strings = std::function<void(const Add&)>;

  static StringTable of(const Strings& strings);

  /// The bytes of several tables, one after another.
  static Buffer joined(std::initializer_list<Strings> tables);

  /// Takes a table off the front of `bytes`. Throws Malformed if there is none.
  static StringTable take(Buffer& bytes);

  StringTable();

  std::size_t size() const { return size_; }
  std::string_view operator[](std::size_t index) const;

  /// The count, where each string ends, and the characters.
  std::string_view bytes() const { return bytes_.view(); }

 private:
  StringTable(Buffer bytes, std::size_t size) : bytes_(std::move(bytes)), size_(size) {}

  Buffer bytes_;
  std::size_t size_ = 0;
};

}  // namespace hr

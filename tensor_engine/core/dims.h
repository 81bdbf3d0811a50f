/// A shape or its strides: a list of integers that needs no allocation up to six of them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

namespace hr {

class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<std::int64_t> values) : Dims(std::span(values)) {}
  explicit Dims(std::span<const std::int64_t> values) {
    for (const std::int64_t value : values) {
      push_back(value);
    }
  }

  std::size_t size() const { return many_.empty() ? few_count_ : many_.size(); }
  bool empty() const { return size() == 0; }
  std::int64_t* begin() { return many_.empty() ? few_.data() : many_.data(); }
  std::int64_t* end() { return begin() + size(); }
  const std::int64_t* begin() const { return many_.empty() ? few_.data() : many_.data(); }
  const std::int64_t* end() const { return begin() + size(); }
  std::int64_t& operator[](std::size_t i) { return begin()[i]; }
  std::int64_t operator[](std::size_t i) const { return begin()[i]; }

  void push_back(std::int64_t value) {
    if (many_.empty() && few_count_ < few_.size()) {
      few_[few_count_++] = value;
    } else {
      spill(value);
    }
  }

  /// These with `value` in front, and these without the one at `index`.
  Dims prepended(std::int64_t value) const;
  Dims without(std::size_t index) const;

  friend bool operator==(const Dims& a, const Dims& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  void spill(std::int64_t value);

  std::array<std::int64_t, 6> few_{};
  std::size_t few_count_ = 0;
  std::vector<std::int64_t> many_;
};

/// "[3, 224, 224]".
std::string to_string(const Dims& dims);

/// The product of `shape`. Throws std::invalid_argument if a size is negative or it overflows.
std::int64_t element_count(const Dims& shape);

/// Row-major strides, in elements.
Dims contiguous_strides(const Dims& shape);

}  // namespace hr

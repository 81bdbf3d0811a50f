/// Millions of names in two allocations, which forked workers read without copying a page.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace hr {

class StringList {
 public:
  /// It gives copies, where `operator[]` gives views.
  struct Iterator {
    using value_type = std::string;
    using difference_type = std::ptrdiff_t;

    const StringList* list = nullptr;
    std::size_t index = 0;

    std::string operator*() const { return std::string((*list)[index]); }
    Iterator& operator++() {
      ++index;
      return *this;
    }
    Iterator operator++(int) { return {list, index++}; }
    bool operator==(const Iterator&) const = default;
  };

  void push_back(std::string_view text) {
    characters_ += text;
    ends_.push_back(characters_.size());
  }

  void reserve(std::size_t count, std::size_t characters) {
    ends_.reserve(count);
    characters_.reserve(characters);
  }

  std::size_t size() const { return ends_.size(); }
  bool empty() const { return ends_.empty(); }
  std::size_t characters() const { return characters_.size(); }

  /// Valid until the next `push_back`.
  std::string_view operator[](std::size_t index) const {
    const std::size_t start = index == 0 ? 0 : ends_[index - 1];
    return std::string_view(characters_).substr(start, ends_[index] - start);
  }

  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, size()}; }

 private:
  std::string characters_;
  std::vector<std::size_t> ends_;
};

}  // namespace hr

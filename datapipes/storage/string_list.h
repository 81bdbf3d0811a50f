/// Millions of names in two allocations, which forked workers read without copying a page.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace hr {

class StringList {
 public:
  void push_back(std::string_view text) {
    characters_ += text;
    ends_.push_back(characters_.size());
  }

  std::size_t size() const { return ends_.size(); }

  /// Valid until the next `push_back`.
  std::string_view operator[](std::size_t index) const {
    const std::size_t start = index == 0 ? 0 : ends_[index - 1];
    return std::string_view(characters_).substr(start, ends_[index] - start);
  }

 private:
  std::string characters_;
  std::vector<std::size_t> ends_;
};

}  // namespace hr

/// Lets a sequence, such as Python's named tuple, give its items names in fields' paths.
#pragma once

#include <string>
#include <vector>

namespace hr {

/// A second base for an Object that may lower to a sequence.
class NamedItems {
 public:
  virtual ~NamedItems() = default;

  /// One for each item, or none if the items have only their positions.
  virtual std::vector<std::string> item_names() const = 0;
};

}  // namespace hr

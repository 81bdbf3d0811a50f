/// Follows the links among an archive's members, without looking at any file system.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace hr {

/// The names of an archive, as unpacking it would leave them: of two equal ones, the later.
class Links {
 public:
  /// Linux's own limits, so no link that ever worked is past them.
  static constexpr int kMostHops = 40;
  static constexpr std::size_t kLongestPath = 4096;

  struct Node {
    enum class Kind : std::uint8_t { missing, folder, file, symbolic_link };

    Kind kind = Kind::missing;
    /// How the archive's reader finds a file again.
    std::uint64_t place = 0;
    /// What a symbolic link says.
    std::string target;
  };

  void add(std::string_view name, Node node);

  /// What has been added as `name`.
  Node at(std::string_view name) const;

  /// What `node` leads to if it stands at `name`: a file or a folder. It is `missing` after a loop
  /// or a step out of the archive.
  Node follow(std::string_view name, Node node) const;

 private:
  bool holds_members(const std::string& folder) const;

  std::map<std::string, Node> nodes_;
};

/// The message for a symbolic link of `archive`, a subject, that leads to no member.
std::string broken_link(const std::string& archive, std::string_view name, std::string_view target);

}  // namespace hr

#include "datapipes/formats/archives/links.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/cancellation.h"
#include "base/text.h"

namespace hr {
namespace {

using Kind = Links::Node::Kind;

std::string_view take_part(std::string_view& path) {
  const std::string_view part = path.substr(0, path.find('/'));
  path.remove_prefix(std::min(part.size() + 1, path.size()));
  return part;
}

/// "./a//b/" as "/a/b". The top of the archive is "".
std::string plain(std::string_view name) {
  std::string path;
  while (!name.empty()) {
    if (const std::string_view part = take_part(name); !part.empty() && part != ".") {
      path.append("/").append(part);
    }
  }
  return path;
}

}  // namespace

void Links::add(std::string_view name, Node node) {
  nodes_.insert_or_assign(plain(name), std::move(node));
}

Links::Node Links::at(std::string_view name) const {
  const auto found = nodes_.find(plain(name));
  return found == nodes_.end() ? Node() : found->second;
}

Links::Node Links::follow(std::string_view name, Node node) const {
  std::string path = plain(name);
  std::string route;
  std::string_view rest;
  for (int hops = 0; node.kind == Kind::symbolic_link || !rest.empty();) {
    check_cancelled();
    if (node.kind == Kind::symbolic_link) {
      if (++hops > kMostHops || node.target.empty() || node.target.starts_with('/') ||
          path.empty() || std::max(path.size(), node.target.size()) > kLongestPath) {
        return {};
      }
      route = node.target + "/" + std::string(rest);
      rest = route;
      path.erase(path.rfind('/'));
    } else if (node.kind != Kind::folder) {
      return {};
    }
    node = {Kind::folder};
    if (const std::string_view part = take_part(rest); part == "..") {
      if (path.empty()) {
        return {};
      }
      path.erase(path.rfind('/'));
    } else if (!part.empty() && part != ".") {
      path.append("/").append(part);
      // An archive need not list its folders.
      if (const auto found = nodes_.find(path); found != nodes_.end()) {
        node = found->second;
      } else if (!holds_members(path)) {
        return {};
      }
    }
  }
  return node;
}

bool Links::holds_members(const std::string& folder) const {
  const std::string prefix = folder + "/";
  const auto next = nodes_.lower_bound(prefix);
  return next != nodes_.end() && next->first.starts_with(prefix);
}

std::string broken_link(const std::string& archive, std::string_view name,
                        std::string_view target) {
  return fmt::format(
      "member {} of {} is a symbolic link to {}, which is not in the archive. Pack the files in "
      "place of their links, as `tar -h` and `zip` without -y do.",
      quote(name), archive, quote(target));
}

}  // namespace hr

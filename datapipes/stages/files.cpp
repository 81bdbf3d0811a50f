#include "datapipes/stages/files.h"

#include <fmt/core.h>

#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/stages/map.h"
#include "datapipes/storage/file.h"
#include "datapipes/storage/folder.h"
#include "datapipes/storage/string_list.h"

namespace hr {
namespace {

class Paths final : public MapPipe {
 public:
  Paths(const std::vector<std::string>& paths, std::string description)
      : description_(std::move(description)) {
    for (const std::string& path : paths) {
      paths_.push_back(path);
    }
  }

  std::string describe() const override { return description_; }
  std::uint64_t size() const override { return paths_.size(); }
  Value get(std::uint64_t index, const Place& place) const override {
    return name(index, place.epoch);
  }
  std::string name(std::uint64_t index, Key /*epoch*/) const override {
    return std::string(paths_[index]);
  }

 private:
  StringList paths_;
  std::string description_;
};

class Loading final : public Transform {
 public:
  Value apply(Value input, const Draws& /*draws*/) const override {
    const std::optional<std::string> path = path_in(input);
    if (!path) {
      throw TypeError("load_files() takes paths, not " + input.describe());
    }
    return tuple_of(*path, lazy_stream(File::at(*path)));
  }

  std::string describe() const override { return "load_files()"; }
  bool is_stage() const override { return true; }
};

}  // namespace

StagePtr paths_stage(const std::vector<std::string>& paths, std::string description) {
  return std::make_shared<Paths>(paths, std::move(description));
}

std::vector<std::string> list_roots(const std::vector<std::string>& roots,
                                    const std::vector<std::string>& masks, bool recursive,
                                    bool abspath) {
  std::vector<std::string> paths;
  for (const std::string& root : roots) {
    for (std::string& path :
         list_files(abspath ? absolute_path(root) : root, masks, {.recursive = recursive})) {
      paths.push_back(std::move(path));
    }
  }
  return paths;
}

std::string describe_strings(const std::vector<std::string>& strings) {
  constexpr std::size_t kShown = 3;
  std::string text;
  for (std::size_t i = 0; i < strings.size() && i <= kShown; ++i) {
    text += i == 0 ? "" : ", ";
    text += i < kShown ? quote(strings[i]) : "...";
  }
  return strings.size() == 1 ? text : "[" + text + "]";
}

std::string describe_listing(const std::vector<std::string>& roots,
                             const std::vector<std::string>& masks, bool recursive, bool abspath) {
  return fmt::format("ListDirFiles({}{}{}{})", describe_strings(roots),
                     masks.empty() ? "" : ", " + describe_strings(masks),
                     recursive ? ", recursive=True" : "", abspath ? ", abspath=True" : "");
}

StagePtr load_files_stage(StagePtr input) {
  return map_stage(std::move(input), std::make_shared<Loading>());
}

}  // namespace hr

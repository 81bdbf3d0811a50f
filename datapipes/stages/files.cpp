#include "datapipes/stages/files.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "datapipes/scans/identity.h"
#include "datapipes/stages/map.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/file.h"
#include "datapipes/storage/folder.h"
#include "datapipes/storage/path.h"
#include "datapipes/storage/string_list.h"

namespace hr {
namespace {

class Paths final : public MapPipe {
 public:
  Paths(const std::vector<std::string>& paths, std::string description)
      : description_(std::move(description)) {
    for (const std::string& path : paths) {
      paths_.push_back(path);
      remote_ = remote_ || is_url(path);
    }
  }

  std::string describe() const override { return description_; }
  std::string identity() const override { return identity_of_files(all()); }
  bool replayable() const override { return std::ranges::none_of(all(), is_pipe); }
  bool is_remote() const { return remote_; }

  std::uint64_t size() const override { return paths_.size(); }
  Value get(std::uint64_t index, const Place& /*place*/) const override {
    return std::string(paths_[index]);
  }
  std::string name(std::uint64_t index, Key /*epoch*/) const override {
    return public_name(paths_[index]);
  }

 private:
  std::vector<std::string> all() const {
    std::vector<std::string> paths;
    paths.reserve(size());
    for (std::size_t i = 0; i < size(); ++i) {
      paths.emplace_back(paths_[i]);
    }
    return paths;
  }

  StringList paths_;
  std::string description_;
  bool remote_ = false;
};

/// Whether each sample of `stage` is a listed URL, or a path beside one, at the cost of an index.
bool lists_urls(const Stage& stage) {
  if (const auto* paths = dynamic_cast<const Paths*>(&stage)) {
    return paths->is_remote();
  }
  return as_map(stage) != nullptr && transform_in(stage) == nullptr && !stage.inputs().empty() &&
         std::ranges::all_of(stage.inputs(), [](const StagePtr& in) { return lists_urls(*in); });
}

Value loaded(const Value& input) {
  const std::optional<std::string> path = path_in(input);
  if (!path) {
    throw TypeError("load_files() takes paths, not " + input.describe());
  }
  return tuple_of(public_name(*path), lazy_stream(File::at(*path)));
}

class LoadAhead final : public MapPipe {
 public:
  explicit LoadAhead(StagePtr input)
      : MapPipe({std::move(input)}), paths_(*as_map(*inputs().front())) {}

  std::string describe() const override { return "load_files()"; }
  bool one_to_one() const override { return true; }
  std::uint64_t size() const override { return paths_.size(); }
  Value get(std::uint64_t index, const Place& place) const override {
    return loaded(paths_.get(index, place));
  }
  void expect(std::uint64_t index, Key epoch) const override {
    const Value path = paths_.get(index, {epoch});
    if (path.kind() == Value::Kind::string && is_url(path.as_string())) {
      prefetch({.name = public_name(path.as_string()), .path = path.as_string()});
    }
  }
  std::string name(std::uint64_t index, Key epoch) const override {
    return paths_.name(index, epoch);
  }

 private:
  const MapPipe& paths_;
};

class Loading final : public Transform {
 public:
  Value apply(Value input, const Draws& /*draws*/) const override { return loaded(input); }

  std::string describe() const override { return "load_files()"; }
  bool is_stage() const override { return true; }
};

}  // namespace

StagePtr paths_stage(const std::vector<std::string>& paths, std::string description) {
  return std::make_shared<Paths>(paths, std::move(description));
}

std::vector<std::string> expand_paths(const std::vector<std::string>& patterns) {
  const auto is_pattern = [](const std::string& path, const char* signs) {
    return path.find_first_of(signs) != std::string::npos && (is_url(path) || !path_exists(path));
  };
  std::vector<std::string> paths;
  for (const std::string& pattern : patterns) {
    refuse_command(pattern);
    for (std::string& path :
         is_pattern(pattern, "{") ? expand_braces(pattern) : std::vector{pattern}) {
      check_cancelled();
      if (is_http(path) || !is_pattern(path, "*?[")) {
        paths.push_back(std::move(path));
        continue;
      }
      const std::vector<std::string> matches = glob_paths(path);
      if (matches.empty()) {
        throw FileError(ENOENT, public_name(path));
      }
      paths.insert(paths.end(), matches.begin(), matches.end());
    }
  }
  return paths;
}

std::vector<std::string> list_roots(const std::vector<std::string>& roots,
                                    const std::vector<std::string>& masks, bool recursive,
                                    bool abspath) {
  std::vector<std::string> paths;
  for (const std::string& pattern : roots) {
    for (const std::string& root : expand_paths({pattern})) {
      // Asking a server about each of a range's shards would take a request apiece.
      const bool is_shard = is_url(root) && root != pattern && masks.empty() &&
                            !extension_of(without_query(root)).empty();
      if (is_shard || is_pipe(root)) {
        paths.push_back(root);
        continue;
      }
      for (std::string& path :
           list_files(abspath ? absolute_path(root) : root, masks, {.recursive = recursive})) {
        paths.push_back(std::move(path));
      }
    }
  }
  return paths;
}

std::string describe_strings(const std::vector<std::string>& strings) {
  constexpr std::size_t kShown = 3;
  std::string text;
  for (std::size_t i = 0; i < strings.size() && i <= kShown; ++i) {
    text += i == 0 ? "" : ", ";
    text += i < kShown ? quote(public_name(strings[i])) : "...";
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
  if (lists_urls(*input)) {
    return std::make_shared<LoadAhead>(std::move(input));
  }
  return map_stage(std::move(input), std::make_shared<Loading>());
}

}  // namespace hr

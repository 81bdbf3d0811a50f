#include "datapipes/formats/webdataset/webdataset.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/formats/archives/archive.h"
#include "datapipes/storage/path.h"
#include "datapipes/storage/string_list.h"

namespace hr {
namespace {

/// What stands before the first dot of the base name, or "" if the name has no key.
std::string_view key_of(std::string_view name) {
  const std::size_t base = name.rfind('/') + 1;
  const std::size_t dot = name.find('.', base);
  if (dot == std::string_view::npos || dot == 0) {
    return {};
  }
  // A hidden file takes its folder as its key, unless that has a dot too.
  if (dot == base && base_name(name.substr(0, base - 1)).find('.') != std::string_view::npos) {
    return {};
  }
  return name.substr(0, dot);
}

class Shards final : public MapPipe {
 public:
  explicit Shards(std::string description) : description_(std::move(description)) {}

  /// False if the shard is compressed.
  bool add(const std::string& path) {
    const std::unique_ptr<Archive> archive = open_archive(File::at(path), ArchiveKind::tar);
    paths_.push_back(path);
    shard_starts_.push_back(names_.size());
    std::optional<File> previous;
    while (std::optional<File> file = archive->next()) {
      if (!archive->in_place()) {
        return false;
      }
      if (!is_field(*file)) {
        continue;
      }
      if (!previous || !same_sample(*previous, *file)) {
        sample_starts_.push_back(names_.size());
      }
      if (file->path.empty()) {
        sparse_[names_.size()] = *file;
      }
      names_.push_back(file->name);
      ranges_.emplace_back(file->offset, file->size.value_or(0));
      previous = std::move(file);
    }
    return true;
  }

  std::string describe() const override { return description_; }
  std::uint64_t size() const override { return sample_starts_.size(); }

  Value get(std::uint64_t index, const Place& /*place*/) const override {
    const std::size_t end = index + 1 < size() ? sample_starts_[index + 1] : names_.size();
    std::vector<File> fields;
    for (std::size_t i = sample_starts_[index]; i < end; ++i) {
      fields.push_back(member(i));
    }
    return sample_of(std::move(fields));
  }

  std::string name(std::uint64_t index, Key /*epoch*/) const override {
    return sample_name(member(sample_starts_[index]));
  }

 private:
  File member(std::size_t number) const {
    if (const auto found = sparse_.find(number); found != sparse_.end()) {
      return found->second;
    }
    const auto after = std::ranges::upper_bound(shard_starts_, number);
    const std::string& path = paths_[static_cast<std::size_t>(after - shard_starts_.begin()) - 1];
    const auto [offset, size] = ranges_[number];
    return {path, std::string(names_[number]), false, path, offset, size};
  }

  std::string description_;
  std::vector<std::string> paths_;
  // Members are numbered through all the shards.
  std::vector<std::size_t> shard_starts_;
  std::vector<std::size_t> sample_starts_;
  StringList names_;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges_;
  std::map<std::size_t, File> sparse_;
};

}  // namespace

bool is_field(const File& file) {
  const std::string_view top = std::string_view(file.name).substr(0, file.name.find('/'));
  const bool metadata =
      !file.archive.empty() && top.size() >= 4 && top.starts_with("__") && top.ends_with("__");
  return !metadata && !key_of(file.name).empty();
}

bool same_sample(const File& first, const File& next) {
  return !next.first && key_of(first.name) == key_of(next.name) && first.archive == next.archive;
}

std::string sample_name(const File& field) {
  return join_path(field.archive, key_of(field.name));
}

Value sample_of(std::vector<File> fields) {
  const std::string key(key_of(fields.front().name));
  const std::string url = fields.front().archive;
  Dict sample;
  sample.reserve(fields.size() + 2);
  sample.emplace_back("__key__", key);
  sample.emplace_back("__url__", url);
  for (File& file : fields) {
    std::string field = lower_case(std::string_view(file.name).substr(key.size() + 1));
    sample.emplace_back(std::move(field), lazy_bytes(std::move(file)));
  }
  std::vector<std::string_view> names;
  names.reserve(sample.size());
  for (const auto& [name, value] : sample) {
    names.emplace_back(name);
  }
  std::ranges::sort(names);
  if (const auto twice = std::ranges::adjacent_find(names); twice != names.end()) {
    throw DataError(fmt::format("sample {}{} has the field {} twice.", quote(key),
                                url.empty() ? "" : " of " + quote(url), quote(*twice)));
  }
  return sample;
}

StagePtr index_shards(const std::vector<std::string>& paths, std::string description) {
  auto shards = std::make_shared<Shards>(std::move(description));
  for (const std::string& path : paths) {
    if (!shards->add(path)) {
      return nullptr;
    }
  }
  return shards;
}

}  // namespace hr

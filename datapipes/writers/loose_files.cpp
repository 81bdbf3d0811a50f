#include "datapipes/writers/loose_files.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <charconv>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/path.h"
#include "datapipes/writers/small_files.h"

namespace hr {
namespace {

class FolderContainer final : public Container {
 public:
  FolderContainer(const std::string& folder, const std::string& list)
      : folder_(folder), list_name_(list), list_(join_path(folder, list)) {}

  void add(const Record& record) override {
    for (const auto& [field, value] : record.fields) {
      add_file(record.key + "." + field, value.as_bytes().view());
    }
  }

  Manifest::Shard finish(std::string_view renamed) override {
    if (!renamed.empty()) {
      add_file(list_name_ + ".renamed", renamed);
    }
    sync_all(folder_);
    return list_.commit();
  }

 private:
  void add_file(const std::string& name, std::string_view content) {
    const std::string path = join_path(folder_, name);
    if (is_url(folder_)) {
      write_file(path, content);
    } else {
      make_folder_of(name);
      write_unsynced(path, content);
    }
    std::string line =
        fmt::format("{:016x} {} ", XXH3_64bits(content.data(), content.size()), content.size());
    for (const char c : name) {
      line += c == '%' ? "%25" : c == '\n' ? "%0A" : std::string(1, c);
    }
    list_.write(line + '\n');
  }

  void make_folder_of(const std::string& name) {
    const std::string parent = name.substr(0, name.rfind('/') + 1);
    if (parent != made_) {
      check_no_link(folder_, name);
      make_folders(join_path(folder_, parent));
      made_ = parent;
    }
  }

  std::string folder_;
  std::string list_name_;
  ShardFile list_;
  std::string made_;
};

/// Takes a number and the space after it off `line`.
bool take_number(std::string_view& line, int base, std::uint64_t& number) {
  const auto [end, error] = std::from_chars(line.begin(), line.end(), number, base);
  if (error != std::errc() || end == line.end() || *end != ' ') {
    return false;
  }
  line = {end + 1, line.end()};
  return true;
}

}  // namespace

std::unique_ptr<Container> folder_container(const std::string& folder, const std::string& list) {
  return std::make_unique<FolderContainer>(folder, list);
}

std::vector<ListedFile> read_file_list(const std::string& path) {
  const Buffer content = File::at(path).read();
  std::vector<ListedFile> files;
  for (std::string_view rest = content.view(); !rest.empty();) {
    const std::size_t end = rest.find('\n');
    std::string_view line = rest.substr(0, end);
    ListedFile& file = files.emplace_back();
    const bool whole = end != std::string_view::npos && take_number(line, 16, file.checksum) &&
                       take_number(line, 10, file.size);
    while (whole && !line.empty()) {
      const bool newline = line.starts_with("%0A");
      file.name += newline ? '\n' : line.front();
      line.remove_prefix(newline || line.starts_with("%25") ? 3 : 1);
    }
    if (!whole || !stays_inside(file.name)) {
      throw DataError(fmt::format("{} is damaged at line {}.", quote(path), files.size()));
    }
    rest.remove_prefix(end + 1);
  }
  return files;
}

}  // namespace hr

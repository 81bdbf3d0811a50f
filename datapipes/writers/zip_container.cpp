/// Zips of stored members. They are written here because libarchive's depend on the locale and the
/// time zone, and the same input must give the same bytes.
#include <fmt/core.h>
#include <libdeflate.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/writers/container.h"
#include "datapipes/writers/small_files.h"

namespace hr {
namespace {

constexpr std::uint64_t kMost32 = 0xFFFFFFFF;
constexpr std::uint64_t kMost16 = 0xFFFF;
constexpr std::uint64_t kZip64Version = 45;
constexpr std::uint64_t kMadeOnUnix = 0x300 + kZip64Version;

/// Numbers, each with its width in bytes.
std::string packed(std::initializer_list<std::pair<std::uint64_t, int>> numbers) {
  std::string bytes;
  for (const auto& [number, width] : numbers) {
    append_little_endian(bytes, number, width);
  }
  return bytes;
}

class ZipContainer final : public Container {
 public:
  explicit ZipContainer(const std::string& path) : file_(path) {}

  void add(const Record& record) override {
    for (const auto& [field, value] : record.fields) {
      add_member(record.key + "." + field, value.as_bytes().view());
    }
  }

  Manifest::Shard finish(std::string_view renamed) override {
    if (!renamed.empty()) {
      add_member(std::string(kRenamedMember), renamed);
    }
    const std::uint64_t start = file_.size();
    const std::uint64_t size = directory_.size();
    file_.write(directory_);
    if (count_ >= kMost16 || start >= kMost32 || size >= kMost32) {
      file_.write(packed({{0x06064B50, 4}, {44, 8}, {kMadeOnUnix, 2}, {kZip64Version, 2}, {0, 8}}));
      file_.write(packed({{count_, 8}, {count_, 8}, {size, 8}, {start, 8}}));
      file_.write(packed({{0x07064B50, 4}, {0, 4}, {start + size, 8}, {1, 4}}));
    }
    const std::uint64_t count = std::min(count_, kMost16);
    file_.write(packed({{0x06054B50, 4}, {0, 4}, {count, 2}, {count, 2}}));
    file_.write(packed({{std::min(size, kMost32), 4}, {std::min(start, kMost32), 4}, {0, 2}}));
    return file_.commit_with_index();
  }

 private:
  void add_member(const std::string& name, std::string_view content) {
    if (name.size() > kMost16) {
      throw DataError(
          fmt::format("the name that starts {} is too long for a zip.", quote(name.substr(0, 60))));
    }
    const std::uint64_t offset = file_.size();
    const std::uint64_t size = content.size();
    const bool wide = size >= kMost32 || offset >= kMost32;
    const std::uint64_t short_size = wide ? kMost32 : size;
    constexpr std::uint64_t kUtf8 = 0x800;
    constexpr std::uint64_t kNewYear1980 = 0x210000;
    const std::string common =
        packed({{wide ? kZip64Version : 10, 2}, {is_utf8(name) ? kUtf8 : 0, 2}, {0, 2}}) +
        packed({{kNewYear1980, 4}, {libdeflate_crc32(0, content.data(), size), 4}}) +
        packed({{short_size, 4}, {short_size, 4}, {name.size(), 2}});
    const std::string sizes = packed({{size, 8}, {size, 8}});

    const std::string local = wide ? packed({{1, 2}, {16, 2}}) + sizes : "";
    file_.write(packed({{0x04034B50, 4}}) + common + packed({{local.size(), 2}}) + name + local);
    file_.write(content);

    const std::string central =
        wide ? packed({{1, 2}, {24, 2}}) + sizes + packed({{offset, 8}}) : "";
    constexpr std::uint64_t kRegularFile = 0100644;
    directory_ += packed({{0x02014B50, 4}, {kMadeOnUnix, 2}}) + common;
    directory_ += packed({{central.size(), 2}, {0, 6}, {kRegularFile << 16, 4}});
    directory_ += packed({{wide ? kMost32 : offset, 4}}) + name + central;
    ++count_;
  }

  ShardFile file_;
  std::string directory_;
  std::uint64_t count_ = 0;
};

}  // namespace

std::unique_ptr<Container> zip_container(const std::string& path) {
  return std::make_unique<ZipContainer>(path);
}

}  // namespace hr

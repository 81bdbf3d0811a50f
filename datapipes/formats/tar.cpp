#include "datapipes/formats/tar.h"

#include <fmt/core.h>

#include <string>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/formats/entries.h"

namespace hr {
namespace {

using Entry = Entries::Entry;

class Tar final : public Archive {
 public:
  Tar(FileReader reader, Entries::Formats formats)
      : reader_(std::move(reader)), formats_(formats), entries_(reader_, formats) {}

  bool in_place() const override { return entries_.in_place(); }

 private:
  std::optional<File> next_file() override {
    while (const std::optional<Entry> entry = entries_.next()) {
      ++seen_;
      if (entry->kind == Entry::Kind::hard_link && targets_.empty()) {
        find_targets();
      }
      if (entry->kind != Entry::Kind::other) {
        return content_of(entries_, *entry);
      }
    }
    return std::nullopt;
  }

  File content_of(Entries& entries, const Entry& entry) {
    File file = entry.kind == Entry::Kind::file ? entries.take() : linked(entry);
    if (const auto target = targets_.find(entry.name); target != targets_.end()) {
      target->second = file;
    }
    return file;
  }

  File linked(const Entry& link) {
    std::optional<File> file = targets_[link.target];
    if (!file) {
      throw DataError(
          fmt::format("member {} of {} is a hard link to {}, which is not a file before it.",
                      quote(link.name), reader_.file().subject(), quote(link.target)));
    }
    file->name = link.name;
    return std::move(*file);
  }

  /// Few tars have links, so nothing is remembered until one shows up. Then one pass learns which
  /// members are linked to, and another fetches those that have gone by.
  void find_targets() {
    Entries ahead(reader_, formats_);
    while (const std::optional<Entry> entry = ahead.next()) {
      if (entry->kind == Entry::Kind::hard_link) {
        targets_.try_emplace(entry->target);
      }
    }
    Entries behind(reader_, formats_);
    for (std::uint64_t i = 1; i < seen_; ++i) {
      const std::optional<Entry> entry = behind.next();
      if (entry && entry->kind == Entry::Kind::file && targets_.contains(entry->name)) {
        content_of(behind, *entry);
      }
    }
  }

  FileReader reader_;
  Entries::Formats formats_;
  Entries entries_;
  std::uint64_t seen_ = 0;
  std::unordered_map<std::string, std::optional<File>> targets_;
};

}  // namespace

std::unique_ptr<Archive> open_tar(FileReader reader, bool or_7z) {
  return std::make_unique<Tar>(std::move(reader),
                               or_7z ? Entries::Formats::tar_or_7z : Entries::Formats::tar);
}

}  // namespace hr

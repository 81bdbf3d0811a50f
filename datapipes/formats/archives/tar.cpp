#include "datapipes/formats/archives/tar.h"

#include <fmt/core.h>

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/formats/archives/entries.h"
#include "datapipes/formats/archives/links.h"
#include "datapipes/storage/path.h"

namespace hr {
namespace {

using Entry = Entries::Entry;
using Node = Links::Node;

class Tar final : public Archive {
 public:
  Tar(FileReader reader, Entries::Formats formats)
      : reader_(std::move(reader)), formats_(formats), entries_(reader_, formats) {}

  bool in_place() const override { return entries_.in_place(); }

 private:
  std::optional<File> next_file() override {
    while (const std::optional<Entry> entry = entries_.next()) {
      const std::uint64_t number = seen_++;
      if (entry->kind == Entry::Kind::file) {
        return entries_.take();
      }
      if (is_link(*entry)) {
        if (std::optional<File> file = linked(*entry, number)) {
          return file;
        }
      }
    }
    return std::nullopt;
  }

  static bool is_link(const Entry& entry) {
    return (entry.kind == Entry::Kind::hard_link || entry.kind == Entry::Kind::symbolic_link) &&
           !is_litter(entry.name);
  }

  /// Nothing for a link to a folder.
  std::optional<File> linked(const Entry& link, std::uint64_t number) {
    if (ends_.empty()) {
      find_ends();
      fetch_contents();
    }
    const Node& end = ends_[number];
    if (end.kind == Node::Kind::folder) {
      return std::nullopt;
    }
    if (end.kind == Node::Kind::file) {
      File file = contents_.at(end.place);
      file.name = link.name;
      return file;
    }
    if (link.kind == Entry::Kind::symbolic_link) {
      throw_broken_link(reader_.file().subject(), link.name, link.target);
    }
    throw DataError(
        fmt::format("member {} of {} is a hard link to {}, which is not a file before it.",
                    quote(link.name), reader_.file().subject(), quote(link.target)));
  }

  /// Few tars have links, so nothing is remembered until one shows up. Then one pass learns where
  /// each leads, and another fetches those members.
  void find_ends() {
    Links links;
    std::vector<std::pair<std::uint64_t, std::string>> names;
    Entries entries(reader_, formats_);
    for (std::uint64_t number = 0; const std::optional<Entry> entry = entries.next(); ++number) {
      Node node;
      if (entry->kind == Entry::Kind::file) {
        node = {Node::Kind::file, number};
      } else if (entry->kind == Entry::Kind::folder) {
        node = {Node::Kind::folder};
      } else if (entry->kind == Entry::Kind::symbolic_link) {
        node = {Node::Kind::symbolic_link, 0, entry->target};
      } else if (entry->kind == Entry::Kind::hard_link) {
        node = links.at(entry->target);
      }
      if (is_link(*entry)) {
        ends_[number] = node;
        names.emplace_back(number, entry->name);
      }
      links.add(entry->name, std::move(node));
    }
    for (const auto& [number, name] : names) {
      ends_[number] = links.follow(name, ends_[number]);
    }
  }

  void fetch_contents() {
    for (const auto& [number, end] : ends_) {
      if (end.kind == Node::Kind::file) {
        contents_.try_emplace(end.place);
      }
    }
    Entries entries(reader_, formats_);
    std::uint64_t passed = 0;
    for (auto& [number, content] : contents_) {
      for (; passed <= number; ++passed) {
        if (!entries.next()) {
          throw DataError(reader_.file().subject() + " changed while it was being read.");
        }
      }
      content = entries.take();
    }
  }

  FileReader reader_;
  Entries::Formats formats_;
  Entries entries_;
  std::uint64_t seen_ = 0;
  // Both by the number of an entry: where each link leads, and the files that they lead to.
  std::map<std::uint64_t, Node> ends_;
  std::map<std::uint64_t, File> contents_;
};

}  // namespace

std::unique_ptr<Archive> open_tar(FileReader reader, bool or_7z) {
  return std::make_unique<Tar>(std::move(reader),
                               or_7z ? Entries::Formats::tar_or_7z : Entries::Formats::tar);
}

}  // namespace hr

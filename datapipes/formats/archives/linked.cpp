#include "datapipes/formats/archives/linked.h"

#include <fmt/core.h>

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "datapipes/formats/archives/links.h"
#include "datapipes/storage/path.h"

namespace hr {
namespace {

using Entry = Entries::Entry;
using Node = Links::Node;

bool is_link(const Entry& entry) {
  return (entry.kind == Entry::Kind::hard_link || entry.kind == Entry::Kind::symbolic_link) &&
         !is_litter(entry.name);
}

/// Ends at damage, which the main pass reports when it gets there.
std::optional<Entry> next_sound(Entries& entries) {
  check_cancelled();
  try {
    return entries.next();
  } catch (const NetworkError&) {
    throw;
  } catch (const DataError&) {
    return std::nullopt;
  }
}

class Linked final : public Members {
 public:
  Linked(File archive, std::unique_ptr<Entries> entries, Revisit revisit)
      : archive_(std::move(archive)), entries_(std::move(entries)), revisit_(std::move(revisit)) {}

  std::uint64_t place() const override { return entries_->place(); }
  bool in_place() const override { return entries_->in_place(); }

  std::optional<File> next() override {
    while (true) {
      const std::uint64_t place = entries_->place();
      std::optional<Entry> entry = entries_->next();
      if (!entry) {
        return std::nullopt;
      }
      if (entry->kind == Entry::Kind::file) {
        return entries_->take(std::move(entry->name));
      }
      if (std::optional<File> file = is_link(*entry) ? linked(*entry, place) : std::nullopt) {
        return file;
      }
      check_cancelled();
    }
  }

 private:
  /// Nothing for a link to a folder.
  std::optional<File> linked(const Entry& link, std::uint64_t place) {
    const auto refuse = [&](const char* cause) {
      return faulty_member(
          archive_.full_name(), link.name,
          fmt::format("member {} of {} is a {} link to {}, {}.", quote(link.name),
                      archive_.subject(), link.kind == Entry::Kind::hard_link ? "hard" : "symbolic",
                      quote(link.target), cause));
    };
    if (!revisit_.open) {
      return refuse(
          "which cannot be followed in a pipe. Read the archive from a file, or pack it with "
          "`tar -h --hard-dereference`");
    }
    if (ends_.empty()) {
      find_ends();
      fetch_contents();
    }
    const Node& end = ends_[place];
    if (end.kind == Node::Kind::folder) {
      return std::nullopt;
    }
    if (end.kind == Node::Kind::file) {
      File file = revisit_.seeks ? content_at(*revisit_.open(end.place), end.place)
                                 : contents_.at(end.place);
      file.name = link.name;
      return file;
    }
    if (link.kind == Entry::Kind::symbolic_link) {
      return faulty_member(archive_.full_name(), link.name,
                           broken_link(archive_.subject(), link.name, link.target));
    }
    return refuse("which is not a file before it");
  }

  /// Few tars have links, so nothing is remembered until one shows up. Then one pass learns where
  /// each leads, and, unless the archive seeks, another fetches those members.
  void find_ends() {
    Links links;
    std::vector<std::pair<std::uint64_t, std::string>> names;
    const std::unique_ptr<Entries> entries = revisit_.open(0);
    for (std::uint64_t place = 0; const std::optional<Entry> entry = next_sound(*entries);
         place = entries->place()) {
      Node node;
      if (entry->kind == Entry::Kind::file) {
        node = {Node::Kind::file, place};
      } else if (entry->kind == Entry::Kind::folder) {
        node = {Node::Kind::folder};
      } else if (entry->kind == Entry::Kind::symbolic_link) {
        node = {Node::Kind::symbolic_link, 0, entry->target};
      } else if (entry->kind == Entry::Kind::hard_link) {
        node = links.at(entry->target);
      }
      if (is_link(*entry)) {
        ends_[place] = node;
        names.emplace_back(place, entry->name);
      }
      links.add(entry->name, std::move(node));
    }
    for (const auto& [place, name] : names) {
      ends_[place] = links.follow(name, ends_[place]);
    }
  }

  void fetch_contents() {
    if (revisit_.seeks) {
      return;
    }
    for (const auto& [place, end] : ends_) {
      if (end.kind == Node::Kind::file) {
        contents_.try_emplace(end.place);
      }
    }
    const std::unique_ptr<Entries> entries = revisit_.open(0);
    std::uint64_t held = 0;
    for (auto& [place, content] : contents_) {
      content = content_at(*entries, place);
      held += content.carried.size();
      if (held > limits().member_bytes) {
        throw DataError(fmt::format(
            "{} has links to more than the limit of {} bytes, which must be held in memory since "
            "it cannot seek. Decompress it, or raise the limit with set_limits(member_bytes=...).",
            archive_.subject(), with_commas(limits().member_bytes)));
      }
    }
  }

  File content_at(Entries& entries, std::uint64_t place) const {
    while (entries.place() < place && entries.next()) {
      check_cancelled();
    }
    std::optional<Entry> entry = entries.place() == place ? entries.next() : std::nullopt;
    if (!entry || entry->kind != Entry::Kind::file) {
      throw DataError(archive_.subject() + " changed while it was being read.");
    }
    return entries.take(std::move(entry->name));
  }

  File archive_;
  std::unique_ptr<Entries> entries_;
  Revisit revisit_;
  // Both by the place of an entry: where each link leads, and the files that they lead to.
  std::map<std::uint64_t, Node> ends_;
  std::map<std::uint64_t, File> contents_;
};

}  // namespace

std::unique_ptr<Members> follow_links(File archive, std::unique_ptr<Entries> entries,
                                      Revisit revisit) {
  return std::make_unique<Linked>(std::move(archive), std::move(entries), std::move(revisit));
}

}  // namespace hr

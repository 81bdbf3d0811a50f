#include "datapipes/formats/archives/zip.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"
#include "datapipes/formats/archives/entries.h"
#include "datapipes/formats/archives/links.h"
#include "datapipes/storage/path.h"
#include "datapipes/streams/inflate.h"
#include "datapipes/streams/zip_member.h"

// The records and their offsets are those of PKWARE's APPNOTE.TXT, section 4.3.

namespace hr {
namespace {

constexpr std::string_view kLocalHeader = "PK\3\4";
constexpr std::string_view kCentralHeader = "PK\1\2";
constexpr std::string_view kEnd = "PK\5\6";
constexpr std::string_view kEnd64 = "PK\6\6";
constexpr std::string_view kLocator64 = "PK\6\7";
constexpr std::size_t kLocalSize = 30;
constexpr std::size_t kCentralSize = 46;
constexpr std::size_t kEndSize = 22;
constexpr std::size_t kEnd64Size = 56;
constexpr std::size_t kLocator64Size = 20;
constexpr std::uint64_t kSeeZip64 = 0xFFFF'FFFF;

enum Method : std::uint8_t {
  kStored = 0,
  kDeflate = 8,
  kDeflate64 = 9,
  kBzip2 = 12,
  kLzma = 14,
  kZstd = 93,
  kXz = 95,
};

/// A little-endian number. Bytes past the end count as 0.
std::uint64_t number(std::string_view bytes, std::size_t at, std::size_t width) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < width && at + i < bytes.size(); ++i) {
    value |= std::uint64_t{static_cast<std::uint8_t>(bytes[at + i])} << (8 * i);
  }
  return value;
}

using Node = Links::Node;

struct Record {
  /// As the local header has it too.
  std::string_view raw_name;
  std::string name;
  Node::Kind kind = Node::Kind::file;
  bool encrypted = false;
  std::uint64_t method = 0;
  std::uint64_t crc = 0;
  std::uint64_t packed_size = 0;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;
};

void read_extras(std::string_view extras, Record& record) {
  constexpr std::uint64_t kZip64 = 0x0001;
  constexpr std::uint64_t kUnicodePath = 0x7075;
  while (extras.size() >= 4) {
    const std::uint64_t id = number(extras, 0, 2);
    const std::string_view body = extras.substr(4, number(extras, 2, 2));
    extras.remove_prefix(4 + body.size());
    if (id == kZip64) {
      std::size_t at = 0;
      for (std::uint64_t* field : {&record.size, &record.packed_size, &record.offset}) {
        if (*field == kSeeZip64) {
          *field = number(body, std::exchange(at, at + 8), 8);
        }
      }
    } else if (id == kUnicodePath && body.size() > 5 &&
               number(body, 1, 4) == crc32_of(Buffer::copy_of(record.raw_name).span())) {
      record.name = body.substr(5);
    }
  }
}

class Zip final : public Archive {
 public:
  explicit Zip(FileReader reader) : reader_(std::move(reader)) { read_directory(); }

  bool in_place() const override { return true; }

 private:
  std::optional<File> next_file() override {
    while (at_ < directory_.size()) {
      ++seen_;
      const Record record = next_record(at_);
      if (record.kind == Node::Kind::file) {
        return member(record);
      }
      if (record.kind == Node::Kind::symbolic_link && !is_litter(record.name)) {
        if (std::optional<File> file = linked(record)) {
          return file;
        }
      }
    }
    // Writers without zip64 let the count wrap around.
    if ((seen_ & 0xFFFF) != (count_ & 0xFFFF)) {
      damaged(fmt::format("its directory lists {} members, not {}", seen_, count_), start_);
    }
    return std::nullopt;
  }

  /// Nothing for a link to a folder.
  std::optional<File> linked(const Record& link) {
    // Few zips have links, so names are not remembered until one shows up.
    if (!links_) {
      links_.emplace();
      for (std::size_t at = 0; at < directory_.size();) {
        check_cancelled();
        const std::size_t place = at;
        const Record record = next_record(at);
        links_->add(record.name, node_of(record, place));
      }
    }
    const Node start = node_of(link, 0);
    const Node end = links_->follow(link.name, start);
    if (end.kind == Node::Kind::folder) {
      return std::nullopt;
    }
    if (end.kind != Node::Kind::file) {
      throw_broken_link(reader_.file().subject(), link.name, start.target);
    }
    std::size_t at = end.place;
    File file = member(next_record(at));
    file.name = link.name;
    return file;
  }

  Node node_of(const Record& record, std::size_t place) const {
    const bool readable = record.kind == Node::Kind::symbolic_link &&
                          record.size <= Links::kLongestPath && !is_litter(record.name);
    return {record.kind, place, readable ? std::string(member(record).read().view()) : ""};
  }

  void read_directory() {
    const std::uint64_t tail_start = reader_.size() - std::min(reader_.size(), kEndSize + 0xFFFF);
    const Buffer tail = reader_.read_at(tail_start, reader_.size());
    const std::size_t found = tail.size() < kEndSize
                                  ? std::string_view::npos
                                  : tail.view().rfind(kEnd, tail.size() - kEndSize);
    if (found == std::string_view::npos) {
      throw DataError(fmt::format(
          starts_as_zip(reader_)
              ? fmt::runtime("{} is cut short: it ends at byte {}, before a zip's directory.")
              : fmt::runtime("{} is not a zip archive: its {} bytes end with no zip directory."),
          reader_.file().subject(), with_commas(reader_.size())));
    }
    const std::string_view end = tail.view().substr(found);
    std::uint64_t directory_end = tail_start + found;
    std::uint64_t disk = number(end, 4, 2);
    std::uint64_t size = number(end, 12, 4);
    std::uint64_t stated_start = number(end, 16, 4);
    count_ = number(end, 10, 2);
    if (constexpr std::size_t kBoth = kEnd64Size + kLocator64Size; directory_end >= kBoth) {
      const Buffer both = reader_.read_at(directory_end - kBoth, kBoth);
      const std::string_view end64 = both.view();
      if (end64.starts_with(kEnd64) && end64.substr(kEnd64Size).starts_with(kLocator64)) {
        directory_end -= kBoth;
        disk = number(end64, 16, 4);
        count_ = number(end64, 32, 8);
        size = number(end64, 40, 8);
        stated_start = number(end64, 48, 8);
      }
    }
    if (disk != 0) {
      throw DataError(reader_.file().subject() +
                      " is one part of a split zip. Join the parts with `zip -s 0`.");
    }
    if (size > directory_end || stated_start > directory_end - size) {
      damaged("its directory does not fit in it", directory_end);
    }
    start_ = directory_end - size;
    shift_ = start_ - stated_start;
    // A program may stand before a zip. But after another zip's start, this directory is that of
    // a member of a zip that was cut, or of the last of several, and would hide the others.
    if (shift_ != 0 && starts_as_zip(reader_)) {
      damaged("its directory is misplaced, as when a zip is cut short or joined to another",
              start_);
    }
    directory_ = reader_.read_at(start_, size);
  }

  /// The record at `at` in the directory. Moves `at` past it.
  Record next_record(std::size_t& at) const {
    const std::string_view bytes = directory_.view().substr(at);
    const std::size_t name_size = number(bytes, 28, 2);
    const std::size_t extras_size = number(bytes, 30, 2);
    const std::size_t size = kCentralSize + name_size + extras_size + number(bytes, 32, 2);
    if (!bytes.starts_with(kCentralHeader) || size > bytes.size()) {
      damaged("its directory is garbled", start_ + at);
    }
    at += size;
    Record record{.raw_name = bytes.substr(kCentralSize, name_size),
                  .encrypted = (number(bytes, 8, 2) & 1) != 0,
                  .method = number(bytes, 10, 2),
                  .crc = number(bytes, 16, 4),
                  .packed_size = number(bytes, 20, 4),
                  .size = number(bytes, 24, 4),
                  .offset = number(bytes, 42, 4)};
    record.name = record.raw_name;
    read_extras(bytes.substr(kCentralSize + name_size, extras_size), record);
    const bool from_unix = number(bytes, 5, 1) == 3;
    if (!from_unix && is_utf8(record.name)) {
      std::ranges::replace(record.name, '\\', '/');
    }
    if (from_unix && S_ISLNK(number(bytes, 40, 2))) {
      record.kind = Node::Kind::symbolic_link;
    } else if (record.name.ends_with('/') && record.size == 0) {
      record.kind = Node::Kind::folder;
    }
    return record;
  }

  File member(const Record& record) const {
    const std::uint64_t header_at = shift_ + std::min(record.offset, start_);
    const Buffer header = reader_.read_at(header_at, kLocalSize + record.raw_name.size());
    const std::uint64_t data_at =
        header_at + kLocalSize + number(header.view(), 26, 2) + number(header.view(), 28, 2);
    if (!header.view().starts_with(kLocalHeader) || !header.view().ends_with(record.raw_name) ||
        data_at > start_ || record.packed_size > start_ - data_at) {
      damaged("member " + quote(record.name) + " is not where its directory says", header_at);
    }
    File file = reader_.member(record.name, header_at, data_at - header_at + record.packed_size);
    const auto refuse = [&](const std::string& cause) {
      return DataError(fmt::format("{}, at byte {}, is {}. Unpack the archive and pack it again.",
                                   file.subject(), with_commas(header_at), cause));
    };
    if (record.encrypted) {
      throw refuse("encrypted");
    }
    const std::uint64_t method = record.method;
    constexpr std::array<std::uint64_t, 6> kMethods = {kStored, kDeflate, kBzip2,
                                                       kLzma,   kZstd,    kXz};
    const auto* found = std::ranges::find(kMethods, method);
    if (found == kMethods.end()) {
      throw refuse(
          fmt::format("compressed by {}, which is not supported",
                      method == kDeflate64 ? "Deflate64" : fmt::format("method {}", method)));
    }
    file.packing = {static_cast<Packing::Method>(found - kMethods.begin()), record.size,
                    zip_check(record.crc, record.raw_name)};
    return file;
  }

  [[noreturn]] void damaged(const std::string& cause, std::uint64_t offset) const {
    throw DataError(fmt::format("{} is damaged at byte {}: {}.", reader_.file().subject(),
                                with_commas(offset), cause));
  }

  FileReader reader_;
  Buffer directory_;
  std::uint64_t start_ = 0;  // of the directory
  std::uint64_t shift_ = 0;  // the bytes before the zip proper
  std::uint64_t count_ = 0;
  std::uint64_t seen_ = 0;
  std::size_t at_ = 0;
  std::optional<Links> links_;
};

}  // namespace

bool starts_as_zip(const FileReader& reader) {
  const Buffer start = reader.read_at(0, 4);
  return start.view() == kLocalHeader || start.view() == kEnd;
}

std::unique_ptr<Archive> open_zip(FileReader reader) {
  return std::make_unique<Zip>(std::move(reader));
}

}  // namespace hr

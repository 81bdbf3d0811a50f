#include "datapipes/formats/archives/zip.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"
#include "datapipes/formats/archives/links.h"
#include "datapipes/formats/archives/zip_names.h"
#include "datapipes/storage/path.h"
#include "datapipes/streams/expansion.h"
#include "datapipes/streams/inflate.h"
#include "datapipes/streams/memory.h"
#include "datapipes/streams/zip_member.h"

// The records and their offsets are those of PKWARE's APPNOTE.TXT, section 4.3.

namespace hr {
namespace {

constexpr std::string_view kCentralHeader = "PK\1\2";
constexpr std::string_view kEnd = "PK\5\6";
constexpr std::string_view kEnd64 = "PK\6\6";
constexpr std::string_view kLocator64 = "PK\6\7";
constexpr std::size_t kCentralSize = 46;
constexpr std::size_t kEndSize = 22;
constexpr std::size_t kEnd64Size = 56;
constexpr std::size_t kLocator64Size = 20;
constexpr std::uint64_t kSeeZip64 = 0xFFFF'FFFF;

constexpr std::uint64_t kDeflate64 = 9;

std::optional<Packing::Method> method_of(std::uint64_t number) {
  switch (number) {
    case 0:
      return Packing::Method::stored;
    case 8:
      return Packing::Method::deflate;
    case 12:
      return Packing::Method::bzip2;
    case 14:
      return Packing::Method::lzma;
    case 93:
      return Packing::Method::zstd;
    case 95:
      return Packing::Method::xz;
    default:
      return std::nullopt;
  }
}

using Node = Links::Node;

struct Record {
  /// As the local header has it too.
  std::string_view raw_name;
  /// Empty unless the zip states the name in UTF-8.
  std::string_view utf8_name;
  bool from_unix = false;
  bool link = false;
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
    const std::uint64_t id = number_at(extras, 0, 2);
    const std::string_view body = extras.substr(4, number_at(extras, 2, 2));
    extras.remove_prefix(4 + body.size());
    if (id == kZip64) {
      std::size_t at = 0;
      for (std::uint64_t* field : {&record.size, &record.packed_size, &record.offset}) {
        if (*field == kSeeZip64) {
          *field = number_at(body, std::exchange(at, at + 8), 8);
        }
      }
    } else if (id == kUnicodePath && body.size() > 5 &&
               number_at(body, 1, 4) == crc32_of(Buffer::copy_of(record.raw_name).span())) {
      record.utf8_name = body.substr(5);
    }
  }
}

class Zip final : public Members {
 public:
  Zip(FileReader reader, const std::string& encoding, std::uint64_t place)
      : reader_(std::move(reader)), names_(encoding), at_(place) {
    read_directory();
    check_directory();
  }

  std::uint64_t place() const override { return at_; }
  bool in_place() const override { return true; }

  std::optional<File> next() override {
    while (at_ < directory_.size()) {
      check_cancelled();
      const Record record = next_record(at_);
      std::string name = name_of(record);
      const Node::Kind kind = kind_of(record, name);
      if (kind == Node::Kind::file) {
        return member(record, std::move(name));
      }
      if (kind == Node::Kind::symbolic_link && !is_litter(name)) {
        if (std::optional<File> file = linked(record, name)) {
          return file;
        }
      }
    }
    return std::nullopt;
  }

 private:
  std::string name_of(const Record& record) {
    std::string name =
        record.utf8_name.empty() ? names_.decode(record.raw_name) : std::string(record.utf8_name);
    if (!record.from_unix && is_utf8(name)) {
      std::ranges::replace(name, '\\', '/');
    }
    return name;
  }

  static Node::Kind kind_of(const Record& record, std::string_view name) {
    return record.link                               ? Node::Kind::symbolic_link
           : name.ends_with('/') && record.size == 0 ? Node::Kind::folder
                                                     : Node::Kind::file;
  }

  /// Nothing for a link to a folder.
  std::optional<File> linked(const Record& link, const std::string& name) {
    // Few zips have links, so names are not remembered until one shows up.
    if (!links_) {
      links_.emplace();
      for (std::size_t at = 0; at < directory_.size();) {
        check_cancelled();
        const std::size_t place = at;
        const Record record = next_record(at);
        const std::string other = name_of(record);
        links_->add(other, node_of(record, other, place));
      }
    }
    const Node start = node_of(link, name, 0);
    const Node end = links_->follow(name, start);
    if (end.kind == Node::Kind::folder) {
      return std::nullopt;
    }
    if (end.kind != Node::Kind::file) {
      return faulty_member(reader_.file().full_name(), name,
                           broken_link(reader_.file().subject(), name, start.target));
    }
    std::size_t at = end.place;
    return member(next_record(at), name);
  }

  Node node_of(const Record& record, const std::string& name, std::size_t place) {
    Node node{kind_of(record, name), place};
    if (record.link && record.size <= Links::kLongestPath && !is_litter(name)) {
      const Buffer target = member(record, name).read();
      node.target = record.utf8_name.empty() ? names_.decode(target.view()) : target.view();
    }
    return node;
  }

  void read_directory() {
    const std::uint64_t tail_start = reader_.size() - std::min(reader_.size(), kEndSize + 0xFFFF);
    const Buffer tail = reader_.read_at(tail_start, reader_.size());
    const std::size_t found = tail.size() < kEndSize
                                  ? std::string_view::npos
                                  : tail.view().rfind(kEnd, tail.size() - kEndSize);
    if (found == std::string_view::npos) {
      throw DataError(fmt::format(
          starts_as_zip(reader_.read_at(0, 4).view())
              ? fmt::runtime("{} is cut short: it ends at byte {}, before a zip's directory.")
              : fmt::runtime("{} is not a zip archive: its {} bytes end with no zip directory."),
          reader_.file().subject(), with_commas(reader_.size())));
    }
    const std::string_view end = tail.view().substr(found);
    std::uint64_t directory_end = tail_start + found;
    std::uint64_t disk = number_at(end, 4, 2);
    std::uint64_t size = number_at(end, 12, 4);
    std::uint64_t stated_start = number_at(end, 16, 4);
    count_ = number_at(end, 10, 2);
    if (constexpr std::size_t kBoth = kEnd64Size + kLocator64Size; directory_end >= kBoth) {
      const Buffer both = reader_.read_at(directory_end - kBoth, kBoth);
      const std::string_view end64 = both.view();
      if (end64.starts_with(kEnd64) && end64.substr(kEnd64Size).starts_with(kLocator64)) {
        directory_end -= kBoth;
        disk = number_at(end64, 16, 4);
        count_ = number_at(end64, 32, 8);
        size = number_at(end64, 40, 8);
        stated_start = number_at(end64, 48, 8);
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
    if (shift_ != 0 && starts_as_zip(reader_.read_at(0, 4).view())) {
      damaged("its directory is misplaced, as when a zip is cut short or joined to another",
              start_);
    }
    directory_ = reader_.read_at(start_, size);
  }

  /// Finds where each member ends, and refuses a bomb before any of it is unpacked.
  void check_directory() {
    std::uint64_t total = 0;
    bool at_a_record = at_ == directory_.size();
    for (std::size_t at = 0; at < directory_.size();) {
      check_cancelled();
      at_a_record = at_a_record || at == at_;
      const Record record = next_record(at);
      total = saturated_sum(total, record.size);
      starts_.push_back(header_of(record));
    }
    // Writers without zip64 let the count wrap around.
    if ((starts_.size() & 0xFFFF) != (count_ & 0xFFFF)) {
      damaged(fmt::format("its directory lists {} members, not {}", starts_.size(), count_),
              start_);
    }
    if (expands_too_far(reader_.size(), total)) {
      throw DataError(expansion_message(reader_.file().subject(), reader_.size(), total));
    }
    if (!at_a_record) {
      throw DataError(reader_.file().subject() + " has changed since the state was saved.");
    }
    std::ranges::sort(starts_);
    if (const auto twice = std::ranges::adjacent_find(starts_); twice != starts_.end()) {
      damaged("its members overlap, as those of a zip bomb do", *twice);
    }
  }

  std::uint64_t header_of(const Record& record) const {
    return shift_ + std::min(record.offset, start_ - shift_);
  }

  /// The record at `at` in the directory. Moves `at` past it.
  Record next_record(std::size_t& at) const {
    const std::string_view bytes = directory_.view().substr(at);
    const std::size_t name_size = number_at(bytes, 28, 2);
    const std::size_t extras_size = number_at(bytes, 30, 2);
    const std::size_t size = kCentralSize + name_size + extras_size + number_at(bytes, 32, 2);
    if (!bytes.starts_with(kCentralHeader) || size > bytes.size()) {
      damaged("its directory is garbled", start_ + at);
    }
    at += size;
    const std::string_view name = bytes.substr(kCentralSize, name_size);
    const std::uint64_t flags = number_at(bytes, 8, 2);
    const bool from_unix = number_at(bytes, 5, 1) == 3;
    Record record{.raw_name = name,
                  .utf8_name = (flags & 0x800) != 0 ? name : std::string_view(),
                  .from_unix = from_unix,
                  .link = from_unix && S_ISLNK(number_at(bytes, 40, 2)),
                  .encrypted = (flags & 1) != 0,
                  .method = number_at(bytes, 10, 2),
                  .crc = number_at(bytes, 16, 4),
                  .packed_size = number_at(bytes, 20, 4),
                  .size = number_at(bytes, 24, 4),
                  .offset = number_at(bytes, 42, 4)};
    read_extras(bytes.substr(kCentralSize + name_size, extras_size), record);
    return record;
  }

  /// The local header says where the data starts. Whoever unpacks the member reads that too, which
  /// saves a request for each member here.
  File member(const Record& record, std::string name) const {
    const std::uint64_t start = header_of(record);
    const auto after = std::ranges::upper_bound(starts_, start);
    const std::uint64_t room = (after == starts_.end() ? start_ : *after) - start;
    const std::uint64_t least =
        saturated_sum(kZipLocalSize + record.raw_name.size(), record.packed_size);
    const std::optional<Packing::Method> method = method_of(record.method);
    if (least <= room && method && !record.encrypted) {
      File file = reader_.member(std::move(name), start, std::min(room, least + 0xFFFF));
      file.packing = {*method, record.size, zip_check(record.crc, record.raw_name)};
      return file;
    }
    const std::string cause =
        least > room ? "damaged: it overlaps what follows it"
        : record.encrypted
            ? "encrypted. Unpack the archive and pack it again"
            : fmt::format(
                  "compressed by {}, which is not supported. Unpack the archive and "
                  "pack it again",
                  record.method == kDeflate64 ? "Deflate64"
                                              : fmt::format("method {}", record.method));
    const File file{.archive = reader_.file().full_name(), .name = std::move(name)};
    return faulty_member(
        file.archive, file.name,
        fmt::format("{}, at byte {}, is {}.", file.subject(), with_commas(start), cause));
  }

  [[noreturn]] void damaged(const std::string& cause, std::uint64_t offset) const {
    throw DataError(fmt::format("{} is damaged at byte {}: {}.", reader_.file().subject(),
                                with_commas(offset), cause));
  }

  FileReader reader_;
  ZipNames names_;
  Buffer directory_;
  std::vector<std::uint64_t> starts_;  // of the members, sorted
  std::uint64_t start_ = 0;            // of the directory
  std::uint64_t shift_ = 0;            // the bytes before the zip proper
  std::uint64_t count_ = 0;
  std::size_t at_;
  std::optional<Links> links_;
};

}  // namespace

bool starts_as_zip(std::string_view head) {
  return head.starts_with(kZipLocalHeader) || head.starts_with(kEnd);
}

std::unique_ptr<Members> zip_members(FileReader reader, const std::string& encoding,
                                     std::uint64_t place) {
  return std::make_unique<Zip>(std::move(reader), encoding, place);
}

File without_zip_header(File file) {
  if (!file.packing || file.packing->method != Packing::Method::stored || file.path.empty()) {
    return file;
  }
  File bare = file;
  bare.packing.reset();
  const Buffer header = FileReader(bare).read_at(0, kZipLocalSize);
  const std::uint64_t start = zip_data_offset(header.view());
  if (!header.view().starts_with(kZipLocalHeader) ||
      saturated_sum(start, file.packing->unpacked_size) > file.size) {
    return file;  // reading it tells what is wrong
  }
  bare.offset += start;
  bare.size = file.packing->unpacked_size;
  return bare;
}

}  // namespace hr

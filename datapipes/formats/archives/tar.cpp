#include "datapipes/formats/archives/tar.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "base/recycling.h"
#include "base/text.h"
#include "datapipes/formats/archives/library_entries.h"
#include "datapipes/formats/archives/members.h"
#include "datapipes/formats/archives/tar_header.h"
#include "datapipes/streams/expansion.h"

namespace hr {
namespace {

// tar pads to 10 KiB, unless told to use the larger records of a tape.
constexpr std::uint64_t kMostPadding = std::uint64_t{2} << 20;

// The long names, attributes and sparse map of one entry.
constexpr std::uint64_t kMostHeaderBytes = std::uint64_t{16} << 20;

constexpr std::uint64_t padded(std::uint64_t size) {
  return (size + kTarBlock - 1) / kTarBlock * kTarBlock;
}

/// Reads much at a time among small members, and little of the large ones that it jumps over.
class FileBlocks final : public Blocks {
 public:
  explicit FileBlocks(std::shared_ptr<const FileReader> reader) : reader_(std::move(reader)) {}

  std::span<const std::uint8_t> next() override {
    const std::size_t count = reader_->read_at(offset_, {block_.second, wanted_});
    offset_ += count;
    wanted_ = std::min(2 * wanted_, kMost);
    return block_.first.span().first(count);
  }

  std::uint64_t jump(std::uint64_t count) override {
    count = std::min(count, reader_->size() - offset_);
    offset_ += count;
    if (count > 2 * kPaxHeaders) {
      // More than one read since the last long jump means that the first was too short.
      least_ = jumped_ && wanted_ > 2 * least_ ? kPaxHeaders : least_;
      wanted_ = least_;
      jumped_ = true;
    }
    return count;
  }

 private:
  // Enough for two members' headers and a label between them.
  static constexpr std::size_t kPlainHeaders = 3 * kTarBlock;
  static constexpr std::size_t kPaxHeaders = 8 * kTarBlock;
  static constexpr std::size_t kMost = std::size_t{128} << 10;

  std::shared_ptr<const FileReader> reader_;
  std::pair<Buffer, std::uint8_t*> block_ = Buffer::allocate(kMost);
  std::uint64_t offset_ = 0;
  std::size_t wanted_ = kPaxHeaders;
  std::size_t least_ = kPlainHeaders;
  bool jumped_ = false;
};

Entries::Entry::Kind kind_of(char type, std::string_view name) {
  using Kind = Entries::Entry::Kind;
  switch (type) {
    case '1':
      return Kind::hard_link;
    case '2':
      return Kind::symbolic_link;
    case '5':
    case 'D':  // with the listing of an incremental backup
      return Kind::folder;
    case '3':
    case '4':
    case '6':
    case 'N':
    case 'V':
      return Kind::other;
    default:
      // POSIX has unknown types read as files, and V7 marked a folder only by its slash.
      return name.ends_with('/') ? Kind::folder : Kind::file;
  }
}

class TarEntries final : public Entries {
 public:
  TarEntries(const File& archive, TarContent content, std::uint64_t place, bool allow_missing_end)
      : archive_(archive.full_name()),
        subject_(archive.subject()),
        content_(std::move(content)),
        bytes_(*content_.bytes),
        allow_missing_end_(allow_missing_end),
        place_(place),
        data_end_(place) {}

  std::uint64_t place() const override { return place_; }
  bool in_place() const override { return content_.locate != nullptr; }

  std::optional<Entry> next() override {
    if (ended_) {
      return std::nullopt;
    }
    finish_entry();
    headers_.clear();
    TarOverrides overrides;
    while (true) {
      const std::string_view header = next_header();
      if (header.empty()) {
        ended_ = true;
        return std::nullopt;
      }
      const char type = tar_type(header);
      const std::optional<std::uint64_t> size = tar_size(header);
      if (!size) {
        damaged("its size is not a number");
      }
      if (std::string_view("xXgLKA").find(type) == std::string_view::npos) {
        return entry_of(header, *size, overrides);
      }
      read_extension(header, *size, overrides);
    }
  }

  File take(std::string name) override {
    const std::uint64_t size = data_end_ - bytes_.position();
    if (in_place() && data_end_ > content_.size) {
      cut_in_member(content_.size);
    }
    if (in_place() && !sparse_ && size >= content_.smallest_range) {
      return content_.locate(std::move(name), bytes_.position(), size);
    }
    File file{.archive = spare_string(archive_), .name = std::move(name)};
    if (size > limits().member_bytes || sparse_) {
      return unusual_member(std::move(file), size);
    }
    file.carried = read_data({}, size, 0);
    return file;
  }

 private:
  /// Says where a decompressor's error struck.
  template <class Read>
  auto reading(bool in_member, const Read& read) {
    try {
      return read();
    } catch (const NetworkError&) {
      throw;
    } catch (const DataError& error) {
      throw DataError(
          fmt::format("{} Reading stopped {}.", error.what(),
                      in_member && name_ ? inside_member(bytes_.position()) : in_header()));
    }
  }

  void finish_entry() {
    const std::uint64_t rest = place_ - bytes_.position();
    if (reading(true, [&] { return bytes_.skip(rest); }) == rest) {
      return;
    }
    if (!name_) {
      throw DataError(fmt::format("{} ends at byte {}, before where the state was saved.", subject_,
                                  with_commas(bytes_.position())));
    }
    if (bytes_.position() < data_end_) {
      cut_in_member(bytes_.position());
    }
  }

  /// Empty at the end of the archive.
  std::string_view next_header() {
    for (const std::uint64_t start = bytes_.position();;) {
      header_at_ = bytes_.position();
      const std::string_view block = reading(false, [&] { return bytes_.take(kTarBlock); });
      if (is_tar_header(block)) {
        return block;
      }
      if (block.size() < kTarBlock && (!is_zeros(block) || !headers_.empty())) {
        cut_in_header();
      }
      if (!is_zeros(block) || !headers_.empty()) {
        damaged("its checksum is wrong");
      }
      if (bytes_.position() > start + kMostPadding) {
        throw DataError(fmt::format(
            "{} holds only zeros from byte {} on{}, as an unfinished download does, so members may "
            "be missing.",
            subject_, with_commas(start), after_member()));
      }
      if (block.size() == kTarBlock) {
        continue;
      }
      if (header_at_ == start && !allow_missing_end_) {
        throw DataError(fmt::format(
            "{} ends at byte {}{} without the marker that closes a tar, so members may be missing. "
            "If it is whole, pass allow_missing_end=True.",
            subject_, with_commas(bytes_.position()), name_ ? after_member() + "," : ""));
      }
      return {};
    }
  }

  /// Adds the next bytes to `headers_`, and gives them.
  std::string_view more_headers(std::uint64_t count) {
    if (headers_.size() + count > kMostHeaderBytes) {
      damaged("it is longer than 16 MiB");
    }
    const std::string_view bytes = reading(false, [&] { return bytes_.take(count); });
    if (bytes.size() < count) {
      cut_in_header();
    }
    headers_ += bytes;
    return bytes;
  }

  void read_extension(std::string_view header, std::uint64_t size, TarOverrides& overrides) {
    const char type = tar_type(header);
    const std::size_t before = headers_.size();
    headers_ += header;
    const std::string_view data = more_headers(padded(size)).substr(0, size);
    if (type == 'L' || type == 'K') {
      (type == 'L' ? overrides.name : overrides.target) = data.substr(0, data.find('\0'));
    } else if (type == 'g') {
      // It belongs to no entry, and holds comments such as git's commit.
      headers_.resize(before);
    } else if (type != 'A' && !overrides.add_pax(data)) {
      damaged("its pax records are garbled");
    }
  }

  Entry entry_of(std::string_view header, std::uint64_t size, TarOverrides& overrides) {
    const char type = tar_type(header);
    if (type == 'M') {
      damaged("it continues a file from another volume, which is not supported");
    }
    Entry entry{.name = overrides.name.empty() ? tar_name(header) : std::move(overrides.name)};
    entry.kind = kind_of(type, entry.name);
    // Only in pax may a hard link have data. Old programs gave these types a size, but no data.
    const bool dataless = type >= '1' && type <= '6' && !(type == '1' && overrides.pax);
    size = dataless ? 0 : overrides.size.value_or(size);
    if (type == '1' && size > 0) {
      entry.kind = Entry::Kind::file;
    } else if (type == '1' || type == '2') {
      entry.target = overrides.target.empty() ? tar_link_target(header) : overrides.target;
    }
    sparse_ = overrides.sparse || type == 'S';
    if (sparse_) {
      headers_ += header;
      // GNU's own map goes on in further blocks while these flags are set.
      for (bool more = type == 'S' && header[482] != 0; more;) {
        more = more_headers(kTarBlock)[504] != 0;
      }
    }
    name_ = entry.name;
    data_end_ = bytes_.position() + size;
    place_ = bytes_.position() + padded(size);
    return entry;
  }

  /// The entry's data, between `before` and `zeros` zeros.
  Buffer read_data(std::string_view before, std::uint64_t size, std::size_t zeros) {
    const auto [bytes, start] = Buffer::allocate(before.size() + size + zeros);
    std::uint8_t* data = std::ranges::copy(before, start).out;
    if (reading(true, [&] { return bytes_.read({data, size}); }) < size) {
      cut_in_member(bytes_.position());
    }
    std::fill_n(data + size, zeros, 0);
    return bytes;
  }

  /// One that is sparse, or too large.
  File unusual_member(File file, std::uint64_t size) {
    const auto faulty = [&](const DataError& error) {
      return faulty_member(archive_, file.name, error.what());
    };
    try {
      check_member_size(file, size);
    } catch (const DataError& error) {
      return faulty(error);
    }
    file.carried = read_data(headers_, size, padded(size) - size + 2 * kTarBlock);
    try {
      file.carried = expand_sparse(file);
    } catch (const DataError& error) {
      return faulty(error);
    }
    expanded_ += file.carried.size();
    if (expands_too_far(place_, expanded_)) {
      throw DataError(expansion_message(subject_, place_, expanded_));
    }
    return file;
  }

  std::string after_member() const { return name_ ? ", after member " + quote(*name_) : ""; }

  std::string in_header() const {
    return fmt::format("in the header at byte {}{}", with_commas(header_at_), after_member());
  }

  std::string inside_member(std::uint64_t position) const {
    return fmt::format("inside member {} at byte {}", quote(*name_), with_commas(position));
  }

  [[noreturn]] void cut_in_member(std::uint64_t end) const {
    throw DataError(fmt::format("{} ends {}; {} bytes are missing.", subject_, inside_member(end),
                                with_commas(data_end_ - end)));
  }

  [[noreturn]] void cut_in_header() const {
    throw DataError(fmt::format("{} is cut short: it ends {}.", subject_, in_header()));
  }

  [[noreturn]] void damaged(const char* cause) const {
    throw DataError(fmt::format("{} cannot be read {}: {}.", subject_, in_header(), cause));
  }

  std::string archive_;
  std::string subject_;
  TarContent content_;
  BlockReader& bytes_;
  bool allow_missing_end_;
  std::uint64_t place_;
  std::uint64_t expanded_ = 0;  // by sparse members
  bool ended_ = false;

  // Of the latest entry.
  std::uint64_t data_end_;
  std::uint64_t header_at_ = 0;
  std::optional<std::string> name_;
  std::string headers_;  // those before its own, and that too if it is sparse
  bool sparse_ = false;
};

}  // namespace

std::unique_ptr<Entries> tar_entries(const File& archive, TarContent content, std::uint64_t place,
                                     bool allow_missing_end) {
  return std::make_unique<TarEntries>(archive, std::move(content), place, allow_missing_end);
}

TarContent plain_content(FileReader reader) {
  const auto shared = std::make_shared<const FileReader>(std::move(reader));
  return {std::make_unique<BlockReader>(std::make_unique<FileBlocks>(shared)),
          [shared](std::string name, std::uint64_t offset, std::uint64_t size) {
            return shared->member(std::move(name), offset, size);
          },
          shared->size()};
}

}  // namespace hr

#include "datapipes/formats/archives/entries.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"
#include "datapipes/storage/access.h"

namespace hr {
namespace {

constexpr std::uint64_t kTarBlock = 512;

// tar pads to 10 KiB, unless told to use the larger records of a tape.
constexpr std::uint64_t kMostPadding = std::uint64_t{2} << 20;

// Enough for a few headers and a label between them, and little of the image that follows.
constexpr std::size_t kScanBytes = std::size_t{8} << 10;
constexpr std::size_t kStreamBytes = std::size_t{128} << 10;

/// libarchive converts names to the thread's locale. In the C locale it leaves a tar's as they
/// are; a 7z's are UTF-16, which only a UTF-8 locale can hold.
class NameLocale {
 public:
  explicit NameLocale(bool utf8)
      : own_(::newlocale(LC_CTYPE_MASK, utf8 ? "C.UTF-8" : "C", nullptr)),
        outer_(::uselocale(own_)) {}
  NameLocale(const NameLocale&) = delete;
  NameLocale& operator=(const NameLocale&) = delete;
  ~NameLocale() {
    ::uselocale(outer_);
    if (own_ != nullptr) {
      ::freelocale(own_);
    }
  }

 private:
  locale_t own_;
  locale_t outer_;
};

/// A name that the C locale cannot hold is the one warning that loses nothing.
bool is_name_warning(archive* handle) {
  const char* text = archive_error_string(handle);
  return text != nullptr && std::strstr(text, "converted") != nullptr;
}

}  // namespace

struct EntriesCallbacks {
  static la_ssize_t read(archive* /*handle*/, void* data, const void** block) {
    Entries& self = *static_cast<Entries*>(data);
    try {
      check_cancelled();
      const std::span<const std::uint8_t> bytes =
          self.gzip_ ? std::span(self.inflated_).first(self.gzip_->read_some(self.inflated_))
                     : self.read_block();
      *block = bytes.data();
      return static_cast<la_ssize_t>(bytes.size());
    } catch (const std::exception&) {
      self.thrown_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  static la_int64_t skip(archive* /*handle*/, void* data, la_int64_t request) {
    Entries& self = *static_cast<Entries*>(data);
    const std::uint64_t rest = self.reader_.size() - std::min(self.reader_.size(), self.offset_);
    const std::uint64_t count = std::min(static_cast<std::uint64_t>(request), rest);
    self.offset_ += count;
    return static_cast<la_int64_t>(count);
  }

  static la_int64_t seek(archive* /*handle*/, void* data, la_int64_t offset, int whence) {
    Entries& self = *static_cast<Entries*>(data);
    const std::uint64_t base = whence == SEEK_SET   ? 0
                               : whence == SEEK_CUR ? self.offset_
                                                    : self.reader_.size();
    self.offset_ = base + static_cast<std::uint64_t>(offset);
    return static_cast<la_int64_t>(self.offset_);
  }
};

Entries::Entries(const FileReader& reader, Formats formats, std::uint64_t start)
    : reader_(reader),
      offset_(start),
      block_(kScanBytes),
      archive_(archive_read_new(), archive_read_free) {
  archive* handle = archive_.get();
  if (handle == nullptr) {
    throw std::bad_alloc();
  }
  if (formats == Formats::zip_member) {
    archive_read_support_format_zip_streamable(handle);
  } else {
    archive_read_support_format_tar(handle);
    archive_read_set_options(handle, "tar:read_concatenated_archives,tar:!mac-ext");
    archive_read_support_filter_bzip2(handle);
    archive_read_support_filter_xz(handle);
    archive_read_support_filter_zstd(handle);
  }
  // libarchive's own gzip filter does not verify the checksum.
  if (reader.read_at(start, 3).view() == "\x1f\x8b\x08") {
    block_.resize(kStreamBytes);
    inflated_.resize(kStreamBytes);
    gzip_.emplace(open_stream(reader.file(), start), decoder_for(Compression::gzip),
                  reader.file().subject());
  } else {
    archive_read_set_skip_callback(handle, EntriesCallbacks::skip);
    if (formats == Formats::tar_or_7z) {
      archive_read_support_format_7zip(handle);
      archive_read_set_seek_callback(handle, EntriesCallbacks::seek);
    }
  }
  archive_read_set_read_callback(handle, EntriesCallbacks::read);
  archive_read_set_callback_data(handle, this);
  if (archive_read_open1(handle) != ARCHIVE_OK) {
    if (thrown_) {
      std::rethrow_exception(thrown_);
    }
    const char* cause = archive_error_string(handle);
    throw DataError(
        fmt::format("{} ({} bytes) is not a {} archive, or is damaged at its start: {}.",
                    reader.file().subject(), with_commas(reader.size()),
                    formats == Formats::tar ? "tar" : "tar, zip or 7z",
                    printable(cause == nullptr ? "it cannot be read" : cause)));
  }
}

Entries::~Entries() = default;

std::span<const std::uint8_t> Entries::read_block() {
  const std::size_t count = reader_.read_at(offset_, block_);
  offset_ += count;
  return std::span(block_).first(count);
}

std::uint64_t Entries::position() const {
  return static_cast<std::uint64_t>(archive_filter_bytes(archive_.get(), 0));
}

bool Entries::is_tar() const {
  return (archive_format(archive_.get()) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
}

bool Entries::in_place() const {
  return is_tar() && !gzip_ && archive_filter_count(archive_.get()) == 1;
}

std::optional<Entries::Entry> Entries::next() {
  if (ended_) {
    return std::nullopt;
  }
  finish_entry();
  const std::uint64_t start = position();
  const NameLocale locale(archive_format(archive_.get()) == ARCHIVE_FORMAT_7ZIP ||
                          (!name_ && reader_.read_at(0, 4).view() == "7z\xbc\xaf"));
  archive_entry* header = nullptr;
  const int status = archive_read_next_header(archive_.get(), &header);
  if (status == ARCHIVE_EOF && !thrown_) {
    check_end(start);
    ended_ = true;
    return std::nullopt;
  }
  if (status != ARCHIVE_OK && (status != ARCHIVE_WARN || !is_name_warning(archive_.get()))) {
    fail(fmt::format("in the header at byte {}{}", with_commas(start), after_member()));
  }
  const char* name = archive_entry_pathname(header);
  const char* target = archive_entry_hardlink(header);
  name_ = name == nullptr ? "" : name;
  size_ = static_cast<std::uint64_t>(std::max<la_int64_t>(archive_entry_size(header), 0));
  sparse_ = archive_entry_sparse_count(header) > 0;
  in_entry_ = true;
  if (target != nullptr && size_ == 0) {
    return Entry{Entry::Kind::hard_link, *name_, target};
  }
  const auto type = archive_entry_filetype(header);
  if (target != nullptr || type == AE_IFREG) {
    return Entry{Entry::Kind::file, *name_};
  }
  if (type == AE_IFLNK) {
    const char* text = archive_entry_symlink(header);
    return Entry{Entry::Kind::symbolic_link, *name_, text == nullptr ? "" : text};
  }
  return Entry{type == AE_IFDIR ? Entry::Kind::folder : Entry::Kind::other, *name_};
}

File Entries::take() {
  std::string name = name_.value_or("");
  if (!in_place() || sparse_) {
    File file{.archive = reader_.file().full_name(), .name = std::move(name)};
    check_member_size(file, size_);
    file.carried = read(size_);
    return file;
  }
  const std::uint64_t start = position();
  if (size_ > reader_.size() - start) {
    throw DataError(fmt::format("{} ends inside member {} at byte {}; {} bytes are missing.",
                                reader_.file().subject(), quote(name), with_commas(reader_.size()),
                                with_commas(start + size_ - reader_.size())));
  }
  return reader_.member(std::move(name), start, size_);
}

void Entries::finish_entry() {
  if (std::exchange(in_entry_, false) && archive_read_data_skip(archive_.get()) != ARCHIVE_OK) {
    fail(in_member());
  }
}

void Entries::check_end(std::uint64_t last_entry_end) const {
  if (is_tar() && position() > last_entry_end + kMostPadding) {
    throw DataError(fmt::format(
        "{} holds only zeros from byte {} on{}, as an unfinished download does, so members may be "
        "missing.",
        reader_.file().subject(), with_commas(last_entry_end), after_member()));
  }
  if (is_tar() && position() < last_entry_end + kTarBlock) {
    throw DataError(fmt::format(
        "{} ends at byte {}{} without the marker that closes a tar, so members may be missing.",
        reader_.file().subject(), with_commas(position()),
        name_ ? after_member() + "," : std::string()));
  }
}

Buffer Entries::read(std::uint64_t size) {
  // The holes of a sparse member then take no memory.
  const std::shared_ptr<void> owner(sparse_ ? std::calloc(size + 1, 1) : std::malloc(size + 1),
                                    std::free);
  auto* content = static_cast<std::uint8_t*>(owner.get());
  if (content == nullptr) {
    throw std::bad_alloc();
  }
  std::uint64_t filled = 0;
  while (true) {
    check_cancelled();
    const void* block = nullptr;
    std::size_t count = 0;
    la_int64_t offset = 0;
    const int status = archive_read_data_block(archive_.get(), &block, &count, &offset);
    if (status == ARCHIVE_EOF && (sparse_ || filled == size)) {
      return {owner, {content, size}};
    }
    const auto start = static_cast<std::uint64_t>(offset);
    if (status != ARCHIVE_OK || (count > 0 && (start > size || count > size - start))) {
      fail(in_member());
    }
    if (count > 0) {
      std::memcpy(content + start, block, count);
      filled += count;
    }
  }
}

std::string Entries::in_member() const {
  return fmt::format("inside member {} at byte {}", quote(name_.value_or("")),
                     with_commas(position()));
}

std::string Entries::after_member() const {
  return name_ ? ", after member " + quote(*name_) : std::string();
}

void Entries::fail(const std::string& place) const {
  const char* text = archive_error_string(archive_.get());
  if (thrown_) {
    try {
      std::rethrow_exception(thrown_);
    } catch (const DataError& error) {
      throw DataError(fmt::format("{} Reading stopped {}.", error.what(), place));
    }
  }
  const std::string cause =
      printable(text == nullptr ? "its data is not of its stated size" : text);
  if (cause.find("runcated") != std::string::npos) {
    throw DataError(fmt::format("{} is cut short: it ends {}.", reader_.file().subject(), place));
  }
  throw DataError(fmt::format("{} cannot be read {}: {}.", reader_.file().subject(), place, cause));
}

}  // namespace hr

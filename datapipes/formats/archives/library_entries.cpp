#include "datapipes/formats/archives/library_entries.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <new>
#include <utility>
#include <vector>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"
#include "datapipes/streams/expansion.h"

namespace hr {
namespace {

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

class LibraryEntries final : public Entries {
 public:
  LibraryEntries(FileReader reader, bool sparse)
      : reader_(std::move(reader)),
        sparse_(sparse),
        block_(std::min(reader_.size(), std::uint64_t{1} << 20)),
        archive_(archive_read_new(), archive_read_free) {
    archive* handle = archive_.get();
    if (handle == nullptr) {
      throw std::bad_alloc();
    }
    if (sparse) {
      archive_read_support_format_tar(handle);
      archive_read_set_options(handle, "tar:!mac-ext");
    } else {
      archive_read_support_format_7zip(handle);
      archive_read_set_seek_callback(handle, seek);
    }
    archive_read_set_read_callback(handle, read);
    archive_read_set_callback_data(handle, this);
    if (archive_read_open1(handle) != ARCHIVE_OK) {
      fail();
    }
  }

  std::optional<Entry> next() override {
    if (ended_) {
      return std::nullopt;
    }
    const NameLocale locale(!sparse_);
    archive_entry* header = nullptr;
    const int status = archive_read_next_header(archive_.get(), &header);
    if (status == ARCHIVE_EOF && !thrown_) {
      ended_ = true;
      return std::nullopt;
    }
    if (status != ARCHIVE_OK && (status != ARCHIVE_WARN || !is_name_warning(archive_.get()))) {
      fail();
    }
    ++place_;
    const char* name = archive_entry_pathname(header);
    name_ = name == nullptr ? "" : name;
    size_ = static_cast<std::uint64_t>(std::max<la_int64_t>(archive_entry_size(header), 0));
    total_ = saturated_sum(total_, size_);
    if (expands_too_far(reader_.size(), total_)) {
      throw DataError(expansion_message(reader_.file().subject(), reader_.size(), total_));
    }
    const auto type = archive_entry_filetype(header);
    if (type == AE_IFLNK) {
      const char* text = archive_entry_symlink(header);
      return Entry{Entry::Kind::symbolic_link, name_, text == nullptr ? "" : text};
    }
    return Entry{type == AE_IFREG   ? Entry::Kind::file
                 : type == AE_IFDIR ? Entry::Kind::folder
                                    : Entry::Kind::other,
                 name_};
  }

  File take(std::string name) override {
    File file{.archive = reader_.file().full_name(), .name = std::move(name)};
    check_member_size(sparse_ ? reader_.file() : file, size_);
    file.carried = read_data(size_);
    return file;
  }

  std::uint64_t place() const override { return place_; }
  bool in_place() const override { return false; }

 private:
  static la_ssize_t read(archive* /*handle*/, void* data, const void** block) {
    LibraryEntries& self = *static_cast<LibraryEntries*>(data);
    try {
      check_cancelled();
      const std::size_t count = self.reader_.read_at(self.offset_, self.block_);
      self.offset_ += count;
      *block = self.block_.data();
      return static_cast<la_ssize_t>(count);
    } catch (const std::exception&) {
      self.thrown_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  static la_int64_t seek(archive* /*handle*/, void* data, la_int64_t offset, int whence) {
    LibraryEntries& self = *static_cast<LibraryEntries*>(data);
    const std::uint64_t base = whence == SEEK_SET   ? 0
                               : whence == SEEK_CUR ? self.offset_
                                                    : self.reader_.size();
    self.offset_ = base + static_cast<std::uint64_t>(offset);
    return static_cast<la_int64_t>(self.offset_);
  }

  Buffer read_data(std::uint64_t size) {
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
        fail();
      }
      if (count > 0) {
        std::memcpy(content + start, block, count);
        filled += count;
      }
    }
  }

  [[noreturn]] void fail() const {
    if (thrown_) {
      std::rethrow_exception(thrown_);
    }
    const char* text = archive_error_string(archive_.get());
    const std::string cause = printable(text == nullptr ? "it is damaged or cut short" : text);
    if (sparse_) {
      throw DataError(
          fmt::format("{} is a damaged sparse file: {}.", reader_.file().subject(), cause));
    }
    const auto position = static_cast<std::uint64_t>(archive_filter_bytes(archive_.get(), 0));
    throw DataError(fmt::format("{} cannot be read {}near byte {}: {}.", reader_.file().subject(),
                                place_ == 0 ? "" : "at member " + quote(name_) + ", ",
                                with_commas(std::min(position, reader_.size())), cause));
  }

  FileReader reader_;
  bool sparse_;
  std::uint64_t offset_ = 0;
  std::vector<std::uint8_t> block_;
  /// What a callback threw, which cannot pass through C.
  std::exception_ptr thrown_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;

  std::string name_;
  std::uint64_t size_ = 0;
  std::uint64_t total_ = 0;
  std::uint64_t place_ = 0;
  bool ended_ = false;
};

}  // namespace

std::unique_ptr<Entries> seven_zip_entries(FileReader reader, std::uint64_t place) {
  const std::string subject = reader.file().subject();
  auto entries = std::make_unique<LibraryEntries>(std::move(reader), false);
  while (entries->place() < place) {
    check_cancelled();
    if (!entries->next()) {
      throw DataError(subject + " has fewer members than when the state was saved.");
    }
  }
  return entries;
}

Buffer expand_sparse(File entry) {
  const std::string subject = entry.subject();
  LibraryEntries entries(FileReader(std::move(entry)), true);
  if (!entries.next()) {
    throw DataError(subject + " is a damaged sparse file.");
  }
  return entries.take("").carried;
}

}  // namespace hr

/// GNU tars, plain or in zstd's seekable format.
#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>
#include <zstd.h>

#include <exception>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/formats/webdataset/shard_index.h"
#include "datapipes/writers/container.h"
#include "datapipes/writers/small_files.h"

namespace hr {
namespace {

/// Compresses frames that can be unpacked alone, and lists them in a seek table at the end.
class SeekableZstd {
 public:
  explicit SeekableZstd(ShardFile& file) : file_(file), context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
    if (context_ == nullptr) {
      throw std::bad_alloc();
    }
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
  }

  void write(std::string_view bytes) {
    while (!bytes.empty()) {
      const std::string_view part = bytes.substr(0, kLargestFrame - waiting_.size());
      waiting_ += part;
      bytes.remove_prefix(part.size());
      end_frame_past(kLargestFrame);
    }
  }

  void end_sample() { end_frame_past(kUsualFrame); }

  void finish() {
    end_frame_past(1);
    std::string frame;
    append_little_endian(frame, 0x184D2A5E, 4);
    append_little_endian(frame, table_.size() + 9, 4);
    frame += table_;
    append_little_endian(frame, table_.size() / 8, 4);
    append_little_endian(frame, 0, 1);
    append_little_endian(frame, 0x8F92EAB1, 4);
    file_.write(frame);
  }

 private:
  // A shuffled read unpacks a frame for each sample, and smaller frames compress worse.
  static constexpr std::size_t kUsualFrame = std::size_t{64} << 10;
  static constexpr std::size_t kLargestFrame = std::size_t{4} << 20;

  void end_frame_past(std::size_t least) {
    if (waiting_.size() < least) {
      return;
    }
    packed_.resize(std::max(packed_.size(), ZSTD_compressBound(waiting_.size())));
    const std::size_t size = ZSTD_compress2(context_.get(), packed_.data(), packed_.size(),
                                            waiting_.data(), waiting_.size());
    if (ZSTD_isError(size) != 0) {
      throw Error(std::string("zstd could not compress: ") + ZSTD_getErrorName(size));
    }
    file_.write(std::span(packed_).first(size));
    append_little_endian(table_, size, 4);
    append_little_endian(table_, waiting_.size(), 4);
    waiting_.clear();
  }

  ShardFile& file_;
  std::unique_ptr<ZSTD_CCtx, std::size_t (*)(ZSTD_CCtx*)> context_;
  std::string waiting_;
  std::vector<std::uint8_t> packed_;
  std::string table_;
};

class TarContainer final : public Container {
 public:
  TarContainer(const std::string& path, bool compressed)
      : path_(path),
        file_(path),
        entry_(archive_entry_new(), archive_entry_free),
        archive_(archive_write_new(), abandon) {
    if (compressed) {
      zstd_.emplace(file_);
    }
    // GNU's format takes names of any length as bytes; pax would recode them by the locale.
    check(archive_write_set_format_gnutar(archive_.get()));
    check(archive_write_set_bytes_per_block(archive_.get(), 0));
    check(
        archive_write_open2(archive_.get(), this, nullptr, &TarContainer::take, nullptr, nullptr));
    archive_entry_set_filetype(entry_.get(), AE_IFREG);
    archive_entry_set_perm(entry_.get(), 0644);
  }

  void add(const Record& record) override {
    for (const auto& [field, value] : record.fields) {
      add_member(record.key + "." + field, value.as_bytes().view());
    }
    if (zstd_) {
      zstd_->end_sample();
    }
  }

  Manifest::Shard finish(std::string_view renamed) override {
    if (!renamed.empty()) {
      add_member(std::string(kRenamedMember), renamed);
    }
    check(archive_write_close(archive_.get()));
    if (!zstd_) {
      return file_.commit_with_index(index_.finish(file_.stamp()).index);
    }
    zstd_->finish();
    return file_.commit_with_index();
  }

 private:
  /// Freeing alone would write an end marker.
  static void abandon(archive* writer) {
    archive_write_fail(writer);
    archive_write_free(writer);
  }

  static la_ssize_t take(archive* /*writer*/, void* container, const void* data, std::size_t size) {
    auto& self = *static_cast<TarContainer*>(container);
    try {
      const std::string_view bytes(static_cast<const char*>(data), size);
      self.zstd_ ? self.zstd_->write(bytes) : self.file_.write(bytes);
      return static_cast<la_ssize_t>(size);
    } catch (const std::exception&) {
      self.thrown_ = std::current_exception();
      return -1;
    }
  }

  void add_member(const std::string& name, std::string_view content) {
    archive_entry_copy_pathname(entry_.get(), name.c_str());
    archive_entry_set_size(entry_.get(), static_cast<la_int64_t>(content.size()));
    check(archive_write_header(archive_.get(), entry_.get()));
    if (!zstd_) {
      index_.add(name, file_.size(), content.size());
    }
    check(archive_write_data(archive_.get(), content.data(), content.size()));
    check(archive_write_finish_entry(archive_.get()));
  }

  void check(la_ssize_t result) const {
    if (thrown_) {
      std::rethrow_exception(thrown_);
    }
    if (result < 0) {
      const char* cause = archive_error_string(archive_.get());
      throw Error(fmt::format("{} could not be written: {}", quote(path_),
                              printable(cause == nullptr ? "libarchive failed" : cause)));
    }
  }

  std::string path_;
  ShardFile file_;
  std::optional<SeekableZstd> zstd_;
  ShardIndexBuilder index_;
  /// What `take` caught, which cannot pass through C.
  std::exception_ptr thrown_;
  std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry_;
  std::unique_ptr<archive, void (*)(archive*)> archive_;
};

}  // namespace

std::unique_ptr<Container> tar_container(const std::string& path, bool compressed) {
  return std::make_unique<TarContainer>(path, compressed);
}

}  // namespace hr

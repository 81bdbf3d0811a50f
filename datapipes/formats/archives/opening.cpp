#include "datapipes/formats/archives/opening.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "datapipes/formats/archives/kept_headers.h"
#include "datapipes/formats/archives/library_entries.h"
#include "datapipes/formats/archives/linked.h"
#include "datapipes/formats/archives/seekable.h"
#include "datapipes/formats/archives/tar.h"
#include "datapipes/formats/archives/tar_header.h"
#include "datapipes/formats/archives/zip.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/path.h"
#include "datapipes/streams/decompressor.h"
#include "datapipes/streams/memory.h"
#include "datapipes/streams/read_ahead.h"

namespace hr {
namespace {

// Reading a small member again would cost more than keeping it.
constexpr std::uint64_t kSmallestRange = (std::uint64_t{4} << 10) + 1;

// A block has to fill before its first member is given, which takes a while in a slow pipe.
constexpr std::size_t kBlockBytes = std::size_t{256} << 10;
constexpr std::size_t kPipeBlockBytes = std::size_t{16} << 10;

// A thread costs more than decompressing this.
constexpr std::uint64_t kSmallFile = std::uint64_t{16} << 10;

bool is_remote(const File& file) {
  return !file.packing && is_url(file.path);
}

bool lies_in_pipe(const File& file) {
  return !file.path.empty() && !is_url(file.path) && is_pipe(file.path);
}

bool has_indexed_extension(std::string_view name) {
  const std::string extension = extension_of(name);
  return extension == "zip" || extension == "7z";
}

/// "a.txt" for "folder/a.txt.gz".
std::string_view without_compression(std::string_view name) {
  constexpr std::array<std::string_view, 5> kEndings = {"gz", "zst", "zstd", "xz", "bz2"};
  name = base_name(name);
  const bool marked = std::ranges::count(kEndings, extension_of(name)) > 0 && name.rfind('.') > 0;
  return marked ? name.substr(0, name.rfind('.')) : name;
}

bool has_tar_extension(std::string_view name) {
  constexpr std::array<std::string_view, 6> kEndings = {"tar", "tgz", "tzst", "txz", "tbz2", "tbz"};
  return std::ranges::count(kEndings, extension_of(without_compression(name))) > 0;
}

/// Like `open_content`, but it asks a server only once.
std::unique_ptr<Stream> sniffed_content(const File& file, Compression& compression) {
  std::unique_ptr<Stream> stream = open_stream(file);
  const Buffer head = read_up_to(*stream, 16);
  compression = compression_of(head.view());
  return decompressed(memory_stream(head, std::move(stream)), compression, file.subject());
}

/// A tar from its start, in place wherever that is possible.
TarContent scanned_content(const File& file, Compression compression) {
  const auto streamed = [&] {
    return std::make_unique<BlockReader>(
        blocks_of(decompressed(open_stream(file), compression, file.subject())));
  };
  if (compression == Compression::none && can_seek(file)) {
    TarContent content = plain_content(FileReader(file));
    if (is_remote(file)) {
      // A request for each header would take longer than fetching everything.
      content.bytes = streamed();
    }
    return content;
  }
  if (compression == Compression::zstd && can_seek(file)) {
    FileReader reader(file);
    if (std::vector<FrameStart> table = read_seek_table(reader); !table.empty()) {
      return seekable_content(std::move(reader), std::move(table));
    }
  }
  return {streamed()};
}

Revisit tar_revisit(const File& file, Compression compression, bool allow_missing_end) {
  if (lies_in_pipe(file)) {
    return {};
  }
  const bool plain = compression == Compression::none;
  // Asking whether a server has ranges would cost a request, and few tars have links.
  const bool seeks = plain && !is_remote(file);
  return {[=](std::uint64_t place) {
            return tar_entries(file, scanned_content(file, compression), place, allow_missing_end);
          },
          seeks};
}

/// A compressed file that is not a tar.
class Single final : public Members {
 public:
  Single(File file, std::unique_ptr<Stream> content, bool given)
      : file_(std::move(file)), content_(std::move(content)), given_(given) {}

  std::uint64_t place() const override { return given_ ? 1 : 0; }
  bool in_place() const override { return false; }

  std::optional<File> next() override {
    if (std::exchange(given_, true)) {
      return std::nullopt;
    }
    return File{.archive = file_.full_name(),
                .name = std::string(without_compression(file_.name)),
                .carried = read_all(*content_, file_.subject())};
  }

 private:
  File file_;
  std::unique_ptr<Stream> content_;
  bool given_;
};

}  // namespace

Opening::Opening(File file, ArchiveKind kind, ArchiveOptions options, Pass pass, Mark mark)
    : file_(without_zip_header(std::move(file))),
      kind_(kind),
      options_(std::move(options)),
      pass_(pass),
      mark_(mark) {
  const bool remote = is_remote(file_);
  // The name only decides what is tried first.
  const bool indexed = kind == ArchiveKind::zip || has_indexed_extension(file_.name);
  if (lies_in_pipe(file_) || (remote && pass == Pass::read && !indexed)) {
    start_stream();
  } else if (!remote) {
    if (file_.packing) {
      file_ = {.archive = file_.archive, .name = file_.name, .carried = file_.read()};
    }
    reader_.emplace(file_);
    if (pass == Pass::read && kind != ArchiveKind::zip &&
        compression_of(reader_->read_at(0, 16).view()) != Compression::none) {
      start_stream();
    }
  }
}

void Opening::start_stream() {
  const bool pipe = lies_in_pipe(file_);
  std::function<std::unique_ptr<Stream>()> open = [file = file_, compression = compression_] {
    return sniffed_content(file, *compression);
  };
  std::uint64_t position = 0;
  if (mark_.plain && !pipe) {
    position = mark_.place;
    open = [file = file_, position] { return open_stream(file, position); };
  } else if (mark_.place >= kTarBlock && !pipe && can_seek(file_) &&
             compression_of(head_of(file_, 16).view()) == Compression::zstd) {
    const std::vector<FrameStart> table = read_seek_table(FileReader(file_));
    const FrameStart start = table.empty() ? FrameStart() : table[frame_at(table, mark_.place)];
    *compression_ = Compression::zstd;
    position = start.in_content;
    open = [file = file_, start] {
      return std::make_unique<Decompressor>(open_stream(file, start.in_file),
                                            decoder_for(Compression::zstd), file.subject(),
                                            start.in_file);
    };
  }
  const bool alone = pass_ == Pass::scan || (reader_ && reader_->size() < kSmallFile);
  reader_.reset();
  bytes_ = std::make_unique<BlockReader>(
      alone ? blocks_of(open()) : read_ahead(std::move(open), pipe ? kPipeBlockBytes : kBlockBytes),
      position);
}

std::unique_ptr<Members> Opening::finish() {
  if (!bytes_ && !reader_ && can_seek(file_)) {
    reader_.emplace(file_);
  }
  if (reader_) {
    const Buffer head = reader_->read_at(0, kTarBlock);
    const Compression compression = compression_of(head.view());
    if (kind_ == ArchiveKind::zip || starts_as_zip(head.view()) || starts_as_7z(head.view())) {
      return open_indexed(std::move(*reader_), head.view());
    }
    if (compression == Compression::none && (pass_ == Pass::scan || !is_remote(file_))) {
      if (!std::exchange(mark_.plain, true)) {
        check_tar(head.view());
      }
      const bool lenient = options_.allow_missing_end;
      const auto read = [file = file_, pass = pass_, lenient](FileReader tar, std::uint64_t place) {
        TarContent content = is_remote(file) ? scanned_content(file, Compression::none)
                                             : plain_content(std::move(tar));
        content.smallest_range = pass == Pass::read ? kSmallestRange : 0;
        return tar_entries(file, std::move(content), place, lenient);
      };
      return follow_links(file_,
                          pass_ == Pass::read && mark_.place == 0
                              ? entries_read_once(std::move(*reader_), lenient, read)
                              : read(std::move(*reader_), mark_.place),
                          tar_revisit(file_, compression, lenient));
    }
  }
  if (!bytes_) {
    start_stream();
  }
  return finish_stream();
}

std::unique_ptr<Members> Opening::finish_stream() {
  if (bytes_->position() == 0) {
    const std::string head(bytes_->peek(kTarBlock));
    const bool compressed = *compression_ != Compression::none;
    if (!compressed && (kind_ == ArchiveKind::zip || starts_as_zip(head) || starts_as_7z(head))) {
      // Its directory is at the end, so one that cannot seek has to be held whole.
      const File whole = can_seek(file_) ? file_
                                         : File{.archive = file_.archive,
                                                .name = file_.name,
                                                .carried = read_all(*bytes_, file_.subject())};
      bytes_.reset();
      return open_indexed(FileReader(whole), head);
    }
    if (kind_ == ArchiveKind::zip) {
      throw DataError(file_.subject() + " is not a zip archive. Use read_from_archive().");
    }
    if (compressed && kind_ == ArchiveKind::any && !is_tar_header(head) &&
        !has_tar_extension(file_.name)) {
      return std::make_unique<Single>(file_, std::move(bytes_), mark_.place > 0);
    }
    check_tar(head);
    mark_.plain = !compressed;
  }
  TarContent content{std::move(bytes_)};
  if (pass_ == Pass::scan && *compression_ == Compression::zstd && can_seek(file_)) {
    content = scanned_content(file_, *compression_);
  }
  return follow_links(
      file_, tar_entries(file_, std::move(content), mark_.place, options_.allow_missing_end),
      tar_revisit(file_, *compression_, options_.allow_missing_end));
}

std::unique_ptr<Members> Opening::open_indexed(FileReader reader, std::string_view head) const {
  if (kind_ == ArchiveKind::tar) {
    throw DataError(fmt::format("{} is a {} archive, not a tar. Use read_from_archive().",
                                file_.subject(), starts_as_zip(head) ? "zip" : "7z"));
  }
  if (kind_ == ArchiveKind::zip || starts_as_zip(head)) {
    return zip_members(std::move(reader), options_.encoding, mark_.place);
  }
  const File file = reader.file();
  return follow_links(
      file, seven_zip_entries(std::move(reader), mark_.place),
      {[file](std::uint64_t place) { return seven_zip_entries(FileReader(file), place); }});
}

void Opening::check_tar(std::string_view head) const {
  if (head.empty()) {
    throw DataError(file_.subject() + " is empty, and so not an archive.");
  }
  if (!is_tar_header(head) && !is_zeros(head)) {
    throw DataError(fmt::format("{} is not a {} archive, or is {} at its start.", file_.subject(),
                                kind_ == ArchiveKind::tar ? "tar" : "tar, zip or 7z",
                                head.size() < kTarBlock ? "cut short" : "damaged"));
  }
}

bool starts_as_7z(std::string_view head) {
  return head.starts_with("7z\xbc\xaf\x27\x1c");
}

bool has_archive_extension(std::string_view name) {
  return has_tar_extension(name) || has_indexed_extension(name);
}

}  // namespace hr

#include "datapipes/storage/access.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <utility>
#include <vector>

#include "base/error.h"
#include "datapipes/remote/backend.h"
#include "datapipes/remote/remote_file.h"
#include "datapipes/storage/local_file.h"
#include "datapipes/storage/named_pipe.h"
#include "datapipes/storage/opening.h"
#include "datapipes/streams/compression.h"

namespace hr {
namespace {

/// Enough for the first samples, and little enough to come at once.
constexpr std::uint64_t kStreamOpening = std::uint64_t{256} << 10;

class ReaderStream final : public Stream {
 public:
  ReaderStream(const File& file, std::uint64_t offset) : reader_(file), offset_(offset) {}

  std::size_t read(std::span<std::uint8_t> target) override {
    const std::size_t count = reader_.read_at(offset_, target);
    offset_ += count;
    return count;
  }

 private:
  FileReader reader_;
  std::uint64_t offset_;
};

class RemoteStream final : public Stream {
 public:
  explicit RemoteStream(std::shared_ptr<const RemoteFile> file) : file_(std::move(file)) {}

  std::size_t read(std::span<std::uint8_t> target) override {
    const std::size_t count = std::min<std::uint64_t>(target.size(), *file_->size() - offset_);
    file_->read(offset_, target.first(count));
    offset_ += count;
    return count;
  }

 private:
  std::shared_ptr<const RemoteFile> file_;
  std::uint64_t offset_ = 0;
};

std::unique_ptr<Stream> remote_stream(File file, std::uint64_t offset, std::uint64_t opening) {
  offset = std::min(offset, file.size.value_or(offset));
  file.offset += offset;
  if (file.size) {
    *file.size -= offset;
  }
  const remote::Backend& backend = remote::backend_of(file.path);
  if (file.size ? *file.size <= opening || can_seek(file)
                : backend.known_ranges(file.path).value_or(true)) {
    std::shared_ptr<const RemoteFile> remote = open_remote(file, opening);
    if (remote->ranges() || remote->whole()) {
      return std::make_unique<RemoteStream>(std::move(remote));
    }
  }
  return backend.stream(
      {file.path, file.version, file.offset, file.size.value_or(remote::kToTheEnd)});
}

Buffer take(Stream& stream, std::size_t count) {
  const auto [bytes, data] = Buffer::allocate(count);
  return bytes.slice(0, stream.read({data, count}));
}

bool is_whole_pipe(const File& file) {
  return !file.size && !file.path.empty() && is_pipe(file.path);
}

std::unique_ptr<Stream> open_without_taking(const File& file) {
  return is_whole_pipe(file) ? peek_pipe(file.path) : open_stream(file);
}

Compression compression_in(const File& file) {
  return compression_of(head_of(file, 16).view());
}

}  // namespace

bool is_url(std::string_view path) {
  return !scheme_of(path).empty();
}

FileStatus status_of(const std::string& path) {
  if (is_url(path)) {
    return remote::backend_of(path).status(path);
  }
  struct stat status{};
  if (path != "-" && ::stat(path.c_str(), &status) != 0) {
    throw FileError(errno, path);
  }
  if (path == "-" || S_ISFIFO(status.st_mode)) {
    return {};
  }
  return {static_cast<std::uint64_t>(status.st_size), version_of(status)};
}

bool is_pipe(const std::string& path) {
  struct stat status{};
  if (path != "-" &&
      (is_url(path) || ::stat(path.c_str(), &status) != 0 || !S_ISFIFO(status.st_mode))) {
    return false;
  }
  note_pipe(path);
  return true;
}

bool can_seek(const File& file) {
  if (!is_url(file.path)) {
    return file.path.empty() || !is_pipe(file.path);
  }
  const remote::Backend& backend = remote::backend_of(file.path);
  const std::optional<bool> known = backend.known_ranges(file.path);
  return known ? *known : backend.start({.url = file.path, .length = 1})->get().ranges;
}

Buffer head_of(const File& file, std::size_t count) {
  if (!is_url(file.path) || file.packing || count == 0) {
    return take(*open_without_taking(file), count);
  }
  const std::shared_ptr<const RemoteFile> remote = open_remote(file, count);
  return remote->read(0, std::min<std::uint64_t>(count, remote->size().value_or(count)));
}

std::unique_ptr<Stream> open_stream(const File& file, std::uint64_t offset) {
  if (is_url(file.path) && !file.packing) {
    return remote_stream(file, offset, kStreamOpening);
  }
  if (!is_whole_pipe(file)) {
    return std::make_unique<ReaderStream>(file, offset);
  }
  std::unique_ptr<Stream> stream = take_pipe(file.path);
  for (std::size_t count = 1; offset > 0 && count > 0; offset -= count) {
    count = take(*stream, std::min<std::uint64_t>(offset, kStreamOpening)).size();
  }
  return stream;
}

Buffer head_of_content(const File& file, std::size_t count) {
  return take(*decompressed(open_without_taking(file), compression_in(file), file.subject()),
              count);
}

std::unique_ptr<Stream> open_content(const File& file) {
  const Compression compression = compression_in(file);
  return decompressed(open_stream(file), compression, file.subject());
}

}  // namespace hr

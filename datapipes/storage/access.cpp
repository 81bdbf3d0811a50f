#include "datapipes/storage/access.h"

#include <sys/stat.h>

#include <cerrno>

#include "base/error.h"
#include "datapipes/storage/local_file.h"
#include "datapipes/streams/compression.h"

namespace hr {
namespace {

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

Buffer take(Stream& stream, std::size_t count) {
  const auto [bytes, data] = Buffer::allocate(count);
  return bytes.slice(0, stream.read({data, count}));
}

}  // namespace

bool is_url(std::string_view path) {
  const std::size_t colon = path.find("://");
  return colon != std::string_view::npos && colon > 0 && path.find('/') > colon;
}

FileStatus status_of(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) {
    throw FileError(errno, path);
  }
  return {static_cast<std::uint64_t>(status.st_size), version_of(status)};
}

bool is_pipe(const std::string& path) {
  struct stat status{};
  return path == "-" || (::stat(path.c_str(), &status) == 0 && S_ISFIFO(status.st_mode));
}

bool can_seek(const File& file) {
  return file.path.empty() || !is_pipe(file.path);
}

Buffer head_of(const File& file, std::size_t count) {
  return take(*open_stream(file), count);
}

std::unique_ptr<Stream> open_stream(const File& file, std::uint64_t offset) {
  return std::make_unique<ReaderStream>(file, offset);
}

Buffer head_of_content(const File& file, std::size_t count) {
  return take(*open_content(file), count);
}

std::unique_ptr<Stream> open_content(const File& file) {
  const Compression compression = compression_of(head_of(file, 16).view());
  return decompressed(open_stream(file), compression, file.subject());
}

}  // namespace hr

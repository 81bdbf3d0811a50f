/// The functions of access.h that read a File as a stream.
#include <algorithm>

#include "datapipes/remote/remote_file.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/named_pipe.h"
#include "datapipes/storage/opening.h"
#include "datapipes/streams/compression.h"

namespace hr {
namespace {

/// How much of a pipe is read at a time, to pass over it.
constexpr std::uint64_t kSkipBytes = std::uint64_t{256} << 10;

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

Buffer head_of(const File& file, std::size_t count) {
  if (!is_url(file.path) || file.packing || count == 0) {
    return take(*open_without_taking(file), count);
  }
  const std::shared_ptr<const RemoteFile> remote = open_remote(file, count);
  return remote->read(0, std::min<std::uint64_t>(count, remote->size().value_or(count)));
}

std::unique_ptr<Stream> open_stream(const File& file, std::uint64_t offset) {
  if (is_url(file.path) && !file.packing) {
    return open_remote_stream(file, offset);
  }
  if (!is_whole_pipe(file)) {
    return std::make_unique<ReaderStream>(file, offset);
  }
  std::unique_ptr<Stream> stream = take_pipe(file.path);
  for (std::size_t count = 1; offset > 0 && count > 0; offset -= count) {
    count = take(*stream, std::min<std::uint64_t>(offset, kSkipBytes)).size();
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

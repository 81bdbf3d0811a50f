#include "datapipes/storage/opening.h"

#include <algorithm>
#include <utility>

#include "datapipes/remote/backend.h"
#include "datapipes/remote/remote_file.h"
#include "datapipes/storage/access.h"

namespace hr {
namespace {

/// Enough for the first samples, and little enough to come at once.
constexpr std::uint64_t kStreamOpening = std::uint64_t{256} << 10;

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

}  // namespace

std::shared_ptr<const RemoteFile> open_remote(const File& file, std::uint64_t opening) {
  return std::make_shared<const RemoteFile>(
      RemoteFile::Place{file.path, file.version, file.offset, file.size,
                        file.archive.empty() ? "" : file.name},
      opening);
}

std::unique_ptr<Stream> open_remote_stream(File file, std::uint64_t offset) {
  offset = std::min(offset, file.size.value_or(offset));
  file.offset += offset;
  if (file.size) {
    *file.size -= offset;
  }
  const remote::Backend& backend = remote::backend_of(file.path);
  if (file.size ? *file.size <= kStreamOpening || can_seek(file)
                : backend.known_ranges(file.path).value_or(true)) {
    std::shared_ptr<const RemoteFile> remote = open_remote(file, kStreamOpening);
    if (remote->ranges() || remote->whole()) {
      return std::make_unique<RemoteStream>(std::move(remote));
    }
  }
  return backend.stream(
      {file.path, file.version, file.offset, file.size.value_or(remote::kToTheEnd)});
}

}  // namespace hr

#include "datapipes/formats/records/region.h"

#include <fmt/core.h>

#include <atomic>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "datapipes/formats/file_names.h"
#include "datapipes/storage/access.h"
#include "datapipes/streams/compression.h"
#include "datapipes/streams/memory.h"

namespace hr {
namespace {

// Linux allows a process 65,530 mappings. Files past this many are read instead.
constexpr int kMostMappings = 16'384;
std::atomic<int> mappings = 0;

}  // namespace

File range_of(File file, std::uint64_t offset, std::uint64_t size) {
  if (file.path.empty()) {
    file.carried = file.carried.slice(offset, size);
  } else {
    file.offset += offset;
    file.size = size;
  }
  return file;
}

File seekable(const File& file, bool trust_content) {
  // Looking into a remote file would cost a request.
  const bool compressed =
      ((trust_content && !is_url(file.path)) || without_compression(file.name) != file.name) &&
      compression_of(head_of(file, 16).view()) != Compression::none;
  if (!compressed && can_seek(file)) {
    return pinned(file);
  }
  const std::unique_ptr<Stream> stream = compressed ? open_content(file) : open_stream(file);
  return {.archive = file.archive, .name = file.name, .carried = read_all(*stream, file.subject())};
}

Region::Region(const File& file) {
  const FileReader reader(file);
  file_ = reader.file();
  file_.opened.reset();
  size_ = reader.size();
  if (file_.path.empty() || size_ == 0) {
    bytes_ = file_.carried;
    resident_ = true;
  } else if (!is_url(file_.path) && mappings < kMostMappings) {
    bytes_ = map_file(range_of(file_, 0, size_));
    resident_ = true;
    ++mappings;
    mapping_ = std::shared_ptr<void>(&mappings, [](void* /*unused*/) { --mappings; });
  }
}

void Region::hold() {
  if (!resident_) {
    bytes_ = view(0, size_);
    resident_ = true;
  }
}

void Region::check() const {
  if (mapping_ == nullptr) {
    return;
  }
  if (const std::uint64_t now = status_of(file_.path).size; now < file_.offset + size_) {
    throw DataError(fmt::format("{} ends at byte {}, not {}. It shrank after it was opened.",
                                quote(file_.path), with_commas(now),
                                with_commas(file_.offset + size_)));
  }
}

Buffer Region::view(std::uint64_t offset, std::uint64_t length) const {
  if (offset > size_ || length > size_ - offset) {
    throw DataError(fmt::format("{} is cut short: it ends at byte {}, inside the {} bytes at {}.",
                                file_.subject(), with_commas(size_), with_commas(length),
                                with_commas(offset)));
  }
  return resident_ ? bytes_.slice(offset, length) : range_of(file_, offset, length).read();
}

void Region::expect(std::uint64_t offset, std::uint64_t length) const {
  if (!resident_) {
    prefetch(range_of(file_, offset, length));
  }
}

}  // namespace hr

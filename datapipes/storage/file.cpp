/// Reads files. The functions of the header that deal in Values are in lazy_file.cpp.
#include "datapipes/storage/file.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "base/recycling.h"
#include "base/stage_clock.h"
#include "base/text.h"
#include "datapipes/remote/hints.h"
#include "datapipes/remote/remote_file.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/local_file.h"
#include "datapipes/storage/named_pipe.h"
#include "datapipes/storage/opening.h"

namespace hr {
namespace {

/// What an unsized remote file is opened with, which is often enough to tell what it is.
constexpr std::uint64_t kOpening = std::uint64_t{64} << 10;

/// For a pipe, or a file on a server without ranges.
Buffer read_to_end(const File& file) {
  const std::unique_ptr<Stream> stream =
      is_url(file.path) ? open_remote_stream(file, 0) : take_pipe(file.path);
  const auto bytes = std::make_shared<std::string>();
  for (std::size_t count = kOpening; count == kOpening;) {
    const std::size_t had = bytes->size();
    bytes->resize(had + kOpening);
    count = stream->read({reinterpret_cast<std::uint8_t*>(bytes->data()) + had, kOpening});
    bytes->resize(had + count);
    check_member_size(file, bytes->size());
  }
  return {bytes, {reinterpret_cast<const std::uint8_t*>(bytes->data()), bytes->size()}};
}

/// Throws DataError if `local` ends before `file` does.
std::uint64_t length_in(const LocalFile& local, const File& file) {
  const std::uint64_t length =
      file.size.value_or(local.size() - std::min(local.size(), file.offset));
  local.check_holds(file, file.offset + length);
  return length;
}

FileReader holding(const File& file, Buffer content) {
  return FileReader({.archive = file.archive, .name = file.name, .carried = std::move(content)});
}

/// All of a file that cannot seek.
Buffer read_whole(const File& file, const RemoteFile& opened) {
  check_member_size(file, opened.size().value_or(0));
  return opened.whole() ? *opened.whole() : read_to_end(file);
}

}  // namespace

File File::at(const std::string& path) {
  if (path.empty() || path.find('\0') != std::string::npos) {
    throw FileError(ENOENT, public_name(path));
  }
  return {.name = is_url(path) ? public_name(path) : spare_string(path),
          .path = spare_string(path)};
}

File File::holding(Buffer bytes, std::string name) {
  return {.name = std::move(name), .carried = std::move(bytes)};
}

std::string File::full_name() const {
  return spare_string({archive, archive.empty() ? "" : "/", name});
}

std::string File::subject() const {
  return archive.empty() ? quote(name) : "member " + quote(name) + " of " + quote(archive);
}

Buffer File::read() const {
  if (path.empty() && !packing) {
    return carried;
  }
  const Timed timed(Activity::read);
  if (!size && !packing && is_url(path)) {
    const std::shared_ptr<const RemoteFile> remote = open_remote(*this, remote::kLargestRequest);
    if (!remote->ranges()) {
      return read_whole(*this, *remote);
    }
    check_member_size(*this, *remote->size());
    return remote->read(0, *remote->size());
  }
  // Small files are read by the million, and a reader would copy all their names.
  if (!packing && !is_url(path) && path != "-" && (size || !is_pipe(path))) {
    const std::shared_ptr<const LocalFile> local = LocalFile::of(*this);
    const std::uint64_t length = length_in(*local, *this);
    check_member_size(*this, length);
    const auto [bytes, data] = spare_buffer(length);
    local->read(*this, offset, {data, bytes.size()}, offset + length);
    return bytes;
  }
  const FileReader reader(*this);
  return reader.read_at(0, reader.size());
}

FileReader::FileReader(File file) : file_(std::move(file)), size_(file_.carried.size()) {
  if (std::optional<Buffer> content = file_.packing ? file_.packing->recall() : std::nullopt) {
    *this = holding(file_, std::move(*content));
  } else if (!file_.path.empty()) {
    open();
  }
  if (file_.packing) {
    unpack(*file_.packing);
  }
}

void FileReader::open() {
  if (is_url(file_.path)) {
    remote_ = open_remote(file_, kOpening);
    file_.version = remote_->version();
    size_ = remote_->size().value_or(0);
    if (!remote_->ranges()) {
      *this = holding(file_, read_whole(file_, *remote_));
    }
  } else if (file_.path == "-" || (!file_.size && is_pipe(file_.path))) {
    file_.size.reset();
    *this = holding(file_, read_to_end(file_));
  } else {
    local_ = LocalFile::of(file_);
    size_ = length_in(*local_, file_);
  }
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the original goes when `file_` is replaced
void FileReader::unpack(Packing packing) {
  check_member_size(file_, packing.unpacked_size);
  const auto subject = [&] {
    return file_.subject() +
           (file_.path.empty() ? "" : ", at byte " + with_commas(file_.offset) + ",");
  };
  *this = holding(file_, packing.unpack(read_at(0, size_), subject));
}

std::size_t FileReader::read_at(std::uint64_t offset, std::span<std::uint8_t> target) const {
  offset = std::min(offset, size_);
  const std::size_t length = std::min<std::uint64_t>(target.size(), size_ - offset);
  if (local_) {
    local_->read(file_, file_.offset + offset, target.first(length), file_.offset + size_);
  } else if (remote_) {
    remote_->read(offset, target.first(length));
  } else {
    std::copy_n(file_.carried.data() + offset, length, target.data());
  }
  return length;
}

Buffer FileReader::read_at(std::uint64_t offset, std::uint64_t length) const {
  offset = std::min(offset, size_);
  length = std::min(length, size_ - offset);
  if (file_.path.empty()) {
    return file_.carried.slice(offset, length);
  }
  check_member_size(file_, length);
  if (remote_) {
    return remote_->read(offset, length);
  }
  const auto [bytes, data] = Buffer::allocate(length);
  read_at(offset, {data, bytes.size()});
  return bytes;
}

File FileReader::member(std::string name, std::uint64_t offset, std::uint64_t size) const {
  File member{.archive = file_.full_name(), .name = std::move(name)};
  if (!file_.path.empty()) {
    member.version = spare_string(file_.version);
    member.path = spare_string(file_.path);
    member.offset = file_.offset + offset;
    member.size = size;
    member.opened = local_;
  } else {
    member.carried = file_.carried.slice(offset, size);
  }
  return member;
}

Buffer map_file(const File& file) {
  if (file.path.empty() || file.packing || is_url(file.path) || is_pipe(file.path)) {
    return file.read();
  }
  const std::shared_ptr<const LocalFile> local = LocalFile::of(file);
  return local->map(file.offset, length_in(*local, file));
}

File pinned(File file) {
  if (is_url(file.path) && (!file.size || file.version.empty()) && can_seek(file)) {
    FileStatus status = status_of(file.path);
    file.size = file.size.value_or(status.size - std::min(status.size, file.offset));
    if (file.version.empty()) {
      file.version = std::move(status.version);
    }
  }
  return file;
}

void check_member_size(const File& file, std::uint64_t size) {
  if (size > limits().member_bytes) {
    throw DataError(
        fmt::format("{} has {} bytes, and at most {} can be read into memory. To allow more, raise "
                    "member_bytes with set_limits().",
                    file.subject(), with_commas(size), with_commas(limits().member_bytes)));
  }
}

}  // namespace hr

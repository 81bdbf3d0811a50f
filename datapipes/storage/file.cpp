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
#include "datapipes/storage/lazy_file.h"
#include "datapipes/storage/local_file.h"
#include "datapipes/storage/named_pipe.h"
#include "datapipes/storage/opening.h"
#include "value/object.h"
#include "value/wire.h"

namespace hr {
namespace {

constexpr const char* kBytesWireName = "file.bytes";

/// How long the short wire forms of a file are.
constexpr std::size_t kCarriedParts = 4;
constexpr std::size_t kRangeParts = 5;

HostFiles host_files;

class FileObject final : public Object {
 public:
  FileObject(File&& file, bool stream) : file_(std::move(file)), stream_(stream) {}
  FileObject(const FileObject&) = delete;
  FileObject& operator=(const FileObject&) = delete;
  ~FileObject() override { recycle(file_); }

  const File& file() const { return file_; }

  std::string describe() const override {
    return (stream_ ? "a stream of " : "the bytes of ") + file_.subject();
  }
  std::size_t footprint() const override { return file_.carried.size(); }
  bool is_lazy() const override { return !stream_; }
  std::optional<Value> lower() const override { return file_.read(); }
  std::string_view wire_name() const override { return stream_ ? kStreamWireName : kBytesWireName; }

  Value to_wire() const override {
    // Another process has another stdin, and lacks what was peeked at here.
    if (!file_.size && is_open_pipe(file_.path) && is_pipe(file_.path)) {
      return FileObject(File(FileReader(file_).file()), stream_).to_wire();
    }
    const std::optional<Packing>& packing = file_.packing;
    // The members of a tar are sent by the million, so they have two short forms.
    if (!packing && file_.version.empty()) {
      if (file_.path.empty() && file_.offset == 0 && !file_.size) {
        return named(file_.carried);
      }
      if (file_.path == file_.archive && file_.size && file_.carried.empty()) {
        return named(file_.offset, *file_.size);
      }
    }
    return named(spare_string(file_.path), file_.offset, file_.size ? Value(*file_.size) : Value(),
                 file_.carried, packing ? packing->to_wire() : Value(), file_.version);
  }

 private:
  template <class... Rest>
  Value named(Rest&&... rest) const {
    return spare_vector_of<Value>(spare_string(file_.archive), spare_string(file_.name),
                                  file_.first, std::forward<Rest>(rest)...);
  }

  File file_;
  bool stream_;
};

File revive(const Value& wire) {
  const auto number = [](const Value& value) { return static_cast<std::uint64_t>(value.as_int()); };
  File file{spare_string(wire[0].as_string()), spare_string(wire[1].as_string()),
            wire[2].as_bool()};
  if (wire.items().size() == kCarriedParts) {
    file.carried = wire[3].as_bytes();
    return file;
  }
  if (wire.items().size() == kRangeParts) {
    file.path = spare_string(file.archive);
    file.offset = number(wire[3]);
    file.size = number(wire[4]);
    return file;
  }
  file.path = spare_string(wire[3].as_string());
  file.offset = number(wire[4]);
  if (!wire[5].is_none()) {
    file.size = number(wire[5]);
  }
  file.carried = wire[6].as_bytes();
  if (const Value& packing = wire[7]; !packing.is_none()) {
    file.packing = Packing::from_wire(packing);
  }
  file.version = wire[8].as_string();
  return file;
}

const WireReviver kBytes(kBytesWireName,
                         [](const Value& wire) { return lazy_bytes(revive(wire)); });
const WireReviver kStream(kStreamWireName,
                          [](const Value& wire) { return lazy_stream(revive(wire)); });

/// What an unsized remote file is opened with, which is often enough to tell what it is.
constexpr std::uint64_t kOpening = std::uint64_t{64} << 10;

Buffer read_to_end(const File& file) {
  const std::unique_ptr<Stream> stream = open_stream(file);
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

FileReader holding(const File& file, Buffer content) {
  return FileReader({.archive = file.archive, .name = file.name, .carried = std::move(content)});
}

/// All of a file that cannot seek.
Buffer read_whole(const File& file, const RemoteFile& opened) {
  check_member_size(file, opened.size().value_or(0));
  return opened.whole() ? *opened.whole() : read_to_end(file);
}

}  // namespace

std::shared_ptr<const RemoteFile> open_remote(const File& file, std::uint64_t opening) {
  return std::make_shared<const RemoteFile>(
      RemoteFile::Place{file.path, file.version, file.offset, file.size,
                        file.archive.empty() ? "" : file.name},
      opening);
}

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
    const std::uint64_t length = size.value_or(local->size() - std::min(local->size(), offset));
    local->check_holds(*this, offset + length);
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
    size_ = file_.size.value_or(local_->size() - std::min(local_->size(), file_.offset));
    local_->check_holds(file_, file_.offset + size_);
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
  const std::uint64_t size =
      file.size.value_or(local->size() - std::min(local->size(), file.offset));
  local->check_holds(file, file.offset + size);
  return local->map(file.offset, size);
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

Value lazy_bytes(File file) {
  return make_recycled<FileObject>(std::move(file), false);
}

Value lazy_stream(File file) {
  return make_recycled<FileObject>(std::move(file), true);
}

const File* file_behind(const Value& value) {
  const auto* object = value.object_if<FileObject>();
  return object == nullptr ? nullptr : &object->file();
}

File spare_copy(const File& file) {
  return {spare_string(file.archive),
          spare_string(file.name),
          file.first,
          spare_string(file.path),
          file.offset,
          file.size,
          file.carried,
          file.packing,
          spare_string(file.version),
          file.opened};
}

void recycle(File& file) noexcept {
  for (std::string* text : {&file.archive, &file.name, &file.path, &file.version}) {
    recycle(*text);
  }
}

std::optional<File> file_in(const Value& value, const std::string& name) {
  if (const auto* object = value.object_if<FileObject>()) {
    return object->file();
  }
  if (value.kind() == Value::Kind::bytes) {
    return File::holding(value.as_bytes(), name);
  }
  if (value.kind() != Value::Kind::object || value.as_object()->is_lazy() ||
      host_files.file == nullptr) {
    return std::nullopt;
  }
  std::optional<File> file = host_files.file(value);
  if (file) {
    file->name = name;
  }
  return file;
}

std::optional<std::string> path_in(const Value& value) {
  if (value.kind() == Value::Kind::string) {
    return value.as_string();
  }
  const bool foreign = value.kind() == Value::Kind::object && !value.as_object()->is_lazy();
  return foreign && host_files.path != nullptr ? host_files.path(value) : std::nullopt;
}

void set_host_files(HostFiles host) {
  host_files = host;
}

File file_in_pair(const Value& pair, const char* stage) {
  const bool is_pair = pair.is_sequence() && pair.items().size() == 2;
  const std::optional<std::string> text = is_pair ? path_in(pair[0]) : std::nullopt;
  std::optional<File> file = text ? file_in(pair[1], *text) : std::nullopt;
  if (!file) {
    throw TypeError(fmt::format(
        "{} takes pairs of a name and a binary stream or bytes, as load_files() gives, not {}",
        stage, is_pair ? pair[0].describe() + " and " + pair[1].describe() : pair.describe()));
  }
  const std::string& name = *text;
  const std::size_t slash = file->archive.size();
  const bool inside = slash > 0 && name.starts_with(file->archive) && name[slash] == '/';
  file->name = inside ? name.substr(slash + 1) : name;
  return std::move(*file);
}

}  // namespace hr

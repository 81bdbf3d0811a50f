#include "datapipes/storage/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "value/object.h"
#include "value/wire.h"

namespace hr {
namespace {

constexpr const char* kBytesWireName = "file.bytes";

HostFiles host_files;

class FileObject final : public Object {
 public:
  FileObject(File file, bool stream) : file_(std::move(file)), stream_(stream) {}

  const File& file() const { return file_; }

  std::string describe() const override {
    return (stream_ ? "a stream of " : "the bytes of ") + file_.subject();
  }
  std::size_t footprint() const override { return file_.carried.size(); }
  bool is_lazy() const override { return !stream_; }
  std::optional<Value> lower() const override { return file_.read(); }
  std::string_view wire_name() const override { return stream_ ? kStreamWireName : kBytesWireName; }

  Value to_wire() const override {
    const std::optional<Packing>& packing = file_.packing;
    return list_of(file_.archive, file_.name, file_.first, file_.path, file_.offset,
                   file_.size ? Value(*file_.size) : Value(), file_.carried,
                   packing ? packing->to_wire() : Value());
  }

 private:
  File file_;
  bool stream_;
};

File revive(const Value& wire) {
  const auto number = [](const Value& value) { return static_cast<std::uint64_t>(value.as_int()); };
  File file{wire[0].as_string(), wire[1].as_string(), wire[2].as_bool(), wire[3].as_string(),
            number(wire[4])};
  if (!wire[5].is_none()) {
    file.size = number(wire[5]);
  }
  file.carried = wire[6].as_bytes();
  if (const Value& packing = wire[7]; !packing.is_none()) {
    file.packing = Packing::from_wire(packing);
  }
  return file;
}

const WireReviver kBytes(kBytesWireName,
                         [](const Value& wire) { return lazy_bytes(revive(wire)); });
const WireReviver kStream(kStreamWireName,
                          [](const Value& wire) { return lazy_stream(revive(wire)); });

[[noreturn]] void throw_shrunk(const File& file, std::uint64_t end, std::uint64_t expected) {
  throw DataError(fmt::format(
      "{} ends at byte {}, before the end of {}; {} bytes are missing. It shrank after it was "
      "scanned.",
      quote(file.path), with_commas(end),
      file.archive.empty() ? "its data" : "member " + quote(file.name),
      with_commas(expected - end)));
}

}  // namespace

File File::at(const std::string& path) {
  if (path.empty() || path.find('\0') != std::string::npos) {
    throw FileError(ENOENT, path);
  }
  return {.name = path, .path = path};
}

File File::holding(Buffer bytes, std::string name) {
  return {.name = std::move(name), .carried = std::move(bytes)};
}

std::string File::full_name() const {
  return archive.empty() ? name : archive + "/" + name;
}

std::string File::subject() const {
  return archive.empty() ? quote(name) : "member " + quote(name) + " of " + quote(archive);
}

Buffer File::read() const {
  const FileReader reader(*this);
  return reader.read_at(0, reader.size());
}

FileReader::FileReader(File file) : file_(std::move(file)), size_(file_.carried.size()) {
  if (!file_.path.empty()) {
    open();
  }
  if (file_.packing) {
    unpack(*file_.packing);
  }
}

void FileReader::open() {
  announce_reading(file_.path);
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  fd_.reset(::open(file_.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!fd_ || ::fstat(fd_.get(), &status) != 0) {
    throw FileError(errno, file_.path);
  }
  if (S_ISDIR(status.st_mode)) {
    throw FileError(EISDIR, file_.path);
  }
  if (!S_ISREG(status.st_mode)) {
    throw DataError(quote(file_.path) + " is a pipe or a device. Only regular files can be read.");
  }
  const auto end = static_cast<std::uint64_t>(status.st_size);
  size_ = file_.size.value_or(end - std::min(end, file_.offset));
  if (file_.offset + size_ > end) {
    throw_shrunk(file_, end, file_.offset + size_);
  }
}

void FileReader::unpack(Packing packing) {
  check_member_size(file_, packing.unpacked_size);
  const auto subject = [&] {
    return file_.subject() + (fd_ ? ", at byte " + with_commas(file_.offset) + "," : "");
  };
  Buffer content = packing.unpack(read_at(0, size_), subject);
  size_ = content.size();
  fd_.reset();
  file_ = {.archive = file_.archive, .name = file_.name, .carried = std::move(content)};
}

std::size_t FileReader::read_at(std::uint64_t offset, std::span<std::uint8_t> target) const {
  constexpr std::size_t kStep = std::size_t{64} << 20;
  offset = std::min(offset, size_);
  const std::size_t length = std::min<std::uint64_t>(target.size(), size_ - offset);
  if (!fd_) {
    std::copy_n(file_.carried.data() + offset, length, target.data());
    return length;
  }
  for (std::size_t done = 0; done < length;) {
    const std::uint64_t at = file_.offset + offset + done;
    const ssize_t count = ::pread(fd_.get(), target.data() + done, std::min(length - done, kStep),
                                  static_cast<off_t>(at));
    if (count == 0) {
      throw_shrunk(file_, std::min(at, static_cast<std::uint64_t>(::lseek(fd_.get(), 0, SEEK_END))),
                   file_.offset + size_);
    }
    if (count < 0 && errno != EINTR) {
      throw FileError(errno, file_.path);
    }
    done += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    if (done < length) {
      check_cancelled();
    }
  }
  return length;
}

Buffer FileReader::read_at(std::uint64_t offset, std::uint64_t length) const {
  offset = std::min(offset, size_);
  length = std::min(length, size_ - offset);
  if (!fd_) {
    return file_.carried.slice(offset, length);
  }
  check_member_size(file_, length);
  const auto [bytes, data] = Buffer::allocate(length);
  read_at(offset, {data, bytes.size()});
  return bytes;
}

File FileReader::member(std::string name, std::uint64_t offset, std::uint64_t size) const {
  File member{.archive = file_.full_name(), .name = std::move(name)};
  if (fd_) {
    member.path = file_.path;
    member.offset = file_.offset + offset;
    member.size = size;
  } else {
    member.carried = file_.carried.slice(offset, size);
  }
  return member;
}

void check_member_size(const File& file, std::uint64_t size) {
  if (size > limits().member_bytes) {
    throw DataError(fmt::format("{} has {} bytes, and at most {} can be read into memory.",
                                file.subject(), with_commas(size),
                                with_commas(limits().member_bytes)));
  }
}

Value lazy_bytes(File file) {
  return std::make_shared<FileObject>(std::move(file), false);
}

Value lazy_stream(File file) {
  return std::make_shared<FileObject>(std::move(file), true);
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

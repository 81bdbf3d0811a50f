/// A File as a Value: how it is held in a sample, sent to a worker, and found again.
#include "datapipes/storage/lazy_file.h"

#include <fmt/core.h>

#include <utility>

#include "base/error.h"
#include "base/recycling.h"
#include "datapipes/storage/access.h"
#include "datapipes/storage/file.h"
#include "datapipes/storage/named_pipe.h"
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

}  // namespace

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

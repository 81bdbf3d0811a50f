/// Files and archive members that nobody has read yet. None holds a descriptor.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/buffer.h"
#include "base/unique_fd.h"
#include "base/url.h"
#include "datapipes/streams/packing.h"
#include "value/value.h"

namespace hr {

class LocalFile;
class RemoteFile;

/// Where some bytes lie, and what they are called.
struct File {
  /// The name of the archive that it is a member of, or "".
  std::string archive;
  /// Its name in the archive, or else the `public_name` of its path.
  std::string name;
  /// Whether it starts its archive, which tells apart two passes over the same one.
  bool first = false;

  /// The bytes are a range of the file at `path`, or, if that is "", `carried`. A URL here
  /// may hold secrets: show and store only names.
  std::string path;
  std::uint64_t offset = 0;
  /// Absent for all that follows `offset`.
  std::optional<std::uint64_t> size;
  Buffer carried;
  std::optional<Packing> packing;
  /// Unless empty, the FileStatus::version that a remote file must still have when it is read.
  std::string version;
  /// The descriptor of the reader that found this member, which serves while that is open.
  std::weak_ptr<const LocalFile> opened;

  static File at(const std::string& path);
  static File holding(Buffer bytes, std::string name);

  /// "shard.tar/0071.jpg".
  std::string full_name() const;

  /// For messages: "member '0071.jpg' of 'shard.tar'".
  std::string subject() const;

  /// All the content. Throws FileError, or DataError if it is cut short, damaged or too large.
  Buffer read() const;
};

/// An open File, read at any offset and from any thread. A packed one is unpacked whole, and
/// one that cannot seek is read whole. A remote one is fetched ahead while reads go forward.
class FileReader {
 public:
  explicit FileReader(File file);

  const File& file() const { return file_; }
  std::uint64_t size() const { return size_; }

  /// Fills `target`, or as much of it as lies before `size()`, and returns how much.
  std::size_t read_at(std::uint64_t offset, std::span<std::uint8_t> target) const;
  Buffer read_at(std::uint64_t offset, std::uint64_t length) const;

  /// A range inside this file, as its member `name`.
  File member(std::string name, std::uint64_t offset, std::uint64_t size) const;

 private:
  void open();
  void unpack(Packing packing);

  File file_;
  std::shared_ptr<const LocalFile> local_;
  std::shared_ptr<const RemoteFile> remote_;
  std::uint64_t size_ = 0;
};

/// While it lives, this thread keeps open the last few local files of which it read a range, so
/// that the next range costs one system call. Hold it for a batch, not for an epoch: a file that
/// is replaced meanwhile goes unnoticed.
class KeepFilesOpen {
 public:
  KeepFilesOpen();
  KeepFilesOpen(const KeepFilesOpen&) = delete;
  KeepFilesOpen& operator=(const KeepFilesOpen&) = delete;
  ~KeepFilesOpen();
};

/// All the content: mapped if it lies unpacked on a local disk, where no limit applies, and
/// otherwise read. Touching a mapped page that the file has since lost ends the process.
Buffer map_file(const File& file);

/// A remote file with its present size and version, so that opening it again costs no request and
/// notices a change. Any other as it is. Keep this, rather than a path, beside offsets into it.
File pinned(File file);

/// Throws DataError if `size` bytes of `file` are more than may be read into memory.
void check_member_size(const File& file, std::uint64_t size);

/// A value that users are given as bytes.
Value lazy_bytes(File file);

/// A value that stays unread until someone asks: a file object in Python, `lowered` in C++.
Value lazy_stream(File file);

inline constexpr const char* kStreamWireName = "file.stream";

/// The file behind `lazy_bytes`, `lazy_stream`, bytes, or a host language's file object. One that
/// has no name of its own is called `name`.
std::optional<File> file_in(const Value& value, const std::string& name);

/// The text of a string, or of a host language's path object.
std::optional<std::string> path_in(const Value& value);

/// How `file_in` and `path_in` read the host language's objects. Set it before any pipe runs.
struct HostFiles {
  std::optional<File> (*file)(const Value&) = nullptr;
  std::optional<std::string> (*path)(const Value&) = nullptr;
};
void set_host_files(HostFiles host);

/// The file of a `(name, stream)` pair. If the pair renames it, the new name counts.
/// Throws a TypeError that names `stage` for any other value.
File file_in_pair(const Value& pair, const char* stage);

}  // namespace hr

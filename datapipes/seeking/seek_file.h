/// The seek index on disk: the entries of a folder's images, or of an archive's.
/// docs/reference/stored-form.md specifies it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "datapipes/seeking/entry.h"
#include "datapipes/storage/file.h"
#include "datapipes/storage/output.h"

namespace hr::seeking {

std::string index_of_folder(const std::string& folder);
std::string index_of_archive(const std::string& archive);

/// It holds no descriptor and maps nothing, so the file may be replaced or cut at any time. That,
/// like any damage, only makes it find less.
class SeekFile {
 public:
  /// The index beside the archive that `image` lies in, or else in the nearest folder above it.
  /// Null if there is none, or if it belongs to someone who could not as well change the image.
  /// The answer may be a minute old.
  static std::shared_ptr<const SeekFile> find(const File& image);

  /// Nothing unless it is an index of this version.
  static std::optional<SeekFile> open(const std::string& path);

  const std::string& path() const { return file_.path; }

  /// Fills `entry`, which has the right size, with what is there for `key`. Check it before use.
  bool load(ContentKey key, Entry& entry) const;

 private:
  File file_;
  std::uint64_t table_ = 0;
  std::uint64_t homes_ = 0;
};

/// The file appears at `commit`. The same entries in the same order give the same bytes.
class SeekFileWriter {
 public:
  explicit SeekFileWriter(const std::string& path);

  /// One for a key that it has is dropped.
  void add(const Entry& entry);

  /// Returns the size of the file.
  std::uint64_t commit();

 private:
  void write(std::span<const std::uint64_t> words);

  std::unique_ptr<Output> output_;
  std::uint64_t size_ = 0;
  std::map<std::uint64_t, std::uint64_t> offsets_;
};

}  // namespace hr::seeking

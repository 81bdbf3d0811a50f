/// libarchive, reading from a FileReader.
#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "datapipes/storage/file.h"
#include "datapipes/streams/decompressor.h"

struct archive;

namespace hr {

/// One pass over the entries of an archive. Every method may throw DataError.
class Entries {
 public:
  /// `zip_member` is a single member, from its local header on.
  enum class Formats : std::uint8_t { tar, tar_or_7z, zip_member };

  struct Entry {
    enum class Kind : std::uint8_t { file, hard_link, symbolic_link, folder, other };

    Kind kind = Kind::other;
    std::string name;
    /// The name that a link refers to.
    std::string target;
  };

  /// `reader` must outlive it.
  Entries(const FileReader& reader, Formats formats, std::uint64_t start = 0);
  Entries(const Entries&) = delete;
  Entries& operator=(const Entries&) = delete;
  ~Entries();

  std::optional<Entry> next();

  /// The content of the entry that `next` gave, which is a file. Call it at most once for each.
  File take();

  /// Instead of `take`, its bytes, of which there must be `size`.
  Buffer read(std::uint64_t size);

  /// Whether this is a tar that is not compressed.
  bool in_place() const;

 private:
  friend struct EntriesCallbacks;

  std::span<const std::uint8_t> read_block();
  std::uint64_t position() const;
  bool is_tar() const;
  void finish_entry();
  void check_end(std::uint64_t last_entry_end) const;
  [[noreturn]] void fail(const std::string& place) const;
  std::string in_member() const;
  std::string after_member() const;

  const FileReader& reader_;
  std::uint64_t offset_;
  std::vector<std::uint8_t> block_;
  std::vector<std::uint8_t> inflated_;
  std::optional<Decompressor> gzip_;
  /// What a callback threw, which cannot pass through C.
  std::exception_ptr thrown_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;

  std::optional<std::string> name_;
  std::uint64_t size_ = 0;
  bool sparse_ = false;
  bool in_entry_ = false;
  bool ended_ = false;
};

}  // namespace hr

/// Walks the members of tar, zip and 7z archives, and of the archives inside them.
#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "datapipes/formats/options.h"
#include "datapipes/storage/file.h"

namespace hr {

class Opening;

/// What a reader accepts. It goes by content, never by name. A tar may be compressed, and `any`
/// takes another compressed file as an archive with one member.
enum class ArchiveKind : std::uint8_t { tar, zip, any };

/// What an archive is opened for.
enum class Pass : std::uint8_t {
  /// To learn where members lie. They are ranges wherever the format allows it.
  scan,
  /// To use each member once, in order. Those whose bytes had to be read anyway carry them, and
  /// one that is damaged throws only when it is read.
  read,
};

/// Used by one thread at a time.
class Archive {
 public:
  /// A position between members. Empty at the start.
  using Bookmark = std::vector<std::uint64_t>;

  /// Touches nothing yet.
  Archive(File file, ArchiveKind kind, ArchiveOptions options, Pass pass, Bookmark from = {});
  Archive(const Archive&) = delete;
  Archive& operator=(const Archive&) = delete;
  ~Archive();

  /// Starts to read ahead if the archive is a stream, and says whether it is. It does not wait for
  /// that stream, and leaves errors to `next`.
  bool start();

  /// Throws DataError if the file is not an archive of this kind. `next` does it if need be.
  void open();

  /// The next file or link to one: never a folder or litter. It is a range of the archive or
  /// carries its bytes. Throws DataError for an archive that is cut short or damaged, and then goes
  /// on with the one around it, if there is one. After a NetworkError or a cancellation, it tries
  /// the same member again.
  std::optional<File> next();

  /// Whether `next` has nothing more to give or to throw.
  bool ended() const;

  /// Whether the archive of the latest member gives ranges, which anyone can read at any time.
  bool in_place() const { return in_place_; }

  Bookmark bookmark() const;

 private:
  struct Level;

  std::optional<File> next_member();
  void enter(File member, std::size_t at);
  void leave();
  void charge(std::uint64_t bytes);
  void rewind();

  File file_;
  ArchiveKind kind_;
  ArchiveOptions options_;
  Pass pass_;
  Bookmark from_;  // until it is open

  std::unique_ptr<Opening> opening_;
  std::vector<Level> levels_;  // from the outermost archive in
  bool streams_ = false;
  bool opened_ = false;
  bool entering_ = false;
  bool rewound_ = false;
  bool in_place_ = false;

  // Bombs of archives in archives stay within the limit at each level, so all levels count here.
  std::uint64_t inner_bytes_ = 0;
  std::uint64_t outer_bytes_ = 0;  // of the outermost one's members that are archives
  std::optional<std::uint64_t> outer_size_;
};

/// Throws DataError if `file` is not an archive of this kind.
std::unique_ptr<Archive> open_archive(const File& file, ArchiveKind kind,
                                      const ArchiveOptions& options = {}, Pass pass = Pass::scan);

/// Whether `file` starts as a tar with members does, compressed or not.
bool is_tar(const File& file);

/// Whether it starts as such a tar, a zip or a 7z does.
bool is_archive(const File& file);

/// The same, from the first 512 bytes of content that is not compressed.
bool starts_as_archive(std::string_view head);

/// Whether the same call may succeed later, so that nothing must be passed over for this error.
bool is_transient(const std::exception_ptr& error);

}  // namespace hr

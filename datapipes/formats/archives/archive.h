/// Walks the members of tar, zip and 7z archives.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "datapipes/formats/options.h"
#include "datapipes/storage/file.h"

namespace hr {

/// What a reader accepts. It goes by content, never by name. A tar may be compressed.
enum class ArchiveKind : std::uint8_t { tar, zip, any };

class Archive {
 public:
  virtual ~Archive() = default;

  /// The next file or link to one: never a folder or litter. It is a range of the archive where
  /// that can be read in place, and carries its bytes elsewhere. Throws DataError for a link to no
  /// member, or an archive that is cut short, damaged or encrypted; it must not be called again.
  std::optional<File> next();

  /// Whether members are found without reading their data.
  virtual bool in_place() const = 0;

 protected:
  virtual std::optional<File> next_file() = 0;

 private:
  bool started_ = false;
};

/// What an archive is opened for.
enum class Pass : std::uint8_t {
  /// To learn where members lie. They are ranges wherever the format allows it.
  scan,
  /// To use each member once, in order. Those whose bytes had to be read anyway carry them, and
  /// one that is damaged throws only when it is read.
  read,
};

/// Throws DataError if `file` is not an archive of this kind.
std::unique_ptr<Archive> open_archive(const File& file, ArchiveKind kind,
                                      const ArchiveOptions& options = {}, Pass pass = Pass::scan);

/// Whether `file` starts as a tar does, compressed or not.
bool is_tar(const File& file);

/// Whether it starts as a tar, zip or 7z does.
bool is_archive(const File& file);

/// The same, from the first 512 bytes of content that is not compressed.
bool starts_as_archive(std::string_view head);

}  // namespace hr

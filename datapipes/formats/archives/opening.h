/// Tells what an archive is and how it can be reached, and picks the reader for that.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "datapipes/formats/archives/archive.h"
#include "datapipes/formats/archives/members.h"
#include "datapipes/streams/blocks.h"
#include "datapipes/streams/compression.h"

namespace hr {

/// Where to start in an archive.
struct Mark {
  /// See `Members::place`.
  std::uint64_t place = 0;
  /// It is known to be a plain tar, so a remote one can be asked for `place` straight away.
  bool plain = false;
};

class Opening {
 public:
  /// Starts to read ahead if the archive is to be read as a stream. It waits for no such stream.
  Opening(File file, ArchiveKind kind, ArchiveOptions options, Pass pass, Mark mark = {});

  bool streams() const { return bytes_ != nullptr; }

  /// Call it once. Throws DataError if the file is not an archive of this kind.
  std::unique_ptr<Members> finish();

  /// Known after `finish`.
  bool is_plain_tar() const { return mark_.plain; }

 private:
  void start_stream();
  std::unique_ptr<Members> finish_stream();
  std::unique_ptr<Members> open_indexed(FileReader reader, std::string_view head) const;
  void check_tar(std::string_view head) const;

  File file_;
  ArchiveKind kind_;
  ArchiveOptions options_;
  Pass pass_;
  Mark mark_;
  std::optional<FileReader> reader_;
  std::unique_ptr<BlockReader> bytes_;
  /// Set by whichever thread opens the stream, before that gives any bytes.
  std::shared_ptr<Compression> compression_ = std::make_shared<Compression>();
};

bool starts_as_7z(std::string_view head);

/// Whether a name ends as that of a tar, compressed or not, or of a zip or 7z does.
bool has_archive_extension(std::string_view name);

}  // namespace hr

#include "datapipes/formats/archives/archive.h"

#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "datapipes/formats/archives/entries.h"
#include "datapipes/formats/archives/tar.h"
#include "datapipes/formats/archives/zip.h"
#include "datapipes/storage/path.h"

namespace hr {

std::optional<File> Archive::next() {
  while (true) {
    check_cancelled();
    std::optional<File> file = next_file();
    if (!file) {
      return file;
    }
    if (!is_litter(file->name)) {
      file->first = !std::exchange(started_, true);
      return file;
    }
  }
}

std::unique_ptr<Archive> open_archive(const File& file, ArchiveKind kind,
                                      const ArchiveOptions& /*options*/, Pass /*pass*/) {
  FileReader reader(file);
  if (reader.size() == 0) {
    throw DataError(file.subject() + " is empty, and so not an archive.");
  }
  const bool zip = starts_as_zip(reader);
  if (zip && kind == ArchiveKind::tar) {
    throw DataError(file.subject() + " is a zip archive, not a tar. Use read_from_archive().");
  }
  if (zip || kind == ArchiveKind::zip) {
    return open_zip(std::move(reader));
  }
  return open_tar(std::move(reader), kind == ArchiveKind::any);
}

bool is_tar(const File& file) {
  const FileReader reader(file);
  try {
    // Any file that starts with zeros would pass for a tar with no members.
    return Entries(reader, Entries::Formats::tar).next().has_value();
  } catch (const DataError&) {
    return false;
  }
}

bool is_archive(const File& file) {
  const FileReader reader(file);
  return starts_as_zip(reader) || reader.read_at(0, 4).view() == "7z\xbc\xaf" || is_tar(file);
}

bool starts_as_archive(std::string_view head) {
  return is_archive(File::holding(Buffer::copy_of(head), "head"));
}

}  // namespace hr

/// What kind of thing a path is. The rest of the header is in file_streams.cpp and prefetch.cpp.
#include "datapipes/storage/access.h"

#include <sys/stat.h>

#include <cerrno>

#include "base/error.h"
#include "datapipes/remote/backend.h"
#include "datapipes/storage/local_file.h"
#include "datapipes/storage/named_pipe.h"

namespace hr {

bool is_url(std::string_view path) {
  return !scheme_of(path).empty();
}

FileStatus status_of(const std::string& path) {
  if (is_url(path)) {
    return remote::backend_of(path).status(path);
  }
  struct stat status{};
  if (path != "-" && ::stat(path.c_str(), &status) != 0) {
    throw FileError(errno, path);
  }
  if (path == "-" || S_ISFIFO(status.st_mode)) {
    return {};
  }
  return {static_cast<std::uint64_t>(status.st_size), version_of(status)};
}

bool is_pipe(const std::string& path) {
  struct stat status{};
  if (path != "-" &&
      (is_url(path) || ::stat(path.c_str(), &status) != 0 || !S_ISFIFO(status.st_mode))) {
    return false;
  }
  note_pipe(path);
  return true;
}

bool can_seek(const File& file) {
  if (!is_url(file.path)) {
    return file.path.empty() || !is_pipe(file.path);
  }
  const remote::Backend& backend = remote::backend_of(file.path);
  const std::optional<bool> known = backend.known_ranges(file.path);
  return known ? *known : backend.start({.url = file.path, .length = 1})->get().ranges;
}

}  // namespace hr

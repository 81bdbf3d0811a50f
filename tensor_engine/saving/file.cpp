#include "tensor_engine/saving/file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <stdexcept>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "base/url.h"

namespace hr::safetensors {
namespace {

/// A rename would replace a device or a named pipe, and opening a pipe may wait for ever.
void require_file(const std::string& path) {
  if (!scheme_of(path).empty()) {
    throw std::invalid_argument("the path cannot be a URL, as " + quote(public_name(path)) +
                                " is. Pass an open file in its place.");
  }
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode)) {
    return;
  }
  if (S_ISDIR(status.st_mode)) {
    throw FileError(EISDIR, path);
  }
  throw std::invalid_argument(quote(path) + " is not a regular file");
}

}  // namespace

void write_file(const Contents& contents, const std::string& path) {
  require_file(path);
  AtomicFile file(path);
  write(contents, [&](std::span<const std::uint8_t> bytes) { file.write(bytes); });
  file.commit();
}

Contents read_file(const std::string& path) {
  require_file(path);
  const UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) {
    throw FileError(errno, path);
  }
  const auto source = [&](std::uint64_t offset, std::span<std::uint8_t> bytes) {
    for (std::size_t done = 0; done < bytes.size();) {
      const ssize_t count = ::pread(file.get(), bytes.data() + done, bytes.size() - done,
                                    static_cast<off_t>(offset + done));
      if (count == 0) {
        throw DataError("was cut short while it was being read.");
      }
      if (count < 0 && errno != EINTR) {
        throw FileError(errno, path);
      }
      done += count < 0 ? 0 : static_cast<std::size_t>(count);
    }
  };
  return read(source, status.st_size);
}

Contents read_bytes(std::string_view bytes) {
  const auto source = [&](std::uint64_t offset, std::span<std::uint8_t> into) {
    std::ranges::copy(bytes.substr(offset, into.size()), reinterpret_cast<char*>(into.data()));
  };
  return read(source, bytes.size());
}

}  // namespace hr::safetensors

#include "datapipes/storage/local_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/recycling.h"
#include "base/text.h"

namespace hr {
namespace {

struct Kept {
  int holders = 0;
  std::size_t next = 0;
  // Few, since there may be a hundred threads and a limit of 1,024 descriptors.
  std::array<std::shared_ptr<const LocalFile>, 8> files;
};

thread_local Kept kept;

[[noreturn]] void throw_shrunk(const File& file, std::uint64_t end, std::uint64_t expected) {
  throw DataError(fmt::format(
      "{} ends at byte {}, before the end of {}; {} bytes are missing. It shrank after it was "
      "scanned.",
      quote(file.path), with_commas(end),
      file.archive.empty() ? "its data" : "member " + quote(file.name),
      with_commas(expected - end)));
}

UniqueFd open_to_read(const std::string& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  constexpr int kFlags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;
  UniqueFd fd(::open(path.c_str(), kFlags));
  if (!fd && errno == EMFILE) {
    kept.files = {};
    fd.reset(::open(path.c_str(), kFlags));
  }
  return fd;
}

bool has_version(const struct stat& status, const std::string& version) {
  std::string actual = version_of(status);
  const bool same = actual == version;
  recycle(actual);
  return same;
}

}  // namespace

KeepFilesOpen::KeepFilesOpen() {
  ++kept.holders;
}

KeepFilesOpen::~KeepFilesOpen() {
  if (--kept.holders == 0) {
    kept.files = {};
  }
}

LocalFile::LocalFile(std::string path, UniqueFd fd, std::uint64_t size)
    : path_(std::move(path)), fd_(std::move(fd)), size_(size) {}

LocalFile::~LocalFile() {
  recycle(path_);
}

std::shared_ptr<const LocalFile> LocalFile::of(const File& file) {
  announce_reading(file.path);
  const auto serves = [&file](const std::shared_ptr<const LocalFile>& local) {
    return local != nullptr && local->path_ == file.path;
  };
  if (file.size) {
    if (std::shared_ptr<const LocalFile> local = file.opened.lock(); serves(local)) {
      return local;
    }
    if (const auto found = std::ranges::find_if(kept.files, serves); found != kept.files.end()) {
      return *found;
    }
  }
  UniqueFd fd = open_to_read(file.path);
  struct stat status{};
  if (!fd || ::fstat(fd.get(), &status) != 0) {
    throw FileError(errno, file.path);
  }
  if (S_ISDIR(status.st_mode)) {
    throw FileError(EISDIR, file.path);
  }
  if (!S_ISREG(status.st_mode)) {
    throw DataError(quote(file.path) + " is a pipe or a device, where a regular file is needed.");
  }
  // Offsets into the file as it was would give other bytes.
  if (!file.version.empty() && !has_version(status, file.version)) {
    throw DataError(fmt::format(
        "{} has changed since it was opened: its mtime was {}, and is now {}. Open it again.",
        quote(file.path), file.version, version_of(status)));
  }
  auto local = make_recycled<LocalFile>(spare_string(file.path), std::move(fd),
                                        static_cast<std::uint64_t>(status.st_size));
  if (file.size && kept.holders > 0) {
    kept.files[kept.next++ % kept.files.size()] = local;
  }
  return local;
}

struct stat LocalFile::status() const {
  struct stat now{};
  if (::fstat(fd_.get(), &now) != 0) {
    throw FileError(errno, path_);
  }
  return now;
}

std::uint64_t LocalFile::present_size() const {
  return static_cast<std::uint64_t>(status().st_size);
}

void LocalFile::check_holds(const File& file, std::uint64_t end) const {
  if (const std::uint64_t size = end > size_ ? present_size() : size_; end > size) {
    throw_shrunk(file, size, end);
  }
}

void LocalFile::read(const File& file, std::uint64_t offset, std::span<std::uint8_t> target,
                     std::uint64_t end) const {
  constexpr std::size_t kStep = std::size_t{64} << 20;
  for (std::size_t done = 0; done < target.size();) {
    const ssize_t count =
        ::pread(fd_.get(), target.data() + done, std::min(target.size() - done, kStep),
                static_cast<off_t>(offset + done));
    if (count == 0) {
      throw_shrunk(file, std::min(offset + done, present_size()), end);
    }
    if (count < 0 && errno != EINTR) {
      throw FileError(errno, path_);
    }
    done += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    if (done < target.size()) {
      check_cancelled();
    }
  }
}

void LocalFile::read_ahead(std::uint64_t offset, std::uint64_t length) const {
  // One call reads no more than the device's window, which is 128 KiB by default.
  constexpr std::uint64_t kStep = std::uint64_t{128} << 10;
  // Of a larger file, the start is enough: the kernel reads ahead of long reads by itself.
  constexpr std::uint64_t kMost = std::uint64_t{8} << 20;
  length = std::min({length, kMost, size_ - std::min(size_, offset)});
  for (std::uint64_t done = 0; done < length; done += kStep) {
    ::posix_fadvise(fd_.get(), static_cast<off_t>(offset + done),
                    static_cast<off_t>(std::min(kStep, length - done)), POSIX_FADV_WILLNEED);
  }
}

Buffer LocalFile::map(std::uint64_t offset, std::uint64_t length) const {
  if (length == 0) {
    return {};
  }
  const std::uint64_t lead = offset % static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
  const std::size_t mapped = lead + length;
  void* start =
      ::mmap(nullptr, mapped, PROT_READ, MAP_PRIVATE, fd_.get(), static_cast<off_t>(offset - lead));
  if (start == MAP_FAILED) {
    throw FileError(errno, path_);
  }
  const std::shared_ptr<void> owner(start, [mapped](void* at) { ::munmap(at, mapped); });
  return {owner, {static_cast<const std::uint8_t*>(start) + lead, length}};
}

std::string version_of(const struct stat& status) {
  // Not fmt::format_to, which clang cannot link against a libfmt that g++ has built.
  std::array<char, 48> text{};
  std::snprintf(text.data(), text.size(), "%jd.%09ld", std::intmax_t{status.st_mtim.tv_sec},
                status.st_mtim.tv_nsec);
  return spare_string(text.data());
}

}  // namespace hr

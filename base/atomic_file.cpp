#include "base/atomic_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"

namespace hr {
namespace {

constexpr std::size_t kBuffer = std::size_t{256} << 10;

/// With its slash, or "" for the working folder.
std::string folder_of(const std::string& path) {
  return path.substr(0, path.rfind('/') + 1);
}

std::string partial_of(const std::string& path) {
  const std::string folder = folder_of(path);
  const std::string name = path.substr(folder.size());
  if (name.empty()) {
    throw FileError(path.empty() ? ENOENT : EISDIR, path);
  }
  const auto hidden = [](const std::string& stem) { return "." + stem + ".partial"; };
  const bool fits = hidden(name).size() <= NAME_MAX;
  return folder + hidden(fits ? name : std::to_string(std::hash<std::string>()(name)));
}

}  // namespace

void sync_folder_of(const std::string& path) {
  const std::string folder = folder_of(path) + ".";
  const UniqueFd fd(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // Some file systems cannot sync a folder.
  if (fd && ::fsync(fd.get()) != 0 && errno != EINVAL) {
    throw FileError(errno, folder);
  }
}

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)), partial_(partial_of(path_)) {
  std::error_code error;
  if (const std::string folder = folder_of(path_); !folder.empty()) {
    std::filesystem::create_directories(folder, error);
  }
  fd_.reset(::open(partial_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666));
  if (!fd_) {
    throw FileError(error ? error.value() : errno, path_);
  }
  // Another writer may also have renamed it between the opening and the locking.
  struct stat opened{};
  struct stat named{};
  if ((::flock(fd_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
      ::fstat(fd_.get(), &opened) != 0 || ::stat(partial_.c_str(), &named) != 0 ||
      opened.st_ino != named.st_ino) {
    throw Error(quote(path_) + " is being written by another run. Wait until that has ended.");
  }
  check(::ftruncate(fd_.get(), 0));
  // A private file stays private. Its owner must be able to write, to take over after a kill. Some
  // file systems have no modes to set.
  if (struct stat old{}; ::stat(path_.c_str(), &old) == 0 && S_ISREG(old.st_mode)) {
    ::fchmod(fd_.get(), (old.st_mode & ACCESSPERMS) | S_IWUSR);
  }
}

AtomicFile::~AtomicFile() {
  if (fd_) {
    ::unlink(partial_.c_str());
  }
}

void AtomicFile::write(std::span<const std::uint8_t> bytes) {
  if (waiting_.size() + bytes.size() > kBuffer) {
    flush();
  }
  if (bytes.size() >= kBuffer) {
    write_out({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  } else {
    waiting_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }
}

void AtomicFile::commit() {
  flush();
  check(::fsync(fd_.get()));
  check(std::rename(partial_.c_str(), path_.c_str()));
  fd_.reset();
  sync_folder_of(path_);
}

void AtomicFile::check(int result) const {
  if (result != 0) {
    throw FileError(errno, path_);
  }
}

void AtomicFile::flush() {
  write_out(waiting_);
  waiting_.clear();
}

void AtomicFile::write_out(std::string_view bytes) const {
  while (!bytes.empty()) {
    check_cancelled();
    const ssize_t count = ::write(fd_.get(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) {
      throw FileError(errno, path_);
    }
    bytes.remove_prefix(count < 0 ? 0 : static_cast<std::size_t>(count));
  }
}

}  // namespace hr

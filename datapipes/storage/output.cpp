#include "datapipes/storage/output.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <stdexcept>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "base/url.h"
#include "datapipes/remote/s3_upload.h"
#include "datapipes/storage/path.h"

namespace hr {
namespace {

/// With its slash, or "" for the working folder.
std::string folder_of(const std::string& path) {
  return path.substr(0, path.rfind('/') + 1);
}

void sync_folder_of(const std::string& path) {
  const std::string folder = folder_of(path) + ".";
  const UniqueFd fd(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // Some file systems cannot sync a folder.
  if (fd && ::fsync(fd.get()) != 0 && errno != EINVAL) {
    throw FileError(errno, folder);
  }
}

class LocalOutput final : public Output {
 public:
  explicit LocalOutput(std::string path)
      : path_(std::move(path)),
        partial_(folder_of(path_) + "." + std::string(base_name(path_)) + ".partial") {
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
  }

  ~LocalOutput() override {
    if (fd_) {
      ::unlink(partial_.c_str());
    }
  }

  void write(std::span<const std::uint8_t> bytes) override {
    if (waiting_.size() + bytes.size() > kBuffer) {
      flush();
    }
    if (bytes.size() >= kBuffer) {
      write_out({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    } else {
      waiting_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    }
  }

  void commit() override {
    flush();
    check(::fsync(fd_.get()));
    check(std::rename(partial_.c_str(), path_.c_str()));
    fd_.reset();
    sync_folder_of(path_);
  }

 private:
  static constexpr std::size_t kBuffer = std::size_t{256} << 10;

  void check(int result) const {
    if (result != 0) {
      throw FileError(errno, path_);
    }
  }

  void flush() {
    write_out(waiting_);
    waiting_.clear();
  }

  void write_out(std::string_view bytes) const {
    while (!bytes.empty()) {
      check_cancelled();
      const ssize_t count = ::write(fd_.get(), bytes.data(), bytes.size());
      if (count < 0 && errno != EINTR) {
        throw FileError(errno, path_);
      }
      bytes.remove_prefix(count < 0 ? 0 : static_cast<std::size_t>(count));
    }
  }

  std::string path_;
  std::string partial_;
  UniqueFd fd_;
  std::string waiting_;
};

class S3Output final : public Output {
 public:
  explicit S3Output(const std::string& url) : upload_(url) {}

  void write(std::span<const std::uint8_t> bytes) override { upload_.write(bytes); }
  void commit() override { upload_.commit(); }

 private:
  remote::S3Upload upload_;
};

/// Throws for any other URL.
bool is_in_s3(const std::string& path) {
  const std::string scheme = lower_case(scheme_of(path));
  if (!scheme.empty() && scheme != "s3") {
    throw std::invalid_argument("cannot write " + quote(public_name(path)) +
                                ": only local paths and s3:// URLs can be written");
  }
  return !scheme.empty();
}

}  // namespace

std::unique_ptr<Output> create_output(const std::string& path) {
  if (is_in_s3(path)) {
    return std::make_unique<S3Output>(path);
  }
  return std::make_unique<LocalOutput>(path);
}

void remove_file(const std::string& path) {
  if (is_in_s3(path)) {
    remote::s3_remove(path);
  } else if (::unlink(path.c_str()) != 0 && errno != ENOENT) {
    throw FileError(errno, path);
  }
}

void rename_file(const std::string& from, const std::string& to) {
  if (is_in_s3(from) != is_in_s3(to)) {
    throw std::invalid_argument("cannot rename " + quote(from) + " to " + quote(to) +
                                ", since only one of them is in S3");
  }
  if (is_in_s3(from)) {
    if (from != to) {
      remote::S3Upload(to).copy(from);
      remote::s3_remove(from);
    }
    return;
  }
  if (std::rename(from.c_str(), to.c_str()) != 0) {
    throw FileError(errno, from);
  }
  sync_folder_of(to);
}

}  // namespace hr

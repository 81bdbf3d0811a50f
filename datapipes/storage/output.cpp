#include "datapipes/storage/output.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <stdexcept>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "datapipes/remote/s3_upload.h"
#include "datapipes/storage/path.h"

namespace hr {
namespace {

class LocalOutput final : public Output {
 public:
  explicit LocalOutput(const std::string& path) : file_(path) {}

  void write(std::span<const std::uint8_t> bytes) override { file_.write(bytes); }
  void commit() override { file_.commit(); }

 private:
  AtomicFile file_;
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

#include "tensor_engine/summary/event_file.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <tuple>

#include "base/error.h"

namespace hr::summary {
namespace {

// The fields of `Event`.
constexpr int kWallTime = 1;
constexpr int kStep = 2;
constexpr int kFileVersion = 3;
constexpr int kSummary = 5;
constexpr int kSessionLog = 7;

Proto event_at(const When& when) {
  return Proto()
      .float64(kWallTime, when.walltime.value_or(seconds_since_1970()))
      .integer(kStep, when.step);
}

}  // namespace

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

double seconds_since_1970() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

EventFile::EventFile(const std::filesystem::path& folder, std::string_view suffix) {
  std::error_code refusal;
  std::filesystem::create_directories(folder, refusal);
  if (refusal) {
    throw FileError(refusal.value(), folder);
  }
  // TensorBoard reads a folder's files in the order of their names.
  static std::atomic<std::uint64_t> count;
  while (!file_) {
    path_ = folder / fmt::format("events.out.tfevents.{:010}.{}.{}.{:06}{}",
                                 static_cast<std::int64_t>(seconds_since_1970()), host_name(),
                                 ::getpid(), count++, suffix);
    file_.reset(::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0666));
    if (!file_ && errno != EEXIST && errno != EINTR) {
      throw FileError(errno, path_);
    }
  }
  write(event_at({}).text(kFileVersion, "brain.Event:2"));
}

void EventFile::add(const Proto& value, const When& when) {
  write(event_at(when).message(kSummary, Proto().message(1, value)));
}

void EventFile::restart_at(std::int64_t step) {
  constexpr int kStatus = 1;
  constexpr int kStart = 1;
  write(event_at({step}).message(kSessionLog, Proto().integer(kStatus, kStart)));
}

void EventFile::sync() {
  // EINVAL is from a file system that has nothing to wait for.
  if (::fdatasync(file_.get()) != 0 && errno != EINVAL) {
    throw FileError(errno, path_);
  }
}

void EventFile::write(const Proto& event) {
  const std::string record = framed_record(event.bytes());
  for (std::size_t done = 0; done < record.size();) {
    const ssize_t count = ::write(file_.get(), record.data() + done, record.size() - done);
    if (count >= 0) {
      done += static_cast<std::size_t>(count);
    } else if (const int code = errno; code != EINTR) {
      if (done > 0) {
        // A part of a record would hide all later ones.
        const off_t end = ::lseek(file_.get(), 0, SEEK_CUR);
        std::ignore = ::ftruncate(file_.get(), end - static_cast<off_t>(done));
      }
      throw FileError(code, path_);
    }
  }
}

}  // namespace hr::summary

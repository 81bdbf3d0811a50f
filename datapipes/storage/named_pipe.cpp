#include "datapipes/storage/named_pipe.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <map>
#include <utility>

#include "base/cancellation.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "base/unique_fd.h"
#include "datapipes/remote/forking.h"
#include "datapipes/remote/waiting.h"

namespace hr {
namespace {

/// A digest of the device, the inode and the time of birth, which tells a pipe from an earlier one
/// that had its inode. Never 0.
using Identity = std::uint64_t;

/// The pipes that have been taken. It is shared from the start, since a pipe may first be seen by
/// a forked worker, and next by the worker of another epoch.
class Taken {
 public:
  Taken() noexcept {
    void* pages = ::mmap(nullptr, kSlots * sizeof *slots_, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    slots_ = pages == MAP_FAILED ? nullptr : static_cast<std::atomic<Identity>*>(pages);
  }

  /// Whether it was there before. A full table forgets.
  bool holds(Identity identity, bool add) const {
    for (std::size_t i = 0; slots_ != nullptr && i < kSlots; ++i) {
      std::atomic<Identity>& slot = slots_[(identity / 2 + i) % kSlots];
      Identity found = 0;
      if (slot.compare_exchange_strong(found, add ? identity : 0) || found == identity) {
        return found == identity;
      }
    }
    return false;
  }

 private:
  static constexpr std::size_t kSlots = 65'536;
  std::atomic<Identity>* slots_;
};

const Taken kTaken;

class Source {
 public:
  Source(std::string path, Identity identity) : path_(std::move(path)), identity_(identity) {}

  Identity identity() const { return identity_; }

  void take() {
    const std::scoped_lock lock(mutex_.get());
    refuse_if(kTaken.holds(identity_, true));
  }

  std::size_t peek(std::size_t offset, std::span<std::uint8_t> target) {
    const std::scoped_lock lock(mutex_.get());
    refuse_if(kTaken.holds(identity_, false));
    std::string part;
    while (seen_.size() < offset + target.size() && !ended_) {
      part.resize(std::min<std::size_t>(offset + target.size() - seen_.size(), 1 << 20));
      seen_.append(part, 0, receive({reinterpret_cast<std::uint8_t*>(part.data()), part.size()}));
    }
    return copy_seen(offset, target);
  }

  /// For the one who took it.
  std::size_t read(std::uint64_t offset, std::span<std::uint8_t> target) {
    std::size_t done = copy_seen(offset, target);
    while (done < target.size() && !ended_) {
      done += receive(target.subspan(done));
    }
    return done;
  }

  /// Tells the writer that nobody listens any more.
  void close() {
    fd_.reset();
    std::string().swap(seen_);
  }

 private:
  void refuse_if(bool taken) const {
    if (taken) {
      throw DataError((path_ == "-" ? "stdin" : "the pipe " + quote(path_)) +
                      " has been read before, and can be read only once. For more than one epoch, "
                      "save it to a file, or use cache().");
    }
  }

  std::size_t copy_seen(std::uint64_t offset, std::span<std::uint8_t> target) const {
    return seen_.copy(reinterpret_cast<char*>(target.data()), target.size(),
                      std::min<std::uint64_t>(offset, seen_.size()));
  }

  void open() {
    announce_reading(path_);
    // Without O_NONBLOCK, it would wait for a writer where nothing can cancel it.
    fd_.reset(path_ == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                           : ::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (!fd_) {
      throw FileError(errno, path_);
    }
    // A larger pipe has its two sides take turns less often.
    ::fcntl(fd_.get(), F_SETPIPE_SZ, 1 << 20);
  }

  std::size_t receive(std::span<std::uint8_t> target) {
    if (!fd_) {
      open();
    }
    // Until a writer has come, reading would give the end, but polling waits.
    pollfd watched{fd_.get(), POLLIN, 0};
    if (::poll(&watched, 1, 0) <= 0) {
      remote::without_host_lock([&watched] {
        while (::poll(&watched, 1, static_cast<int>(remote::kSlice.count())) <= 0) {
          keep_waiting();
        }
      });
    }
    check_cancelled();
    const ssize_t count = ::read(fd_.get(), target.data(), target.size());
    if (count < 0 && errno != EINTR && errno != EAGAIN) {
      throw FileError(errno, path_);
    }
    ended_ = count == 0;
    return static_cast<std::size_t>(std::max<ssize_t>(count, 0));
  }

  std::string path_;
  Identity identity_;
  remote::PerProcess<remote::PatientMutex> mutex_;
  UniqueFd fd_;
  std::string seen_;
  bool ended_ = false;
};

/// Changed behind `lock_inherited`, since a worker needs the bytes that its parent peeked at.
std::atomic<std::map<std::string, std::shared_ptr<Source>>*> sources = nullptr;

std::shared_ptr<Source> source_at(const std::string& path) {
  struct statx status{};
  const bool is_stdin = path == "-";
  if (::statx(is_stdin ? STDIN_FILENO : AT_FDCWD, is_stdin ? "" : path.c_str(), AT_EMPTY_PATH,
              STATX_INO | STATX_BTIME, &status) != 0) {
    throw FileError(errno, path);
  }
  Digest digest;
  digest.add(status.stx_dev_major).add(status.stx_dev_minor).add(status.stx_ino);
  digest.add(static_cast<std::uint64_t>(status.stx_btime.tv_sec)).add(status.stx_btime.tv_nsec);
  const Identity identity = digest.bits() | 1;
  const auto lock = remote::lock_inherited();
  if (sources == nullptr) {
    sources = new std::map<std::string, std::shared_ptr<Source>>();
  }
  std::shared_ptr<Source>& source = (*sources)[path];
  if (source == nullptr || source->identity() != identity) {
    source = std::make_shared<Source>(path, identity);
  }
  return source;
}

class PipeStream final : public Stream {
 public:
  PipeStream(const std::string& path, bool takes) : source_(source_at(path)), takes_(takes) {
    if (takes_) {
      source_->take();
    }
  }
  ~PipeStream() override {
    if (takes_) {
      source_->close();
    }
  }

  std::size_t read(std::span<std::uint8_t> target) override {
    const std::size_t count =
        takes_ ? source_->read(offset_, target) : source_->peek(offset_, target);
    offset_ += count;
    return count;
  }

 private:
  std::shared_ptr<Source> source_;
  bool takes_;
  std::uint64_t offset_ = 0;
};

}  // namespace

std::unique_ptr<Stream> take_pipe(const std::string& path) {
  return std::make_unique<PipeStream>(path, true);
}

std::unique_ptr<Stream> peek_pipe(const std::string& path) {
  return std::make_unique<PipeStream>(path, false);
}

void note_pipe(const std::string& path) {
  source_at(path);
}

bool is_open_pipe(const std::string& path) {
  if (path == "-" || sources == nullptr) {
    return path == "-";
  }
  const auto lock = remote::lock_inherited();
  return sources.load()->contains(path);
}

}  // namespace hr

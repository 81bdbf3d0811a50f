#include "datapipes/remote/registered.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <deque>
#include <future>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/text.h"
#include "base/url.h"
#include "datapipes/remote/forking.h"
#include "datapipes/remote/settings.h"
#include "datapipes/remote/waiting.h"

namespace hr::remote {
namespace {

constexpr int kMostThreads = 32;
constexpr std::chrono::seconds kIdleLife{5};

struct Job {
  std::function<void()> body;
  /// Set by whoever runs it, or no longer wants it.
  std::atomic<bool> claimed = false;
};

class Threads {
 public:
  /// An urgent job goes first, and gets a thread even if all the usual ones are stuck.
  void add(std::shared_ptr<Job> job, bool urgent) {
    const int most = std::min(kMostThreads, current_options().connections);
    const std::scoped_lock lock(mutex_);
    jobs_.insert(urgent ? jobs_.begin() : jobs_.end(), std::move(job));
    if (std::ssize(jobs_) > idle_ && threads_ < (urgent ? most + kMostThreads : most)) {
      start_thread("headrace-fs", [this] { run(); });
      ++threads_;
    }
    added_.notify_one();
  }

 private:
  void run() {
    while (const std::shared_ptr<Job> job = next()) {
      if (!job->claimed.exchange(true)) {
        job->body();
      }
    }
  }

  std::shared_ptr<Job> next() {
    std::unique_lock lock(mutex_);
    ++idle_;
    const bool any = added_.wait_for(lock, kIdleLife, [this] { return !jobs_.empty(); });
    --idle_;
    if (!any) {
      --threads_;
      return nullptr;
    }
    std::shared_ptr<Job> job = std::move(jobs_.front());
    jobs_.pop_front();
    return job;
  }

  std::mutex mutex_;
  std::condition_variable added_;
  std::deque<std::shared_ptr<Job>> jobs_;
  int threads_ = 0;
  int idle_ = 0;
};

template <class Result>
class Pending {
 public:
  explicit Pending(std::function<Result()> work) : job_(std::make_shared<Job>()) {
    auto task = std::make_shared<std::packaged_task<Result()>>(std::move(work));
    result_ = task->get_future();
    job_->body = [task] { (*task)(); };
    process_wide<Threads>().add(job_, false);
  }
  Pending(const Pending&) = delete;
  Pending& operator=(const Pending&) = delete;
  ~Pending() { job_->claimed = true; }

  Result get() {
    if (!job_->claimed) {
      process_wide<Threads>().add(job_, true);
    }
    without_host_lock([this] {
      while (result_.wait_for(kSlice) != std::future_status::ready) {
        keep_waiting();
      }
    });
    return result_.get();
  }

 private:
  std::shared_ptr<Job> job_;
  std::future<Result> result_;
};

class PendingPiece final : public Fetch {
 public:
  explicit PendingPiece(std::function<Piece()> work) : pending_(std::move(work)) {}
  Piece get() override { return pending_.get(); }

 private:
  Pending<Piece> pending_;
};

class Registered final : public Backend {
 public:
  explicit Registered(std::shared_ptr<const storage::Filesystem> filesystem)
      : filesystem_(std::move(filesystem)) {}

  std::unique_ptr<Fetch> start(const Range& range) const override {
    return std::make_unique<PendingPiece>([this, range] {
      FileStatus status = status_now(range.url);
      const std::uint64_t length =
          std::min(range.length, status.size - std::min(status.size, range.offset));
      Buffer bytes = length == 0 ? Buffer() : filesystem_->read(range.url, range.offset, length);
      if (range.offset > 0 && bytes.size() > length) {
        throw NetworkError("cannot read " + quote(public_name(range.url)) +
                           ": its filesystem ignores ranges.");
      }
      return Piece{std::move(bytes), status.size, std::move(status.version)};
    });
  }

  FileStatus status(const std::string& url) const override {
    return Pending<FileStatus>([this, url] { return status_now(url); }).get();
  }

  void list(const std::string& folder, const std::string& stem, Depth depth,
            const std::function<void(storage::Entry)>& visit) const override {
    Pending<std::vector<storage::Entry>> listing(
        [this, folder, depth] { return filesystem_->list(folder, depth == Depth::all); });
    for (storage::Entry& entry : listing.get()) {
      if (entry.name.starts_with(stem)) {
        visit(std::move(entry));
      }
    }
  }

 private:
  FileStatus status_now(const std::string& url) const {
    std::optional<FileStatus> status = filesystem_->status(url);
    if (!status) {
      throw FileError(ENOENT, public_name(url));
    }
    return std::move(*status);
  }

  std::shared_ptr<const storage::Filesystem> filesystem_;
};

}  // namespace

std::unique_ptr<Backend> backend_for(std::shared_ptr<const storage::Filesystem> filesystem) {
  return std::make_unique<Registered>(std::move(filesystem));
}

}  // namespace hr::remote

#include "tensor_engine/distributed/rpc/pool.h"

#include <pthread.h>

#include <map>
#include <system_error>
#include <thread>
#include <utility>

#include "base/cancellation.h"

namespace hr::distributed::rpc {
namespace {

constexpr std::chrono::milliseconds kStallTime(10);
constexpr std::chrono::seconds kIdleTime(30);

// Beyond the stated number of threads: for any task, and for those that others wait for.
constexpr int kMostAdded = 256;
constexpr int kMostAddedForNested = 2048;

thread_local const void* own_pool = nullptr;

}  // namespace

/// It lives as long as any thread.
class Pool::Shared : public std::enable_shared_from_this<Shared> {
 public:
  Shared(int threads, std::function<void(const Task&)> around)
      : usual_(threads), around_(std::move(around)) {}

  void post(int depth, Task& task) {
    std::unique_lock lock(mutex_);
    if (stopped_) {
      return;
    }
    queue_.emplace(depth, std::exchange(task, nullptr));
    ++posted_;
    if (std::ssize(queue_) + running_ > threads_ && (threads_ >= usual_ || !add_thread())) {
      backlog_.notify_one();
    }
    lock.unlock();
    work_.notify_one();
  }

  void watch() {
    pthread_setname_np(pthread_self(), "headrace-rpc");
    std::unique_lock lock(mutex_);
    while (!stopped_) {
      backlog_.wait(lock, [this] { return stopped_ || !queue_.empty(); });
      const std::uint64_t before = started_;
      backlog_.wait_for(lock, kStallTime, [this] { return stopped_.load(); });
      if (!queue_.empty() && started_ == before && running_ == threads_ && may_start_next()) {
        add_thread();
      }
    }
  }

  Load load() {
    const std::lock_guard lock(mutex_);
    return {running_ > 0 || !queue_.empty(), posted_};
  }

  void stop(Deadline deadline) {
    std::unique_lock lock(mutex_);
    stopped_ = true;
    Queue dropped = std::exchange(queue_, {});
    lock.unlock();
    work_.notify_all();
    backlog_.notify_all();
    dropped.clear();
    lock.lock();
    ended_.wait_until(lock, deadline, [this] { return alive_ == (own_pool == this ? 1 : 0); });
  }

  std::thread watcher;

 private:
  using Queue = std::multimap<int, Task, std::greater<>>;

  bool may_start_next() const {
    return !queue_.empty() &&
           running_ < usual_ + (queue_.begin()->first > 0 ? kMostAddedForNested : kMostAdded);
  }

  bool add_thread() {
    try {
      std::thread([self = shared_from_this()] { self->live(); }).detach();
    } catch (const std::system_error&) {
      return false;
    }
    ++threads_;
    ++alive_;
    return true;
  }

  void live() {
    pthread_setname_np(pthread_self(), "headrace-rpc");
    own_pool = this;
    const Task life = [this] { serve(); };
    around_ ? around_(life) : life();
    const std::lock_guard lock(mutex_);
    --alive_;
    ended_.notify_all();
  }

  void serve() {
    const CancellationScope cancellation([this] {
      if (stopped_) {
        throw Cancelled();
      }
    });
    std::unique_lock lock(mutex_);
    while (work_.wait_for(lock, kIdleTime, [this] { return stopped_ || may_start_next(); }) &&
           !stopped_) {
      Task task = std::move(queue_.extract(queue_.begin()).mapped());
      ++running_;
      ++started_;
      lock.unlock();
      task();
      task = nullptr;
      lock.lock();
      --running_;
    }
    --threads_;
  }

  const int usual_;
  const std::function<void(const Task&)> around_;

  /// No task is run or destroyed under it.
  std::mutex mutex_;
  std::condition_variable work_;
  std::condition_variable backlog_;
  std::condition_variable ended_;
  Queue queue_;
  /// Those that take tasks, and those that have not yet left `around_`.
  int threads_ = 0;
  int alive_ = 0;
  int running_ = 0;
  std::uint64_t posted_ = 0;
  std::uint64_t started_ = 0;
  std::atomic<bool> stopped_ = false;
};

Pool::Pool(int threads, std::function<void(const Task&)> around)
    : shared_(std::make_shared<Shared>(threads, std::move(around))) {
  shared_->watcher = std::thread([shared = shared_.get()] { shared->watch(); });
}

Pool::~Pool() {
  stop(Clock::now());
}

void Pool::post(int depth, Task task) {
  shared_->post(depth, task);
}

void Pool::discard(std::shared_ptr<const void> thing) {
  post(kUrgent, [thing = std::move(thing)] {});
}

Pool::Load Pool::load() const {
  return shared_->load();
}

void Pool::stop(Deadline deadline) {
  shared_->stop(deadline);
  if (shared_->watcher.joinable()) {
    shared_->watcher.join();
  }
}

bool Pool::owns_this_thread() const {
  return own_pool == shared_.get();
}

}  // namespace hr::distributed::rpc

/// Workers as threads of this process.
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "value/error_value.h"
#include "workers/pool.h"
#include "workers/stoppable_thread.h"

namespace hr {
namespace {

// Note [Threads and TBB]
// The workers fill one TBB arena, so that a stage's own parallel loops stay among them. They are
// our threads rather than TBB's: those are capped at one less than the cores by a process-wide
// setting, cannot be waited for with a deadline, and do not exist in a forked child, where a task
// given to them would wait for ever.

struct Seat {
  std::atomic<std::int64_t> item = kNoItem;
  std::atomic<bool> cancelled = false;
  bool started = false;
  std::uint64_t group = 0;
  std::shared_ptr<const Value> task;
  std::chrono::steady_clock::time_point since;
};

/// Shared with the threads, which may outlive the pool. No Value is destroyed under its mutex,
/// since that may need Python's lock.
class Crew {
 public:
  Crew(Work work, int workers, std::shared_ptr<Allocator> allocator)
      : work_(std::move(work)),
        allocator_(std::move(allocator)),
        arena_(workers, static_cast<unsigned>(workers)),
        seats_(static_cast<std::size_t>(workers)) {
    arena_.initialize();
  }

  void run(int index) {
    Seat& seat = seats_[static_cast<std::size_t>(index)];
    const CancellationScope scope([&seat] {
      if (seat.cancelled.load(std::memory_order_relaxed)) {
        throw Cancelled();
      }
    });
    std::unique_ptr<Worker> worker;
    try {
      worker = work_({WorkerIdentity::Kind::thread, index});
    } catch (const std::exception&) {
      Failure failure{.kind = Failure::Kind::start_error, .standing = {.worker = index}};
      failure.error = capture_error(std::current_exception());
      const std::scoped_lock lock(mutex_);
      if (!failure_) {
        failure_ = std::move(failure);
      }
      return;
    }
    while (std::optional<Task> task = take(index, seat)) {
      Outcome outcome;
      arena_.execute([&] { outcome = perform(*worker, seat); });
      const std::shared_ptr<const Value> finished = leave(seat);
      task->done(std::move(outcome));
    }
  }

  void submit(Task task) {
    const bool pinned = task.worker != kAnyWorker;
    const std::scoped_lock lock(mutex_);
    if (!closed_) {
      queue_.push_back(std::move(task));
    }
    pinned ? wake_.notify_all() : wake_.notify_one();
  }

  void resize(int workers) {
    const std::scoped_lock lock(mutex_);
    active_ = workers;
    wake_.notify_all();
    recall_.notify_all();
  }

  /// With no group, cancels everything for good.
  void cancel(std::optional<std::uint64_t> group) {
    std::deque<Task> dropped;
    const std::scoped_lock lock(mutex_);
    closed_ = closed_ || !group;
    dropped.swap(queue_);
    for (Task& task : dropped) {
      if (group && task.group != *group) {
        queue_.push_back(std::move(task));
      }
    }
    for (Seat& seat : seats_) {
      seat.cancelled = seat.cancelled || !group || seat.group == *group;
    }
    wake_.notify_all();
    recall_.notify_all();
  }

  std::optional<Failure> failure() const {
    const std::scoped_lock lock(mutex_);
    return failure_;
  }

  bool is_open() const {
    const std::scoped_lock lock(mutex_);
    return !closed_ && !failure_;
  }

  std::vector<Standing> standings() const {
    std::vector<Standing> all;
    all.reserve(seats_.size());
    const std::scoped_lock lock(mutex_);
    for (const Seat& seat : seats_) {
      if (std::ssize(all) == active_) {
        break;
      }
      all.push_back({static_cast<int>(all.size()), 0, seat.started,
                     seat.task ? std::optional(*seat.task) : std::nullopt, seat.item,
                     std::chrono::steady_clock::now() - seat.since});
    }
    return all;
  }

 private:
  std::optional<Task> take(int index, Seat& seat) {
    const auto mine = [index](const Task& task) {
      return task.worker == kAnyWorker || task.worker == index;
    };
    std::unique_lock lock(mutex_);
    seat.started = true;
    while (!closed_ && (index >= active_ || !std::ranges::any_of(queue_, mine))) {
      // One that is not wanted must not use up the call to a task.
      (index < active_ ? wake_ : recall_).wait(lock);
    }
    if (closed_) {
      return std::nullopt;
    }
    const auto found = std::ranges::find_if(queue_, mine);
    Task task = std::move(*found);
    queue_.erase(found);
    seat.task = std::make_shared<const Value>(std::move(task.payload));
    seat.group = task.group;
    seat.item = kNoItem;
    seat.cancelled = false;
    seat.since = std::chrono::steady_clock::now();
    return task;
  }

  Outcome perform(Worker& worker, Seat& seat) {
    try {
      return {worker.run(*seat.task, {*allocator_, seat.item}), {}};
    } catch (const std::exception&) {
      return {{}, capture_error(std::current_exception())};
    }
  }

  std::shared_ptr<const Value> leave(Seat& seat) {
    const std::scoped_lock lock(mutex_);
    return std::exchange(seat.task, nullptr);
  }

  Work work_;
  std::shared_ptr<Allocator> allocator_;
  tbb::task_arena arena_;
  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::condition_variable recall_;
  std::vector<Seat> seats_;
  std::deque<Task> queue_;
  std::optional<Failure> failure_;
  int active_ = 0;
  bool closed_ = false;
};

class ThreadPool final : public Pool {
 public:
  ThreadPool(std::shared_ptr<Crew> crew, Seconds join_timeout)
      : crew_(std::move(crew)), join_timeout_(join_timeout) {}
  ~ThreadPool() override { close(); }

  void resize(int workers) override {
    const std::scoped_lock lock(closing_);
    crew_->resize(workers);
    for (auto index = static_cast<int>(threads_.size()); index < workers && is_open(); ++index) {
      threads_.emplace_back("headrace-work", [crew = crew_, index] { crew->run(index); });
    }
  }

  void submit(Task task) override { crew_->submit(std::move(task)); }
  void cancel(std::uint64_t group) override { crew_->cancel(group); }
  std::optional<Failure> failure() const override { return crew_->failure(); }
  std::vector<Standing> standings() const override { return crew_->standings(); }
  bool is_open() const override { return crew_->is_open(); }

  void close() override {
    crew_->cancel(std::nullopt);
    const auto deadline = deadline_in(join_timeout_);
    const std::scoped_lock lock(closing_);
    for (StoppableThread& thread : threads_) {
      thread.join_by(deadline);
    }
  }

 private:
  std::shared_ptr<Crew> crew_;
  Seconds join_timeout_;
  std::mutex closing_;
  std::vector<StoppableThread> threads_;
};

}  // namespace

std::unique_ptr<Pool> thread_pool(Work work, int workers, Seconds join_timeout,
                                  std::shared_ptr<Allocator> allocator,
                                  std::optional<int> at_first) {
  auto crew = std::make_shared<Crew>(std::move(work), workers, std::move(allocator));
  auto pool = std::make_unique<ThreadPool>(std::move(crew), join_timeout);
  pool->resize(at_first.value_or(workers));
  return pool;
}

}  // namespace hr

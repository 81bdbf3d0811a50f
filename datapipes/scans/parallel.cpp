#include "datapipes/scans/parallel.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

#include "base/cancellation.h"
#include "base/cpu_count.h"
#include "base/error.h"
#include "datapipes/storage/access.h"
#include "value/error_value.h"

namespace hr {
namespace {

std::mutex across_forks;

[[maybe_unused]] const int kAtFork = pthread_atfork(
    [] { across_forks.lock(); }, [] { across_forks.unlock(); }, [] { across_forks.unlock(); });

class Crew {
 public:
  Crew(std::size_t count, const std::function<void(std::size_t)>& body)
      : body_(body), end_(count) {}
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  ~Crew() {
    end_ = 0;
    for (std::thread& thread : threads_) {
      thread.join();
    }
  }

  void run(std::size_t threads) {
    threads_.reserve(threads);
    try {
      while (threads_.size() + 1 < threads) {
        threads_.emplace_back([this] { help(); });
      }
    } catch (const std::system_error&) {
      // Fewer threads do the same work.
    }
    for (std::size_t number = next_++; number < end_; number = next_++) {
      check_cancelled();
      attempt(number, true);
    }
    while (!helpers_end_soon()) {
      check_cancelled();
    }
    if (error_) {
      std::rethrow_exception(error_);
    }
  }

 private:
  void help() {
    for (std::size_t number = next_++; number < end_; number = next_++) {
      const CancellationScope scope([this, number] {
        if (number >= end_) {
          throw Cancelled();
        }
      });
      attempt(number, false);
    }
    const std::lock_guard lock(mutex_);
    ++finished_;
    changed_.notify_one();
  }

  void attempt(std::size_t number, bool is_caller) {
    try {
      body_(number);
    } catch (const std::exception&) {
      if (is_caller && is_interruption(std::current_exception())) {
        throw;
      }
      const std::lock_guard lock(mutex_);
      if (number < end_) {
        end_ = number;
        error_ = std::current_exception();
      }
    }
  }

  bool helpers_end_soon() {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, std::chrono::milliseconds(20),
                             [this] { return finished_ == threads_.size(); });
  }

  const std::function<void(std::size_t)>& body_;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<std::size_t> end_;
  std::vector<std::thread> threads_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t finished_ = 0;
  std::exception_ptr error_;
};

}  // namespace

std::size_t scan_threads(std::string_view path) {
  constexpr int kMost = 16;
  return static_cast<std::size_t>(is_url(path) ? kMost : std::clamp(usable_cpu_count(), 4, kMost));
}

void for_each_in_parallel(std::size_t count, std::size_t threads,
                          const std::function<void(std::size_t)>& body) {
  Crew(count, body).run(std::min(count, threads));
}

std::unique_lock<std::mutex> lock_across_forks() {
  return std::unique_lock(across_forks);
}

}  // namespace hr

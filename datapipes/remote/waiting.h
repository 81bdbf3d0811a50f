/// Waiting for other threads in a way that can be cancelled, and that holds up no host language.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>

namespace hr::remote {

using Clock = std::chrono::steady_clock;

/// How often a waiting thread looks for a cancellation.
inline constexpr std::chrono::milliseconds kSlice{20};

/// `run` must call its argument without the host language's lock, which the awaited thread may
/// need. Set it before any pipe runs.
void set_host_unlocker(void (*run)(const std::function<void()>&));
void without_host_lock(const std::function<void()>& wait);

/// A mutex for long holds: waiting for it throws if the work is cancelled.
class PatientMutex {
 public:
  bool try_lock();
  void lock();
  void unlock();

 private:
  std::mutex mutex_;
  std::condition_variable freed_;
  bool held_ = false;
};

/// Starts a thread that takes no signals, and that nobody joins.
void start_thread(const char* name, std::function<void()> body);

}  // namespace hr::remote

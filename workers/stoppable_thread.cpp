#include "workers/stoppable_thread.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

namespace hr {

StoppableThread::StoppableThread(const char* name, std::function<void()> body) {
  std::promise<void> promise;
  ended_ = promise.get_future();
  thread_ = std::thread([name, body = std::move(body), promise = std::move(promise)]() mutable {
    pthread_setname_np(pthread_self(), name);
    body();
    // What the body holds goes first, so that a join which sees the promise kept cannot block.
    body = nullptr;
    promise.set_value();
  });
}

void StoppableThread::join_by(std::chrono::steady_clock::time_point deadline) {
  if (!thread_.joinable()) {
    return;
  }
  // Python's collector can destroy a loader on one of that loader's own threads.
  const bool self = thread_.get_id() == std::this_thread::get_id();
  if (!self && ended_.wait_until(deadline) == std::future_status::ready) {
    thread_.join();
  } else {
    thread_.detach();
  }
}

std::chrono::steady_clock::time_point deadline_in(std::chrono::duration<double> seconds) {
  const std::chrono::duration<double> year = std::chrono::years(1);
  return std::chrono::steady_clock::now() +
         std::chrono::duration_cast<std::chrono::nanoseconds>(std::min(seconds, year));
}

}  // namespace hr

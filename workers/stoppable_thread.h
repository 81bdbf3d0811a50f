/// A thread that can be waited for with a deadline.
#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <thread>

namespace hr {

class StoppableThread {
 public:
  /// `body` must own all that it uses, since it may be left running.
  StoppableThread(const char* name, std::function<void()> body);
  StoppableThread(StoppableThread&&) = default;
  ~StoppableThread() { join_by({}); }

  /// Joins the thread if it ends by `deadline`, and otherwise lets go of it.
  void join_by(std::chrono::steady_clock::time_point deadline);

 private:
  std::future<void> ended_;
  std::thread thread_;
};

/// `seconds` from now. Anything above a year counts as a year.
std::chrono::steady_clock::time_point deadline_in(std::chrono::duration<double> seconds);

}  // namespace hr

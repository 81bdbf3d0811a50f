/// Lets long loops learn that their result is no longer wanted.
#pragma once

#include <functional>
#include <string_view>

namespace hr {

/// While it lives, `check_cancelled` on this thread calls `check`, which throws to cancel.
/// Scopes nest, and the innermost one is asked. `on_waiting` may throw too; see `keep_waiting`.
class CancellationScope {
 public:
  explicit CancellationScope(std::function<void()> check,
                             std::function<void(std::string_view)> on_reading = {},
                             std::function<void(double)> on_waiting = {});
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;
  ~CancellationScope();

 private:
  friend void check_cancelled();
  friend void announce_reading(std::string_view source);
  friend void keep_waiting(double excused);

  std::function<void()> check_;
  std::function<void(std::string_view)> on_reading_;
  std::function<void(double)> on_waiting_;
  const CancellationScope* outer_;
};

/// Call it between the steps of anything long: a folder walk, an archive scan, a wait. It is
/// cheap, and what it throws (Cancelled, or Python's KeyboardInterrupt) must pass untouched.
void check_cancelled();

/// Call it before opening or reading `source`, so that a timeout can name what hung.
void announce_reading(std::string_view source);

/// `check_cancelled` for a thread that waits for a server or a pipe, and so makes no progress.
/// `excused` is how many seconds since the last call went on retrying, which no timeout counts.
/// The nearest scope with an `on_waiting` is told, and is not asked through its `check`.
void keep_waiting(double excused = 0);

}  // namespace hr

/// Lets long loops learn that their result is no longer wanted.
#pragma once

#include <functional>
#include <string_view>

namespace hr {

/// While it lives, `check_cancelled` on this thread calls `check`, which throws to cancel.
/// Scopes nest, and the innermost one is asked.
class CancellationScope {
 public:
  explicit CancellationScope(std::function<void()> check,
                             std::function<void(std::string_view)> on_reading = {});
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;
  ~CancellationScope();

 private:
  friend void check_cancelled();
  friend void announce_reading(std::string_view source);

  std::function<void()> check_;
  std::function<void(std::string_view)> on_reading_;
  const CancellationScope* outer_;
};

/// Call it between the steps of anything long: a folder walk, an archive scan, a wait. It is
/// cheap, and what it throws (Cancelled, or Python's KeyboardInterrupt) must pass untouched.
void check_cancelled();

/// Call it before opening or reading `source`, so that a timeout can name what hung.
void announce_reading(std::string_view source);

}  // namespace hr

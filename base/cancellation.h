/// Lets long loops learn that their result is no longer wanted.
#pragma once

#include <functional>

namespace hr {

/// While it lives, `check_cancelled` on this thread calls `check`, which throws to cancel.
/// Scopes nest, and the innermost one is asked.
class CancellationScope {
 public:
  explicit CancellationScope(std::function<void()> check);
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;
  ~CancellationScope();

 private:
  std::function<void()> check_;
  const std::function<void()>* outer_;
};

/// Call it between the steps of anything long: a folder walk, an archive scan, a wait. It is
/// cheap, and what it throws (Cancelled, or Python's KeyboardInterrupt) must pass untouched.
void check_cancelled();

}  // namespace hr

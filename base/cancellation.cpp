#include "base/cancellation.h"

#include <utility>

namespace hr {
namespace {

thread_local const CancellationScope* innermost = nullptr;

}  // namespace

CancellationScope::CancellationScope(std::function<void()> check,
                                     std::function<void(std::string_view)> on_reading,
                                     std::function<void(double)> on_waiting)
    : check_(std::move(check)),
      on_reading_(std::move(on_reading)),
      on_waiting_(std::move(on_waiting)),
      outer_(std::exchange(innermost, this)) {}

CancellationScope::~CancellationScope() {
  innermost = outer_;
}

void check_cancelled() {
  if (innermost != nullptr) {
    innermost->check_();
  }
}

void announce_reading(std::string_view source) {
  if (innermost != nullptr && innermost->on_reading_) {
    innermost->on_reading_(source);
  }
}

void keep_waiting(double excused) {
  const CancellationScope* told = innermost;
  while (told != nullptr && !told->on_waiting_) {
    told = told->outer_;
  }
  if (told != nullptr) {
    told->on_waiting_(excused);
  }
  if (told != innermost) {
    innermost->check_();
  }
}

}  // namespace hr

#include "base/cancellation.h"

#include <utility>

namespace hr {
namespace {

thread_local const CancellationScope* innermost = nullptr;

}  // namespace

CancellationScope::CancellationScope(std::function<void()> check,
                                     std::function<void(std::string_view)> on_reading)
    : check_(std::move(check)),
      on_reading_(std::move(on_reading)),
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

}  // namespace hr

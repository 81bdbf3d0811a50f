#include "base/cancellation.h"

#include <utility>

namespace hr {
namespace {

thread_local const std::function<void()>* innermost = nullptr;

}  // namespace

CancellationScope::CancellationScope(std::function<void()> check)
    : check_(std::move(check)), outer_(std::exchange(innermost, &check_)) {}

CancellationScope::~CancellationScope() {
  innermost = outer_;
}

void check_cancelled() {
  if (innermost != nullptr) {
    (*innermost)();
  }
}

}  // namespace hr

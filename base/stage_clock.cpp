#include "base/stage_clock.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace hr {
namespace {

thread_local StageClock* current = nullptr;

}  // namespace

std::int64_t monotonic_nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

StageClock::StageClock(std::span<const void* const> stages)
    : stages_(stages),
      nanoseconds_(kActivities + stages.size()),
      outer_(std::exchange(current, this)),
      since_(monotonic_nanoseconds()) {
  running_.fetch_add(1, std::memory_order_relaxed);
}

StageClock::~StageClock() {
  running_.fetch_sub(1, std::memory_order_relaxed);
  current = outer_;
}

const std::vector<std::int64_t>& StageClock::nanoseconds() {
  switch_to(slot_);
  return nanoseconds_;
}

std::size_t StageClock::switch_to(std::size_t slot) {
  const std::int64_t now = monotonic_nanoseconds();
  nanoseconds_[slot_] += now - std::exchange(since_, now);
  ++readings_;
  return std::exchange(slot_, slot);
}

void Timed::enter(Activity activity) {
  const auto slot = static_cast<std::size_t>(activity);
  if (current != nullptr && current->slot_ != slot) {
    clock_ = current;
    outer_slot_ = clock_->switch_to(slot);
  }
}

void Timed::enter(const void* stage) {
  if (current == nullptr) {
    return;
  }
  const std::span<const void* const> stages = current->stages_;
  if (const auto found = std::ranges::find(stages, stage); found != stages.end()) {
    clock_ = current;
    outer_slot_ = clock_->switch_to(kActivities + static_cast<std::size_t>(found - stages.begin()));
  }
}

}  // namespace hr

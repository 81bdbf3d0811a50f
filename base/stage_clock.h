/// Splits a thread's time between the stages that it passes through, for a loader's statistics.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

namespace hr {

/// Nanoseconds on a clock that the processes of one machine share.
std::int64_t monotonic_nanoseconds();

/// What any pipe's work may consist of. Time that nothing claims is the dataset's.
enum class Activity : std::uint8_t { dataset, read, decode, transform, collate };
inline constexpr std::size_t kActivities = 5;

/// While it lives, it takes the time of this thread's `Timed` scopes. Clocks nest.
class StageClock {
 public:
  /// `stages` are the addresses under which scopes may be timed, and outlive the clock.
  explicit StageClock(std::span<const void* const> stages);
  StageClock(const StageClock&) = delete;
  StageClock& operator=(const StageClock&) = delete;
  ~StageClock();

  /// So far: for each Activity, and then for each of the stages.
  const std::vector<std::int64_t>& nanoseconds();

  /// How often it has read the time, which is what it costs.
  std::int64_t readings() const { return readings_; }

 private:
  friend class Timed;

  /// Returns the slot that it leaves.
  std::size_t switch_to(std::size_t slot);

  /// In all threads. While there is none, a scope need not even look at its thread's.
  static inline std::atomic<int> running_ = 0;

  std::span<const void* const> stages_;
  std::vector<std::int64_t> nanoseconds_;
  StageClock* outer_;
  std::size_t slot_ = 0;
  std::int64_t since_;
  std::int64_t readings_ = 1;
};

/// Claims the time of its scope, less that of the scopes inside it. It costs a branch where no
/// clock runs and some 50 ns where one does, and a loader runs fewer clocks the more that is.
class Timed {
 public:
  explicit Timed(Activity activity) {
    if (StageClock::running_.load(std::memory_order_relaxed) > 0) {
      enter(activity);
    }
  }

  /// Claims nothing if the clock does not know `stage`.
  explicit Timed(const void* stage) {
    if (StageClock::running_.load(std::memory_order_relaxed) > 0) {
      enter(stage);
    }
  }

  Timed(const Timed&) = delete;
  Timed& operator=(const Timed&) = delete;
  ~Timed() {
    if (clock_ != nullptr) {
      clock_->switch_to(outer_slot_);
    }
  }

 private:
  void enter(Activity activity);
  void enter(const void* stage);

  StageClock* clock_ = nullptr;
  std::size_t outer_slot_ = 0;
};

}  // namespace hr

/// The memory in which worker processes show what they are doing. Each word has one writer at a
/// time and there is no lock, since an owner that was killed would never release it.
#pragma once

#include <atomic>
#include <cstdint>

#include "workers/mapping.h"

namespace hr {

class Board {
 public:
  struct alignas(64) Seat {
    /// The worker writes these,
    std::atomic<std::int64_t> item;
    std::atomic<bool> busy;
    /// (how long it has spent on retrying requests, in all)
    std::atomic<std::int64_t> excused_microseconds;
    /// and the supervisor or the template this.
    std::atomic<bool> cancelled;
  };
  static_assert(std::atomic<std::int64_t>::is_always_lock_free);

  static std::size_t size_for(int workers) { return sizeof(Seat) * static_cast<unsigned>(workers); }

  Board(int fd, int workers) : memory_(fd, size_for(workers)) {}

  Seat& operator[](int worker) const { return reinterpret_cast<Seat*>(memory_.data())[worker]; }

 private:
  Mapping memory_;
};

}  // namespace hr

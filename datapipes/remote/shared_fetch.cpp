#include "datapipes/remote/shared_fetch.h"

#include "value/error_value.h"

namespace hr::remote {

void SharedFetch::start() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  try {
    if (lock && fetch_ == nullptr && !piece_) {
      fetch_ = starter_(range_);
    }
  } catch (const std::exception&) {
    if (is_interruption(std::current_exception())) {
      throw;
    }
  }
}

const Piece& SharedFetch::get() {
  const std::scoped_lock lock(mutex_);
  if (const std::unique_ptr<Fetch> early = std::exchange(fetch_, nullptr)) {
    const Clock::time_point start = Clock::now();
    try {
      piece_ = early->get();
    } catch (const Error&) {
      // One that had failed before anyone waited for it may tell of trouble that is long over.
      if (is_interruption(std::current_exception()) || Clock::now() - start > kSlice) {
        throw;
      }
    }
  }
  if (!piece_) {
    piece_ = starter_(range_)->get();
  }
  return *piece_;
}

}  // namespace hr::remote

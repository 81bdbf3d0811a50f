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
  if (!piece_) {
    piece_ = (fetch_ != nullptr ? std::move(fetch_) : starter_(range_))->get();
  }
  return *piece_;
}

}  // namespace hr::remote

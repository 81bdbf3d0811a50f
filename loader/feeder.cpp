#include "loader/feeder.h"

#include <utility>

#include "base/cancellation.h"
#include "base/error.h"
#include "value/error_value.h"

namespace hr {

Feeder::Feeder(std::unique_ptr<Order> order, std::weak_ptr<Pool> pool,
               std::shared_ptr<Window> window, std::uint64_t group)
    : order_(std::move(order)), pool_(std::move(pool)), window_(std::move(window)), group_(group) {}

void Feeder::top_up() {
  while (window_->has_room()) {
    feed_one();
  }
}

void Feeder::run() {
  const auto check = [this] {
    beats_.fetch_add(1, std::memory_order_relaxed);
    if (window_->closed()) {
      throw Cancelled();
    }
  };
  const CancellationScope scope(check, [this](std::string_view source) {
    const std::scoped_lock lock(mutex_);
    source_ = source;
  });
  try {
    while (window_->await_room()) {
      reading_ = true;
      feed_one();
      reading_ = false;
    }
  } catch (const std::exception&) {
    window_->complete(window_->issue(), {{{}, capture_error(std::current_exception())}});
    window_->end();
  }
  reading_ = false;
}

std::string Feeder::source() const {
  const std::scoped_lock lock(mutex_);
  return source_;
}

void Feeder::feed_one() {
  std::optional<BatchTask> task;
  try {
    task = order_->next();
  } catch (const std::exception&) {
    if (is_interruption(std::current_exception())) {
      throw;
    }
    window_->complete(window_->issue(), {{{}, capture_error(std::current_exception())}});
  }
  task ? submit(std::move(*task)) : window_->end();
}

void Feeder::submit(BatchTask task) {
  const std::shared_ptr<Pool> pool = pool_.lock();
  const int worker = task.worker;
  const auto done = [window = window_, number = window_->issue(), worker](Outcome outcome) {
    window->complete(number, {std::move(outcome), worker});
  };
  try {
    if (pool != nullptr) {
      pool->submit({std::move(task).pack(), worker, group_, done});
    }
  } catch (const std::exception&) {
    if (is_interruption(std::current_exception())) {
      throw;
    }
    // A key that cannot be sent fails its own batch only.
    done({{}, capture_error(std::current_exception())});
  }
}

}  // namespace hr
